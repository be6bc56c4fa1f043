//! Keys, tokens and passwords. Those here are made up, and put together so that no scanner takes them for real.

use std::fs;
use std::sync::{Arc, Mutex};

use episodb::import::{Import, OnConflict};
use episodb::report::Report;
use episodb::{
    BuiltinModel, Database, EmbedError, Embedder, EmbedderId, Episode, Object, Secrets, Situation, State,
    Step,
};
use proptest::prelude::*;

use crate::common::{chat, episodes, exported, imported, run};

const BODY: &str = "Zq7Xw2Lk9Vb4Nm6Tr1Yh8Gd3Fs5Jp0Ac7Ue";

/// Each text has one secret, with a part of [`BODY`] in it.
fn leaks() -> Vec<String> {
    let forms = [
        "sk-ant-api03-#",
        "key sk-proj-#_x-y.",
        "sk-#",
        "ghp_#",
        "github_pat_11A_#",
        "AIza#",
        "xoxb-12-34-#",
        "sk_live_#",
        "hf_#",
        "line\\nglpat-#",
        "\u{1b}[31msk-#",
        "?key%3Dghp_#",
        "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.#",
        "https://hooks.slack.com/services/T1/B2/#",
        "postgres://app:#@db:5432/shop",
        "redis://:p@#@cache",
        "amqp://app:a/#@queue",
        "-----BEGIN RSA PRIVATE KEY-----\n#\n#\nAb==\n-----END RSA PRIVATE KEY-----",
        "   1→-----BEGIN OPENSSH PRIVATE KEY-----\n   2→#\n   3→#",
        "export AWS_SECRET_ACCESS_KEY=a/#+b",
        "DB_PASSWORD=#!",
        "{\"api_key\": \"#\"}",
        "{\\\"password\\\":\\\"#\\\"}",
        "client_secret: #",
        "Authorization: Bearer #",
        "Authorization: Basic #==",
        "curl -u me:# example.com",
        "login --token #",
        "NEXTAUTH_SECRET=#",
        "SecretAccessKey: /#",
        "POSTGRES_PASSWORD: Summer.2#",
        "DB_PASSWORD=a(b;#!",
        "SECRET_KEY = 'django-insecure-k$(#'",
        "AZURE_OPENAI_KEY=#",
        "**API Key:** #",
        "Authorization: #",
        "?key=#",
        "DB_PASSWORD='a #'",
        "api_key: str = '#'",
        "os.getenv('API_KEY', '#')",
        "- name: DB_PASSWORD\n  value: #",
        "<password>#</password>",
        "machine host login me password #",
        "CREATE USER a WITH PASSWORD '#'",
        "aws configure set aws_secret_access_key #",
        "https://#@example.com",
        "postgres:\\/\\/app:#@db",
        "?sv=1&sig=#",
        "bot123456789:AA#",
        "mysql -u root -p#",
        "sshpass -p '#' ssh",
        "env['API_KEY'] = '#'",
    ];
    forms.iter().map(|form| form.replace('#', BODY)).collect()
}

fn holds_secret(bytes: &[u8]) -> bool {
    bytes
        .windows(8)
        .any(|window| window == &BODY.as_bytes()[..8] || window == &BODY.to_lowercase().as_bytes()[..8])
}

fn leaky_episode() -> Episode {
    let key = format!("ghp_{BODY}");
    let state =
        State::new().object(Object::new("account").attribute("password", BODY).typed_attribute("age", 3));
    let steps = leaks()
        .into_iter()
        .map(|leak| Step::new().observation(&leak).thought(&leak).action(leak).state(state.clone()));
    Episode::new("leaky").task(format!("use {key}")).metadata("api_key", BODY).metadata(key, 1).steps(steps)
}

/// The built-in model, under another name, noting all that it is sent.
#[derive(Clone, Default)]
struct Spy(Arc<Mutex<String>>);

impl Embedder for Spy {
    fn id(&self) -> EmbedderId {
        EmbedderId::new("spy", "1", BuiltinModel.id().dimension())
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        self.0.lock().unwrap().push_str(&texts.concat());
        BuiltinModel.embed(texts)
    }
}

#[test]
fn the_well_known_kinds_are_replaced_once() {
    for leak in leaks() {
        let masked = Secrets::new().mask(&leak).into_owned();
        assert!(
            !holds_secret(masked.as_bytes()) && masked.matches("[redacted]").count() == 1,
            "{leak} became {masked}"
        );
        assert_eq!(Secrets::new().mask(&masked), masked);
    }
    assert_eq!(Secrets::new().mask(&["id AKIA", "ABCDEFGHIJKL2345."].concat()), "id [redacted].");
}

#[test]
fn hashes_ids_code_and_blanks_stay() {
    let harmless = [
        "commit 4f2a9c1e8b7d6a5f4e3d2c1b0a9f8e7d6c5b4a39 of 3f2b8c1e-9d4a-4e7b-8c6d-1a2b3c4d5e6f",
        "toolu_01SXaWzD5YZ73zGwchbcxeWi sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
        "sk-learn-compatible-estimators-and-more, task-Zq7Xw2Lk, hf_hub_download_with_retries, npm_config_cache_directory",
        "api_key = os.environ.get('OPENAI_API_KEY'); token = self.tokenizer2.eos_token_for_chat",
        "password = getpass(); password: str; if password == other_password1:",
        r#"{"next_page_token": "Zq7Xw2Lk9Vb4Nm6Tr1Yh", "max_token": 4096, "password": "Enter your password"}"#,
        "API_KEY=your_api_key_here_123 TOKEN=${GITHUB_TOKEN} DB_PASSWORD=$PASSWORD PWD=/home/app1",
        "https://example.com:8080/users/@me git@example.com:a/b.git postgres://user:${PASS}@db ssh://git@example.com",
        r#"if "-----BEGIN PRIVATE KEY-----" in text and "-----END PRIVATE KEY-----" in text"#,
        r#"{"token": "3f2b8c1e-9d4a-4e7b-8c6d-1a2b3c4d5e6f"} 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"#,
        "Authorization: Basic authentication is required, PASSWORD=args.password, N_PASS=1234, mysql -u root -p",
        r#"const OPTION_PASSWORD: u32 = 4097u32; token = base64EncodedUtf8Token; Bearer realm="a""#,
        "curl x && docker run -u 1000:1000; Basic arithmetic; the bearer of responsibilities2",
    ];
    harmless.into_iter().for_each(|text| assert_eq!(Secrets::new().mask(text), text));
}

proptest! {
    #![proptest_config(episodb_testkit::seeded_cases(512))]

    #[test]
    fn masking_any_text_is_done_in_one_pass(
        pieces in prop::collection::vec(prop::sample::select(vec![
            "password", "API_KEY", "Bearer", "curl -u", "=", ":", "://", "@", "/", " ", "\"", "\\", "\n", ".", "é", "→", "sk-",
            "eyJ", "-----BEGIN ", "PRIVATE KEY-----", "-----END ", BODY, "a1",
        ]), 0..24),
    ) {
        let text = pieces.concat();
        let masked = Secrets::new().mask(&text).into_owned();
        prop_assert_eq!(Secrets::new().mask(&masked), masked.as_str());
    }
}

#[test]
fn no_secret_of_an_imported_log_reaches_the_file_or_the_model() {
    let (folder, spy, leaks) = (tempfile::tempdir().unwrap(), Spy::default(), leaks());
    let database = Database::create(folder.path().join("db")).unwrap().with_embedder(spy.clone()).unwrap();
    let long = "and so on ".repeat(1000);
    let records = leaks.iter().map(|leak| chat(&[("human", &format!("{leak}\n{long}")), ("gpt", leak)]));
    let with_id =
        format!(r#"{{"id":"ghp_{BODY}","api_key":"{BODY}","messages":[{{"role":"user","content":"Hi"}}]}}"#);
    let mut import = Import::new().states_from_results(true);
    import.add_reader("f", Vec::from_iter(records.chain([with_id])).join("\n").as_bytes()).unwrap();
    import.embedding_time(&database).unwrap();
    assert!(!spy.0.lock().unwrap().is_empty());

    assert_eq!(import.run(&database, |_| {}).unwrap().secrets, 3 * leaks.len() as u64 + 2);
    assert!(
        !holds_secret(&fs::read(folder.path().join("db")).unwrap())
            && !holds_secret(spy.0.lock().unwrap().as_bytes())
    );
    assert_eq!(import.run(&database, |_| {}).unwrap().episodes, 0);
}

#[test]
fn a_caller_adds_patterns_or_keeps_secrets_and_a_backup_is_exact() {
    let file = chat(&[("human", &format!("badge B-1234, ghp_{BODY}"))]);
    let task = |secrets| {
        let database = Database::in_memory().unwrap();
        run(Import::new().secrets(secrets), &database, &file).unwrap();
        episodes(&database).remove(0).task.text.unwrap()
    };
    assert_eq!(task(Secrets::new().pattern(r"badge (\S+),").unwrap()), "badge [redacted], [redacted]");
    assert_eq!(task(Secrets::keep()), format!("badge B-1234, ghp_{BODY}"));

    let original = Database::in_memory().unwrap();
    original.insert([leaky_episode()]).unwrap();
    assert_eq!(episodes(&imported(exported(&original))), [leaky_episode()]);
    assert_eq!(episodes(&imported(crate::common::parquet(&original))), [leaky_episode()]);
}

#[test]
fn an_episode_that_was_stored_with_its_secrets_is_known_again_and_loses_them_when_it_grows() {
    let turns = [("human", &*format!("use ghp_{BODY}")), ("gpt", "Why?"), ("human", "Just so.")];
    for id in ["{", r#"{"id":"a","#] {
        let folder = tempfile::tempdir().unwrap();
        let database = Database::create(folder.path().join("db")).unwrap();
        let file = |length: usize| chat(&turns[..length]).replacen('{', id, 1);
        run(Import::new().secrets(Secrets::keep()), &database, file(2)).unwrap();
        let summary = run(Import::new(), &database, file(2)).unwrap();
        assert!(summary.already_present == 1 && summary.notes[0].contains("copy --redact"));
        assert_eq!(run(Import::new().on_conflict(OnConflict::Fail), &database, file(3)).unwrap().extended, 1);
        database.close().unwrap();
        assert!(!holds_secret(&fs::read(folder.path().join("db")).unwrap()));
    }
}

#[test]
fn the_recorder_replaces_them_before_it_asks_or_stores() {
    let (folder, spy) = (tempfile::tempdir().unwrap(), Spy::default());
    let database = Database::create(folder.path().join("db")).unwrap().with_embedder(spy.clone()).unwrap();
    database.insert([Episode::new("first").step(Step::new().observation("A door.").action("open"))]).unwrap();
    let (mut recorder, key) = (database.record(leaky_episode()).unwrap(), format!("ghp_{BODY}"));
    let before = recorder.secrets_found();
    recorder.set_metadata("token", BODY).unwrap().observe(&key).unwrap().continuations().run().unwrap();
    recorder.think(&key).unwrap().act(&key).unwrap().finish(1.0).unwrap();
    assert_eq!((before, recorder.secrets_found()), (4 * leaks().len() as u64 + 3, before + 4));
    assert!(
        !holds_secret(&fs::read(folder.path().join("db")).unwrap())
            && !holds_secret(spy.0.lock().unwrap().as_bytes())
    );

    let kept = database.record_with(Episode::new("kept").task(&key), Secrets::keep()).unwrap();
    assert_eq!(kept.episode().task.text, Some(key));
}

#[test]
fn those_that_a_file_has_are_in_no_prompt_report_or_redacted_copy() {
    let (folder, database) =
        (tempfile::tempdir().unwrap(), Database::in_memory().unwrap().with_embedder(BuiltinModel).unwrap());
    let clean = Episode::new("clean").task("make tea").step(Step::new().observation("A kettle."));
    database.insert([leaky_episode(), clean.clone(), Episode::new(format!("ghp_{BODY}"))]).unwrap();
    let snapshot = database.snapshot().unwrap();

    let hits = snapshot.continuations(&Situation::new().observing(&*leaks()[0])).horizon(100).run().unwrap();
    for budget in [300, 1000, 100_000] {
        let prompt = episodb::render_prompt(&hits, budget);
        assert!(prompt.contains("[redacted]") && !holds_secret(prompt.as_bytes()), "{prompt}");
    }
    Report::default().write(&snapshot, folder.path().join("page")).unwrap();
    assert!(!holds_secret(&fs::read(folder.path().join("page")).unwrap()));

    snapshot.copy_to(folder.path().join("plain")).unwrap();
    assert!(holds_secret(&fs::read(folder.path().join("plain")).unwrap()));
    let found = snapshot.copy_redacted_to(folder.path().join("clean"), &Secrets::new()).unwrap();
    assert_eq!(found, 4 * leaks().len() as u64 + 4);
    assert!(!holds_secret(&fs::read(folder.path().join("clean")).unwrap()));
    let (copy, mut redacted) = (Database::open(folder.path().join("clean")).unwrap(), leaky_episode());
    Secrets::new().redact(&mut redacted);
    assert_eq!(episodes(&copy), [redacted, clean, Episode::new("[redacted]-2")]);
    assert!(copy.snapshot().unwrap().verify().unwrap().is_sound());
}
