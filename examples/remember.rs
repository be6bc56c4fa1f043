//! An agent's loop: observe, ask what happened next, act, and at the end store the episode.
//!
//! `cargo run --release --example remember -- kitchen.epdb`. Run it twice, and the second run
//! remembers the first.

use episodb::embed::SentenceModel;
use episodb::{Database, Episode, render_prompt};

/// Stands in for an environment, and for the model that would read the prompt and choose.
const SCRIPT: [(&str, &str); 3] = [
    ("The kettle is empty.", "fill the kettle"),
    ("The kettle is full.", "switch on the kettle"),
    ("The water boils.", "pour it on a tea bag"),
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("give the path of a database")?;
    let memory = Database::open_or_create(path)?.with_embedder(SentenceModel::minilm()?)?;

    let mut episode = memory.record(Episode::default().task("make a cup of tea"))?;
    for (observation, action) in SCRIPT {
        let hits = episode.observe(observation)?.continuations().run()?;
        println!("{observation}\n{}> {action}\n", render_prompt(&hits, 600));
        episode.act(action)?;
    }
    Ok(episode.finish(1.0)?)
}
