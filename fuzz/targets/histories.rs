//! Sequences of operations and queries, against the model.
#![no_main]

use episodb_fuzz::seed_corpus;
use episodb_testkit::{Disk, run_history, seeded_bytes};

libfuzzer_sys::fuzz_target!(
    init: seed_corpus("histories", (0..16).map(|seed| seeded_bytes(seed, 2000))),
    |history: &[u8]| {
        let disk = Disk::empty();
        let open = if history.len().is_multiple_of(2) { Disk::database } else { Disk::shrunk_database };
        run_history(history, || open(&disk)).unwrap();
    }
);
