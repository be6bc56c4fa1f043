//! Any bytes as a Parquet file.
#![no_main]

use episodb::Filter;
use episodb::import::export_parquet;
use episodb_fuzz::{fixtures, import_twice, seed_corpus};

fn as_parquet(fixture: Vec<u8>) -> Vec<u8> {
    let (snapshot, mut file) = (import_twice(&fixture, false).unwrap().snapshot().unwrap(), Vec::new());
    export_parquet(&snapshot, &Filter::new(), &mut file).unwrap();
    // With its checksum, no changed file would reach the decoder.
    let mark = file.windows(8).rposition(|bytes| bytes == b"checksum").unwrap();
    file[mark] = b'_';
    file
}

libfuzzer_sys::fuzz_target!(
    init: {
        seed_corpus("parquet", fixtures().map(as_parquet));
        // The importer catches the decoder's panics, but the fuzzer's hook would abort first. Any other still does.
        std::panic::set_hook(Box::new(|_| {}));
    },
    |bytes: &[u8]| {
        import_twice(bytes, true);
    }
);
