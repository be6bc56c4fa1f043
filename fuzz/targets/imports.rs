//! Any bytes as a trajectory file, as a conversation, as a state, as a tool's result and as a file of queries.
#![no_main]

use episodb::import::{ImportError, ToolResults, export_chats, read_state};
use episodb::request::read_requests;
use episodb::{Conversation, Database, Filter, Situation, State};
use episodb_fuzz::{fixtures, import_twice, seed_corpus};
use episodb_testkit::WordEmbedder;

const OTHERS: [&str; 4] = [
    r#"{"n": {"$gte": "2026-01-31T09:30+01:00"}, "k": [{"a": "$1,250.5 isn't due Jan 3rd, 2026"}, 1e3]}"#,
    r#"[{"object": {"mug": [{"place": "sink"}, "It is wet."]}}, {"door": {"open": true}}, "It is dark."]"#,
    r#"{"id": 1, "task": "t", "vector": [1, 0], "history": ["a", [0, 1]], "state": "s", "exclude": ["e"]}"#,
    r#"{"k": 2, "rule": {"strict": true}, "filter": {"time": ["2026-01-31", null], "metadata": {"a": [1, "b"]}}}"#,
];

libfuzzer_sys::fuzz_target!(
    init: seed_corpus("imports", fixtures().chain(OTHERS.map(Vec::from))),
    |bytes: &[u8]| {
        import_twice(bytes, false);
        import_twice(bytes, true);
        if let Ok(state) = read_state("input", bytes) {
            let memory = Database::in_memory().and_then(|memory| memory.with_embedder(WordEmbedder(8))).unwrap();
            let halved = state.objects().iter().skip(1).cloned().collect();
            let mut scorer = memory.snapshot().unwrap().scorer(&state);
            let _ = [&state, &halved].map(|state| scorer.explain(state));
        }
        let _ = ToolResults::fold(&State::new(), r#"get_order {"id": 1}"#, &String::from_utf8_lossy(bytes));
        if let Ok(conversation) = Conversation::from_json(&String::from_utf8_lossy(bytes)) {
            brief(conversation);
        }
        let _ = read_requests("input", bytes, |_| Ok::<_, ImportError>(()));
    }
);

/// Stores a conversation, and is briefed on each of its steps.
fn brief(conversation: Conversation) {
    let memory = Database::in_memory().and_then(|memory| memory.with_embedder(WordEmbedder(8))).unwrap();
    if memory.remember("chat", conversation.clone().finished()).is_ok() {
        memory.remember("chat", conversation.clone()).unwrap();
        let snapshot = memory.snapshot().unwrap();
        for seen in conversation.episode().steps.iter().take(8).flat_map(|step| &step.observation.text) {
            let briefing = snapshot
                .advise(&Situation::new().task("go").observing(seen))
                .min_score(0.0)
                .budget(900)
                .run();
            assert!(briefing.unwrap().prompt.len() <= 900);
        }
        let mut so_far = conversation.episode().clone();
        while so_far.steps.pop().is_some() && so_far.steps.len() < 16 {
            let found = snapshot.suggestions(&Situation::of(&so_far).task("go")).run().unwrap();
            assert!(
                found.iter().filter_map(|it| it.call()).all(|call| (0.0..=1.0).contains(&call.agreement()))
            );
        }
        export_chats(&snapshot, &Filter::new(), std::io::sink()).unwrap();
    }
}
