//! When the workers go on, wait and end. One that finds nothing waits while another is at work, since work that lands
//! may make more items ready.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use crate::values::{Error, ItemId, Kind};

pub struct Crew {
    state: Mutex<State>,
    changed: Condvar,
    tried: Mutex<Vec<ItemId>>,
}

#[derive(Default)]
struct State {
    /// The workers that neither wait nor have ended.
    active: u8,
    jobs_ended: usize,
    is_interrupted: bool,
    /// The first failure or, with none, why the last look found nothing.
    last_word: Option<Error>,
}

/// One worker's place in the crew. It is given up even if that worker panics.
pub struct Member<'a> {
    crew: &'a Crew,
    /// How many jobs had ended when it last began to look.
    seen: usize,
    found_nothing: bool,
}

impl State {
    fn is_over(&self) -> bool {
        self.is_interrupted || self.last_word.as_ref().is_some_and(|error| error.kind != Kind::NothingToPick)
    }
}

impl Crew {
    pub fn of(workers: u8) -> Self {
        let state = Mutex::new(State { active: workers, ..State::default() });
        Crew { state, changed: Condvar::new(), tried: Mutex::default() }
    }

    /// Once for each worker.
    pub fn member(&self) -> Member<'_> {
        Member { crew: self, seen: 0, found_nothing: false }
    }

    /// The items taken so far. Whoever takes the next keeps this locked, so that none is taken twice.
    pub fn tried(&self) -> MutexGuard<'_, Vec<ItemId>> {
        self.tried.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn interrupt(&self) {
        self.change(|state| state.is_interrupted = true);
    }

    pub fn is_interrupted(&self) -> bool {
        self.state().is_interrupted
    }

    /// Whether no more items are to be taken.
    pub fn is_over(&self) -> bool {
        self.state().is_over()
    }

    pub fn last_word(&self) -> Option<Error> {
        self.state().last_word.clone()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state());
        self.changed.notify_all();
    }
}

impl Member<'_> {
    /// Waits until there is a reason to look for an item. False if there never will be.
    pub fn may_look(&mut self) -> bool {
        let (mut state, seen) = (self.crew.state(), self.seen);
        if self.found_nothing {
            state.active -= 1;
            let waits = |state: &mut State| state.jobs_ended == seen && state.active > 0 && !state.is_over();
            state = self.crew.changed.wait_while(state, waits).unwrap_or_else(PoisonError::into_inner);
            state.active += 1;
        }
        self.seen = state.jobs_ended;
        !state.is_over() && (!self.found_nothing || state.jobs_ended > seen)
    }

    pub fn has_worked(&mut self) {
        self.found_nothing = false;
        self.crew.change(|state| state.jobs_ended += 1);
    }

    pub fn was_refused(&mut self, error: Error) {
        self.found_nothing = true;
        self.crew.change(|state| {
            if !state.is_over() {
                state.last_word = Some(error);
            }
        });
    }
}

impl Drop for Member<'_> {
    fn drop(&mut self) {
        self.crew.change(|state| state.active -= 1);
    }
}
