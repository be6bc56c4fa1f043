//! The search by words, on the texts that people look for.

use episodb::{Database, Episode, Error, Filter, Snapshot, Step, TextField, TextHit};
use episodb_testkit::{Layout, WordEmbedder};
use fastrand::Rng;

use crate::{store, with_words};

fn seeing(id: impl ToString, text: impl Into<String>) -> Episode {
    Episode::new(id.to_string()).step(Step::new().observation(text))
}

/// A file without a model, in which each episode is named by its text's place.
fn holding(texts: &[&str]) -> Snapshot {
    let database = Database::in_memory().unwrap();
    store(&database, texts.iter().enumerate().map(|(place, &text)| seeing(place, text)));
    database.snapshot().unwrap()
}

fn found(snapshot: &Snapshot, query: &str) -> Vec<String> {
    snapshot.search_text(query).run().unwrap().iter().map(|hit| hit.episode().id().into()).collect()
}

fn marked(hit: &TextHit) -> Vec<String> {
    let snippet = hit.snippet();
    snippet.highlights.into_iter().map(|range| snippet.text[range].into()).collect()
}

#[test]
fn identifiers_are_found_whole_and_by_their_parts() {
    let texts = [
        "FAILED test_parse_date",
        "in /home/me/src/a/b.py:12",
        "flight HAT136",
        "error 0x80070005",
        "IndentationError",
        "ReadTimeoutError in getUserByIdOrFail, Base64Encoder",
        "status 0xc000007b",
    ];
    let queries = [
        &["test_parse_date", "parse_date", "parse", "TEST"][..],
        &["src/a/b.py", "b.py", r"src\a\b.py", "src"],
        &["HAT136", "hat136", "hat", "136"],
        &["0x80070005", "80070005"],
        &["indentationerror", "Indentation"],
        &["TimeoutError", "readtimeout", "UserById", "base64"],
        &["C000007B"],
    ];
    // As they are, as a string in JSON, and as JSON inside that.
    let escape =
        |text: &String| serde_json::json!({"out": format!("ok\n{text}\n")}).to_string().replace('/', "\\/");
    let mut texts = texts.map(String::from);
    for _ in 0..3 {
        let snapshot = holding(&texts.each_ref().map(String::as_str));
        for (place, queries) in queries.iter().enumerate() {
            queries
                .iter()
                .for_each(|query| assert_eq!(found(&snapshot, query), [place.to_string()], "{query}"));
        }
        texts = texts.each_ref().map(escape);
    }
    assert_eq!(found(&holding(&["flight HAT137", "136 hats"]), "HAT136"), [""; 0]);
    assert_eq!(
        found(&holding(&[r"C:\temp\new.txt", "the hat136", "a hat"]), "temp new hat"),
        ["0", "2", "1"]
    );
}

#[test]
fn a_name_that_stands_whole_beats_its_words_however_common_it_is() {
    let padding = "and so on ".repeat(2000);
    let whole = Vec::from_iter((0..12).map(|number| format!("{padding} {number} src/a/b.py")));
    let mut texts = vec!["src a b py", "src/a/c.py", "b.py a/b"];
    texts.extend(whole.iter().map(String::as_str));
    let hits = holding(&texts).search_text("src/a/b.py").limit(13).run().unwrap();
    assert!(hits[..12].iter().all(|hit| marked(hit) == ["src/a/b.py"] && hit.score() < 1.0), "{hits:?}");
}

#[test]
fn a_name_beats_the_longer_names_that_have_it() {
    for name in ["test_login", "test_parse_date", "src/a/b.py"] {
        let mut texts = Vec::from_iter((0..12).map(|number| format!("{name}_case{number}")));
        texts.extend(["src/a/c.py lib/a/b.py".into(), format!("{} {name} failed", "and so on ".repeat(200))]);
        assert_eq!(found(&holding(&Vec::from_iter(texts.iter().map(String::as_str))), name)[0], "13");
    }
}

#[test]
fn a_windows_path_is_not_lost_to_what_looks_like_escapes() {
    let snapshot = holding(&["temp notes, readme txt", r"see C:\temp\notes\readme.txt for more of the same"]);
    for query in ["notes/readme.txt", "c:/temp/notes", r"C:\temp\notes", "\"c temp notes readme\""] {
        assert_eq!(found(&snapshot, query)[0], "1", "{query}");
    }
}

#[test]
fn a_query_without_words_is_answered_by_its_vector() {
    let database = Database::in_memory().unwrap().with_embedder(episodb::BuiltinModel).unwrap();
    store(&database, [seeing("some", "[1, 2]"), seeing("none", "[]")]);
    let snapshot = database.snapshot().unwrap();
    assert_eq!(found(&snapshot, "[]")[0], "none");
    assert!(snapshot.search_text("[]").words_only(true).run().unwrap().is_empty());
    assert!(["", " ", "\0", "\u{301}"].iter().all(|query| snapshot.search_text(query).run().is_ok()));
}

#[test]
fn a_rare_word_in_the_last_line_of_a_long_log_comes_first() {
    let database = with_words();
    let log = "collected tests, all of which passed without any error\n".repeat(40_000)
        + "b.py:7:1: E999 bad indent";
    let others =
        (0..300).map(|number| seeing(number, format!("why did the lint step fail with error {number}")));
    store(&database, others.chain([seeing("log", log)]));
    for words_only in [true, false] {
        let snapshot = database.snapshot().unwrap();
        let query = snapshot.search_text("why did the lint step fail with error E999");
        let hits = query.words_only(words_only).run().unwrap();
        assert_eq!((hits[0].episode().id(), hits.len()), ("log", 10));
        let snippet = hits[0].snippet().text;
        assert!(
            snippet.starts_with('…') && snippet.ends_with("E999 bad indent") && snippet.len() < 250,
            "{snippet}"
        );
    }
}

#[test]
fn an_ordinary_word_of_a_sentence_does_not_come_first_for_being_in_few_texts() {
    let mut texts = Vec::from_iter((0..600).map(|number| format!("cancel booking {number}")));
    texts.extend(["a", "b", "c", "d"].map(|letter| format!("late because of {letter} E42")));
    texts.extend((0..20).map(|number| format!("my insurance covers illness, in case {number}")));
    let snapshot = holding(&Vec::from_iter(texts.iter().map(String::as_str)));
    let best = |query| &texts[found(&snapshot, query)[0].parse::<usize>().unwrap()];
    assert!(best("cancel because insurance covers illness").starts_with("my insurance"));
    assert!(best("cancel E42 insurance covers illness").starts_with("late"));
    assert!(best("because insurance illness").starts_with("late"));
}

#[test]
fn case_accents_quotes_and_scripts_make_no_difference() {
    let texts = [
        "Le CAFÉ n’est pas prêt",
        "Не удалось подключиться к серверу",
        "无法连接到数据库服务器，请稍后重试",
        "ไม่สามารถเชื่อมต่อกับฐานข้อมูลได้",
        r#"{"city": "S\u00e3o Paulo", "ok": "\u2705"}"#,
        "\x1b[31merror\x1b[0m: Straße",
        "据库存显示，数量不足",
        "สภาพอากาศวันนี้ดีมาก",
    ];
    let snapshot = holding(&texts);
    let cases = [
        (0, "cafe\u{301}", "CAFÉ"),
        (0, "N'EST", "n’est"),
        (1, "СЕРВЕРУ", "серверу"),
        (2, "数据库", "数据库"),
        (2, "请", "请"),
        (3, "ฐานข้อมูล", "ฐานข้อมูล"),
        (4, "são", r"S\u00e3o"),
        (4, "✅", r"\u2705"),
        (5, "STRASSE", "Straße"),
        (5, "error", "error"),
    ];
    for (place, query, shown) in cases {
        let hits = snapshot.search_text(query).run().unwrap();
        assert_eq!(
            (hits[0].episode().id(), marked(&hits[0]).pop()),
            (&*place.to_string(), Some(shown.into()))
        );
    }
}

#[test]
fn a_phrase_must_stand_in_the_text() {
    let database = with_words();
    let far = format!("file such no {} No such\nfile", "other words ".repeat(50));
    store(
        &database,
        [seeing("apart", "no file, such as it is"), seeing("far", far), seeing("other", "a mug")],
    );
    let snapshot = database.snapshot().unwrap();
    for query in ["\"no such file\"", "“No such file” mug", "\"no such\" \"such file\""] {
        assert_eq!(found(&snapshot, query), ["far"]);
    }
    assert_eq!(marked(&snapshot.search_text("\"no such file\"").run().unwrap()[0]), ["No such\nfile"]);
    assert_eq!(found(&snapshot, "\"such no file\""), [""; 0]);
    assert_eq!(found(&snapshot, r#"{"error": "no such mug"}"#).len(), 3);
}

#[test]
fn nothing_that_is_typed_is_an_error() {
    let database = with_words();
    let pieces = [
        "\"", "“", "\\", "\\u", "d83d", "(", "*", "-", ":", " ", "\0", "\x1b[", "AND", "é", "猫", "\u{301}",
        "😀", "a",
    ];
    let random = &mut Rng::with_seed(3);
    let mut text =
        |most| String::from_iter((0..random.usize(..most)).map(|_| pieces[random.usize(..pieces.len())]));
    store(&database, (0..60).map(|number| seeing(number, text(400))));
    let snapshot = database.snapshot().unwrap();
    let hits = (0..400).flat_map(|_| snapshot.search_text(&text(9)).limit(3).run().unwrap());
    assert!(hits.filter(|hit| !marked(hit).is_empty()).count() > 500);
    let endless = "a ".repeat(episodb::limits::TEXT_BYTES);
    assert!(matches!(snapshot.search_text(&endless).words_only(true).run(), Err(Error::OverLimit { .. })));
}

#[test]
fn a_hit_has_its_field_and_the_action_that_came_next() {
    let database = Database::in_memory().unwrap();
    let first = Step::new().observation("kettle empty").thought("needs water").action("turn tap");
    let steps = [first, Step::new().action("boil kettle"), Step::new().observation("steam")];
    store(
        &database,
        [Episode::new("tea").task("make tea").steps(steps), Episode::new("plan").task("buy milk")],
    );
    let snapshot = database.snapshot().unwrap();
    let later = Filter::new().position(1..);
    let ask = |query, fields, filter| {
        let hit = snapshot.search_text(query).fields(fields).filter(filter).run().unwrap().remove(0);
        format!(
            "{} {:?} {:?}",
            hit.field().name(),
            hit.step().map(|step| step.position()),
            hit.next_action().unwrap()
        )
    };
    let (all, none) = (TextField::ALL, &Filter::new());
    assert_eq!(ask("tea", all, none), r#"task Some(0) Some("turn tap")"#);
    assert_eq!(ask("tea", all, &later), r#"task Some(1) Some("boil kettle")"#);
    assert_eq!(ask("milk", all, none), "task None None");
    assert_eq!(ask("water", all, none), r#"thought Some(0) Some("turn tap")"#);
    assert_eq!(ask("tap", all, none), r#"action Some(0) Some("boil kettle")"#);
    assert_eq!(ask("kettle", all, none), r#"observation Some(0) Some("turn tap")"#);
    assert_eq!(ask("kettle", &[TextField::Action], none), "action Some(1) None");
}

#[test]
fn words_need_no_model() {
    let golden = Database::from_bytes(include_bytes!("../golden/v1.epdb")).unwrap().snapshot().unwrap();
    assert!(matches!(golden.search_text("boils").run(), Err(Error::EmbedderRequired { .. })));
    assert_eq!(golden.search_text("boils").words_only(true).run().unwrap()[0].text(), "the water boils");
}

/// Words with frequencies as in a language, so that lists are of every length.
fn prose(random: &mut Rng, words: usize) -> String {
    let word =
        |_| format!("w{}{}", 3000f32.powf(random.f32()) as u32, [" ", " ", " ", "_"][random.usize(..4)]);
    (0..words).map(word).collect()
}

type Answers = Vec<Vec<(String, usize, TextField, f32)>>;

fn answers(database: &Database, limit: usize) -> Answers {
    let (snapshot, random) = (database.snapshot().unwrap(), &mut Rng::with_seed(2));
    let filters = [Filter::new(), Filter::new().position(7..8), Filter::new().episodes(["17", "400"])];
    let ask = |round: usize| {
        let words = prose(random, [1, 2, 3, 12][round % 4]);
        let text = if round % 8 == 1 { format!("\"{words}\"") } else { words };
        let query = snapshot
            .search_text(&text)
            .words_only(!round.is_multiple_of(5))
            .filter(&filters[round % 3])
            .exact();
        let hits = query.limit(limit).run().unwrap().into_iter().take(10);
        hits.map(|hit| (hit.episode().id().into(), hit.step().unwrap().position(), hit.field(), hit.score()))
            .collect()
    };
    (0..120).map(ask).collect()
}

#[test]
fn lists_scans_and_pruning_give_the_same_answers() {
    let (folder, random) = (tempfile::tempdir().unwrap(), &mut Rng::with_seed(1));
    let mut text = |most| {
        let words = random.usize(1..most);
        prose(random, words)
    };
    let mut step = || Step::new().observation(text(40)).action(text(3));
    let episodes =
        Vec::from_iter((0..600).map(|id| Episode::new(id.to_string()).steps((0..10).map(|_| step()))));
    let create =
        |name| Database::create(folder.path().join(name)).unwrap().with_embedder(WordEmbedder(8)).unwrap();
    let lists = |name| {
        let layout = Layout::of(&std::fs::read(folder.path().join(name)).unwrap());
        ["txt.lst1", "row.lst1", "dict.1"].map(|kind| layout.live(kind).len())
    };

    let scanned = create("scanned").with_indexing(false);
    store(&scanned, episodes.clone());
    // With room for every step, nothing is pruned.
    let expected = answers(&scanned, 6000);
    assert!(expected.iter().filter(|hits| hits.len() == 10).count() > 60);
    assert_eq!((answers(&scanned, 10), lists("scanned")), (expected.clone(), [0, 0, 1]));

    let grown = create("grown");
    let (bulk, rest) = episodes.split_at(370);
    [bulk].into_iter().chain(rest.chunks(3)).for_each(|some| store(&grown, some.to_vec()));
    let [words, rows, runs] = lists("grown");
    assert!(words > 1 && rows > 0 && runs > words, "{:?}", lists("grown"));
    assert_eq!(answers(&grown, 10), expected);
    assert!(grown.snapshot().unwrap().verify().unwrap().is_sound());

    // Any commit gives its lists to a file that lacks them.
    let upgraded = scanned.with_indexing(true);
    store(&upgraded, [Episode::new("empty")]);
    assert_eq!((answers(&upgraded, 10), lists("scanned")), (expected, [1, 1, 1]));
}
