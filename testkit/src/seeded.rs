//! The configuration of every property test.

use proptest::test_runner::{Config, RngSeed};

/// The same `cases` on every run, so there are no failures to keep in a file.
pub fn seeded_cases(cases: u32) -> Config {
    Config {
        cases: crate::rounds(cases),
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..Config::default()
    }
}
