//! Whether an item can be taken up, and if not, why not.

use std::collections::BTreeMap;
use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};

use super::family::Family;
use super::state::ItemState;
use crate::backlog::Pace;
use crate::values::{ItemId, Status, Time};

/// Why an item is not offered.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Held,
    SomeonesWork,
    KinHeld,
    UnderAwaited,
    MayBeAnother,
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

/// Where the next work would start from. A dependency is met where its work is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Trunk,
    Checkout,
}

/// The item that one of an item's Deps names.
type Resolver<'s> = Box<dyn Fn(&ItemState, &ItemId) -> Option<&'s ItemState> + 's>;

/// Answers for any item, given all of them.
pub struct Readiness<'s> {
    states: &'s BTreeMap<ItemId, ItemState>,
    family: &'s Family,
    dependency: Resolver<'s>,
    base: Base,
    now: Time,
    open_children: FxHashMap<&'s ItemId, Vec<&'s ItemId>>,
    /// In a file that marks tasks `[P]`: each task that waits for earlier ones, and the nearest of those.
    behind: FxHashMap<&'s ItemId, &'s ItemId>,
}

impl Base {
    fn has(self, work: &ItemState) -> bool {
        work.is_landed || (self == Base::Checkout && work.is_in_checkout)
    }
}

impl<'s> Readiness<'s> {
    pub fn new(
        states: &'s BTreeMap<ItemId, ItemState>,
        family: &'s Family,
        dependency: Resolver<'s>,
        base: Base,
        now: Time,
    ) -> Self {
        let mut open_children: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for state in states.values().filter(|state| {
            state.current.is_some() && !state.status.is_closed() && !(base.has(state) && state.is_awaited())
        }) {
            family.ancestors(&state.id).for_each(|above| open_children.entry(above).or_default().push(&state.id));
        }
        Readiness { states, family, dependency, base, now, open_children, behind: behind_others(states, family, base) }
    }

    /// Why the item is not offered to someone who asks for work with the Status `wanted`, which as a rule is `ready`.
    pub fn reason(&self, state: &ItemState, wanted: &Status) -> Option<Reason> {
        let has_status = state.status == *wanted || (*wanted == Status::Ready && state.status == Status::InProgress);
        let mut above = self.family.ancestors(&state.id).filter_map(|id| self.states.get(id));
        // Work that has been handed in is past waiting for other work.
        let may_wait = !wanted.is_handed_in();
        Some(if state.live(self.now).next().is_some() {
            Reason::Held
        } else if state.question.is_some() {
            Reason::InQuestion
        } else if state.is_awaited() && !has_status {
            Reason::AwaitsLanding
        } else if !has_status {
            Reason::OtherStatus(state.status.as_str().to_owned())
        } else if !state.predecessors.is_empty() {
            Reason::MayBeAnother
        } else if state.is_someones_work() && *wanted == Status::Ready {
            Reason::SomeonesWork
        } else if may_wait && self.open_children.contains_key(&state.id) {
            Reason::HasOpenChildren
        } else if above.clone().any(|parent| parent.status == Status::Rejected) {
            Reason::UnderRejected
        } else if !state.kin.is_empty() {
            Reason::KinHeld
        } else if may_wait && above.any(ItemState::is_awaited) {
            Reason::UnderAwaited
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
        deps.filter_map(|id| match (self.dependency)(state, id) {
            Some(dep) => (!self.base.has(dep)).then(|| dep.id.clone()),
            None => Some(id.clone()),
        })
    }
}

/// No task waits for those that it is part of.
fn behind_others<'b>(
    states: &'b BTreeMap<ItemId, ItemState>,
    family: &Family,
    base: Base,
) -> FxHashMap<&'b ItemId, &'b ItemId> {
    let paced =
        states.values().filter_map(|state| Some((state.position.as_ref()?, state.current.as_ref()?.entry.pace, state)));
    let mut paced: Vec<_> = paced
        .filter(|(_, pace, state)| *pace != Pace::Free && !base.has(state) && state.status != Status::Rejected)
        .collect();
    paced.sort_by_key(|(position, ..)| *position);
    let mut behind = FxHashMap::default();
    for file in paced.chunk_by(|one, next| one.0.0 == next.0.0) {
        let (mut all, mut unmarked) = (Vec::new(), Vec::new());
        for (_, pace, state) in file {
            let before: &Vec<&ItemId> = if *pace == Pace::Parallel { &unmarked } else { &all };
            let nearest = before.iter().rfind(|id| family.ancestors(&state.id).all(|above| above != **id));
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
            Reason::UnderAwaited => "under a task that is waiting to land",
            Reason::MayBeAnother => {
                "in the place of a task that may be the same work (`backlock status` says what to do)"
            }
            Reason::HasOpenChildren => "waiting for the open tasks below",
            Reason::UnderRejected => "under a task that is rejected",
            Reason::WaitsItsTurn => "waiting for earlier tasks that are not done yet",
            Reason::WaitsForDeps => "waiting for Deps that are not done yet",
            Reason::NeedsClarification => "in need of clarification",
            Reason::Faulty => "with an unreadable Lock, or the ID or words of another (`backlock acquire` says which)",
            Reason::AwaitsLanding => "finished, and waiting to land",
            Reason::InQuestion => "finished, but not seen to land (`backlock status` says what to do)",
            Reason::OtherStatus(status) if status.is_empty() => "with no Status",
            Reason::OtherStatus(status) => status,
        })
    }
}
