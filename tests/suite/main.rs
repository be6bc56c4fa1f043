//! The library's tests, in one program so that it is linked once.

mod arguments;
mod bad_input;
mod bad_states;
mod bases;
mod builtin;
mod changes;
mod changing_model;
mod deleting;
mod embedding;
mod evaluating;
mod goals;
mod golden;
mod histories;
mod index;
mod layers;
mod listing;
mod met;
mod opening;
mod progress;
mod prompt;
mod query_cache;
mod ranking;
mod recorder;
mod scopes;
mod spy;
mod states;
mod strict;
mod suggestions;
mod text_search;
#[path = "../common/texts.rs"]
mod texts;
mod threads;
mod tuning;

use episodb::{Database, Episode, State};
use episodb_testkit::WordEmbedder;

/// Commits `episodes` in one transaction.
fn store(database: &Database, episodes: impl IntoIterator<Item = Episode>) {
    let mut transaction = database.write().unwrap();
    episodes.into_iter().for_each(|episode| transaction.insert(episode).unwrap());
    transaction.commit().unwrap();
}

fn with_words() -> Database {
    Database::in_memory().unwrap().with_embedder(WordEmbedder(64)).unwrap()
}

fn state(json: impl ToString) -> State {
    episodb::import::read_state("", json.to_string().as_bytes()).unwrap()
}

fn contents(database: &Database) -> Vec<Episode> {
    let snapshot = database.snapshot().unwrap();
    snapshot.episodes().map(|episode| episode.unwrap().to_episode().unwrap()).collect()
}

fn message<T>(result: episodb::Result<T>) -> String {
    result.err().expect("the call should have been refused").to_string()
}
