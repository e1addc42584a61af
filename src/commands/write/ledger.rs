//! Moves as records in the ledger, and what a release there writes to the working file.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;

use super::checkout::{self, FileUpdate};
use super::{Move, Plan, Proposal, Remarks, publish};
use crate::backlog::{Amendment, StatusChange};
use crate::commands::Session;
use crate::model::holds::End;
use crate::model::identity::{Name, spare};
use crate::model::record::{Anchor, Outcome, Record};
use crate::model::{ItemState, Place};
use crate::observe::{View, work, written};
use crate::store::identity;
use crate::store::settings::{Settings, WriteBack};
use crate::values::message::Transfer;
use crate::values::text::shell_word;
use crate::values::{ItemId, LockValue, Result, Status};

impl Move {
    /// The Status that others must learn of. The `in-progress` of an acquire is implied by its lock.
    pub fn status_to_record(&self) -> Option<Status> {
        match self.status {
            StatusChange::Keep | StatusChange::Start => None,
            StatusChange::Stop(_) => Some(self.new_status()).filter(|new| *new != self.state.status),
            StatusChange::Set(_) => Some(self.new_status()),
        }
    }

    /// The item's record so far. A new hold files it anew, under the trunk's name for the item. So does a move that
    /// confirms a likeness. `taken` are the names of the other records.
    fn filed_record(&self, view: &View, transfer: Option<&Transfer>, taken: &BTreeSet<ItemId>) -> Record {
        let state = &self.state;
        let mut record = state.record.clone().unwrap_or_else(|| Record::new(state.id.clone()));
        let listed = match &state.missing {
            Some(missing) => Some((missing.last.name.clone(), missing.listed_in)),
            None => state
                .trunk
                .as_deref()
                .or(state.placed())
                .map(|placed| (Name::of(placed), view.trunk.as_ref().map(|trunk| trunk.tip))),
        };
        let is_anew = (self.begins(view.now) && transfer.is_none()) || (state.is_likeness && self.confirms);
        if let Some((Name { id, title, file }, trunk)) = listed
            && (is_anew || state.record.is_none())
        {
            record.id = spare(&id, |id| taken.contains(id) && state.record.as_ref().is_none_or(|own| own.id != *id));
            record.anchor = Some(Anchor { title, file, trunk });
        }
        record
    }

    /// What a release writes to the working file. Under an override that is only the end of a lock typed there, as it
    /// is where the rest waits for `sync`.
    fn amendment_of_release(
        &self,
        settings: &Settings,
        transfer: Option<&Transfer>,
    ) -> Option<(Utf8PathBuf, Amendment)> {
        let working = self.state.working.as_ref().filter(|_| self.lock.is_none())?;
        let is_typed_there =
            self.former.as_ref().is_some_and(|held| working.entry.unit.lock.holder() == Some(&held.lock.holder));
        if !self.is_written_here(settings) {
            let is_own = is_typed_there && self.former.as_ref().is_some_and(|held| held.place != Place::Trunk);
            let free = Amendment {
                names: ItemState::names([&**working]),
                lock: Some(LockValue::Free),
                ..Amendment::default()
            };
            return is_own.then(|| (working.file.clone(), free));
        }
        let is_started = working.entry.unit.status == Status::InProgress;
        let amendment = Amendment {
            names: ItemState::names([&**working]),
            lock: is_typed_there.then_some(LockValue::Free),
            status: self.status_to_record().filter(|_| !is_started).map_or(self.status.clone(), StatusChange::Set),
            test: self.remarks.test.clone(),
            fields: self.fields.clone(),
            notes: self.remarks.lines(),
            is_in_ledger: true,
        };
        (transfer.is_none() || is_typed_there).then(|| (working.file.clone(), amendment))
    }
}

pub fn propose_moves(session: &Session, view: &View, plan: &Plan) -> Result<Proposal> {
    // A working file that cannot be written must be found out before the ledger changes.
    checkout::rehearse(session.repo, &working_updates(session, &view.settings, plan)?)?;
    let (mut plan, mut update) = (plan.clone(), plan.tidying.clone());
    let mut taken: BTreeSet<ItemId> = view.ledger.ids()?.filter(|id| !plan.spent.contains(id)).cloned().collect();
    for each in &mut plan.moves {
        update.waiting.extend(each.deferred.changes.iter().cloned());
        update.settled.extend(&each.deferred.replaced);
        let has_news = each.status_to_record().is_some() || each.remarks != Remarks::default() || each.tries.is_some();
        if each.keeps_lock && !has_news {
            continue;
        }
        let record = record_of(
            session,
            view,
            plan.transfer.as_ref(),
            each,
            each.filed_record(view, plan.transfer.as_ref(), &taken),
        )?;
        update.records.retain(|tidied| each.state.record.as_ref().is_none_or(|old| old.id != tidied.id));
        update.dropped.extend(each.state.record.iter().map(|old| old.id.clone()).filter(|old| *old != record.id));
        each.name = record.id.clone();
        taken.insert(record.id.clone());
        update.records.push(record);
    }
    publish::propose(session, view, &update, plan.message(session, view.now))
}

fn record_of(
    session: &Session,
    view: &View,
    transfer: Option<&Transfer>,
    change: &Move,
    mut record: Record,
) -> Result<Record> {
    let (now, is_same_work) = (view.now, record.finish() == change.finish.as_ref());
    if !change.keeps_lock {
        record.lock = change.lock.clone().into();
        let continued = change.former.as_ref().filter(|_| !change.begins(now));
        record.acquired = change
            .lock
            .as_ref()
            .map(|_| continued.and_then(|held| held.acquired).unwrap_or(change.state.next_start(now)));
        let is_mine = record.lock.holder() == Some(&session.me.holder);
        record.branch = change.new_branch.clone().or(session.repo.current_branch()?).filter(|_| is_mine);
        record.author = is_mine.then(|| session.signature(view).name);
        record.clone_tag = is_mine.then(|| identity::clone_tag(session.repo)).transpose()?;
    }
    if let Some(former) = change.former.as_ref().filter(|held| record.lock.holder() != Some(&held.lock.holder)) {
        record.ending = Some(End::new(former.lock.clone(), now, session.me.holder.clone(), transfer.into()));
    }
    if let Some(status) = change.status_to_record().map(|_| change.shown_status()) {
        let was_reopened = record.outcome.as_ref().is_some_and(|old| old.reopened && !old.status.is_finished());
        let (reopened, trunk) = (
            was_reopened || change.state.status.is_finished() || change.state.is_awaited(),
            view.trunk.as_ref().map(|trunk| trunk.tip),
        );
        let on_trunk = change.state.trunk.as_ref().map(|placed| &placed.entry.unit.status);
        // Work that a reviewer sends back stays the item's work.
        let stays = change.state.has_unlanded_work && !status.is_closed();
        let earlier = record.finish().cloned();
        let mut finish = change.finish.clone().or(if stays { earlier.clone() } else { None });
        // The samples follow when the work is pushed.
        for new in finish.iter_mut().flat_map(|finish| &mut finish.versions) {
            let is_public = view.remote.is_none() || earlier.iter().any(|earlier| earlier.versions.contains(new));
            if !is_public && !work::is_among(session.repo, new, &work::pushed_tips(session.repo, view)?)? {
                new.files.clear();
            }
        }
        let unpushed = match record.outcome.as_ref().filter(|_| change.state.status.is_handed_in()) {
            _ if finish.is_some() || !status.is_handed_in() || status.is_closed() => None,
            Some(earlier) => earlier.unpushed.clone(),
            None => unpushed_branch(session, view)?.filter(|_| change.former.is_some()),
        };
        let mut replaced = record.outcome.map_or(Vec::new(), |old| [old.replaced, vec![old.status]].concat());
        replaced.retain(|old| ![Some(&status), on_trunk, Some(&Status::Unset)].contains(&Some(old)));
        record.outcome = Some(Outcome {
            status,
            at: Some(now),
            trunk,
            reopened,
            replaced,
            expected: change.deferred.expected.clone(),
            finish,
            unpushed,
            ..Outcome::default()
        });
    }
    record.tries = change.tries.clone().unwrap_or(record.tries);
    if change.finish.is_some() {
        record.tries.hand_in();
        record.base = view.base_branch(session.repo).map(str::to_owned).or(record.base.filter(|_| is_same_work));
    }
    if change.remarks != Remarks::default() {
        let (Remarks { test, note, blocker }, old) = (change.remarks.clone(), record.outcome.unwrap_or_default());
        let trunk = if old.status == Status::Unset { view.trunk.as_ref().map(|trunk| trunk.tip) } else { old.trunk };
        record.outcome = Some(Outcome { test, note, blocker, trunk, ..old });
    }
    Ok(record)
}

/// The checked-out branch, if it has commits that the team cannot see.
fn unpushed_branch(session: &Session, view: &View) -> Result<Option<String>> {
    let (repo, pushed) = (session.repo, work::pushed_tips(session.repo, view)?);
    let has_any = !pushed.is_empty() && !repo.commits_between(&pushed, repo.head()?.as_slice())?.is_empty();
    Ok(if has_any { repo.current_branch()? } else { None })
}

fn working_updates(session: &Session, settings: &Settings, plan: &Plan) -> Result<Vec<FileUpdate>> {
    let (paths, amendments): (Vec<_>, Vec<_>) =
        plan.moves.iter().filter_map(|each| each.amendment_of_release(settings, plan.transfer.as_ref())).unzip();
    checkout::amend_working(session.repo, settings, &paths, &amendments)
}

/// The ledger has changed by now, so a failure here is only a warning.
pub fn record_in_checkout(session: &Session, plan: &Plan) {
    if let Err(error) = Settings::load(session.repo).and_then(|settings| write_releases(session, &settings, plan)) {
        session.warn(format!(
            "the change is in the ledger, but not in the working file: {error}. Run the same command again."
        ));
    }
}

fn note_written(session: &Session, settings: &Settings, plan: &Plan) -> Result<()> {
    let before = written::read(session.repo)?;
    let mut written = before.clone();
    for each in &plan.moves {
        let [committed, working] = [&each.state.head, &each.state.working]
            .map(|placed| placed.as_ref().map(|placed| &placed.entry.unit.status));
        match each.status_to_record().filter(|_| each.lock.is_none() && each.is_written_here(settings)) {
            Some(status) => written.insert(each.id().clone(), status),
            // It has been committed or undone, so the same word there later is the user's own.
            None if committed == working => written.remove(each.id()),
            None => None,
        };
    }
    if written == before {
        return Ok(());
    }
    written::write(session.repo, &written)
}

/// Says whether any file changed.
pub fn write_releases(session: &Session, settings: &Settings, plan: &Plan) -> Result<bool> {
    let updates = working_updates(session, settings, plan)?;
    note_written(session, settings, plan)?;
    checkout::apply(session.repo, &updates)?;
    for update in &updates {
        session.note(format!("{} has changed; commit it with your work", shell_word(update.path.as_str())));
    }
    let is_missed = |each: &&Move| {
        let has_news = each.status_to_record().is_some() || !each.deferred.changes.is_empty();
        has_news && each.lock.is_none() && each.state.working.is_none() && settings.write_back == WriteBack::Release
    };
    for each in plan.moves.iter().filter(is_missed) {
        session.warn(format!(
            "{} is not in this working tree, so the change is only in the ledger. `backlock sync` writes it wherever the item is.",
            each.id()
        ));
    }
    Ok(!updates.is_empty())
}

/// Changes items that only the working tree has, and so no commit can.
pub fn write_uncommitted(session: &Session, settings: &Settings, moves: &[Move]) -> Result<()> {
    let (paths, amendments): (Vec<_>, Vec<_>) =
        moves.iter().filter_map(|each| each.amendment_of_release(settings, None)).unzip();
    let amendments: Vec<_> = amendments.into_iter().map(|each| Amendment { is_in_ledger: false, ..each }).collect();
    checkout::apply(session.repo, &checkout::amend_working(session.repo, settings, &paths, &amendments)?)
}
