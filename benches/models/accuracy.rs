//! How well each model answers.

use episodb::eval::{Actions, Query, Rewards};
use episodb::{Episode, Rule, Snapshot};
use serde_json::Value;

use crate::{ALFWORLD, Model, Outcome, TAU, TRAJECTORIES, data, import, in_memory};

/// Model-written: a text, and the same said in other words.
const PARAPHRASES: &str = include_str!("paraphrases.tsv");

pub fn run(models: &[Model]) -> Outcome {
    for model in models.iter().rev() {
        println!("{}", model.id().name());
        println!("  paraphrases that find their text first: {:.3}", paraphrases(model)?);
        for name in TRAJECTORIES {
            let snapshot = import(name, in_memory(model)?)?.snapshot()?;
            let [next, suggest] =
                [Query::Next, Query::Suggest].map(|query| actions(&snapshot, query, name == TAU));
            println!("  {name}: next {:.3}, suggest {:.3}", next?, suggest?);
            if name == ALFWORLD {
                println!("  precision@5 of similar: {:.3}", precision_at_5(&snapshot)?);
            }
        }
        for name in ["reward/blocksworld.jsonl", "reward/textworld.jsonl"] {
            let snapshot = import(name, in_memory(model)?)?.snapshot()?;
            let [default, strict] = [false, true].map(|strict| epic(&snapshot, Rule::new().strict(strict)));
            println!("  {name}: EPIC with progress {:.3}, strict {:.3}", default?, strict?);
        }
    }
    Ok(())
}

/// Of tool calls only the name is judged, with failed episodes, and without the task's other trials.
fn actions(snapshot: &Snapshot, query: Query, are_tools: bool) -> Outcome<f64> {
    let group_by = are_tools.then(|| "task_id".into());
    let found =
        Actions { query, include_failed: are_tools, group_by, ..Actions::default() }.run(snapshot, || {})?;
    Ok(if are_tools { found.verb_accuracy } else { found.action_accuracy })
}

fn epic(snapshot: &Snapshot, rule: Rule) -> Outcome<f64> {
    let found = Rewards { rule, progress: true, ..Rewards::default() }.run(snapshot, || {})?;
    Ok(found.epic.ok_or("there are no labels")?)
}

fn precision_at_5(snapshot: &Snapshot) -> Outcome<f64> {
    let bank: Value =
        serde_json::from_slice(&std::fs::read(data("public/alfworld-agentinstruct/query_bank.json"))?)?;
    let (queries, mut right) = (bank["queries"].as_array().ok_or("no queries")?, 0);
    for query in queries {
        let relevant = query["relevant_trajectories"].as_array().ok_or("no labels")?;
        let hits = snapshot.similar(query["query_text"].as_str().ok_or("no text")?).limit(5).run()?;
        right += hits
            .iter()
            .filter(|hit| relevant.iter().any(|it| it["trajectory_id"] == hit.episode().id()))
            .count();
    }
    Ok(right as f64 / (5 * queries.len()) as f64)
}

fn paraphrases(model: &Model) -> Outcome<f64> {
    let (memory, pairs) =
        (in_memory(model)?, Vec::from_iter(PARAPHRASES.lines().filter_map(|line| line.split_once('\t'))));
    memory.insert(pairs.iter().map(|&(text, _)| Episode::new(text).task(text)))?;
    let (snapshot, mut right) = (memory.snapshot()?, 0);
    for (text, paraphrase) in &pairs {
        right += usize::from(snapshot.similar(*paraphrase).run()?[0].episode().id() == *text);
    }
    Ok(right as f64 / pairs.len() as f64)
}
