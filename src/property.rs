//! Property tests that try the same cases in every run and write no file. `PROPTEST_CASES` and `PROPTEST_RNG_SEED`
//! ask for others.

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner, contextualize_config};

/// Runs `test`, which fails by a panic, and reports the smallest input that fails. Gives the number of cases.
#[track_caller]
pub fn check<S: Strategy>(cases: u32, inputs: S, test: impl Fn(S::Value)) -> u32 {
    let fixed = Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let mut runner = TestRunner::new(contextualize_config(fixed));
    let result = runner.run(&inputs, |input| {
        test(input);
        Ok(())
    });
    if let Err(failure) = result {
        panic!("{failure}");
    }
    runner.config().cases
}
