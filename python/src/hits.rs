//! What queries find.

use std::sync::Arc;

use episodb::{EpisodeHit, FacetScores, Snapshot, StepHit};
use pyo3::prelude::*;

use crate::convert::{Any, Many, result};
use crate::views::{EpisodeView, StepView};

#[pyclass(frozen, module = "episodb")]
pub struct Hit {
    #[pyo3(get)]
    episode: EpisodeView,
    position: Option<usize>,
    #[pyo3(get)]
    score: f32,
}

impl Hit {
    pub fn steps(snapshot: &Snapshot, hits: &[StepHit]) -> Vec<Self> {
        let hit = |hit: &StepHit| Self {
            episode: EpisodeView::new(snapshot, hit.episode()),
            position: Some(hit.step().position()),
            score: hit.score(),
        };
        hits.iter().map(hit).collect()
    }

    pub fn episodes(snapshot: &Snapshot, hits: &[EpisodeHit]) -> Vec<Self> {
        let hit = |hit: &EpisodeHit| Self {
            episode: EpisodeView::new(snapshot, hit.episode()),
            position: None,
            score: hit.score(),
        };
        hits.iter().map(hit).collect()
    }
}

#[pymethods]
impl Hit {
    #[getter]
    fn step(&self) -> Option<StepView> {
        self.position.map(|position| self.episode.step(position))
    }

    fn __repr__(&self) -> String {
        let step = self.position.map(|position| format!(", step {position}")).unwrap_or_default();
        format!("<Hit {:?}{step}: {:.3}>", self.episode.id(), self.score)
    }
}

type Answers<'s> = Vec<Vec<episodb::Continuation<'s>>>;

self_cell::self_cell! {
    /// The answers to a batch of continuation queries, with the snapshot that they borrow from.
    pub struct Found {
        owner: Snapshot,
        #[covariant]
        dependent: Answers,
    }
}

#[pyclass(frozen, module = "episodb")]
pub struct Continuation {
    found: Arc<Found>,
    query: usize,
    rank: usize,
}

impl Continuation {
    pub fn all(found: Found) -> Vec<Vec<Self>> {
        let found = Arc::new(found);
        let answer = |(query, hits): (usize, &Vec<_>)| {
            (0..hits.len()).map(|rank| Self { found: found.clone(), query, rank }).collect()
        };
        found.borrow_dependent().iter().enumerate().map(answer).collect()
    }

    fn hit(&self) -> &episodb::Continuation<'_> {
        &self.found.borrow_dependent()[self.query][self.rank]
    }

    fn views(&self, steps: &[episodb::StepView]) -> Vec<StepView> {
        let episode = self.episode();
        steps.iter().map(|step| episode.step(step.position())).collect()
    }
}

#[pymethods]
impl Continuation {
    #[getter]
    fn episode(&self) -> EpisodeView {
        EpisodeView::new(self.found.borrow_owner(), self.hit().episode())
    }

    #[getter]
    fn step(&self) -> StepView {
        self.episode().step(self.hit().step().position())
    }

    #[getter]
    fn score(&self) -> f32 {
        self.hit().score()
    }

    #[getter]
    fn actions(&self) -> Vec<&str> {
        self.hit().actions().collect()
    }

    #[getter]
    fn preceding(&self) -> Vec<StepView> {
        self.views(self.hit().preceding())
    }

    #[getter]
    fn steps(&self) -> Vec<StepView> {
        self.views(self.hit().steps())
    }

    #[getter]
    fn facets<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        let FacetScores { task, observation, history, state, recency, .. } = self.hit().facets();
        result!(
            py,
            FacetScores {
                task: task,
                observation: observation,
                history: history,
                state: state,
                recency: recency
            }
        )
    }

    #[getter]
    fn gain<'py>(&self, py: Python<'py>) -> PyResult<Option<Any<'py>>> {
        let gain = |best: episodb::Gain| {
            result!(py, Gain { gain: best.gain, reward: best.reward, actions: best.actions })
        };
        self.hit().gain().map(gain).transpose()
    }

    fn __repr__(&self) -> String {
        let (id, position) = (self.hit().episode().id(), self.hit().step().position());
        format!("<Continuation {id:?}, step {position}: {:.3}, {:?}>", self.score(), self.actions())
    }
}

#[pyfunction]
#[pyo3(signature = (hits, budget=2000))]
pub fn render_prompt(hits: Many<Py<Continuation>>, budget: usize) -> String {
    let hits: Vec<_> = hits.0.iter().map(|hit| hit.get().hit().clone()).collect();
    episodb::render_prompt(&hits, budget)
}

type Elected<'s> = Vec<episodb::Suggestion<'s>>;

self_cell::self_cell! {
    /// A query's suggestions, with the snapshot that their evidence borrows from.
    pub struct Suggested {
        owner: Snapshot,
        #[covariant]
        dependent: Elected,
    }
}

#[pyclass(frozen, module = "episodb")]
pub struct Suggestion {
    found: Arc<Suggested>,
    rank: usize,
}

impl Suggestion {
    pub fn all(found: Suggested) -> Vec<Self> {
        let found = Arc::new(found);
        (0..found.borrow_dependent().len()).map(|rank| Self { found: found.clone(), rank }).collect()
    }

    fn suggestion(&self) -> &episodb::Suggestion<'_> {
        &self.found.borrow_dependent()[self.rank]
    }
}

#[pymethods]
impl Suggestion {
    #[getter]
    fn action(&self) -> &str {
        self.suggestion().action()
    }

    #[getter]
    fn score(&self) -> f32 {
        self.suggestion().score()
    }

    #[getter]
    fn evidence(&self) -> Vec<Hit> {
        Hit::steps(self.found.borrow_owner(), self.suggestion().evidence())
    }

    fn __repr__(&self) -> String {
        format!("<Suggestion {:?}: {:.3}>", self.action(), self.score())
    }
}
