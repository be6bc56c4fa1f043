//! Scoring states against one goal.

use pyo3::prelude::*;

use crate::calls::call;
use crate::convert::{Many, Object, World, array, float, result, result_of};
use crate::errors::OrRaise;

#[derive(IntoPyObject)]
struct Candidate<'a> {
    action: &'a Object,
    reward: f64,
    gain: f64,
    met: Option<bool>,
}

#[pyclass(module = "episodb")]
pub struct Scorer(pub episodb::Scorer);

#[pymethods]
impl Scorer {
    fn reward(&mut self, py: Python, state: World) -> PyResult<f64> {
        call(py, || self.0.reward(&state.0).map(float).or_raise())
    }

    fn met(&mut self, py: Python, state: World) -> PyResult<Option<bool>> {
        call(py, || self.0.met(&state.0).or_raise())
    }

    fn rewards(&mut self, py: Python, states: Many<World>) -> PyResult<Object> {
        array(py, &call(py, || self.0.rewards(states.0.iter().map(|state| &state.0)).or_raise())?)
    }

    fn progress(&mut self, py: Python, first: World, state: World) -> PyResult<f64> {
        call(py, || self.0.progress(&first.0, &state.0).map(float).or_raise())
    }

    fn rank(
        &mut self,
        py: Python,
        present: World,
        candidates: Many<(Object, World)>,
    ) -> PyResult<Vec<Object>> {
        let pairs = candidates.0.iter().map(|(action, state)| (action, &state.0));
        let convert = |episodb::Candidate { action, reward, gain, met, .. }| {
            result_of(py, "Candidate", Candidate { action, reward: float(reward), gain: float(gain), met })
        };
        call(py, || self.0.rank(&present.0, pairs).or_raise())?.into_iter().map(convert).collect()
    }

    fn explain(&mut self, py: Python, state: World) -> PyResult<Object> {
        result(py, "Explanation", &call(py, || self.0.explain(&state.0).or_raise())?)
    }
}

#[pyfunction(name = "_is_met")]
pub fn is_met(score: f32, threshold: f32) -> bool {
    episodb::Explanation::is_met(score, threshold)
}
