//! Downloading and caching, against a mock hub on the loopback address.

use super::*;

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
pub const NAME: &str = "acme/tiny";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Fault {
    #[default]
    None,
    WeightsCutShort,
    UnsizedWeightsCutShort,
    LoginPage,
    PathAsCommit,
    Status(u16),
    /// This status, for one request.
    Once(u16),
    TokenExpired,
}

#[derive(Default)]
struct State {
    fault: Fault,
    requests: Vec<String>,
    /// The address that weights are redirected to, or nothing for the hub's own.
    store: String,
}

/// Serves one model under every name. Like the real hub, it redirects requests for weights.
pub struct MockHub {
    pub url: String,
    state: Arc<Mutex<State>>,
    pub cache: TempDir,
}

impl MockHub {
    pub fn serving(tiny: &Tiny) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (files, state) = (tiny.files(), Arc::<Mutex<State>>::default());
        let shared = Arc::clone(&state);
        thread::spawn(move || {
            listener.incoming().for_each(|stream| answer(&stream.unwrap(), &files, &shared))
        });
        Self { url, state, cache: tempdir().unwrap() }
    }

    pub fn client(&self) -> Hub {
        Hub::from_env().endpoint(&self.url).cache(self.cache.path()).offline(false)
    }

    fn fail(&self, fault: Fault) {
        self.state.lock().unwrap().fault = fault;
    }

    pub fn requests(&self, containing: &str) -> usize {
        self.state.lock().unwrap().requests.iter().filter(|request| request.contains(containing)).count()
    }
}

fn answer(mut stream: &TcpStream, files: &Files, state: &Mutex<State>) {
    let lines = BufReader::new(stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
    let request = lines.collect::<Vec<_>>().join("\n");
    let mut state = state.lock().unwrap();
    state.requests.push(request.clone());

    let path = request.split(' ').nth(1).unwrap();
    let file = path.splitn(6, '/').last().unwrap();
    let commit = if state.fault == Fault::PathAsCommit { "../../elsewhere" } else { COMMIT };
    let weights = &files.0[WEIGHTS][..];
    let sized = |body: &[u8]| format!("content-length: {}\r\n", body.len());
    let (status, headers, body): (u16, String, &[u8]) = match (state.fault, file) {
        (Fault::Status(status), _) => (status, sized(b""), b""),
        (Fault::Once(status), _) => {
            state.fault = Fault::None;
            (status, sized(b""), b"")
        }
        (Fault::TokenExpired, _) if request.contains("Bearer") => (401, sized(b""), b""),
        (Fault::LoginPage, _) => (200, sized(b"<html>"), b"<html>"),
        (_, WEIGHTS) => (302, format!("location: {}/blob\r\n{}", state.store, sized(b"")), b""),
        (Fault::WeightsCutShort, "blob") => (200, sized(weights), &weights[..weights.len() - 9]),
        (Fault::UnsizedWeightsCutShort, "blob") => (200, String::new(), &weights[..weights.len() - 9]),
        (_, "blob") => (200, sized(weights), weights),
        _ if !files.0.contains_key(file) => (404, sized(b""), b""),
        _ => (200, sized(&files.0[file]), &files.0[file]),
    };
    let head =
        format!("HTTP/1.1 {status} Mock\r\nconnection: close\r\nx-repo-commit: {commit}\r\n{headers}\r\n");
    let body = if request.starts_with("HEAD") { b"" } else { body };
    stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
}

#[test]
fn a_model_is_downloaded_once_and_its_name_loads_it_again() {
    let mock = MockHub::serving(&Tiny::new());
    let id = mock.client().load(NAME).unwrap().id();
    assert_eq!(id.name(), format!("{NAME}@{COMMIT}"));
    assert_eq!(id.fingerprint(), Tiny::new().load().id().fingerprint());

    let requests = mock.requests("");
    for name in [NAME, id.name()] {
        for offline in [false, true] {
            assert_eq!(mock.client().offline(offline).load(name).unwrap().id(), id);
        }
    }
    assert_eq!(mock.requests(""), requests);
}

#[test]
fn progress_runs_from_nothing_to_the_whole_file() {
    let mock = MockHub::serving(&Tiny::new());
    let (sender, reports) = std::sync::mpsc::channel();
    mock.client().on_progress(move |progress| sender.send(progress).unwrap()).load(NAME).unwrap();
    let size = Tiny::new().files().0[WEIGHTS].len() as u64;
    let weights = reports.try_iter().filter(|progress| progress.file == WEIGHTS);
    let seen: Vec<_> = weights.map(|progress| (progress.received, progress.total)).collect();
    assert_eq!(seen, [(0, Some(size)), (size, Some(size))]);
}

#[test]
fn a_fetched_folder_keeps_its_hub_name_until_it_is_changed() {
    let mock = MockHub::serving(&Tiny::new());
    let parent = tempdir().unwrap();
    let folder = parent.path().join("new/folder");
    let id = mock.client().fetch(NAME, &folder).unwrap();
    assert_eq!(id, mock.client().load(NAME).unwrap().id());
    assert_eq!(SentenceModel::from_dir(&folder).unwrap().id(), id);

    fs::write(folder.join(SENTENCE), r#"{"max_seq_length": 8}"#).unwrap();
    assert_eq!(SentenceModel::from_dir(&folder).unwrap().id().name(), "local 2-layer BERT model");
    mock.client().fetch(NAME, &folder).unwrap();
    assert_eq!(SentenceModel::from_dir(&folder).unwrap().id(), id);
}

#[test]
fn a_failed_download_leaves_nothing_that_is_trusted() {
    use Fault::*;
    for fault in [WeightsCutShort, UnsizedWeightsCutShort, LoginPage, PathAsCommit, Status(501)] {
        let mock = MockHub::serving(&Tiny::new());
        mock.fail(fault);
        assert!(matches!(mock.client().load(NAME), Err(ModelError::Download { .. })), "{fault:?}");
        let pinned = format!("{NAME}@{COMMIT}");
        assert!(matches!(mock.client().offline(true).load(&pinned), Err(ModelError::Offline { .. })));
        mock.fail(None);
        assert_eq!(embed(&mock.client().load(NAME).unwrap(), "a"), embed(&Tiny::new().load(), "a"));
    }
}

#[test]
fn an_absent_or_private_model_is_unavailable() {
    let mock = MockHub::serving(&Tiny::new());
    for expected in [401, 404] {
        mock.fail(Fault::Status(expected));
        assert!(
            matches!(mock.client().load(NAME), Err(ModelError::Unavailable { status, .. }) if status == expected)
        );
    }
}

#[test]
fn concurrent_loads_share_one_download_and_clear_up_after_a_killed_one() {
    let mock = MockHub::serving(&Tiny::new());
    let leftover = mock.cache.path().join("models--acme--tiny/.episodb-partial-killed");
    fs::create_dir_all(leftover.parent().unwrap()).unwrap();
    fs::write(&leftover, "half").unwrap();
    thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| mock.client().load(NAME).unwrap());
        }
    });
    assert_eq!(mock.requests(WEIGHTS), 1);
    assert!(!leftover.exists());
}

#[test]
fn an_unsupported_model_is_refused_before_its_weights_are_downloaded() {
    let mock = MockHub::serving(&Tiny::new().set("config.json", "model_type", json!("mpnet")));
    assert!(matches!(mock.client().load(NAME), Err(ModelError::Unsupported { .. })));
    assert_eq!(mock.requests(WEIGHTS), 0);
}

#[test]
fn deleting_the_folder_named_mends_a_damaged_cache() {
    let mock = MockHub::serving(&Tiny::new());
    let id = mock.client().load(NAME).unwrap().id();
    fs::write(mock.cache.path().join(format!("models--acme--tiny/snapshots/{COMMIT}/{WEIGHTS}")), "")
        .unwrap();
    let Err(ModelError::DamagedCache { folder, .. }) = mock.client().load(NAME) else {
        panic!("the damage went unreported");
    };
    fs::remove_dir_all(folder).unwrap();
    assert_eq!(mock.client().load(NAME).unwrap().id(), id);
}

#[test]
fn the_default_model_is_pinned_and_no_other_passes_for_it() {
    let mock = MockHub::serving(&Tiny::new());
    assert!(matches!(mock.client().load(DEFAULT_MODEL), Err(ModelError::DamagedCache { .. })));
    assert_eq!(mock.requests("/resolve/1110a243fdf4706b3f48f1d95db1a4f5529b4d41/"), 6);
}

#[test]
fn a_bad_name_reaches_neither_the_disk_nor_the_hub() {
    let mock = MockHub::serving(&Tiny::new());
    let names = [
        "", "tiny", "/tiny", "../tiny", "a/..", "a/b/c", "a\\b/c", "a/b@", "a/b@..", "a/b@../c", "a/b?c",
        "a--b/c",
    ];
    for name in names.into_iter().chain([Tiny::new().load().id().name()]) {
        assert!(matches!(mock.client().load(name), Err(ModelError::InvalidName { .. })), "{name}");
    }
    assert_eq!((mock.requests(""), fs::read_dir(&mock.cache).unwrap().count()), (0, 0));
}

#[test]
fn the_environment_chooses_the_endpoint_token_and_home() {
    let mock = MockHub::serving(&Tiny::new());
    let home = mock.cache.path().to_str().unwrap();
    let variables = [("HF_ENDPOINT", &*mock.url), ("HF_TOKEN", "made-up"), ("HF_HOME", home)];
    if in_child_process("hub::the_environment_chooses_the_endpoint_token_and_home", &variables) {
        SentenceModel::from_hub(NAME).unwrap();
    } else {
        assert_eq!(mock.requests("Bearer made-up"), mock.requests(""));
        assert!(mock.cache.path().join("hub/models--acme--tiny/refs/main").exists());
    }
}

#[test]
fn the_environment_chooses_the_cache_and_forbids_downloads() {
    let mock = MockHub::serving(&Tiny::new());
    mock.client().load(NAME).unwrap();
    let cache = mock.cache.path().to_str().unwrap();
    let variables = [("HF_ENDPOINT", &*mock.url), ("HF_HUB_CACHE", cache), ("HF_HUB_OFFLINE", "True")];
    if in_child_process("hub::the_environment_chooses_the_cache_and_forbids_downloads", &variables) {
        SentenceModel::from_hub(NAME).unwrap();
        assert!(matches!(SentenceModel::from_hub("acme/other"), Err(ModelError::Offline { .. })));
    } else {
        assert_eq!(mock.requests("acme/other"), 0);
    }
}

#[test]
fn the_saved_token_goes_to_the_hub_and_nowhere_else() {
    for (variable, value, is_sent) in [
        ("HF_TOKEN", "", true),
        ("HF_TOKEN", "another", false),
        ("HF_TOKEN_PATH", "no such file", false),
        ("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1", false),
    ] {
        let (mock, store) = (MockHub::serving(&Tiny::new()), MockHub::serving(&Tiny::new()));
        mock.state.lock().unwrap().store = store.url.clone();
        fs::write(mock.cache.path().join("token"), "hf_saved\n").unwrap();
        let home = mock.cache.path().to_str().unwrap();
        let variables = [("HF_ENDPOINT", &*mock.url), ("HF_HOME", home), (variable, value)];
        if in_child_process("hub::the_saved_token_goes_to_the_hub_and_nowhere_else", &variables) {
            SentenceModel::from_hub(NAME).unwrap();
            mock.client().load(NAME).unwrap();
            assert!(mock.requests("Bearer") == 0 && !format!("{:?}", Hub::from_env()).contains("hf_saved"));
            return;
        }
        assert_eq!(
            mock.requests("Bearer hf_saved"),
            if is_sent { mock.requests("") } else { 0 },
            "{variable}"
        );
        assert_eq!((store.requests("/blob"), store.requests("Bearer")), (1, 0));
    }
}

#[test]
fn an_expired_token_does_not_withhold_a_public_model() {
    let mock = MockHub::serving(&Tiny::new());
    mock.fail(Fault::TokenExpired);
    let home = mock.cache.path().to_str().unwrap();
    let variables = [("HF_ENDPOINT", &*mock.url), ("HF_TOKEN", "expired"), ("HF_HOME", home)];
    if in_child_process("hub::an_expired_token_does_not_withhold_a_public_model", &variables) {
        assert_eq!(embed(&SentenceModel::from_hub(NAME).unwrap(), "a"), embed(&Tiny::new().load(), "a"));
    }
}

#[test]
fn a_mirrors_password_is_sent_and_not_shown() {
    let mock = MockHub::serving(&Tiny::new());
    let hub = mock.client().endpoint(mock.url.replace("//", "//me:hunter2@"));
    for status in [400, 404] {
        mock.fail(Fault::Status(status));
        let shown = format!("{hub:?} {:?}", hub.load(NAME).unwrap_err());
        assert!(shown.contains(&mock.url) && !shown.contains("hunter2"), "{shown}");
    }
    assert_eq!(mock.requests("Basic "), 2);
}

#[test]
fn a_rate_limit_is_announced_and_sat_out() {
    let mock = MockHub::serving(&Tiny::new());
    mock.fail(Fault::Once(429));
    let (sender, waits) = std::sync::mpsc::channel();
    mock.client().on_wait(move |wait| Ok(sender.send(wait.status)?)).load(NAME).unwrap();
    assert!(waits.try_iter().eq([Some(429)]));
}

fn prompted() -> Tiny {
    Tiny::new().with(ENCODING, json!({"prompts": {"query": "q "}, "default_prompt_name": "query"}))
}

#[test]
fn a_fetched_folder_has_the_prompt_of_its_own_model_only() {
    let folder = tempdir().unwrap();
    for tiny in [prompted(), Tiny::new()] {
        let id = MockHub::serving(&tiny).client().fetch(NAME, &folder).unwrap();
        assert_eq!(id.fingerprint(), tiny.load().id().fingerprint());
        assert_eq!(SentenceModel::from_dir(&folder).unwrap().id(), id);
    }
}

#[test]
fn a_cache_without_the_optional_files_loads_and_gets_them_when_it_can() {
    let mock = MockHub::serving(&prompted());
    let id = mock.client().load(NAME).unwrap().id();
    fs::remove_file(mock.cache.path().join(format!("models--acme--tiny/snapshots/{COMMIT}/{ENCODING}")))
        .unwrap();
    mock.fail(Fault::Status(404));
    for offline in [true, false] {
        let model = mock.client().offline(offline).load(NAME).unwrap();
        assert_eq!(model.id().fingerprint(), Tiny::new().load().id().fingerprint());
    }
    mock.fail(Fault::Status(503));
    let asked = mock.requests(ENCODING);
    assert!(mock.client().load(NAME).is_ok() && mock.requests(ENCODING) == asked + 1);
    mock.fail(Fault::None);
    assert_eq!((mock.client().load(NAME).unwrap().id(), mock.requests(WEIGHTS)), (id, 1));
}
