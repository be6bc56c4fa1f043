//! The golden file of typed values.

use std::path::Path;

use episodb::{Database, Episode, Step};

use super::story::EMBEDDER;
use crate::{contents, state, store};

pub const FILE: &[u8] = include_bytes!("../../golden/v1-typed.epdb");

fn episode() -> Episode {
    let states = [
        r#"{"order": {"amount": 2.50, "lines": [{"sku": "A1", "gift": true}, []], "coupon": null}}"#,
        r#"{"paid": false, "order": {"amount": 12345678901234567890123}, "note": "250"}"#,
        r#"[{"sku": "A1"}, "It is late.", 7]"#,
    ];
    let steps = states.map(|json| Step::new().state(state(json)));
    Episode::new("order").goal(state(r#"{"order": {"amount": {"$lt": 3}}}"#)).steps(steps)
}

fn check(database: Database) {
    assert_eq!(contents(&database), [episode()]);
    let snapshot = database.snapshot().unwrap();
    assert!(snapshot.verify().unwrap().is_sound());
    assert_eq!(snapshot.rewards().run().unwrap()[0].met(), Some(&[true, false, false][..]));
}

pub fn write_and_check(path: &Path) {
    let database = Database::in_memory().unwrap().with_embedder(EMBEDDER).unwrap();
    store(&database, [episode()]);
    database.snapshot().unwrap().copy_to(path).unwrap();
    check(Database::open_read_only(path).unwrap());
}

#[test]
fn the_golden_file_of_typed_values_reads_whole() {
    check(Database::from_bytes(FILE.to_vec()).unwrap());
}
