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

    #[test]
    fn every_seed_passes_its_targets_check() {
        let targets = ["backlog", "journal", "ledger", "merge", "overlap"];
        let checks = [super::backlog, super::journal, super::ledger, super::merge, super::overlap];
        for (target, check) in targets.into_iter().zip(checks) {
            let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/seeds").join(target);
            for seed in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                println!("{}", seed.display());
                check(&fs::read(seed).unwrap());
            }
        }
    }
}
