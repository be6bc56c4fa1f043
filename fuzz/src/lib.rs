//! What the fuzz targets share.

use std::alloc::System;
use std::fs;
use std::path::Path;

use cap::Cap;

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
