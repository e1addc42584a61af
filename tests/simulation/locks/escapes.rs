//! The cases in which a check of the holder has nothing to compare, and how rare each must be.

use crate::tally::Tally;

/// All arise under `branch` alone, where a merge reads no clock and sees only the lines that changed.
#[derive(Clone, Copy, Debug)]
pub enum Escape {
    ReopenedElsewhere,
    EarlyTakeover,
    EarlySweepInLog,
    EarlySweepInMerge,
    EndedElsewhere,
    ClosedByCommit,
    LeftOpenByMerge,
}

/// How often each may happen in 1,000 steps.
const BOUNDS: [(Escape, u64); 7] = [
    (Escape::ReopenedElsewhere, 20),
    (Escape::EarlyTakeover, 20),
    (Escape::EarlySweepInLog, 20),
    (Escape::EarlySweepInMerge, 20),
    (Escape::EndedElsewhere, 20),
    (Escape::ClosedByCommit, 20),
    (Escape::LeftOpenByMerge, 50),
];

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
