//! An agent's loop: ask what happened next, act, and record the step.
//!
//! `cargo run --release --example remember -- kitchen.epdb`. Run it twice, and the second run
//! remembers the first.

use episodb::embed::SentenceModel;
use episodb::{Database, Episode, Situation, Step, render_prompt};

const TASK: &str = "make a cup of tea";
/// Stands in for an environment, and for the model that would read the prompt and choose.
const SCRIPT: [(&str, &str); 3] = [
    ("The kettle is empty.", "fill the kettle"),
    ("The kettle is full.", "switch on the kettle"),
    ("The water boils.", "pour it on a tea bag"),
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("give the path of a database")?;
    let memory = Database::open_or_create(path)?.with_embedder(SentenceModel::minilm()?)?;
    let id = format!("run-{}", memory.snapshot()?.info().episodes + 1);

    let mut transaction = memory.write()?;
    transaction.insert(Episode::new(&id).task(TASK).unfinished())?;
    transaction.commit()?;

    let earlier_runs = episodb::Filter::new().excluding([&id]);
    let mut situation = Situation::new().task(TASK);
    for (observation, action) in SCRIPT {
        situation = situation.observing(observation);
        let snapshot = memory.snapshot()?;
        let hits = snapshot.continuations(&situation).filter(&earlier_runs).run()?;
        println!("{observation}\n{}> {action}\n", render_prompt(&hits, 600));

        let mut transaction = memory.write()?;
        transaction.append(&id, Step::new().observation(observation).action(action))?;
        transaction.commit()?;
        situation = situation.after([action]);
    }

    let mut transaction = memory.write()?;
    transaction.set_outcome(&id, 1.0)?;
    transaction.finish(&id)?;
    Ok(transaction.commit()?)
}
