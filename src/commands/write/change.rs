//! Turning a plan into a commit on the ledger or on a branch, and pushing it.

use super::branch::BranchChange;
use super::work_branch::WorkBranch;
use super::{Done, Move, Onto, Plan, Proposal, ledger, publish, tidy};
use crate::commands::locks::reminders;
use crate::commands::{Reads, Session};
use crate::model::Place;
use crate::observe::{Scope, Snapshot};
use crate::store::settings::Settings;
use crate::values::{Error, Kind, Result};

/// A plan whose commit the remote has accepted, and of which this clone shows nothing yet.
pub struct Accepted<T> {
    pub on_branch: Option<BranchChange>,
    /// Beside a commit on a branch, these moves go in a commit of their own.
    in_ledger: Plan,
    settings: Settings,
    done: Done<T>,
}

/// Decides on a fresh snapshot, and again after each lost push, until the remote has accepted the plan.
pub fn push_plan<T>(
    session: &Session,
    scope: Scope,
    onto: Onto,
    mut decide: impl FnMut(&Snapshot) -> Result<(Plan, T)>,
) -> Result<Accepted<T>> {
    publish(session, Reads::Backlog, |view| {
        // A branch that cannot take a commit matters only once there is one to make.
        let is_eager = matches!((onto, view.is_shared()), (Onto::Updated, false) | (Onto::UpdatedAlways, _));
        let mut current = is_eager.then(|| WorkBranch::current(session, view));
        loop {
            let snapshot = session.snapshot(view, scope)?;
            reminders::forget_ended(session, &snapshot);
            let (mut plan, answer) = decide(&snapshot)?;
            if let Onto::New(name) = onto {
                plan.new_branch = plan.moves.first().map(|first| name(first.id()));
            }
            // Whoever ends another's advisory lock does so in the ledger, as with any other.
            for each in plan.moves.iter_mut().filter(|each| each.lock.is_none()) {
                each.is_advisory &= each.former.as_ref().is_some_and(|held| held.lock.holder == session.me.holder);
            }
            let branch = match (plan.moves.iter().find(|each| !each.belongs_in_ledger(view)), onto) {
                (None, _) => None,
                (Some(first), Onto::New(name)) => Some(WorkBranch::new(&snapshot, name(first.id()))?),
                (Some(_), Onto::Pushed(branch)) => Some(branch.clone()),
                (Some(_), _) => Some(current.take().unwrap_or_else(|| WorkBranch::current(session, view))?),
            };
            // If the branch has just moved on, the snapshot is out of date.
            if branch.as_ref().is_none_or(|branch| !branch.is_checked_out || Some(branch.tip) == snapshot.head) {
                return prepare(session, &snapshot, plan, branch, answer);
            }
        }
    })
}

impl<T> Accepted<T> {
    /// What is left to do once the locks are granted.
    pub fn finish(self, session: &Session) -> Result<Done<T>> {
        if self.on_branch.is_some() && !self.in_ledger.moves.is_empty() {
            publish_as_decided(session, &self.in_ledger)?;
        }
        // The ledger has changed by now, so a failure here is only a warning.
        if let Err(error) = ledger::write_releases(session, &self.settings, &self.in_ledger) {
            let what = "the change is in the ledger, but not in the working file";
            session.warn(format!("{what}: {error}. Run the same command again."));
        }
        reminders::note(session, &self.done.items);
        Ok(self.done)
    }
}

fn prepare<T>(
    session: &Session,
    snapshot: &Snapshot,
    plan: Plan,
    branch: Option<WorkBranch>,
    answer: T,
) -> Result<(Option<Proposal>, Accepted<T>)> {
    let view = snapshot.view;
    let report = |each: &Move| match &branch {
        Some(branch) if !each.belongs_in_ledger(view) => each.report(Place::Branch(branch.name.clone()), view.now),
        _ => each.report(Place::Ledger, view.now),
    };
    let items = plan.moves.iter().map(report).collect();
    let (moves, in_files) = plan.moves.into_iter().partition(|each| each.belongs_in_ledger(view));
    let forgotten = snapshot.items().filter(|state| snapshot.is_forgotten(state) && tidy::is_settled(snapshot, state));
    let spent = forgotten.filter_map(|state| Some(state.record.as_ref()?.id.clone())).collect();
    let plan = Plan { moves: in_files, ..plan };
    let mut in_ledger =
        Plan { transfer: plan.transfer.clone(), new_branch: plan.new_branch.clone(), spent, ..Plan::of(moves) };
    if in_ledger.moves.iter().any(|each| each.status_to_record().is_some() || each.lock.is_none()) {
        let proposed = snapshot.proposed_files()?;
        in_ledger.moves.iter_mut().for_each(|each| each.deferred = each.deferred(snapshot, &proposed));
    }
    let on_branch = branch.map(|branch| BranchChange::prepare(session, snapshot, branch, plan)).transpose()?;
    let proposal = match &on_branch {
        Some(change) => change.proposal(),
        None if in_ledger.moves.is_empty() => None,
        None => {
            in_ledger.tidying = tidy::update(snapshot, tidy::Records::OfClosedItems)?;
            Some(ledger::propose_moves(session, view, &in_ledger)?)
        }
    };
    let done = Done { items, commit: on_branch.as_ref().map(|change| change.commit), answer };
    Ok((proposal, Accepted { on_branch, in_ledger, settings: view.settings.clone(), done }))
}

/// Publishes moves that were decided earlier, provided that their records are still as they were then.
fn publish_as_decided(session: &Session, plan: &Plan) -> Result<()> {
    publish(session, Reads::LedgerOnly, |view| {
        for each in &plan.moves {
            let record = &each.state.record;
            if view.ledger.record(record.as_ref().map_or(each.id(), |record| &record.id))? != *record {
                let message = format!("{} changed in the ledger meanwhile, and was left as it is", each.id());
                return Err(Error::new(Kind::NotHeld, message).hint("See `backlock status`."));
            }
        }
        Ok((Some(ledger::propose_moves(session, view, plan)?), ()))
    })
}
