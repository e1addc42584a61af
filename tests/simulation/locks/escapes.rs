//! The cases in which a check of the holder has nothing to compare, and how rare each must be.

use crate::tally::Tally;

/// Both arise only in the trial merge under `branch`. `status` and `log` are compared even then.
#[derive(Clone, Copy, Debug)]
pub enum Escape {
    /// A clock that is hours fast has ended a hold that is live by the true time. A merge may read no clock, so it
    /// cannot know that.
    FastClock,
    /// The merge stops at the Lock and asks a person, so it names nobody.
    LockInConflict,
}

/// How often each may happen in 1,000 steps.
const BOUNDS: [(Escape, u64); 2] = [(Escape::FastClock, 10), (Escape::LockInConflict, 10)];

impl Escape {
    pub fn name(self) -> String {
        format!("escape: {self:?}")
    }
}

pub fn check_escapes_are_rare(tally: &Tally) {
    let steps = tally.of("steps");
    for (escape, bound) in BOUNDS {
        let count = tally.of(&escape.name());
        assert!(count <= bound * steps.div_ceil(1000), "{escape:?} excused {count} checks in {steps} steps");
    }
}
