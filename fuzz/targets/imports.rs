//! Any bytes as a trajectory file, as a state and as a file of queries.
#![no_main]

use episodb::import::{ImportError, read_state};
use episodb::request::read_requests;
use episodb_fuzz::{fixtures, import_twice, seed_corpus};

const OTHERS: [&str; 3] = [
    r#"[{"object": {"mug": [{"place": "sink"}, "It is wet."]}}, {"door": {"open": true}}, "It is dark."]"#,
    r#"{"id": 1, "task": "t", "vector": [1, 0], "history": ["a", [0, 1]], "state": "s", "exclude": ["e"]}"#,
    r#"{"k": 2, "rule": {"strict": true}, "filter": {"time": ["2026-01-31", null], "metadata": {"a": [1, "b"]}}}"#,
];

libfuzzer_sys::fuzz_target!(
    init: seed_corpus("imports", fixtures().chain(OTHERS.map(Vec::from))),
    |bytes: &[u8]| {
        import_twice(bytes, false);
        import_twice(bytes, true);
        let _ = read_state("input", bytes);
        let _ = read_requests("input", bytes, |_| Ok::<_, ImportError>(()));
    }
);
