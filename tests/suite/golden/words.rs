//! The golden file of word lists.

use std::path::Path;

use episodb::{Database, Episode, Step};

use crate::contents;

pub const FILE: &[u8] = include_bytes!("../../golden/v1-words.epdb");

/// Between them they meet every rule of words and terms. Each has a query that only it answers.
const TEXTS: [(&str, &str); 8] = [
    ("FAILED src/a/b.py::test_parse_date - HTTPServer HAT136 0x80070005 a1b2c3d4e5", "server"),
    (
        r#"{"out": "ok\nE999\\tcaf\u00e9 \ud83d\ude00 \ud83d src\/x C:\temp \u001b[1mbold \x1b[0mplain \u12"}"#,
        "temp",
    ),
    (
        "“Don’t” Straße, cafe\u{301} ﬁle Łódź ＡＢＣ ٣ x² so\u{ad}ft\u{200b}ly \x1b[31mred\x1b[0m \x1b[",
        "lodz",
    ),
    (
        "ReadTimeoutError Base64Encoder aB1cD2 0xc000007b D:\\notes\\\\tests\\readme.txt \x1b(Bu\x1b[m\\nv \\033[5nw",
        "timeouterror",
    ),
    ("Ёжик не найден", "ежик"),
    ("无法连接db，がｶ 한국어 a-中", "连接"),
    ("ไม่สามารถเชื่อมต่อ नमस्ते", "เชื่อม"),
    ("✅️❌ ── ©", "❌"),
];

fn episodes() -> Vec<Episode> {
    let texts = TEXTS.map(|(text, _)| Step::new().observation(text).thought(text));
    // Enough for lists of several blocks, and a count that does not fit.
    let shelves = (0..70).map(|number| Step::new().observation(format!("shelf {number}")).action("go"));
    let walk = Episode::new("walk").task("go ".repeat(300)).steps(shelves);
    vec![Episode::new("texts").metadata("kind", "words").steps(texts), walk]
}

fn check(database: Database) {
    assert_eq!(contents(&database), episodes());
    let snapshot = database.snapshot().unwrap();
    assert!(snapshot.verify().unwrap().is_sound());
    for (text, query) in TEXTS {
        assert_eq!(
            Vec::from_iter(snapshot.search_text(query).run().unwrap().iter().map(|hit| hit.text())),
            [text]
        );
    }
    assert_eq!(snapshot.search_text("shelf 69").run().unwrap()[0].text(), "shelf 69");
}

pub fn write_and_check(path: &Path) {
    check(super::write_indexed(path, episodes(), "txt.lst1"));
}

#[test]
fn the_golden_file_of_word_lists_reads_whole() {
    check(Database::from_bytes(FILE).unwrap());
}
