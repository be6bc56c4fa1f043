//! The paper's reward rule in f64, with every pair of phrases compared and every pairing tried.

use std::cell::RefCell;
use std::collections::HashMap;

use episodb::{Object, Rule, State};

use crate::WordEmbedder;
use crate::answers::{TOLERANCE, dot, unit};

pub struct Judge {
    embedder: WordEmbedder,
    one_to_one: bool,
    vectors: RefCell<HashMap<String, Vec<f64>>>,
}

/// A reward, and the similarities that could have a say in it. States that agree in those tie exactly.
#[derive(Default)]
pub struct Ruling {
    pub reward: f64,
    pub inputs: Vec<Vec<f64>>,
}

/// A goal object against a state object.
pub(crate) struct Pairing {
    /// It may be negative.
    pub score: f64,
    /// That of the names, and then that of each value.
    pub similarities: Vec<f64>,
}

fn bare(key: &str) -> &str {
    key.strip_prefix("goal_").or(key.strip_prefix("intermediate_")).map_or(key, bare)
}

/// The highest total of one score from each row, or none, in distinct columns.
fn best_assignment(rows: &[Vec<Pairing>], taken: &mut Vec<usize>) -> f64 {
    let Some((row, rest)) = rows.split_first() else { return 0.0 };
    let mut best = best_assignment(rest, taken);
    for (column, pairing) in row.iter().enumerate() {
        if !taken.contains(&column) {
            taken.push(column);
            best = best.max(pairing.score + best_assignment(rest, taken));
            taken.pop();
        }
    }
    best
}

impl Judge {
    pub fn new(embedder: WordEmbedder, one_to_one: bool) -> Self {
        Self { embedder, one_to_one, vectors: RefCell::default() }
    }

    /// The library's name for the same rule.
    pub fn rule(&self) -> Rule {
        Rule::new().paper(true).one_to_one(self.one_to_one)
    }

    fn similarity(&self, a: &str, b: &str) -> f64 {
        if a.is_empty() || b.is_empty() {
            return 0.0;
        }
        let mut vectors = self.vectors.borrow_mut();
        if let (Some(a), Some(b)) = (vectors.get(a), vectors.get(b)) {
            return dot(a, b);
        }
        vectors.extend([a, b].map(|text| (text.to_owned(), unit(&self.embedder.vector(text)))));
        dot(&vectors[a], &vectors[b])
    }

    /// The attribute of `object` that `key` leads to, and the similarity of the keys.
    pub(crate) fn route<'o>(&self, key: &str, object: &'o Object) -> Option<((&'o str, &'o str), f64)> {
        let keys = object.attributes().map(|found| (found, self.similarity(bare(key), bare(found.0))));
        keys.reduce(|best, other| if other.1 > best.1 { other } else { best })
    }

    pub(crate) fn pair(&self, wanted: &Object, object: &Object) -> Pairing {
        let values = wanted.attributes().map(|(key, value)| {
            self.route(key, object).map_or(0.0, |((_, found), _)| self.similarity(value, found))
        });
        let similarities: Vec<f64> =
            [self.similarity(wanted.name(), object.name())].into_iter().chain(values).collect();
        let score = match &similarities[1..] {
            [] => similarities[0],
            values => similarities[0] * values.iter().sum::<f64>() / values.len() as f64,
        };
        Pairing { score, similarities }
    }

    pub fn judge(&self, goal: &State, state: &State) -> Ruling {
        let row = |wanted| state.objects().iter().map(|object| self.pair(wanted, object)).collect();
        let rows: Vec<Vec<Pairing>> = goal.objects().iter().map(row).collect();
        let best = |row: &Vec<Pairing>| row.iter().map(|pairing| pairing.score).fold(0.0, f64::max);
        let total = if self.one_to_one {
            best_assignment(&rows, &mut Vec::new())
        } else {
            rows.iter().map(best).sum()
        };
        let contenders = |row: &Vec<Pairing>| {
            let least = best(row) - TOLERANCE;
            let row = row.iter().filter(|pairing| self.one_to_one || pairing.score > least);
            row.flat_map(|pairing| pairing.similarities.clone()).collect()
        };
        Ruling { reward: total / rows.len().max(1) as f64, inputs: rows.iter().map(contenders).collect() }
    }
}
