//! Moves as records in the ledger, and what a release there writes to the working file.

use std::collections::BTreeSet;

use super::checkout::{Amendments, Updates};
use super::{Move, Plan, Proposal, Remarks, publish};
use crate::backlog::{Amendment, StatusChange};
use crate::commands::Session;
use crate::git::Repo;
use crate::model::Place;
use crate::model::holds::End;
use crate::model::identity::{Name, spare};
use crate::model::record::{Anchor, Finish, Outcome, Record, Unpushed};
use crate::observe::{View, work, written};
use crate::store::identity;
use crate::store::settings::{Settings, WriteBack};
use crate::values::text::shell_word;
use crate::values::{Holder, ItemId, LockValue, Result, Status};

pub fn propose_moves(session: &Session, view: &View, plan: &Plan) -> Result<Proposal> {
    // A working file that cannot be written must be found out before the ledger changes.
    working_updates(session.repo, &view.settings, plan, true)?.rehearse(session.repo)?;
    let (mut named, mut update) = (plan.clone(), plan.tidying.clone());
    let mut taken: BTreeSet<ItemId> = view.ledger.ids()?.filter(|id| !plan.spent.contains(id)).cloned().collect();
    for each in &mut named.moves {
        update.waiting.extend(each.deferred.changes.iter().cloned());
        update.settled.extend(&each.deferred.replaced);
        let has_news = each.status_to_record().is_some() || each.remarks != Remarks::default() || each.tries.is_some();
        if each.keeps_lock && !has_news {
            continue;
        }
        let record = changed(session, view, plan, each, filed_record(&session.me.holder, view, plan, each, &taken))?;
        if let Some(old) = &each.state.record {
            update.records.retain(|tidied| tidied.id != old.id);
            update.dropped.push(old.id.clone());
        }
        each.name = record.id.clone();
        taken.insert(record.id.clone());
        update.records.push(record);
    }
    publish::propose(session, view, &update, named.message(session, view.now))
}

/// The item's record so far. A new hold files it anew, under the trunk's name for the item. So does a move that
/// confirms a likeness, or sets a Status where there is only a lapsed hold, which may have been on an earlier item with
/// this ID and title. `taken` are the names of the other records.
fn filed_record(me: &Holder, view: &View, plan: &Plan, change: &Move, taken: &BTreeSet<ItemId>) -> Record {
    let (state, old) = (&change.state, change.state.record.as_ref());
    let mut record = old.cloned().unwrap_or_else(|| Record::new(state.id.clone()));
    let is_lapsed = record.lock.held().is_none_or(|lock| lock.holder != *me && !lock.is_live(view.now));
    let is_first_status = record.status_outcome().is_none() && change.status_to_record().is_some();
    let is_anew = (change.begins(view.now) && plan.transfer.is_none())
        || (state.is_likeness && change.confirms)
        || (is_lapsed && is_first_status && state.missing.is_none());
    if (is_anew || old.is_none())
        && let Some((Name { id, title, file }, trunk)) = change.listed(view.trunk_tip())
    {
        record.id = spare(&id, |id| taken.contains(id) && old.is_none_or(|own| own.id != *id));
        record.anchor = Some(Anchor { title, file, trunk });
    }
    record
}

/// The record after the move.
fn changed(session: &Session, view: &View, plan: &Plan, change: &Move, mut record: Record) -> Result<Record> {
    let (repo, me, now) = (session.repo, &session.me.holder, view.now);
    if !change.keeps_lock {
        let continued = if change.begins(now) { None } else { change.former.as_ref().and_then(|held| held.acquired) };
        record.lock = change.lock.clone().into();
        record.acquired = change.lock.is_some().then(|| continued.unwrap_or(change.state.next_start(now)));
        (record.branch, record.author, record.clone_tag) = (None, None, None);
        if record.lock.holder() == Some(me) {
            record.branch = plan.new_branch.clone().or(repo.current_branch()?);
            (record.author, record.clone_tag) = (Some(session.signature(view).name), Some(identity::clone_tag(repo)?));
        }
    }
    if let Some(former) = change.former.as_ref().filter(|held| record.lock.holder() != Some(&held.lock.holder)) {
        record.ending = Some(End::new(former.lock.clone(), now, me.clone(), plan.transfer.as_ref().into()));
    }
    record.tries = change.tries.clone().unwrap_or(record.tries);
    if change.finish.is_some() {
        let earlier = if record.finish() == change.finish.as_ref() { record.base.take() } else { None };
        record.base = view.base_branch(repo).map(str::to_owned).or(earlier);
        record.tries.hand_in();
    }
    if change.status_to_record().is_some() {
        record.outcome = Some(outcome(repo, view, change, record.outcome)?);
    }
    if change.remarks != Remarks::default() {
        let (Remarks { test, note, blocker }, old) = (change.remarks.clone(), record.outcome.unwrap_or_default());
        let trunk = if old.status == Status::Unset { view.trunk_tip() } else { old.trunk };
        record.outcome = Some(Outcome { test, note, blocker, trunk, ..old });
    }
    Ok(record)
}

/// The move's Status, in place of the one that was recorded before.
fn outcome(repo: &Repo, view: &View, change: &Move, old: Option<Outcome>) -> Result<Outcome> {
    let (state, status) = (&change.state, change.shown_status());
    let (was_handed_in, old) = (old.is_some() && state.status.is_handed_in(), old.unwrap_or_default());
    let reopened = (old.reopened && !old.status.is_finished()) || state.status.is_finished() || state.is_awaited();
    let finish = match &change.finish {
        Some(new) => Some(without_private_samples(repo, view, new.clone(), old.finish.as_ref())?),
        // Work that a reviewer sends back stays the item's work.
        None if state.has_unlanded_work && !status.is_closed() => old.finish,
        None => None,
    };
    let unpushed = match finish.is_none() && status.is_handed_in() && !status.is_closed() {
        true if was_handed_in => old.unpushed,
        true if change.former.is_some() => unpushed(repo, view)?,
        _ => None,
    };
    let on_trunk = state.trunk.as_ref().map(|placed| &placed.entry.unit.status);
    let mut replaced = [old.replaced, vec![old.status]].concat();
    replaced.retain(|old| ![Some(&status), on_trunk, Some(&Status::Unset)].contains(&Some(old)));
    let (at, trunk) = (Some(view.now), view.trunk_tip());
    let expected = change.deferred.expected.clone();
    Ok(Outcome { status, at, trunk, reopened, replaced, expected, finish, unpushed, ..Outcome::default() })
}

/// The samples follow when the work is pushed.
fn without_private_samples(repo: &Repo, view: &View, mut new: Finish, earlier: Option<&Finish>) -> Result<Finish> {
    for version in &mut new.versions {
        let is_public = view.remote.is_none() || earlier.is_some_and(|earlier| earlier.versions.contains(version));
        if !is_public && !work::is_among(repo, version, &work::pushed_tips(repo, view)?)? {
            version.files.clear();
        }
    }
    Ok(new)
}

/// The checked-out branch, if it has commits that the team cannot see.
fn unpushed(repo: &Repo, view: &View) -> Result<Option<Unpushed>> {
    let (Some(branch), Some(head)) = (repo.current_branch()?, repo.head()?) else { return Ok(None) };
    let (work, pushed) = (work::ending_in(repo, head)?, work::pushed_tips(repo, view)?);
    let is_seen = pushed.is_empty() || work::is_among(repo, &work, &pushed)?;
    Ok((!is_seen).then_some(Unpushed { branch, work: Some(work) }))
}

/// What the releases write to the working files. Under an override that is only the end of a lock typed there, as it
/// is where the rest waits for `sync`.
fn working_updates(repo: &Repo, settings: &Settings, plan: &Plan, is_in_ledger: bool) -> Result<Updates> {
    let mut amendments = Amendments::new(settings);
    for each in &plan.moves {
        let (Some(working), None) = (each.state.working.as_deref(), &each.lock) else { continue };
        let typed = each.former.as_ref().filter(|held| working.entry.unit.lock.holder() == Some(&held.lock.holder));
        let lock = typed.is_some().then_some(LockValue::Free);
        if each.is_written_here(settings) && (plan.transfer.is_none() || typed.is_some()) {
            let status = match each.status_to_record() {
                Some(status) if working.entry.unit.status != Status::InProgress => StatusChange::Set(status),
                _ => each.status.clone(),
            };
            amendments.add(&[working], Amendment { lock, status, is_in_ledger, ..each.amendment() });
        } else if typed.is_some_and(|held| held.place != Place::Trunk) {
            amendments.add(&[working], Amendment { lock, ..Amendment::default() });
        }
    }
    amendments.in_working_files(repo)
}

fn note_written(repo: &Repo, settings: &Settings, plan: &Plan) -> Result<()> {
    let before = written::read(repo)?;
    let mut written = before.clone();
    for each in &plan.moves {
        let [committed, working] = [&each.state.head, &each.state.working]
            .map(|placed| placed.as_ref().map(|placed| &placed.entry.unit.status));
        match each.status_to_record() {
            Some(status) if each.lock.is_none() && each.is_written_here(settings) => {
                written.insert(each.id().clone(), status)
            }
            // It has been committed or undone, so the same word there later is the user's own.
            _ if committed == working => written.remove(each.id()),
            _ => None,
        };
    }
    if written == before { Ok(()) } else { written::write(repo, &written) }
}

/// Says whether any file changed.
pub fn write_releases(session: &Session, settings: &Settings, plan: &Plan) -> Result<bool> {
    let updates = working_updates(session.repo, settings, plan, true)?;
    note_written(session.repo, settings, plan)?;
    updates.apply(session.repo)?;
    for path in updates.working.keys() {
        session.note(format!("{} has changed; commit it with your work", shell_word(path.as_str())));
    }
    for each in plan.moves.iter().filter(|each| each.lock.is_none() && each.state.working.is_none()) {
        let has_news = each.status_to_record().is_some() || !each.deferred.changes.is_empty();
        if has_news && settings.write_back == WriteBack::Release {
            let why = "is not in this working tree, so the change is only in the ledger";
            session.warn(format!("{} {why}. `backlock sync` writes it wherever the item is.", each.id()));
        }
    }
    Ok(!updates.working.is_empty())
}

/// Changes items that only the working tree has, and so no commit can.
pub fn write_uncommitted(repo: &Repo, settings: &Settings, plan: &Plan) -> Result<()> {
    working_updates(repo, settings, plan, false)?.apply(repo)
}
