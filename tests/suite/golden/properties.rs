//! The golden file of properties and of orders.

use std::path::Path;

use episodb::{Database, Episode, Order, Step};
use episodb_testkit::Specimen;

use crate::contents;

pub const FILE: &[u8] = include_bytes!("../../golden/v1-properties.epdb");

fn check(file: &[u8]) {
    let database = Database::options().base(Specimen::base()).from_bytes(file.to_vec()).unwrap();
    let shipped = |id| Episode::new(id).metadata("kind", "kitchen");
    let expected = [
        Episode::new("replaced").step(Step::new().action("wait").time(1.5e9)),
        shipped("judged").outcome(0.25),
        shipped("unjudged"),
        Episode::new("tagged").outcome(1.0).metadata("by", "ada"),
        shipped("plain").outcome(1.0),
        Episode::new("late").start_time(2e9).outcome(-0.5),
        Episode::new("early").start_time(1e9).outcome(0.0),
    ];
    assert_eq!(contents(&database), expected);

    let snapshot = Database::from_bytes(file.to_vec()).unwrap().snapshot().unwrap();
    assert!(snapshot.verify().unwrap().is_sound());
    let ids =
        |order| Vec::from_iter(snapshot.episodes().ordered_by(order).map(|it| it.unwrap().id().to_owned()));
    assert_eq!(
        [ids(Order::Time), ids(Order::Outcome)],
        [["early", "replaced", "late"], ["late", "early", "replaced"]]
    );
    let info = serde_json::json!(snapshot.info());
    assert_eq!(info["metadata"], serde_json::json!({"version": "1.10", "é": -3, "rate": 0.5, "": true}));
    assert_eq!([&info["max_age"], &info["max_size"], &info["overrides"]], [3_153_600_000u64, 1 << 30, 5]);
}

pub fn write_and_check(path: &Path) {
    let file = Specimen::with_properties();
    std::fs::write(path, &file).unwrap();
    check(&file);
}

#[test]
fn the_golden_file_of_properties_and_orders_reads_whole() {
    check(FILE);
}
