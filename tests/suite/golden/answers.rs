//! Exact queries, and the answers that they had when the golden files were written.

use std::collections::BTreeMap;

use episodb::{Continuation, Filter, Result, Rule, Situation, Snapshot, StepHit};

use super::story::kettle;

/// For each question: episodes, steps and scores.
type Answers = BTreeMap<String, Vec<(String, usize, f32)>>;

fn ask(snapshot: &Snapshot) -> Result<Answers> {
    let step = |hit: &StepHit| (hit.episode().id().to_owned(), hit.step().position(), hit.score());
    let start = |hit: &Continuation| (hit.episode().id().to_owned(), hit.step().position(), hit.score());
    let (cold, hot, won) = (kettle("water", "cold"), kettle("water", "hot"), Filter::new().outcome(1.0..));
    let paper = Rule::new().paper(true);
    let mut answers = Answers::new();
    let mut add = |question: &str, hits| answers.insert(question.to_owned(), hits);

    add("search", snapshot.search("the full kettle").exact().limit(3).run()?.iter().map(step).collect());
    add("search, filtered", snapshot.search("water").filter(&won).exact().run()?.iter().map(step).collect());
    let tasks = snapshot.similar("walk on to make tea tea").exact().limit(2).run()?;
    add("similar", tasks.iter().map(|hit| (hit.episode().id().to_owned(), 0, hit.score())).collect());
    let walking = Situation::new().task("walk").observing("room 4").after(["open door 2", "open door 3"]);
    add("next", snapshot.continuations(&walking).exact().limit(1).run()?.iter().map(start).collect());
    let waiting = Situation::new().observing("the kettle").state(&cold).recency(1_700_000_060.0, 30.0);
    let toward = snapshot.continuations(&waiting).toward(&hot).rule(paper).exact().limit(1);
    add("next, toward a goal", toward.run()?.iter().map(start).collect());
    add("match", snapshot.matches(&hot).rule(paper).filter(&won).limit(2).run()?.iter().map(step).collect());
    let (with_goals, boiling) = (Filter::new().episodes(["tea", "walk"]), kettle("water", "very hot"));
    let strict = snapshot.rewards().rule(Rule::new().strict(true)).goal(&boiling).filter(&won);
    for (question, query) in
        [("rewards", snapshot.rewards().rule(paper).filter(&with_goals)), ("rewards, strict", strict)]
    {
        let mut rewards = Vec::new();
        for curve in query.run()? {
            let points = curve.positions().zip(curve.rewards());
            rewards.extend(points.map(|(step, &reward)| (curve.episode().id().to_owned(), step, reward)));
        }
        add(question, rewards);
    }
    Ok(answers)
}

/// JSON, with a line for each question.
pub fn record(snapshot: &Snapshot) -> String {
    serde_json::to_string(&ask(snapshot).unwrap()).unwrap().replace("]],", "]],\n ") + "\n"
}

pub fn check(snapshot: &Snapshot, recorded: &str, tolerance: f32) {
    let (found, expected): (_, Answers) = (ask(snapshot).unwrap(), serde_json::from_str(recorded).unwrap());
    assert!(found.keys().eq(expected.keys()));
    for ((question, found), expected) in found.iter().zip(expected.values()) {
        let agree = found
            .iter()
            .zip(expected)
            .all(|(a, b)| (&a.0, a.1) == (&b.0, b.1) && (a.2 - b.2).abs() < tolerance);
        assert!(agree && found.len() == expected.len(), "{question}: {found:?}, not {expected:?}");
    }
}
