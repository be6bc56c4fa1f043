//! Requests, their answers, and results as bytes.

use std::cell::RefCell;
use std::io::{self, Read};
use std::ops::Bound::Excluded;

use episodb::import::ImportError;
use episodb::request::{Found, Kind, Request, TextOrVector, read_requests};
use episodb::{Database, Episode, ErrorKind, Filter, Object, Snapshot, State, Step, render_prompt};
use episodb_testkit::WordEmbedder;
use serde_json::json;

use crate::common::utf16;

fn read(file: impl Read) -> (Vec<Request>, Result<(), String>) {
    let mut all = Vec::new();
    let outcome = read_requests("q", file, |batch| {
        all.extend(batch);
        Ok::<_, ImportError>(())
    });
    (all, outcome.map_err(|error| error.to_string()))
}

fn request(json: &str) -> Request {
    serde_json::from_str(json).unwrap()
}

fn kettle(level: &str) -> State {
    State::new().object(Object::new("kettle").attribute("level", level))
}

fn kitchen() -> Snapshot {
    let database = Database::options().embedder(WordEmbedder(32)).in_memory().unwrap();
    let step = |level, action| {
        Step::new().observation(format!("the kettle is {level}")).action(action).state(kettle(level))
    };
    let tea = |number: i32| {
        let steps = [step("empty", "fill kettle"), step("full", "heat kettle"), step("hot", "pour")];
        let episode = Episode::new(format!("tea {number}")).task("make tea").outcome(number.into());
        episode.metadata("cups", number).start_time(1.8e9 + f64::from(number) * 86_400.0).steps(steps)
    };
    database.insert((0..4).map(tea)).unwrap();
    database.snapshot().unwrap()
}

#[test]
fn a_line_takes_texts_vectors_and_states_in_any_encoding() {
    let file = r#"{"id": 7, "task": "t", "vector": [1, 2], "history": ["a", [3]], "state": ["a"], "goal": null,
                   "exclude": ["e", 5], "admissible": [], "metadata": {"expected": ["a"]}}
                  {"observaton": "o"}"#;
    for bytes in
        [file.into(), format!("\u{feff}{}", file.replace('\n', "\r\n")).into(), utf16(file, u16::to_le_bytes)]
    {
        let (lines, outcome) = read(&bytes[..]);
        assert!(
            outcome
                .unwrap_err()
                .starts_with("q, line 3: observaton: unknown field `observaton`, expected one of `id`")
        );
        let expected = Request {
            id: Some("7".into()),
            task: Some("t".into()),
            vector: Some(vec![1.0, 2.0]),
            history: Some(vec!["a".into(), TextOrVector::Vector(vec![3.0])]),
            state: Some(State::new().object(Object::sentence("a"))),
            exclude: Some(vec!["e".into(), "5".into()]),
            admissible: Some(Vec::new()),
            place: lines[0].place.clone(),
            ..Request::default()
        };
        assert_eq!(lines, [expected]);
    }
}

#[test]
fn a_wrong_value_is_named_and_not_quoted_whole() {
    for (line, expected) in [
        (r#"{"k": -1}"#, "k: invalid value: integer `-1`, expected usize"),
        (r#"{"history": ["a", {}]}"#, "history[1]: expected text, found {}"),
        (r#"{"weights": {"tusk": 1}}"#, "weights.tusk: unknown field `tusk`"),
        (r#"{"filter": {"time": ["2026", null]}}"#, "filter: time[0]: expected a date such as"),
        (r#"{"k": 1, "k": 2}"#, r#"duplicate key "k""#),
        (&format!(r#"{{"k": "{}"}}"#, "é".repeat(9000)), "k: invalid type: string"),
    ] {
        let message = read(line.as_bytes()).1.unwrap_err();
        assert!(message.starts_with(&format!("q, line 1: {expected}")) && message.len() < 700, "{message}");
    }
}

/// Gives one piece for each read, as a pipe does.
struct Pipe<'a>(std::slice::Iter<'a, &'a str>, &'a RefCell<Vec<String>>);

impl Read for Pipe<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.borrow_mut().push("read".into());
        self.0.next().map_or(Ok(0), |piece| piece.as_bytes().read(buffer))
    }
}

#[test]
fn what_has_arrived_is_answered_before_more_is_waited_for() {
    let (events, pieces) = (RefCell::default(), ["{}\n", "{}\n{}\n{\"k\"", ":1}", "\n{}"]);
    let answer = |batch: Vec<Request>| {
        RefCell::<Vec<String>>::borrow_mut(&events).push(batch.len().to_string());
        Ok::<_, ImportError>(())
    };
    read_requests("q", Pipe(pieces.iter(), &events), answer).unwrap();
    assert!(events.borrow().join(" ").starts_with("read 1 read 2 read 1 read 1 read"), "{events:?}");

    let mut sizes = Vec::new();
    let count = |batch: Vec<Request>| {
        sizes.push(batch.len());
        Ok::<_, ImportError>(())
    };
    read_requests("q", "{}\n".repeat(600).as_bytes(), count).unwrap();
    assert_eq!(sizes, [256, 256, 88]);
}

#[test]
fn a_filter_selects_the_same_after_a_trip_through_json() {
    let snapshot = kitchen();
    let ids = |filter: &Filter| {
        Vec::from_iter(snapshot.episodes_where(filter).map(|it| it.unwrap().id()[4..].to_owned())).concat()
    };
    for (filter, expected) in [
        (Filter::new().outcome(1.0..3.0), "12"),
        (Filter::new().outcome((Excluded(1.0), Excluded(3.0))).failed(false), "2"),
        (Filter::new().time(..1.8e9 + 86_400.0), "0"),
        (Filter::new().position(..0), ""),
        (Filter::new().position(2..).metadata_in("cups", ["1", "3"]).metadata_within("cups", ..=2.0), "1"),
        (Filter::new().episodes(["tea 1", "tea 2"]).excluding(["tea 1"]), "2"),
    ] {
        let sent =
            serde_json::to_string(&Request { filter: Some(filter.clone()), ..Request::default() }).unwrap();
        assert_eq!([ids(&filter), ids(&request(&sent).filter.unwrap())], [expected; 2], "{sent}");
    }
    let typed = request(r#"{"filter": {"time": ["2027-01-17", null], "metadata": {"cups": [1, 2]}}}"#);
    assert_eq!(ids(&typed.filter.unwrap()), "2");
}

#[test]
fn a_line_overrides_the_shared_options_and_can_only_narrow_the_filter() {
    let shared = request(r#"{"k": 1, "horizon": 1, "filter": {"outcome": [null, 2]}}"#);
    let line = request(r#"{"id": "q", "task": "tea", "k": 5, "filter": {"metadata": {"cups": [2, 3]}}}"#)
        .or(&shared);
    let answer = json!(kitchen().answer(Kind::Next, &line).unwrap());
    assert_eq!((&answer["id"], answer["hits"].as_array().unwrap().len()), (&json!("q"), 1));
    assert_eq!(
        [&answer["hits"][0]["episode"], &answer["hits"][0]["actions"]],
        [&json!("tea 2"), &json!(["fill kettle"])]
    );
}

#[test]
fn a_batch_answers_as_single_requests_do_up_to_its_first_error() {
    let (snapshot, good) = (kitchen(), request(r#"{"observation": "the kettle is full", "plan": true}"#));
    for bad in [request("{}"), request(r#"{"vector": [1]}"#)] {
        let [first, second] =
            snapshot.answer_all(Kind::Search, &[good.clone(), bad, good.clone()]).try_into().unwrap();
        assert_eq!(first.unwrap(), snapshot.answer(Kind::Search, &good).unwrap());
        assert_eq!(second.unwrap_err().kind(), ErrorKind::Input);
    }
}

#[test]
fn every_kind_of_result_comes_back_from_its_bytes() {
    let snapshot = kitchen();
    let asked = request(
        r#"{"task": "make tea", "observation": "the kettle is full", "state": {"kettle": {"level": "full"}}}"#,
    );
    let toward = Request { goal: Some(kettle("hot")), ..asked.clone() };
    for (&kind, request) in Kind::ALL.iter().flat_map(|kind| [(kind, &asked), (kind, &toward)]) {
        let found = snapshot.find(kind, request).unwrap().found.remove(0);
        let bytes = found.to_bytes().unwrap();
        let back = Found::from_bytes(&bytes).unwrap();
        assert_eq!(back.to_item().unwrap(), found.to_item().unwrap());
        if let (Found::Continuation(back), Found::Continuation(found)) = (back, found) {
            assert_eq!(back.step().observation_vector().unwrap(), found.step().observation_vector().unwrap());
            assert_eq!(render_prompt(&[back], 500), render_prompt(&[found], 500));
        }
        assert!([0, 9, bytes.len() / 2].iter().all(|&length| Found::from_bytes(&bytes[..length]).is_err()));
    }
}

#[test]
fn the_bytes_of_an_episode_hold_no_other_and_stay_marked_as_rounded() {
    let folder = tempfile::tempdir().unwrap();
    let (whole, path) = (Database::in_memory().unwrap(), folder.path().join("small.epdb"));
    whole.insert(["mine", "secret"].map(|id| Episode::new(id).task(id).task_vector([0.6, 0.8]))).unwrap();
    whole.snapshot().unwrap().copy_reduced_to(&path).unwrap();
    for (database, is_reduced) in [(whole, false), (Database::open_read_only(path).unwrap(), true)] {
        let bytes = database.snapshot().unwrap().require("mine").unwrap().to_bytes().unwrap();
        assert!(!bytes.windows(6).any(|found| found == b"secret"));
        let info = Database::from_bytes(bytes).unwrap().snapshot().unwrap().info();
        assert_eq!((info.episodes, info.is_reduced), (1, is_reduced));
    }
}
