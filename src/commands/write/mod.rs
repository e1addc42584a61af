//! Carrying out what a command has decided, in the ledger or on the branch. Nothing local changes until the remote
//! has accepted the commit, so a failed push has nothing to take back.

mod branch;
mod change;
mod checkout;
mod deferred;
pub mod files;
mod ledger;
mod publish;
pub mod race;
pub mod tidy;
mod work_branch;

pub use checkout::{Amendments, FileChanges, read_to_change};
pub use ledger::{propose_moves, write_releases, write_uncommitted};
pub use publish::{Proposal, propose, publish};
pub use race::change_locks;
use work_branch::WorkBranch;

use super::Session;
use crate::backlog::{Amendment, StatusChange, labelled_notes};
use crate::git::Id;
use crate::model::identity::Name;
use crate::model::record::{Finish, Tries, Waiting};
use crate::model::{ItemReport, ItemState, LockCopy, LockReport, Place};
use crate::observe::View;
use crate::store::ledger::Update;
use crate::values::message::{Message, Transfer, Verb};
use crate::values::text::some_of;
use crate::values::{Holder, ItemId, Lock, Status, Time};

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
    /// The item's failed tries, if they change.
    pub tries: Option<Tries>,
    /// Names and values of other fields that are set.
    pub fields: Vec<(String, String)>,
    /// Whether only fields change, so that the verb and the locks say nothing.
    pub keeps_lock: bool,
    /// Whether it goes on the branch though the project uses the ledger, as that of an advisory lock's holder does.
    pub is_advisory: bool,
    /// Whether its author vouches that the item is the one that the record resembles.
    pub confirms: bool,
    pub deferred: Deferred,
}

#[derive(Clone, Debug, Default)]
pub struct Deferred {
    pub changes: Vec<Waiting>,
    /// The numbers of the changes that those replace.
    pub replaced: Vec<u64>,
    /// Each Status that a sync has written, and that may yet reach the trunk.
    pub expected: Vec<Status>,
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
    /// The branch that the work will be on, if that is not the one checked out.
    pub new_branch: Option<String>,
    /// The records of items that are gone and settled, whose names may be used again.
    pub spent: Vec<ItemId>,
    /// What the ledger's commit does in passing.
    pub tidying: Update,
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
    New(&'a dyn Fn(&ItemId) -> String),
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
            tries: None,
            fields: Vec::new(),
            keeps_lock: false,
            is_advisory: former.is_some_and(|held| held.is_advisory),
            confirms: false,
            deferred: Deferred::default(),
        }
    }

    pub fn release(state: &ItemState, held: Option<&LockCopy>, status: StatusChange) -> Self {
        Move::new(state, Verb::Released, None, held, status)
    }

    pub fn keeping_lock(state: &ItemState, status: StatusChange) -> Self {
        Move { keeps_lock: true, confirms: true, ..Move::release(state, None, status) }
    }

    pub fn id(&self) -> &ItemId {
        &self.state.id
    }

    /// Whether a new hold begins. A refresh after expiry starts anew.
    fn begins(&self, now: Time) -> bool {
        let running = self.former.as_ref().filter(|held| held.lock.is_live(now) && held.place != Place::WorkingTree);
        self.lock.as_ref().is_some_and(|lock| running.is_none_or(|held| held.lock.holder != lock.holder))
    }

    /// The item's name and a commit of the trunk that has it so: `tip`, unless the item has been removed.
    fn listed(&self, tip: Option<Id>) -> Option<(Name, Option<Id>)> {
        match &self.state.missing {
            Some(missing) => Some((missing.last.name.clone(), missing.listed_in)),
            None => Some((Name::of(self.state.trunk.as_deref().or(self.state.placed())?), tip)),
        }
    }

    /// What it writes to a file besides the Lock and the Status.
    fn amendment(&self) -> Amendment {
        let notes = labelled_notes(&self.remarks.note, &self.remarks.blocker);
        Amendment { test: self.remarks.test.clone(), fields: self.fields.clone(), notes, ..Amendment::default() }
    }

    pub fn belongs_in_ledger(&self, view: &View) -> bool {
        let former = self.former.as_ref().filter(|held| self.verb != Verb::Acquired || held.lock.is_live(view.now));
        let has_no_file = self.state.missing.is_some() && self.keeps_lock;
        (view.is_shared() && !self.is_advisory) || has_no_file || former.is_some_and(|held| held.place == Place::Ledger)
    }

    pub fn new_status(&self) -> Status {
        match (&self.former, &self.lock) {
            (Some(_), None) => self.status.applied_to(&self.state.status_when_held()),
            _ => self.status.applied_to(&self.state.status),
        }
    }

    /// Whether it calls the item done on the strength of work that the trunk lacks.
    fn awaits_landing(&self) -> bool {
        self.finish.as_ref().is_some_and(|finish| !finish.versions.is_empty())
    }

    /// The Status that everybody sees afterwards. The branch's own file says `done` at once.
    fn shown_status(&self) -> Status {
        if self.awaits_landing() { Status::UnderReview } else { self.new_status() }
    }

    /// The Status that others must learn of. The `in-progress` of an acquire is implied by its lock.
    fn status_to_record(&self) -> Option<Status> {
        match self.status {
            StatusChange::Keep | StatusChange::Start => None,
            StatusChange::Stop(_) => Some(self.new_status()).filter(|new| *new != self.state.status),
            StatusChange::Set(_) => Some(self.new_status()),
        }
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
