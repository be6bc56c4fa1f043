//! Any bytes as a trajectory file, as a state and as a file of queries.
#![no_main]

use episodb::import::{ImportError, read_queries, read_state};
use episodb_fuzz::{fixtures, import_twice, seed_corpus};

const OTHERS: [&str; 2] = [
    r#"[{"object": {"mug": [{"place": "sink"}, "It is wet."]}}, {"door": {"open": true}}, "It is dark."]"#,
    r#"{"id": 1, "task": "t", "vector": [1, 0], "history": ["a", [0, 1]], "state": "s", "exclude": ["e"]}"#,
];

libfuzzer_sys::fuzz_target!(
    init: seed_corpus("imports", fixtures().chain(OTHERS.map(Vec::from))),
    |bytes: &[u8]| {
        import_twice(bytes, false);
        import_twice(bytes, true);
        let _ = read_state("input", bytes);
        let _ = read_queries("input", bytes, |_, _| Ok::<_, ImportError>(()));
    }
);
