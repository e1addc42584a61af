//! Eight holders work on one backlog at random, with real git and the real binary, while processes are killed, pushes
//! lie, the remote comes and goes and clocks disagree. `docs/testing.md` says how to run it for longer.
#![cfg(unix)]

#[path = "../suite/backlog.rs"]
pub mod backlog;
#[path = "../suite/outcome.rs"]
pub mod outcome;
#[path = "../suite/shim.rs"]
pub mod shim;
#[path = "../suite/team.rs"]
pub mod team;
#[path = "../suite/world.rs"]
pub mod world;

mod agreement;
mod editing;
mod episode;
mod finishing;
mod invariants;
mod landed;
mod locking;
mod requests;

use episode::{Episode, Sabotage, Tally};
use team::Protocol;

/// A long run is many episodes, each in a new world, so that any failure can be replayed in seconds.
const EPISODE_STEPS: u64 = 100;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

fn simulate(protocol: Protocol) {
    let (first_seed, steps) = (setting("SIMULATION_SEED", 1), setting("SIMULATION_STEPS", 50));
    let mut tally = Tally::default();
    for (seed, done) in (first_seed..).zip((0..steps).step_by(EPISODE_STEPS as usize)) {
        Episode::new(protocol, seed, None, &mut tally).play(EPISODE_STEPS.min(steps - done));
    }
    println!("{protocol:?}, {steps} steps from seed {first_seed}: {tally:#?}");
}

#[test]
fn the_branch_protocol_survives() {
    simulate(Protocol::Branch);
}

#[test]
fn the_shared_ref_survives() {
    simulate(Protocol::Shared);
}

#[test]
#[should_panic(expected = "two live holders")]
fn a_broken_compare_and_swap_is_caught() {
    Episode::new(Protocol::Shared, 1, Some(Sabotage::ForcedPush), &mut Tally::default()).play(EPISODE_STEPS);
}

#[test]
#[should_panic(expected = "text lost")]
fn a_broken_merge_is_caught() {
    Episode::new(Protocol::Branch, 1, Some(Sabotage::DriverKeepsOurs), &mut Tally::default()).play(EPISODE_STEPS);
}

#[test]
#[should_panic(expected = "landed work offered")]
fn a_landing_that_goes_unseen_is_caught() {
    Episode::new(Protocol::Shared, 1, Some(Sabotage::ClosingLost), &mut Tally::default()).play(EPISODE_STEPS);
}

#[test]
#[should_panic(expected = "and the merge of")]
fn a_merge_that_names_another_holder_is_caught() {
    Episode::new(Protocol::Branch, 1, Some(Sabotage::OnlookerKeepsOurs), &mut Tally::default()).play(EPISODE_STEPS);
}
