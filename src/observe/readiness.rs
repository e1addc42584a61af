//! Whether an item can be taken up, and if not, why not.

use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{ItemState, Snapshot};
use crate::backlog::Pace;
use crate::values::{ItemId, Status};

/// Why an item is not offered.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Held,
    SomeonesWork,
    KinHeld,
    HasOpenChildren,
    UnderRejected,
    WaitsForDeps,
    WaitsItsTurn,
    NeedsClarification,
    Faulty,
    AwaitsLanding,
    InQuestion,
    OtherStatus(String),
}

/// Answers for any item of a snapshot of all items.
pub struct Readiness<'b> {
    snapshot: &'b Snapshot<'b>,
    open_children: FxHashMap<&'b ItemId, Vec<&'b ItemId>>,
    /// In a file that marks tasks `[P]`: each task that waits for earlier ones, and the nearest of those.
    behind: FxHashMap<&'b ItemId, &'b ItemId>,
}

impl<'b> Readiness<'b> {
    pub fn of(snapshot: &'b Snapshot<'b>) -> Self {
        let mut open_children: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for state in snapshot.items().filter(|state| state.current.is_some() && !state.status.is_closed()) {
            snapshot
                .family
                .ancestors(&state.id)
                .for_each(|above| open_children.entry(above).or_default().push(&state.id));
        }
        Readiness { snapshot, open_children, behind: behind_others(snapshot) }
    }

    /// Why the item is not offered to someone who asks for work with the Status `wanted`, which as a rule is `ready`.
    pub fn reason(&self, state: &ItemState, wanted: &Status) -> Option<Reason> {
        let snapshot = self.snapshot;
        let has_status = state.status == *wanted || (*wanted == Status::Ready && state.status == Status::InProgress);
        let is_rejected = |id| snapshot.get(id).is_some_and(|above| above.status == Status::Rejected);
        // Work that has been handed in is past waiting for other work.
        let may_wait = !wanted.is_handed_in();
        Some(if state.live(snapshot.view.now).next().is_some() {
            Reason::Held
        } else if state.progress.question.is_some() {
            Reason::InQuestion
        } else if state.progress.is_awaited && !has_status {
            Reason::AwaitsLanding
        } else if !has_status {
            Reason::OtherStatus(state.status.as_str().to_owned())
        } else if state.is_someones_work() && *wanted == Status::Ready {
            Reason::SomeonesWork
        } else if may_wait && self.open_children.contains_key(&state.id) {
            Reason::HasOpenChildren
        } else if snapshot.family.ancestors(&state.id).any(is_rejected) {
            Reason::UnderRejected
        } else if !state.kin.is_empty() {
            Reason::KinHeld
        } else if may_wait && self.open_deps(state).next().is_some() {
            Reason::WaitsForDeps
        } else if may_wait && self.behind.contains_key(&state.id) {
            Reason::WaitsItsTurn
        } else if state.placed().is_some_and(|placed| placed.entry.needs_clarification) {
            Reason::NeedsClarification
        } else if state.obstacle().is_some() {
            Reason::Faulty
        } else {
            return None;
        })
    }

    /// The items that must be done first: its Deps, the open tasks under it, and the task before it in turn.
    pub fn waits_for(&self, state: &ItemState) -> Vec<ItemId> {
        let children = self.open_children.get(&state.id).into_iter().flatten();
        let mut seen = FxHashSet::default();
        let all = self.open_deps(state).chain(children.chain(self.behind.get(&state.id)).map(|id| (*id).clone()));
        all.filter(|id| !state.status.is_closed() && seen.insert(id.clone())).collect()
    }

    fn open_deps(&self, state: &ItemState) -> impl Iterator<Item = ItemId> {
        let deps = state.placed().into_iter().flat_map(|placed| &placed.entry.deps);
        deps.filter_map(|id| match self.snapshot.dependency(state, id) {
            Some(dep) => (!dep.progress.is_landed).then(|| dep.id.clone()),
            None => Some(id.clone()),
        })
    }
}

/// No task waits for those that it is part of.
fn behind_others<'b>(snapshot: &'b Snapshot) -> FxHashMap<&'b ItemId, &'b ItemId> {
    let paced = snapshot
        .items()
        .filter_map(|state| Some((state.position.as_ref()?, state.current.as_ref()?.entry.pace, state)));
    let mut paced: Vec<_> = paced
        .filter(|(_, pace, state)| *pace != Pace::Free && !state.progress.is_landed && state.status != Status::Rejected)
        .collect();
    paced.sort_by_key(|(position, ..)| *position);
    let mut behind = FxHashMap::default();
    for file in paced.chunk_by(|one, next| one.0.0 == next.0.0) {
        let (mut all, mut unmarked) = (Vec::new(), Vec::new());
        for (_, pace, state) in file {
            let before: &Vec<&ItemId> = if *pace == Pace::Parallel { &unmarked } else { &all };
            let nearest = before.iter().rfind(|id| snapshot.family.ancestors(&state.id).all(|above| above != **id));
            behind.extend(nearest.map(|nearest| (&state.id, *nearest)));
            all.push(&state.id);
            unmarked.extend((*pace == Pace::Serial).then_some(&state.id));
        }
    }
    behind
}

/// As in `3 held`.
impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Reason::Held => "held",
            Reason::SomeonesWork => "marked as in progress, with no lock",
            Reason::KinHeld => "above or below a task that is held",
            Reason::HasOpenChildren => "waiting for the open tasks below",
            Reason::UnderRejected => "under a task that is rejected",
            Reason::WaitsItsTurn => "waiting for earlier tasks that are not done on the trunk",
            Reason::WaitsForDeps => "waiting for Deps that are not done on the trunk",
            Reason::NeedsClarification => "in need of clarification",
            Reason::Faulty => "with an unreadable Lock, or the ID or words of another (`backlock acquire` says which)",
            Reason::AwaitsLanding => "finished, and waiting to land",
            Reason::InQuestion => "finished, but not seen to land (`backlock status` says what to do)",
            Reason::OtherStatus(status) if status.is_empty() => "with no Status",
            Reason::OtherStatus(status) => status,
        })
    }
}
