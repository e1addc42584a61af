//! Carrying out what a command has decided, in the ledger or on the branch. Nothing local changes until the remote
//! has accepted the commit, so a failed push has nothing to take back.

mod branch;
mod checkout;
mod deferred;
pub mod files;
pub mod grants;
mod ledger;
mod publish;
pub mod race;
mod work_branch;

use branch::BranchChange;
use deferred::Deferred;
pub use ledger::{propose_moves, write_releases, write_uncommitted};
pub use publish::{Proposal, propose, publish};
use work_branch::WorkBranch;

use super::locks::reminders;
use super::{Reads, Session};
use crate::backlog::{StatusChange, labelled_notes};
use crate::git::Id;
use crate::model::record::Finish;
use crate::model::{ItemReport, ItemState, LockCopy, LockReport, Place};
use crate::observe::{Scope, Snapshot, View};
use crate::values::message::{Message, Transfer, Verb};
use crate::values::text::some_of;
use crate::values::{Error, Holder, ItemId, Kind, Lock, Result, Status, Time};

/// What happens to one item.
#[derive(Clone, Debug)]
pub struct Move {
    pub state: ItemState,
    /// The item's ID where the move is written: on the branch, or in the ledger.
    pub name: ItemId,
    pub verb: Verb,
    /// The lock afterwards.
    pub lock: Option<Lock>,
    /// The hold that is renewed or ended.
    pub former: Option<LockCopy>,
    /// The acquire time of a hold that begins, if it is not simply now.
    pub acquired: Option<Time>,
    pub status: StatusChange,
    pub remarks: Remarks,
    /// What `done` knows of the work.
    pub finish: Option<Finish>,
    /// Names and values of other fields that are set.
    pub fields: Vec<(String, String)>,
    /// The branch that the work will be on, if that is not the one checked out.
    pub new_branch: Option<String>,
    /// Whether only fields change, so that the verb and the locks say nothing.
    pub keeps_lock: bool,
    /// Whether it goes on the branch though the project uses the ledger, as that of an advisory lock's holder does.
    pub is_advisory: bool,
    /// Whether its author vouches that the item is the one that the record resembles.
    pub confirms: bool,
    pub deferred: Deferred,
}

/// What a release records besides the Status.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Remarks {
    pub test: Option<String>,
    pub note: Option<String>,
    pub blocker: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub moves: Vec<Move>,
    pub transfer: Option<Transfer>,
    /// The holder to whom the moves give way, if they take back an acquire.
    pub withdrawn_for: Option<Holder>,
    /// The records of items that are gone and settled, whose names may be used again.
    pub spent: Vec<ItemId>,
}

/// The branch that lock commits go on, under the `branch` protocol.
#[derive(Clone, Copy)]
pub enum Onto<'a> {
    /// The checked-out branch, which is brought up to date if there is a commit to make.
    Current,
    /// The same, brought up to date first unless the project uses the ledger.
    Updated,
    /// The same, brought up to date first in any case.
    UpdatedAlways,
    /// A new branch from the trunk, named after the first item.
    New(&'a dyn Fn(&ItemState) -> String),
    /// Such a branch, once it has been pushed.
    Pushed(&'a WorkBranch),
}

/// A plan that has been carried out.
pub struct Done<T> {
    pub items: Vec<ItemReport>,
    /// The lock commit on the branch, if one was made.
    pub commit: Option<Id>,
    pub answer: T,
}

impl Remarks {
    fn lines(&self) -> Vec<(&'static str, String)> {
        labelled_notes(&self.note, &self.blocker)
    }
}

impl Move {
    pub fn new(
        state: &ItemState,
        verb: Verb,
        lock: Option<Lock>,
        former: Option<&LockCopy>,
        status: StatusChange,
    ) -> Self {
        Move {
            state: state.clone(),
            name: state.id.clone(),
            verb,
            lock,
            former: former.cloned(),
            acquired: None,
            status,
            remarks: Remarks::default(),
            finish: None,
            fields: Vec::new(),
            new_branch: None,
            keeps_lock: false,
            is_advisory: former.is_some_and(|held| held.is_advisory),
            confirms: false,
            deferred: Deferred::default(),
        }
    }

    pub fn keeping_lock(state: &ItemState, status: StatusChange) -> Self {
        Move { keeps_lock: true, confirms: true, ..Move::new(state, Verb::Released, None, None, status) }
    }

    pub fn id(&self) -> &ItemId {
        &self.state.id
    }

    /// Whether a new hold begins. A refresh after expiry starts anew.
    fn begins(&self, now: Time) -> bool {
        let is_continued = |lock: &Lock| {
            self.former.as_ref().is_some_and(|held| {
                held.lock.holder == lock.holder && held.lock.is_live(now) && held.place != Place::WorkingTree
            })
        };
        self.lock.as_ref().is_some_and(|lock| !is_continued(lock))
    }

    pub fn belongs_in_ledger(&self, view: &View) -> bool {
        let former = self.former.as_ref().filter(|held| self.verb != Verb::Acquired || held.lock.is_live(view.now));
        let has_no_file = self.state.missing.is_some() && self.keeps_lock;
        (view.is_shared() && !self.is_advisory) || has_no_file || former.is_some_and(|held| held.place == Place::Ledger)
    }

    pub fn new_status(&self) -> Status {
        let was = if self.former.is_some() && self.lock.is_none() {
            self.state.status_when_held()
        } else {
            self.state.status.clone()
        };
        self.status.applied_to(&was)
    }

    pub fn report(&self, place: Place, now: Time) -> ItemReport {
        let lock = self.lock.as_ref().map(|lock| LockReport {
            advisory: self.is_advisory && place != Place::Ledger,
            ..LockReport::new(lock, place, now)
        });
        let before = self.state.report(now);
        match (self.keeps_lock, &self.status) {
            (true, StatusChange::Keep) => before,
            (true, _) => ItemReport { status: self.shown_status(), ..before },
            (false, _) => ItemReport { status: self.shown_status(), lock, ..before },
        }
    }
}

impl Plan {
    pub fn of(moves: Vec<Move>) -> Self {
        Plan { moves, ..Plan::default() }
    }

    fn message(&self, session: &Session, now: Time) -> Message {
        let mut message = match self.moves.iter().all(|each| each.keeps_lock) {
            true => Message::about(format!("update {}", some_of(self.moves.iter().map(|each| &each.name), 4))),
            false => Message::default(),
        };
        for each in self.moves.iter().filter(|each| !each.keeps_lock) {
            message.lock(each.verb, &each.name, each.lock.as_ref());
            if each.begins(now) {
                message.acquired(&each.name, each.acquired.unwrap_or(each.state.next_start(now)));
            }
            if each.awaits_landing() {
                message.trailer("Landing", each.name.as_str());
            }
        }
        self.transfer.iter().for_each(|transfer| message.transfer(transfer, &session.me.holder));
        self.withdrawn_for.iter().for_each(|winner| message.withdrawn(winner));
        message
    }
}

/// What is left to do once the remote has accepted a commit.
enum Landed {
    Nothing,
    Ledger(Plan),
    /// With the moves of locks that live in the ledger, which go in a commit of their own.
    Branch(Box<BranchChange>, Plan),
}

type Prepared<T> = (Option<Proposal>, (Landed, Done<T>));

/// Decides on a fresh snapshot, and again after each lost race, until the plan has landed.
pub fn change_locks<T>(
    session: &Session,
    scope: Scope,
    onto: Onto,
    mut decide: impl FnMut(&Snapshot) -> Result<(Plan, T)>,
) -> Result<Done<T>> {
    session.with_clone_lock(|| {
        let (landed, done) = publish::publish(session, Reads::Backlog, |view| {
            // A branch that cannot take a commit matters only once there is one to make.
            let is_eager = matches!((onto, view.is_shared()), (Onto::Updated, false) | (Onto::UpdatedAlways, _));
            let mut current = is_eager.then(|| WorkBranch::current(session, view));
            loop {
                let snapshot = session.snapshot(view, scope)?;
                reminders::forget_ended(session, &snapshot);
                let (mut plan, answer) = decide(&snapshot)?;
                if let Onto::New(name) = onto {
                    let name = plan.moves.first().map(|first| name(&first.state));
                    plan.moves.iter_mut().for_each(|each| each.new_branch = name.clone());
                }
                // Whoever ends another's advisory lock does so in the ledger, as with any other.
                for each in plan.moves.iter_mut().filter(|each| each.lock.is_none()) {
                    each.is_advisory &= each.former.as_ref().is_some_and(|held| held.lock.holder == session.me.holder);
                }
                let branch = match (plan.moves.iter().find(|each| !each.belongs_in_ledger(view)), current.take(), onto)
                {
                    (None, ..) => None,
                    (Some(first), _, Onto::New(name)) => Some(WorkBranch::new(&snapshot, name(&first.state))?),
                    (Some(_), _, Onto::Pushed(branch)) => Some(branch.clone()),
                    (Some(_), Some(branch), _) => Some(branch?),
                    (Some(_), None, _) => Some(WorkBranch::current(session, view)?),
                };
                match branch {
                    // The branch has just moved on, so the snapshot is out of date.
                    Some(moved) if moved.is_checked_out && Some(moved.tip) != snapshot.head => {}
                    branch => return prepare(session, &snapshot, plan, branch, answer),
                }
            }
        })?;
        match landed {
            Landed::Nothing => {}
            Landed::Ledger(plan) => ledger::record_in_checkout(session, &plan),
            Landed::Branch(change, in_ledger) => {
                change.settle(session)?;
                race::confirm(session, &change)?;
                publish_as_decided(session, &in_ledger)?;
            }
        }
        reminders::note(session, &done.items);
        Ok(done)
    })
}

fn prepare<T>(
    session: &Session,
    snapshot: &Snapshot,
    plan: Plan,
    branch: Option<WorkBranch>,
    answer: T,
) -> Result<Prepared<T>> {
    let view = snapshot.view;
    let place = |each: &Move| match branch.as_ref().filter(|_| !each.belongs_in_ledger(view)) {
        Some(branch) => Place::Branch(branch.name.clone()),
        None => Place::Ledger,
    };
    let mut done = Done {
        items: plan.moves.iter().map(|each| each.report(place(each), view.now)).collect(),
        commit: None,
        answer,
    };
    let (in_ledger, in_files) = plan.moves.into_iter().partition(|each| each.belongs_in_ledger(view));
    let spent = snapshot
        .items()
        .filter(|state| snapshot.is_forgotten(state))
        .filter_map(|state| Some(state.record.as_ref()?.id.clone()));
    let mut in_ledger = Plan { transfer: plan.transfer.clone(), spent: spent.collect(), ..Plan::of(in_ledger) };
    if in_ledger.moves.iter().any(|each| each.status_to_record().is_some() || each.lock.is_none()) {
        let proposed = snapshot.proposed_files()?;
        in_ledger.moves.iter_mut().for_each(|each| each.deferred = each.deferred(snapshot, &proposed));
    }
    Ok(match branch {
        Some(branch) => {
            let change = BranchChange::prepare(session, snapshot, branch, Plan { moves: in_files, ..plan })?;
            done.commit = Some(change.commit);
            (Some(change.proposal()), (Landed::Branch(Box::new(change), in_ledger), done))
        }
        None if in_ledger.moves.is_empty() => (None, (Landed::Nothing, done)),
        None => (Some(ledger::propose_moves(session, view, &in_ledger)?), (Landed::Ledger(in_ledger), done)),
    })
}

/// Publishes moves that were decided earlier, provided that their records are still as they were then.
fn publish_as_decided(session: &Session, plan: &Plan) -> Result<()> {
    if plan.moves.is_empty() {
        return Ok(());
    }
    publish::publish(session, Reads::LedgerOnly, |view| {
        for each in &plan.moves {
            if view.ledger.record(each.state.record.as_ref().map_or(each.id(), |record| &record.id))?
                != each.state.record
            {
                let message = format!("{} changed in the ledger meanwhile, and was left as it is", each.id());
                return Err(Error::new(Kind::NotHeld, message).hint("See `backlock status`."));
            }
        }
        Ok((Some(ledger::propose_moves(session, view, plan)?), ()))
    })?;
    ledger::record_in_checkout(session, plan);
    Ok(())
}

impl Move {
    /// Whether it calls the item done on the strength of work that the trunk lacks.
    pub fn awaits_landing(&self) -> bool {
        self.finish.as_ref().is_some_and(|finish| !finish.versions.is_empty())
    }

    /// The Status that everybody sees afterwards. The branch's own file says `done` at once.
    pub fn shown_status(&self) -> Status {
        if self.awaits_landing() { Status::UnderReview } else { self.new_status() }
    }
}
