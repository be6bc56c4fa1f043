//! BlocksWorld: planning with the reward, and playing from memory.
//!
//! `cargo run --release --example blocksworld`. It fails unless the reward helps the search, the memory the
//! player, and reranking the memory.

mod planning;
mod playing;
mod search;
mod world;

use episodb::Database;
use episodb::embed::SentenceModel;

type Verdict = Result<(), Box<dyn std::error::Error>>;

fn main() -> Verdict {
    let memory = Database::in_memory()?.with_embedder(SentenceModel::minilm()?)?;
    planning::compare(&memory.snapshot()?)?;
    playing::compare(&memory)
}
