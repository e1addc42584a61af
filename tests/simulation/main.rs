//! Teams work at random with real git and the real binary, and after every step backlock is held to what the
//! simulation knows. `docs/testing.md` says how to run it for longer.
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

mod episode;
mod faults;
mod host;
mod landers;
mod locks;
mod plans;
mod tally;

use episode::Sabotage;
use tally::Tally;
use team::Protocol;

/// A long run is many episodes, each in a new world, so that any failure can be replayed in seconds.
const EPISODE_STEPS: u64 = 100;

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

/// Plays an episode for each seed. `short` has their lengths for a run with no `SIMULATION_STEPS`.
fn simulate(short: &[u64], play: impl Fn(u64, u64, &mut Tally)) -> Tally {
    let lengths = match setting("SIMULATION_STEPS") {
        Some(steps) => (0..steps).step_by(EPISODE_STEPS as usize).map(|done| EPISODE_STEPS.min(steps - done)).collect(),
        None => short.to_vec(),
    };
    let mut tally = Tally::default();
    for (seed, steps) in (setting("SIMULATION_SEED").unwrap_or(1)..).zip(lengths) {
        play(seed, steps, &mut tally);
    }
    println!("{tally}");
    tally
}

fn contend(protocol: Protocol) {
    let tally = simulate(&[40], |seed, steps, tally| locks::play(protocol, seed, steps, None, tally));
    locks::check_escapes_are_rare(&tally);
}

#[test]
fn the_branch_protocol_survives() {
    contend(Protocol::Branch);
}

#[test]
fn the_shared_ref_survives() {
    contend(Protocol::Shared);
}

#[test]
fn a_changing_plan_survives() {
    simulate(&[30; 4], |seed, steps, tally| plans::play(seed, steps, None, tally));
}

#[test]
fn landing_survives() {
    simulate(&[14], |seed, steps, tally| landers::play(seed, steps, false, tally));
}

#[test]
#[should_panic(expected = "an untested tip was pushed")]
fn a_push_of_untested_work_is_caught() {
    landers::play(1, 0, true, &mut Tally::default());
}

fn sabotage_locks(protocol: Protocol, sabotage: Sabotage) {
    locks::play(protocol, 1, EPISODE_STEPS, Some(sabotage), &mut Tally::default());
}

fn sabotage_plan(sabotage: Sabotage) {
    plans::play(0, EPISODE_STEPS, Some(sabotage), &mut Tally::default());
}

#[test]
#[should_panic(expected = "two live holders")]
fn a_broken_compare_and_swap_is_caught() {
    sabotage_locks(Protocol::Shared, Sabotage::ForcedPush);
}

#[test]
#[should_panic(expected = "text lost")]
fn a_broken_merge_is_caught() {
    sabotage_locks(Protocol::Branch, Sabotage::DriverKeepsOurs);
}

#[test]
#[should_panic(expected = "landed work offered")]
fn a_closing_that_goes_unseen_is_caught() {
    sabotage_locks(Protocol::Shared, Sabotage::ClosingLost);
}

#[test]
#[should_panic(expected = "and the merge of")]
fn a_merge_that_names_another_holder_is_caught() {
    sabotage_locks(Protocol::Branch, Sabotage::OnlookerKeepsOurs);
}

#[test]
#[should_panic(expected = "done without its work")]
fn a_done_that_does_not_wait_is_caught() {
    sabotage_plan(Sabotage::DoneAtOnce);
}

#[test]
#[should_panic(expected = "done without its work")]
fn an_inherited_tick_is_caught() {
    sabotage_plan(Sabotage::TickInherited);
}

#[test]
#[should_panic(expected = "landed work offered")]
fn a_forgotten_landing_is_caught() {
    sabotage_plan(Sabotage::RecordsLost);
}
