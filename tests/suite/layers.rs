//! The library's layers depend downward only.

use std::fs;
use std::path::{Path, PathBuf};

fn files_of(module: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&module) {
        Ok(folder) => folder.flat_map(|entry| files_of(entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(Some(module.with_extension("rs")).filter(|file| file.exists())),
    }
}

#[test]
fn no_module_names_one_that_is_declared_after_it() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let root = fs::read_to_string(source.join("lib.rs")).unwrap();
    let declared = root
        .lines()
        .filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod ")?.strip_suffix(';'));
    let layers: Vec<&str> = declared.collect();
    assert!(layers.len() > 10);
    for (index, layer) in layers.iter().enumerate() {
        for file in files_of(source.join(layer)) {
            let text = fs::read_to_string(&file).unwrap();
            let code: String = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
            for later in &layers[index + 1..] {
                assert!(!code.contains(&format!("crate::{later}::")), "{} uses {later}", file.display());
            }
        }
    }
}
