//! What the fuzz targets share.

use std::alloc::System;
use std::fs;
use std::path::Path;

use cap::Cap;
use episodb::Database;
use episodb::import::{Import, ImportError, Summary};

/// No input is over 100 kB, so passing this means that a number from a file sized an allocation.
#[global_allocator]
static ALLOCATOR: Cap<System> = Cap::new(System, 128 << 20);

/// Puts `inputs` in the corpus of `target`, before libFuzzer reads it.
pub fn seed_corpus(target: &str, inputs: impl IntoIterator<Item = Vec<u8>>) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
    fs::create_dir_all(&folder).unwrap();
    for (index, input) in inputs.into_iter().enumerate() {
        fs::write(folder.join(format!("seed-{index}")), input).unwrap();
    }
}

/// A trajectory file of each layout and container.
pub fn fixtures() -> impl Iterator<Item = Vec<u8>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/import/fixtures");
    fs::read_dir(folder).unwrap().map(|entry| fs::read(entry.unwrap().path()).unwrap())
}

/// Imports `file`, if it can be, and requires a second import to add nothing.
pub fn import_twice(file: &[u8], skip_invalid: bool) -> Option<Database> {
    let (mut import, database) = (Import::new().skip_invalid(skip_invalid), Database::in_memory().unwrap());
    import.add_reader("input", file).and_then(|()| store(&import, &database)).ok()?;
    assert_eq!(store(&import, &database).unwrap().episodes, 0);
    Some(database)
}

fn store(import: &Import, database: &Database) -> Result<Summary, ImportError> {
    let mut transaction = database.write()?;
    let summary = import.store(&mut transaction)?;
    transaction.commit()?;
    Ok(summary)
}
