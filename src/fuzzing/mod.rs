//! What must hold for any bytes at all. The targets in `fuzz/` call these checks, and a test replays the inputs in
//! `fuzz/seeds/`. No ordinary build has this module.

mod backlog;
mod journal;
mod ledger;
mod merge;
mod overlap;

pub use backlog::backlog;
pub use journal::journal;
pub use ledger::ledger;
pub use merge::{assert_nothing_invented, merge};
pub use overlap::overlap;

use crate::values::{Holder, Lock, Time};

fn some_lock() -> Lock {
    Lock { holder: Holder::as_typed("ann-1"), expires: Time::from_seconds(1_800_000_000) }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    fn replay(target: &str, check: fn(&[u8])) {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/seeds").join(target);
        for seed in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            println!("{}", seed.display());
            check(&fs::read(seed).unwrap());
        }
    }

    #[test]
    fn backlog_seeds() {
        replay("backlog", super::backlog);
    }

    #[test]
    fn journal_seeds() {
        replay("journal", super::journal);
    }

    #[test]
    fn ledger_seeds() {
        replay("ledger", super::ledger);
    }

    #[test]
    fn merge_seeds() {
        replay("merge", super::merge);
    }

    #[test]
    fn overlap_seeds() {
        replay("overlap", super::overlap);
    }
}
