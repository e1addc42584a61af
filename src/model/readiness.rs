//! Whether an item can be taken up, and if not, why not.

use std::collections::BTreeMap;
use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};

use super::family::Family;
use super::state::ItemState;
use super::turns::Turns;
use crate::values::{ItemId, Status, Time};

/// How many of the tasks before an item are listed, so that a long plan does not cost the square of its length.
const MOST_EARLIER: usize = 100;

/// Why an item is not offered.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Held,
    SomeonesWork,
    KinHeld,
    UnderAwaited,
    MayBeAnother,
    InDoubt,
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
    turns: Turns<'s>,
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
        let turns = Turns::new(states.values().filter(|state| !base.has(state)));
        Readiness { states, family, dependency, base, now, open_children, turns }
    }

    /// Why the item is not offered to someone who asks for work with the Status `wanted`, which as a rule is `ready`.
    pub fn reason(&self, state: &ItemState, wanted: &Status) -> Option<Reason> {
        self.reasons(state, wanted).into_iter().next()
    }

    /// Every reason. An item that is held, or has another Status, has only that one.
    pub fn reasons(&self, state: &ItemState, wanted: &Status) -> Vec<Reason> {
        let has_status = state.status == *wanted || (*wanted == Status::Ready && state.status == Status::InProgress);
        if state.live(self.now).next().is_some() {
            return vec![Reason::Held];
        } else if state.question.is_some() {
            return vec![Reason::InQuestion];
        } else if state.is_awaited() && !has_status {
            return vec![Reason::AwaitsLanding];
        } else if !has_status {
            return vec![Reason::OtherStatus(state.status.as_str().to_owned())];
        }
        let above = || self.family.ancestors(&state.id).filter_map(|id| self.states.get(id));
        let entry = state.placed().map(|placed| &placed.entry);
        // Work that has been handed in is past waiting for other work.
        let may_wait = !wanted.is_handed_in();
        let all = [
            (!state.predecessors.is_empty(), Reason::MayBeAnother),
            (may_wait && entry.is_some_and(|entry| entry.doubt.is_some()), Reason::InDoubt),
            (state.is_someones_work() && *wanted == Status::Ready, Reason::SomeonesWork),
            (may_wait && self.open_children.contains_key(&state.id), Reason::HasOpenChildren),
            (above().any(|parent| parent.status == Status::Rejected), Reason::UnderRejected),
            (!state.kin.is_empty(), Reason::KinHeld),
            (may_wait && above().any(ItemState::is_awaited), Reason::UnderAwaited),
            (may_wait && self.open_deps(state).next().is_some(), Reason::WaitsForDeps),
            (may_wait && self.earlier(state).next().is_some(), Reason::WaitsItsTurn),
            (entry.is_some_and(|entry| entry.needs_clarification), Reason::NeedsClarification),
            (state.obstacle().is_some(), Reason::Faulty),
        ];
        all.into_iter().filter(|(holds, _)| *holds).map(|(_, reason)| reason).collect()
    }

    /// The items that must be done first: its Deps, the open tasks under it, and those before it in the plan.
    pub fn waits_for(&self, state: &ItemState) -> Vec<ItemId> {
        let children = self.open_children.get(&state.id).into_iter().flatten().copied();
        let earlier: Vec<&ItemId> = self.earlier(state).rev().take(MOST_EARLIER).collect();
        let mut seen = FxHashSet::default();
        let all = self.open_deps(state).chain(children.chain(earlier.into_iter().rev()).cloned());
        all.filter(|id| !state.status.is_closed() && seen.insert(id.clone())).collect()
    }

    /// No task waits for those that it is part of.
    fn earlier<'t>(&'t self, state: &'t ItemState) -> impl DoubleEndedIterator<Item = &'t ItemId> {
        let ids = self.turns.before(state).map(|other| &other.id);
        ids.filter(|id| self.family.ancestors(&state.id).all(|above| above != *id))
    }

    fn open_deps(&self, state: &ItemState) -> impl Iterator<Item = ItemId> {
        let deps = state.placed().into_iter().flat_map(|placed| &placed.entry.deps);
        deps.filter_map(|id| match (self.dependency)(state, id) {
            Some(dep) => (!self.base.has(dep)).then(|| dep.id.clone()),
            None => Some(id.clone()),
        })
    }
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
            Reason::InDoubt => "open, but called finished or deferred elsewhere (`backlock show` says where)",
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
