//! The order that a plan gives its tasks: in turn within a phase, and one section after another.

use camino::Utf8Path;
use rustc_hash::FxHashMap;

use super::state::ItemState;
use crate::backlog::{Pace, Turn};
use crate::values::Status;

/// A file and, in it, the name of a section.
type Place<'s> = (&'s Utf8Path, Option<&'s str>);

/// The items that others may still have to wait for, each list in the order of its file.
#[derive(Default)]
pub struct Turns<'s> {
    by_phase: FxHashMap<Place<'s>, Vec<(&'s ItemState, Pace)>>,
    by_section: FxHashMap<Place<'s>, Vec<&'s ItemState>>,
}

fn turn_of(state: &ItemState) -> Option<(&Utf8Path, &Turn)> {
    state.current.as_ref().map(|placed| (&*placed.file, &placed.entry.turn))
}

impl<'s> Turns<'s> {
    /// Of the `unmet` items, those that are rejected or deferred hold nothing up.
    pub fn new(unmet: impl Iterator<Item = &'s ItemState>) -> Self {
        let unmet = unmet.filter(|state| !matches!(state.status, Status::Rejected | Status::Backlog));
        let mut placed: Vec<_> = unmet.filter_map(|state| Some((state, turn_of(state)?))).collect();
        placed.retain(|(_, (_, turn))| **turn != Turn::default());
        placed.sort_by_key(|(state, _)| &state.position);
        let mut turns = Turns::default();
        for (state, (file, turn)) in placed {
            if turn.pace != Pace::Free {
                turns.by_phase.entry((file, turn.phase.as_deref())).or_default().push((state, turn.pace));
            }
            for section in &turn.within {
                turns.by_section.entry((file, Some(section))).or_default().push(state);
            }
        }
        turns
    }

    /// The unmet items that come before this one.
    pub fn before<'t>(&'t self, state: &'t ItemState) -> impl DoubleEndedIterator<Item = &'t ItemState> {
        let (by_phase, by_section): (&FxHashMap<Place<'t>, _>, &FxHashMap<Place<'t>, _>) =
            (&self.by_phase, &self.by_section);
        turn_of(state).into_iter().flat_map(move |(file, turn)| {
            let sections = turn.after.iter().filter_map(move |name| by_section.get(&(file, Some(name)))).flatten();
            let phase = by_phase.get(&(file, turn.phase.as_deref())).map_or(&[][..], Vec::as_slice);
            let earlier = match turn.pace {
                Pace::Free => &[],
                _ => &phase[..phase.partition_point(|(other, _)| other.position < state.position)],
            };
            let in_turn = earlier.iter().filter(|(_, pace)| turn.pace == Pace::Serial || *pace == Pace::Serial);
            sections.chain(in_turn.map(|(other, _)| other)).copied()
        })
    }
}
