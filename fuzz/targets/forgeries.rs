//! Edited files whose checksums are right.
#![no_main]

use episodb_fuzz::seed_corpus;
use episodb_testkit::{forge, put_through_ordeal, seeded_bytes};

libfuzzer_sys::fuzz_target!(
    init: seed_corpus("forgeries", (0..64).map(|seed| seeded_bytes(seed, 128))),
    |recipe: &[u8]| {
        put_through_ordeal(&forge(recipe));
    }
);
