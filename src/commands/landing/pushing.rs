//! What a `git push` does for its author under `shared-ref`: it renews their locks, and adds the pushed work to what
//! `done` recorded. With neither to do, it uses no network.

use crate::commands::locks::{refresh, reminders};
use crate::commands::write::{self, Plan};
use crate::commands::{Reads, Session, queue};
use crate::git::{self, Id};
use crate::model::Place;
use crate::model::record::{Finish, Outcome, Record, Unpushed};
use crate::observe::{Scope, View, work};
use crate::store::identity::Identity;
use crate::store::ledger::Update;
use crate::values::message::Message;
use crate::values::text::some_of;
use crate::values::{ItemId, Lock, Result};

/// The work as it was at `done`, and the latest fixes.
const MOST_VERSIONS: usize = 4;

/// A branch that is being pushed, by its name on the remote.
pub struct Pushed<'a> {
    pub branch: &'a str,
    pub tip: Id,
}

/// `None` if the push has nothing to do with the ledger. Settings or a ledger that cannot be read are for the rules to tell of.
fn view_for<'a>(session: &Session<'a>, pushed: &[Pushed]) -> Option<View<'a>> {
    if pushed.is_empty() || queue::is_inherited(session.repo) {
        return None;
    }
    let view = View::last_known(session.repo).ok()?;
    let ledger_branch = view.settings.lock_ref.as_str().strip_prefix("refs/heads/");
    (view.is_shared() && pushed.iter().all(|each| Some(each.branch) != ledger_branch)).then_some(view)
}

pub fn renew_at_push(session: &Session, pushed: &[Pushed]) -> Result<()> {
    let Some(view) = view_for(session, pushed) else { return Ok(()) };
    let records = view.ledger.records()?;
    for holder in session.me.names(session.repo)? {
        let is_own =
            |record: &&Record| record.lock.held().is_some_and(|lock| lock.holder == holder && is_due(&view, lock));
        let due: Vec<ItemId> = records.iter().filter(is_own).map(|record| record.id.clone()).collect();
        if !due.is_empty() {
            renew(&session.acting_as(Identity { holder, ..session.me.clone() }), &due)?;
        }
    }
    Ok(())
}

/// For a push that the rules have passed. `remote` is the name or the URL that it goes to.
pub fn note_pushed_work(session: &Session, remote: &str, pushed: &[Pushed]) -> Result<()> {
    let Some(view) = view_for(session, pushed).filter(|view| work::is_public(view, remote)) else { return Ok(()) };
    let fixed = with_fixes(session, &view, view.ledger.records()?, pushed)?;
    if fixed.is_empty() || git::is_dry_run() { Ok(()) } else { record_fixes(session, &fixed, pushed) }
}

/// Not within a twelfth of the ttl of its last renewal, so that most pushes cost nothing; nor once it has been expired
/// for a whole ttl, when its holder has moved on.
fn is_due(view: &View, lock: &Lock) -> bool {
    let (left, ttl) = ((lock.expires - view.now).seconds(), view.settings.ttl.seconds());
    (-ttl..=ttl - ttl / 12).contains(&left)
}

fn renew(session: &Session, due: &[ItemId]) -> Result<()> {
    let renewed = write::publish(session, Reads::LockRefAlone, |view| {
        let snapshot = session.snapshot(view, Scope::Only(due))?;
        let states = due.iter().filter_map(|id| snapshot.own_item(id, &session.me.holder).ok());
        // One that has been lost is for `lost-lock` to tell of.
        let mut moves: Vec<_> =
            states.filter_map(|state| refresh::renewal(session, &snapshot, state, None).ok()).collect();
        moves.retain(|each| each.former.iter().all(|held| held.place == Place::Ledger && is_due(view, &held.lock)));
        let plan = Plan::of(moves);
        let proposal = (!plan.moves.is_empty()).then(|| write::propose_moves(session, view, &plan)).transpose()?;
        Ok((proposal, plan.moves.iter().map(|each| each.report(Place::Ledger, view.now)).collect::<Vec<_>>()))
    })?;
    reminders::note(session, &renewed);
    if let Some(lock) = renewed.first().and_then(|item| item.lock.as_ref()) {
        let ids = some_of(renewed.iter().map(|item| &item.id), 5);
        session.note(format!("backlock: renewed your lock on {ids} until {}", lock.expires));
    }
    Ok(())
}

/// Those of the records whose work the push has or carries on, each with the samples of that.
fn with_fixes(session: &Session, view: &View, records: Vec<Record>, pushed: &[Pushed]) -> Result<Vec<Record>> {
    let (history, mut fixed) = (session.history(&view.settings), Vec::new());
    let Some(trunk) = &view.trunk else { return Ok(fixed) };
    let tips: Vec<Id> = pushed.iter().map(|each| each.tip).collect();
    for before in records {
        let mut record = work::with_pushed_samples(&history, &before, &tips)?;
        let push_of = |name: &str| -> Result<Option<Id>> {
            let local = session.repo.resolve(&format!("refs/heads/{name}"))?;
            Ok(pushed.iter().find(|each| each.branch == name || Some(each.tip) == local).map(|each| each.tip))
        };
        match &mut record.outcome {
            Some(Outcome { finish: Some(Finish { branch: Some(name), versions, .. }), .. }) => {
                if let (Some(last), Some(tip)) = (versions.last(), push_of(name)?)
                    && let Some(work) = work::continuation(&history, trunk.tip, last, tip)?
                    && work.files != last.files
                {
                    versions.push(work);
                    if versions.len() > MOST_VERSIONS {
                        versions.remove(1);
                    }
                }
            }
            // Another clone may have a branch of that name, but not this commit.
            Some(Outcome { unpushed: Some(Unpushed { branch, work: Some(last) }), .. })
                if session.repo.has_object(last.tip) =>
            {
                let now = match push_of(branch)? {
                    Some(tip) if tip == last.tip => work::work_of(&history, trunk.tip, tip)?,
                    Some(tip) => work::continuation(&history, trunk.tip, last, tip)?,
                    None => None,
                };
                *last = now.unwrap_or(last.clone());
            }
            _ => {}
        }
        fixed.extend((record != before).then_some(record));
    }
    Ok(fixed)
}

fn record_fixes(session: &Session, fixed: &[Record], pushed: &[Pushed]) -> Result<()> {
    let ids: Vec<ItemId> = fixed.iter().map(|record| record.id.clone()).collect();
    write::publish(session, Reads::LockRefAlone, |view| {
        let snapshot = session.snapshot(view, Scope::Only(&ids))?;
        let awaited = snapshot
            .items()
            .filter(|state| state.status.is_handed_in() || state.has_unlanded_work)
            .filter_map(|state| state.record.clone());
        let records = with_fixes(session, view, awaited.collect(), pushed)?;
        let message =
            Message::about(format!("note the pushed work for {}", some_of(records.iter().map(|record| &record.id), 4)));
        let update = Update { records, ..Update::default() };
        Ok(((!update.records.is_empty()).then(|| write::propose(session, view, &update, message)).transpose()?, ()))
    })
}
