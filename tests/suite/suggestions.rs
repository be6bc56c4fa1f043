//! Suggestions, in small worlds that share no words with any benchmark.

use episodb::{
    Database, EmbedError, Embedder, EmbedderId, Episode, Filter, Object, Situation, State, Step, Suggestion,
    Suggestions, limits, run_batch,
};
use episodb_testkit::{WordEmbedder, seeded_cases};
use proptest::prelude::*;

use crate::{message, store};

fn memory(episodes: impl IntoIterator<Item = Episode>) -> Database {
    let database = Database::in_memory().unwrap().with_embedder(WordEmbedder(64)).unwrap();
    store(&database, episodes);
    database
}

fn episode(id: &str, task: &str, steps: &[(&str, &str)]) -> Episode {
    Episode::new(id)
        .task(task)
        .steps(steps.iter().map(|&(seen, done)| Step::new().observation(seen).action(done)))
}

fn actions(query: Suggestions) -> Vec<String> {
    query.run().unwrap().iter().map(|suggestion| suggestion.action().to_owned()).collect()
}

fn best(database: &Database, situation: Situation) -> String {
    actions(database.snapshot().unwrap().suggestions(&situation)).remove(0)
}

fn best_of(database: &Database, situation: Situation, admissible: &[&str]) -> Option<String> {
    actions(database.snapshot().unwrap().suggestions(&situation).admissible(admissible)).into_iter().next()
}

/// Looks in `places` in turn, each of which holds a part, and takes the last one's part through its `treatment`.
fn errand(id: &str, treatment: &str, places: &[(&str, &str)]) -> Episode {
    let (part, station) =
        (places[places.len() - 1].1, if treatment == "polish" { "wheel 1" } else { "kiln 1" });
    let (mut steps, mut seen) = (Vec::new(), "The hangar is quiet.".to_owned());
    let mut act = |action: String, result: String| {
        steps.push(Step::new().observation(std::mem::replace(&mut seen, result)).action(action))
    };
    places
        .iter()
        .for_each(|(place, held)| act(format!("walk toward {place}"), format!("Here lies {held} 1.")));
    act(format!("grab {part} 1"), "Got it.".into());
    act(format!("walk toward {station}"), "It hums.".into());
    act(format!("{treatment} {part} 1"), "It is ready.".into());
    act(format!("ship {part} 1"), String::new());
    Episode::new(id).task(format!("please {treatment} one {part} today")).steps(steps)
}

fn hangar() -> Database {
    memory([
        errand("a", "polish", &[("locker 1", "rag"), ("locker 2", "valve")]),
        errand("b", "polish", &[("locker 1", "rag"), ("crate 1", "gasket"), ("bin 1", "rotor")]),
        errand("c", "polish", &[("locker 1", "tape"), ("crate 2", "gasket"), ("locker 3", "strut")]),
        errand("d", "bake", &[("locker 1", "rag"), ("locker 2", "piston")]),
        errand("e", "bake", &[("locker 2", "tape"), ("bin 1", "piston")]),
        errand("f", "bake", &[("locker 1", "tape"), ("locker 4", "piston")]),
    ])
}

#[test]
fn an_action_is_reworded_from_the_task_the_observation_and_the_history() {
    let database = memory([episode(
        "e",
        "mend the kite",
        &[("A sign says Dock 4.", "sail to Dock 4"), ("Gulls cry.", "patch kite at Dock 4")],
    )]);
    let start = Situation::new().task("mend the old net").observing("A sign says Pier 12.");
    assert_eq!(best(&database, start.clone()), "sail to Pier 12");
    assert_eq!(
        best(&database, start.after(["sail to Quay 7"]).observing("Gulls cry.")),
        "patch old net at Quay 7"
    );
    let accents = Situation::new().task("mend the cerf-volant").observing("A sign says Écluse 2.");
    assert_eq!(best(&database, accents), "sail to Écluse 2");
}

#[test]
fn with_no_history_told_the_observation_says_which_step_it_is() {
    let steps = [("The kiln is cold.", "light kiln"), ("The kiln is hot.", "load kiln")];
    let situation = Situation::new().task("fire the pots").observing("The kiln is hot.");
    assert_eq!(best(&memory([episode("e", "fire the pots", &steps)]), situation), "load kiln");
}

#[test]
fn signs_and_numbers_are_exchanged_whole() {
    let cases = [
        ["delete the folder /tmp/build", "rm -r /tmp/build", "delete the folder ./etc", "rm -r ./etc"],
        ["show notes.txt.", "cat 'notes.txt'", "show ../.bashrc.", "cat '../.bashrc'"],
        ["email bob@example.com", "send bob@example.com", "email amy+x@corp.org", "send amy+x@corp.org"],
        ["buy red shoes", "search[red shoes]", "buy C++ books", "search[C++ books]"],
        ["ले लो किताब", "उठाओ किताब", "ले लो चम्मच", "उठाओ चम्मच"],
        ["warm it to 20", "set heat 20", "warm it to 25", "set heat 25"],
        ["cancel order 1234", "cancel(id=1234)", "cancel order 0076", "cancel(id=0076)"],
        ["cancel order 1234", "cancel 1234", "cancel order 9", "cancel 9"],
    ];
    for [task, action, mine, expected] in cases {
        let database = memory([episode("e", task, &[("ready", action)])]);
        assert_eq!(best(&database, Situation::new().task(mine).observing("ready")), expected);
    }
    let database = memory([episode("e", "log in", &[("[45] button Login", "click [45]")])]);
    let situation = Situation::new().observing("[77] button Login");
    assert_eq!(best_of(&database, situation, &["click [13]", "click [77]"]).unwrap(), "click [77]");
}

#[test]
fn an_episode_is_replayed_to_the_letter() {
    let steps = [
        ("You are on floor 1.", "go to floor 5"),
        ("Page 1 of 9", "open page 2"),
        ("Enter the code.", "enter code 0042"),
        ("A keypad has key 1 and key 2.", "join key 1 to key 2"),
        ("It sparks.", "press key 1"),
        ("Pick a Light.", "click[2-light]"),
        ("$", "echo a >> f"),
        ("f $", "ls -R"),
    ];
    let database = memory([episode("e", "get the light from floor 9", &steps)]);
    let mut admissible = vec!["go to floor 1", "open page 1", "press key 2", "echo a > f", "ls -r"];
    admissible.extend(steps.map(|(_, action)| action));
    let mut situation = Situation::new().task("get the light from floor 9");
    for (seen, action) in steps {
        assert_eq!(best(&database, situation.clone().observing(seen)), action);
        assert_eq!(best_of(&database, situation.clone().observing(seen), &admissible).unwrap(), action);
        situation = situation.after([action]);
    }
}

#[test]
fn an_action_that_is_only_similar_scores_little_and_another_verb_nothing() {
    let snapshot = memory([episode("e", "see the logs", &[("$", "ls logs old")])]).snapshot().unwrap();
    let query = snapshot.suggestions(&Situation::new().task("see the logs").observing("$"));
    let found = query.admissible(["rm logs old", "ls logs new"]).run().unwrap();
    assert!(
        matches!(&found[..], [only] if only.action() == "ls logs new" && only.score() < 0.1),
        "{found:?}"
    );
}

#[test]
fn the_whole_history_says_how_far_along_the_task_is() {
    let (database, task) = (hangar(), Situation::new().task("please polish one piston today"));
    // These hide the past from a continuation query.
    let idling = ["hum", "whistle", "yawn"];
    let admissible = ["walk toward wheel 1", "walk toward kiln 1", "walk toward locker 1", "ship piston 3"];
    let next = |done: &[&str]| {
        let situation = task.clone().after(done.iter().chain(&idling).copied()).observing("Time passes.");
        best_of(&database, situation, &admissible).unwrap()
    };
    assert_eq!(next(&[]), "walk toward locker 1");
    // Every remembered piston was baked, but the task's verb decides.
    assert_eq!(next(&["grab piston 3"]), "walk toward wheel 1");
    assert_eq!(next(&["grab piston 3", "walk toward wheel 1", "polish piston 3"]), "ship piston 3");
}

#[test]
fn a_search_goes_where_the_thing_was_seen_and_moves_on() {
    let (database, task) = (hangar(), Situation::new().task("please polish one gasket today"));
    let places = ["walk toward locker 1", "walk toward bin 1", "walk toward crate 5", "walk toward crate 6"];
    // Nobody has looked for a gasket, and everybody began at a locker.
    let first = best_of(&database, task.clone().observing("The hangar is quiet."), &places);
    assert_eq!(first.unwrap(), "walk toward crate 5");
    let after = task.after(["walk toward crate 5"]);
    assert_eq!(
        best_of(&database, after.clone().observing("Here lies rag 1."), &places).unwrap(),
        "walk toward crate 6"
    );
    let here = [&places[..], &["grab rag 2", "grab gasket 4"]].concat();
    assert_eq!(best_of(&database, after.observing("Here lies gasket 4."), &here).unwrap(), "grab gasket 4");
}

#[test]
fn only_admissible_actions_are_suggested_and_as_they_were_listed() {
    let database = hangar();
    let situation = Situation::new().task("please polish one valve today").observing("Here lies valve 1.");
    assert_eq!(
        best_of(&database, situation.clone(), &["dance", " Grab VALVE 1!"]).unwrap(),
        " Grab VALVE 1!"
    );
    assert_eq!(best_of(&database, situation.clone(), &["dance", ""]), None);
    assert_eq!(best_of(&database, situation, &[]), None);
}

#[test]
fn tool_calls_vote_by_name() {
    let call = |id: &str, action: &str| episode(id, "help me", &[("Where is my parcel?", action)]);
    let calls = [r#"track_v2 {"parcel":"A1"}"#, r#"track_v2 {"parcel":"B2"}"#, r#"track_v3 {"parcel":"A1"}"#];
    let database = memory(["a", "b", "c"].into_iter().zip(calls).map(|(id, action)| call(id, action)));
    let (snapshot, situation) =
        (database.snapshot().unwrap(), Situation::new().observing("Where is my letter?"));
    let found = snapshot.suggestions(&situation).run().unwrap();
    assert_eq!(found.iter().map(Suggestion::action).collect::<Vec<_>>(), ["track_v2", "track_v3"]);
    assert!((found[0].score() - 2.0 / 3.0).abs() < 1e-6);
    assert_eq!(
        found[0].evidence().iter().map(|vote| vote.step().action().unwrap()).collect::<Vec<_>>(),
        calls[..2]
    );
    let both = [calls[0], r#"track_v2 {"parcel":"C3"}"#];
    assert_eq!(best_of(&database, Situation::new().observing("Where is C3?"), &both).unwrap(), both[1]);
    for listed in ["track_v3", "track_v3(parcel)", r#"track_v3 {"parcel":"Z9"}"#] {
        assert_eq!(best_of(&database, situation.clone(), &["refund", listed]).unwrap(), listed);
    }
}

#[test]
fn actions_that_are_numbers_or_signs_stay_apart() {
    for [left, right] in [["0", "1"], ["move 1", "move 2"], ["←", "→"], ["play d4", "play d5"], ["?", "!"]]
    {
        let steps = [("a wall", left), ("a wall", left), ("a gap", right)];
        let database = memory([episode("e", "get out", &steps)]);
        let situation = Situation::new().after([left, left, left]).observing("a wall");
        assert_eq!(actions(database.snapshot().unwrap().suggestions(&situation)).len(), 2);
        assert_eq!(best_of(&database, Situation::new().observing("a gap"), &[left, right]).unwrap(), right);
        assert_eq!(best_of(&database, Situation::new().observing("a wall"), &[right, left]).unwrap(), left);
    }
}

#[test]
fn filters_failures_and_goals_decide_who_votes() {
    let door = |how| State::new().object(Object::new("door").attribute("is", how));
    let attempt = |id: &str, result| {
        let first = Step::new().observation("a door").action(id).state(door("shut"));
        Episode::new(id)
            .task("leave")
            .steps([first, Step::new().observation("a door").action("rest").state(door(result))])
    };
    let database =
        memory([attempt("kick", "broken").outcome(0.0), attempt("knock", "shut"), attempt("push", "ajar")]);
    let (snapshot, first) = (database.snapshot().unwrap(), Filter::new().position(..1));
    let query = snapshot.suggestions(&Situation::new().observing("a door")).limit(9);
    assert_eq!(actions(query.clone()), ["rest", "knock", "push"]);
    assert_eq!(actions(query.clone().filter(&first)), ["knock", "push"]);
    assert_eq!(actions(query.clone().filter(&first).include_failed(true)), ["knock", "push", "kick"]);
    assert_eq!(actions(query.clone().filter(&first).voters(1)), ["knock"]);
    assert_eq!(actions(query.toward(&door("ajar")))[0], "push");
    assert_eq!(actions(snapshot.suggestions(&Situation::new().task("leave"))), ["knock", "push"]);
}

#[test]
fn bad_queries_are_refused_and_an_empty_memory_is_silent() {
    let (snapshot, situation) = (hangar().snapshot().unwrap(), Situation::new().task("ship it"));
    assert!(message(snapshot.suggestions(&Situation::new()).run()).contains("give a task"));
    let many = std::iter::repeat_n("wait", limits::ADMISSIBLE + 1);
    assert!(
        message(snapshot.suggestions(&situation).admissible(many).run())
            .contains("admissible actions is over")
    );
    assert!(message(snapshot.suggestions(&situation).voters(usize::MAX).run()).contains("voters is over"));
    assert!(snapshot.suggestions(&situation).voters(0).horizon(usize::MAX).run().unwrap().is_empty());
    assert!(actions(memory([]).snapshot().unwrap().suggestions(&situation.observing("fog"))).is_empty());
}

/// Does `action` at a door, as many `times` as it is stuck there.
fn at_the_door(id: usize, action: &str, times: usize) -> Episode {
    episode(&format!("{action} {id}"), "get inside", &vec![("a locked door", action); times])
}

/// What is suggested at that door, with or without a list of actions and a history.
fn leaders(episodes: impl IntoIterator<Item = Episode>) -> Vec<String> {
    let snapshot = memory(episodes).snapshot().unwrap();
    let (task, listed) = (Situation::new().task("get inside"), ["bang", "knock", "unlock"]);
    let seeing = task.clone().observing("a locked door");
    let queries = [task, seeing.clone(), seeing.after(["arrive"])]
        .map(|it| snapshot.suggestions(&it).include_failed(true));
    let queries =
        queries.into_iter().flat_map(|query| [query.clone().include_failed(false), query.admissible(listed)]);
    let mut leaders: Vec<String> = queries.flat_map(|query| actions(query.limit(1))).collect();
    leaders.dedup();
    leaders
}

#[test]
fn no_number_of_unfinished_episodes_outvotes_a_win_or_a_demonstration() {
    for (count, times) in [(2, 1), (2, 60), (90, 1), (90, 60)] {
        let stuck = || (0..count).map(|id| at_the_door(id, "bang", times).unfinished());
        assert_eq!(leaders(stuck().chain([at_the_door(0, "unlock", 1).outcome(1.0)])), ["unlock"]);
        assert_eq!(leaders(stuck().chain([at_the_door(0, "unlock", 1)])), ["unlock"]);
        assert_eq!(leaders(stuck()), ["bang"]);
    }
    let shown = (0..2).map(|id| at_the_door(id, "knock", 1));
    assert_eq!(leaders(shown.chain([at_the_door(0, "unlock", 1).outcome(1.0)])), ["knock"]);
}

#[test]
fn no_number_of_worse_outcomes_outvotes_a_better_one() {
    for [worse, better] in [[0.1, 1.0], [10.0, 100.0], [0.8, 0.9], [1.0, 2.0], [0.0, 0.2], [-9.0, -1.0]] {
        for count in [2, 30, 90] {
            let others = (0..count).map(|id| at_the_door(id, "bang", 1).outcome(worse - id as f64 / 1e4));
            assert_eq!(leaders(others.chain([at_the_door(0, "unlock", 1).outcome(better)])), ["unlock"]);
        }
    }
    let elsewhere = episode("e", "bake bread", &[("some flour", "knead")]).outcome(1.0);
    let partial = ["bang", "knock", "knock"]
        .iter()
        .enumerate()
        .map(|(id, action)| at_the_door(id, action, 1).outcome(0.1));
    assert_eq!(leaders(partial.chain([elsewhere])), ["knock"]);
}

#[test]
fn a_win_leads_though_it_goes_on_to_do_what_the_worse_episodes_did_too_soon() {
    let (arrive, door) = (("the street", "arrive"), "a locked door");
    let won = episode("won", "get inside", &[arrive, (door, "unlock"), ("a shut door", "push")]).outcome(1.0);
    let hasty = |id: usize| episode(&id.to_string(), "get inside", &[arrive, (door, "push")]).outcome(0.1);
    let database = memory((0..9).map(hasty).chain([won]));
    let situation = Situation::new().task("get inside").after(["arrive"]).observing(door);
    assert_eq!(best(&database, situation.clone()), "unlock");
    assert_eq!(best_of(&database, situation, &["push", "unlock"]).unwrap(), "unlock");
}

/// Like some real models, it gives even unrelated texts this cosine.
struct Crowded(f32);

impl Embedder for Crowded {
    fn id(&self) -> EmbedderId {
        EmbedderId::new("crowded words", self.0.to_string(), 257)
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let crowd = |mut vector: Vec<f32>| {
            vector.push((vector.iter().map(|x| x * x).sum::<f32>() * self.0 / (1.0 - self.0)).sqrt());
            vector
        };
        Ok(WordEmbedder(256).embed(texts)?.into_iter().map(crowd).collect())
    }
}

#[test]
fn a_memory_of_other_things_scores_low_whatever_the_embedder() {
    let chores = [
        episode("a", "delete the old logs", &[("$", "rm -rf /var/log/old")]),
        episode("b", "show a calendar", &[("$", "cal"), ("no such command", "apt install ncal")]),
        episode("c", "restart the server", &[("it is down", "systemctl restart web")]),
    ];
    for (unrelated, stored) in [0.0, 0.5, 0.9].into_iter().flat_map(|cosine| [(cosine, 1), (cosine, 3)]) {
        let database = Database::in_memory().unwrap().with_embedder(Crowded(unrelated)).unwrap();
        store(&database, chores[..stored].to_vec());
        let snapshot = database.snapshot().unwrap();
        let score = |situation: Situation| {
            snapshot.suggestions(&situation).run().unwrap().first().map_or(0.0, Suggestion::score)
        };
        let (cake, logs) =
            (Situation::new().task("bake a cake"), Situation::new().task("delete the old backups"));
        let scores = [cake.clone(), cake.clone().observing("flour and eggs"), cake.observing("$")].map(score);
        assert!(scores.iter().all(|&score| score < 0.2), "{unrelated}, {stored}: {scores:?}");
        let scores = [logs.clone(), logs.observing("$")].map(score);
        assert!(scores.iter().all(|&score| score > 0.9), "{unrelated}, {stored}: {scores:?}");
    }
}

#[test]
fn a_memory_of_one_subject_still_gives_analogies() {
    let database = Database::in_memory().unwrap().with_embedder(WordEmbedder(256)).unwrap();
    store(&database, [episode("a", "boil kettle", &[("kettle empty", "fill kettle")])]);
    let snapshot = database.snapshot().unwrap();
    let found =
        snapshot.suggestions(&Situation::new().task("boil pan").observing("pan empty")).run().unwrap();
    assert!(found[0].action() == "fill pan" && found[0].score() > 0.5, "{found:?}");
}

fn text() -> impl Strategy<Value = String> {
    let word = prop::sample::select(
        &[
            "go",
            "Go",
            "box",
            "é",
            "İ",
            "7",
            "18446744073709551615",
            "a-1",
            "1.",
            "",
            "{\"",
            "→",
            "箱",
            "'",
            ".",
        ][..],
    );
    prop::collection::vec(word, 0..6).prop_map(|words| words.join(" "))
}

proptest! {
    #![proptest_config(seeded_cases(400))]

    #[test]
    fn any_texts_give_ordered_shares_of_real_votes(
        episodes in prop::collection::vec((text(), prop::collection::vec([text(), text()], 0..6)), 0..6),
        (task, seen, history) in (text(), text(), prop::collection::vec(text(), 0..6)),
        admissible in prop::option::of(prop::collection::vec(text(), 0..6)),
    ) {
        let stored = |(id, (task, steps)): (usize, &(String, Vec<_>))| {
            episode(&id.to_string(), task, &steps.iter().map(|[seen, done]: &[String; 2]| (&**seen, &**done)).collect::<Vec<_>>())
        };
        let snapshot = memory(episodes.iter().enumerate().map(stored)).snapshot()?;
        let task = task + "x";
        let query = snapshot.suggestions(&Situation::new().task(&task).observing(&seen).after(&history)).limit(99);
        let query = admissible.iter().fold(query, Suggestions::admissible);
        let found = query.run()?;
        let shown = |found: &[Suggestion]| found.iter().map(|one| format!("{} {}", one.action(), one.score())).collect::<Vec<_>>();
        prop_assert_eq!(shown(&found), shown(&run_batch(&[query.clone(), query]).remove(1)?));
        prop_assert!(found.is_sorted_by(|a, b| a.score() >= b.score()));
        prop_assert!(found.iter().map(Suggestion::score).sum::<f32>() < 1.0001);
        for one in &found {
            prop_assert!(admissible.as_ref().is_none_or(|listed| listed.iter().any(|listed| listed == one.action())));
            prop_assert!((one.evidence().iter().map(|vote| vote.score()).sum::<f32>() - one.score()).abs() < 1e-4);
            prop_assert!(one.evidence().iter().all(|vote| vote.step().action().is_some_and(|action| !action.is_empty())));
        }
    }
}
