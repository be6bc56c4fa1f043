use std::error::Error as _;
use std::fs;
use std::io::Write;
use std::path::Path;

use episodb::import::{Import, ImportError, Summary, export, export_parquet};
use episodb::{Database, Episode, Filter};
use flate2::write::GzEncoder;

pub fn fixture(name: impl AsRef<Path>) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/import/fixtures").join(name)).unwrap()
}

pub fn survey(file: impl AsRef<[u8]>) -> Result<Import, ImportError> {
    let mut import = Import::new();
    import.add_reader("f", file.as_ref()).map(|()| import)
}

pub fn import_into(database: &Database, file: impl AsRef<[u8]>) -> Result<(), ImportError> {
    let mut transaction = database.write()?;
    survey(file)?.store(&mut transaction)?;
    Ok(transaction.commit()?)
}

pub fn imported(file: impl AsRef<[u8]>) -> Database {
    let database = Database::in_memory().unwrap();
    import_into(&database, file).unwrap();
    database
}

pub fn exported(database: &Database) -> String {
    let mut bytes = Vec::new();
    export(&database.snapshot().unwrap(), &Filter::new(), &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

pub fn parquet(database: &Database) -> Vec<u8> {
    let mut bytes = Vec::new();
    export_parquet(&database.snapshot().unwrap(), &Filter::new(), &mut bytes).unwrap();
    bytes
}

pub fn episodes(database: &Database) -> Vec<Episode> {
    database
        .snapshot()
        .unwrap()
        .episodes()
        .map(Result::unwrap)
        .map(|view| view.to_episode().unwrap())
        .collect()
}

pub fn refusal(file: impl AsRef<[u8]>) -> String {
    let error = import_into(&Database::in_memory().unwrap(), file).unwrap_err();
    error.source().map_or(error.to_string(), |cause| format!("{error}: {cause}"))
}

/// What the import of `file` assumed or left out, a line each.
pub fn notes(file: impl AsRef<[u8]>) -> String {
    run(Import::new(), &Database::in_memory().unwrap(), file).unwrap().notes.join("\n")
}

/// A ShareGPT record. A role that ends in `!` is not learned from, and the other replies then are.
pub fn chat(turns: &[(&str, &str)]) -> String {
    let is_masked = turns.iter().any(|(role, _)| role.ends_with('!'));
    let turn = |&(role, text): &(&str, &str)| {
        let loss = is_masked.then(|| !role.ends_with('!'));
        serde_json::json!({"from": role.trim_end_matches('!'), "value": text, "loss": loss})
    };
    serde_json::json!({"conversations": Vec::from_iter(turns.iter().map(turn))}).to_string()
}

pub fn gzipped(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(content.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn utf16(text: &str, bytes_of: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes_of).collect()
}

/// Imports `file` with the options of `import`.
pub fn run(mut import: Import, database: &Database, file: impl AsRef<[u8]>) -> Result<Summary, ImportError> {
    import.add_reader("f", file.as_ref())?;
    store(&import, database)
}

pub fn store(import: &Import, database: &Database) -> Result<Summary, ImportError> {
    let mut transaction = database.write()?;
    let summary = import.store(&mut transaction)?;
    transaction.commit()?;
    Ok(summary)
}

pub fn ids(database: &Database) -> Vec<String> {
    database.snapshot().unwrap().episodes().map(Result::unwrap).map(|view| view.id().to_owned()).collect()
}

/// Each episode as `task = outcome`, and then each of its steps as `observation | thought | action`.
pub fn story(database: &Database) -> Vec<String> {
    let mut lines = Vec::new();
    for episode in database.snapshot().unwrap().episodes().map(Result::unwrap) {
        let outcome = episode.outcome().map_or(String::new(), |outcome| format!(" = {outcome}"));
        lines.push(format!("{}{outcome}", episode.task().unwrap_or("-")));
        for step in episode.steps().unwrap() {
            lines.push(
                [step.observation(), step.thought(), step.action()]
                    .map(|text| text.unwrap_or("-"))
                    .join(" | "),
            );
        }
    }
    lines
}
