//! What cannot be followed is neither guessed nor dropped: a person is asked, and the tasks that took its place wait
//! for the answer.

use std::collections::BTreeMap;

use super::state::ItemState;
use super::status::{Question, StatusReason};
use crate::values::{ItemId, Status, Time};

type States = BTreeMap<ItemId, ItemState>;

/// Raises the questions, and tells each item which others it may have been. `resemblances` are the items that this
/// checkout has changed past certainty, each with the trunk's item that it looks like.
pub fn link(states: &mut States, resemblances: &[(ItemId, ItemId)], now: Time) {
    let missing: Vec<(ItemId, bool)> = states
        .values()
        .filter(|state| state.missing.is_some())
        .map(|state| (state.id.clone(), needs_a_person(state, states, now)))
        .collect();
    let mut links = resemblances.iter().map(|(new, old)| (new.clone(), old.clone(), true)).collect::<Vec<_>>();
    for (id, is_asked) in missing {
        let Some(state) = states.get_mut(&id) else { continue };
        state.question = is_asked.then_some(Question::Orphan);
        let Some(missing) = &state.missing else { continue };
        links.extend(missing.replacements.iter().map(|new| (new.clone(), id.clone(), is_asked)));
        let namesake = missing.lookalike.iter().filter(|new| !missing.replacements.contains(new));
        links.extend(namesake.map(|new| (new.clone(), id.clone(), false)));
    }
    for (new, old, is_open) in links {
        let held: Vec<_> =
            states.get(&old).iter().flat_map(|old| old.live(now)).map(|held| (old.clone(), held.clone())).collect();
        if let Some(state) = states.get_mut(&new) {
            state.kin.extend(held);
            state.answers_an_orphan |= has_own_status(state) && !state.status.is_closed();
            if is_open && !has_own_status(state) {
                state.predecessors.push(old);
            }
        }
    }
}

fn needs_a_person(state: &ItemState, states: &States, now: Time) -> bool {
    let Some(missing) = &state.missing else { return false };
    let is_unsure = |id: &ItemId| states.get(id).is_none_or(|new| !has_own_status(new));
    let has_unsure_heir = missing.replacements.iter().any(is_unsure);
    let is_answered = !missing.replacements.is_empty() && !has_unsure_heir;
    match &state.status {
        _ if state.live(now).next().is_some() => true,
        // Finished work whose line is deleted has been tidied away.
        Status::Done if missing.replacements.is_empty() => false,
        _ if !missing.unwritten.is_empty() => true,
        // Its line was tidied away as finished, and then the work was reverted.
        Status::Ready if matches!(state.reason, StatusReason::Reverted(_)) => !is_answered,
        // A sync may have written `under-review`, but that has not landed the work.
        _ if state.is_awaited() => !is_answered,
        _ if state.is_dismissed() || state.reason == StatusReason::TrunkFile || state.status == missing.last.status => {
            false
        }
        Status::UnderReview | Status::ToBeTested => !is_answered,
        Status::Done | Status::Rejected | Status::Blocked => has_unsure_heir,
        _ => false,
    }
}

/// Whether someone has given the task a Status, which answers the question for it.
fn has_own_status(state: &ItemState) -> bool {
    state.status.is_closed()
        || state.reason != StatusReason::TrunkFile
        || state.record.as_ref().is_some_and(|record| record.status_outcome().is_some())
}

impl ItemState {
    /// Whether the item is gone, and nothing of it is left to keep.
    pub fn is_forgotten(&self, now: Time) -> bool {
        let is_gone = self.missing.is_some() || (self.placed().is_none() && self.status == Status::Rejected);
        is_gone && self.question.is_none() && self.live(now).next().is_none()
    }

    /// Whether a person who knew that the item was gone has rejected what was left of it.
    pub fn is_dismissed(&self) -> bool {
        self.status == Status::Rejected && self.missing.as_ref().is_some_and(|missing| missing.is_known_to_ledger)
    }
}
