//! Whether a goal is met, on seeded JSON: never after one change, and always after only a respelling.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::{state, with_words};

const KEYS: [&str; 10] =
    ["amount", "total amount", "paid", "is paid", "from", "to", "state", "items", "due date", "order"];
const WORDS: [&str; 6] = ["economy", "basic economy", "open", "not open", "red on blue", "blue on red"];

/// A value by its meaning, which can be written in several ways.
#[derive(Clone, Debug, PartialEq)]
enum Meaning {
    Cents(i64),
    Truth(bool),
    Nothing,
    Hour(u32),
    Code(u32),
    Words(&'static str),
    Sentence(i64),
    List(Vec<Meaning>),
    Map(Vec<(&'static str, Meaning)>),
}

use Meaning::{Cents, Code, Hour, List, Map, Nothing, Sentence, Truth, Words};

fn scalar(rng: &mut Rng) -> Meaning {
    let cents = rng.choice([0, 100, 250, 2500, 25_000, 250_000, -25_000]).unwrap();
    match rng.u8(..7) {
        0 => Cents(cents),
        1 => Truth(rng.bool()),
        2 => Nothing,
        3 => Hour(rng.u32(5..9)),
        4 => Code(rng.u32(..3)),
        5 => Words(rng.choice(WORDS).unwrap()),
        _ => Sentence(cents),
    }
}

fn map(rng: &mut Rng, depth: u32) -> Meaning {
    let count = rng.usize(1..5);
    Map(rng.choose_multiple(KEYS, count).into_iter().map(|key| (key, any(rng, depth))).collect())
}

fn any(rng: &mut Rng, depth: u32) -> Meaning {
    match rng.u8(..if depth == 0 { 1 } else { 5 }) {
        2 => map(rng, depth - 1),
        3 => List((0..rng.usize(1..4)).map(|_| map(rng, depth - 1)).collect()),
        4 => List((0..rng.usize(1..4)).map(|_| scalar(rng)).collect()),
        _ => scalar(rng),
    }
}

/// JSON in a random order and spelling.
fn write(meaning: &Meaning, rng: &mut Rng) -> String {
    let amount = |cents: i64| {
        [format!("{}", cents as f64 / 100.0), format!("{:.2}", cents as f64 / 100.0), format!("{cents}e-2")]
    };
    let quoted = |text: &String| Value::from(text.as_str()).to_string();
    let mut parts = match meaning {
        Cents(cents) => amount(*cents).iter().flat_map(|number| [number.clone(), quoted(number)]).collect(),
        Truth(truth) => vec![truth.to_string(), quoted(&truth.to_string().to_uppercase())],
        Nothing => vec!["null".into()],
        Hour(hour) => [format!("2026-01-31T0{hour}:00:00Z"), format!("2026-01-31 0{}:00:00-04:00", hour - 4)]
            .iter()
            .map(quoted)
            .collect(),
        Code(number) => [format!("HAT-{number}0"), format!("hat_{number}0")].iter().map(quoted).collect(),
        Words(words) => {
            [words.to_string(), format!("{}.", words.to_uppercase())].iter().map(quoted).collect()
        }
        Sentence(cents) => {
            amount(*cents).map(|amount| json!(format!("We owe {amount} in all.")).to_string()).into()
        }
        List(items) => items.iter().map(|item| write(item, rng)).collect(),
        Map(fields) => fields
            .iter()
            .map(|(key, value)| {
                format!("{:?}:{}", key.replace(' ', rng.choice([" ", "_"]).unwrap()), write(value, rng))
            })
            .collect::<Vec<_>>(),
    };
    rng.shuffle(&mut parts);
    match meaning {
        List(_) => format!("[{}]", parts.join(",")),
        Map(_) => format!("{{{}}}", parts.join(",")),
        _ => parts.swap_remove(0),
    }
}

/// Replaces a scalar, renames a key, removes a field or an item, or swaps the values of two fields.
fn change(meaning: &mut Meaning, rng: &mut Rng) {
    match (meaning, rng.u8(..8)) {
        (List(items), 0) => drop(items.remove(rng.usize(..items.len()))),
        (List(items), _) => change(rng.choice(items).unwrap(), rng),
        (Map(fields), 0) => drop(fields.pop()),
        (Map(fields), 1) => {
            let unused: Vec<_> =
                KEYS.into_iter().filter(|key| fields.iter().all(|field| field.0 != *key)).collect();
            fields[0].0 = rng.choice(unused).unwrap();
        }
        (Map(fields), 2) if fields.len() > 1 => (fields[0].0, fields[1].0) = (fields[1].0, fields[0].0),
        (Map(fields), _) => change(&mut rng.choice(fields).unwrap().1, rng),
        (other, _) => *other = scalar(rng),
    }
}

/// Whether `found` contains `wanted`, as the manual defines it, by trying every pairing.
fn contains(found: &Meaning, wanted: &Meaning) -> bool {
    fn pairs_up(found: &[Meaning], wanted: &[Meaning]) -> bool {
        let Some((first, rest)) = wanted.split_first() else { return true };
        (0..found.len()).any(|at| {
            contains(&found[at], first) && pairs_up(&[&found[..at], &found[at + 1..]].concat(), rest)
        })
    }
    match (found, wanted) {
        (Map(found), Map(wanted)) => wanted
            .iter()
            .all(|(key, wanted)| found.iter().any(|(other, found)| other == key && contains(found, wanted))),
        (List(found), List(wanted)) => pairs_up(found, wanted),
        _ => found == wanted,
    }
}

#[test]
fn met_is_never_wrong() {
    let (snapshot, mut unmet) = (with_words().snapshot().unwrap(), 0);
    for seed in 0..episodb_testkit::rounds(3000u64) {
        let rng = &mut Rng::with_seed(seed);
        let goal = Map(vec![("id", Code(7))]
            .into_iter()
            .chain(rng.choose_multiple(KEYS, 2).into_iter().map(|key| (key, any(rng, 2))))
            .collect());
        let (written, mut changed) = (write(&goal, rng), goal.clone());
        change(&mut changed, rng);
        let mut scorer = snapshot.scorer(&state(&written));
        for (found, is_met) in [(&goal, true), (&changed, contains(&changed, &goal))] {
            let (found, other) = (write(found, rng), write(found, rng));
            let explanation = scorer.explain(&state(&found)).unwrap();
            assert_eq!(
                (explanation.met, explanation.left.is_empty()),
                (Some(is_met), is_met),
                "{written}\n{found}\n{explanation:?}"
            );
            assert_eq!(scorer.reward(&state(&other)).unwrap() == 1.0, is_met, "{written}\n{other}");
            unmet += usize::from(!is_met);
        }
    }
    assert!(unmet > 2500, "{unmet}");
}
