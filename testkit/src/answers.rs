//! Holding a query's hits against a full list of naively scored rows.

use crate::{Model, ModelEpisode};

/// Scores this close may swap places.
pub const TOLERANCE: f64 = 1e-5;

/// A row that a query may return, scored in f64.
#[derive(Clone, Debug)]
pub struct Row {
    pub id: String,
    pub position: usize,
    pub score: f64,
    /// What the score was computed from. Rows that agree in this tie exactly.
    pub inputs: Vec<Vec<f64>>,
    pub merit: Merit,
}

/// What its episode's ending does to a row's place. The default is for queries that ignore endings.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Merit {
    /// Taken off the score.
    pub handicap: f64,
    /// The higher wins a tie.
    pub grade: f64,
}

impl Merit {
    /// As continuations have it.
    pub fn of(episode: &ModelEpisode, model: &Model, include_failed: bool) -> Self {
        if episode.unfinished {
            return Self { handicap: 0.2, grade: f64::MIN };
        }
        let finished = model.0.iter().filter(|other| !other.unfinished);
        let best = finished.map(|other| other.outcome.unwrap_or(1.0)).fold(f64::MIN, f64::max);
        let grade = episode.outcome.unwrap_or(best);
        let shortfall = if grade == best || include_failed { 0.0 } else { (best - grade) / best.abs() };
        Self { handicap: (shortfall * shortfall).min(1.0) / 10.0, grade }
    }
}

/// Whether the first hit may come before the second.
pub fn may_precede((a, a_merit): (&Hit, Merit), (b, b_merit): (&Hit, Merit)) -> bool {
    if a_merit.handicap != b_merit.handicap {
        return f64::from(a.score) - a_merit.handicap >= f64::from(b.score) - b_merit.handicap - TOLERANCE;
    }
    // Taking off a handicap can round two scores to one.
    let is_tie = a_merit.handicap > 0.0 && f64::from(b.score - a.score) < TOLERANCE;
    is_tie && a_merit.grade > b_merit.grade
        || (a.score, a_merit.grade, &b.id, b.position) > (b.score, b_merit.grade, &a.id, a.position)
}

#[derive(Clone, Debug, PartialEq)]
pub struct Hit {
    pub id: String,
    pub position: usize,
    pub score: f32,
}

impl From<&episodb::StepHit> for Hit {
    fn from(found: &episodb::StepHit) -> Self {
        Self { id: found.episode().id().to_owned(), position: found.step().position(), score: found.score() }
    }
}

pub fn unit(vector: &[f32]) -> Vec<f64> {
    let length = vector.iter().map(|&x| f64::from(x).powi(2)).sum::<f64>().sqrt();
    vector.iter().map(|&x| f64::from(x) / length).collect()
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[track_caller]
pub fn assert_close(found: f32, expected: f64, context: &dyn std::fmt::Debug) {
    assert!((f64::from(found) - expected).abs() <= TOLERANCE, "{found} should be {expected} in {context:?}");
}

/// Panics unless `hits` are the best `limit` of `rows`, with one from an episode if they are `distinct`.
pub fn check(hits: &[Hit], rows: &[Row], limit: usize, distinct: bool, context: &dyn std::fmt::Debug) {
    let mut best: Vec<&Row> = rows.iter().collect();
    let net = |row: &Row| row.score - row.merit.handicap;
    best.sort_by(|a, b| net(b).total_cmp(&net(a)));
    let mut seen = std::collections::HashSet::new();
    best.retain(|row| !distinct || seen.insert(&row.id));
    assert_eq!(hits.len(), best.len().min(limit), "the number of hits of {context:?}");

    let key = |hit: &Hit| (hit.id.clone(), hit.position);
    let row_of = |hit: &Hit| {
        let row = rows.iter().find(|row| (&row.id, row.position) == (&hit.id, hit.position));
        row.unwrap_or_else(|| panic!("{hit:?} does not qualify for {context:?}"))
    };
    let in_order = |a: &Hit, b: &Hit| may_precede((a, row_of(a).merit), (b, row_of(b).merit));
    assert!(hits.is_sorted_by(in_order), "{hits:?} are out of order for {context:?}");

    for (hit, expected) in hits.iter().zip(best) {
        let row = row_of(hit);
        [row.score, net(expected) + row.merit.handicap]
            .into_iter()
            .for_each(|score| assert_close(hit.score, score, &(hit, context)));
        let repeats =
            hits.iter().filter(|other| other.id == hit.id && (distinct || other.position == hit.position));
        assert_eq!(repeats.count(), 1, "{hit:?} is repeated for {context:?}");
        let wins_tie =
            |twin: &Row| (twin.merit.grade, key(hit)) > (row.merit.grade, (twin.id.clone(), twin.position));
        for twin in rows.iter().filter(|twin| twin.inputs == row.inputs && wins_tie(twin)) {
            let stands_for = |other: &Hit| {
                other.id == twin.id && (other.position == twin.position || distinct && twin.id != hit.id)
            };
            assert!(
                hits.iter().any(stands_for),
                "{hit:?} won a tie against {} step {} in {context:?}",
                twin.id,
                twin.position
            );
        }
    }
}
