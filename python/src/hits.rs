//! What queries find.

use std::sync::Arc;

use episodb::request::Found;
use pyo3::prelude::*;

use crate::calls::call;
use crate::convert::{Many, Object, float, loads, repr, result};
use crate::errors::{EpisodbError, OrRaise};
use crate::views::{EpisodeView, StepView, native, properties};

/// What the classes below share.
#[pyclass(frozen, subclass, name = "Found", module = "episodb")]
pub struct Base(Arc<Found>);

#[pymethods]
impl Base {
    fn to_dict(&self, py: Python) -> PyResult<Object> {
        loads(py, &self.0.to_item().or_raise()?)
    }

    fn __eq__(&self, other: &Self) -> PyResult<bool> {
        Ok(self.0.to_item().or_raise()? == other.0.to_item().or_raise()?)
    }

    fn __hash__(&self, py: Python) -> PyResult<isize> {
        serde_json::to_string(&self.0.to_item().or_raise()?).or_raise()?.into_pyobject(py)?.hash()
    }

    fn __reduce__(&self, py: Python) -> PyResult<(Object, (Vec<u8>,))> {
        Ok((native(py, "_read_found")?, (call(py, || self.0.to_bytes().or_raise())?,)))
    }
}

#[pyfunction(name = "_read_found")]
pub fn read_found(py: Python, bytes: &[u8]) -> PyResult<Object> {
    object(py, call(py, || Found::from_bytes(bytes).or_raise())?)
}

pub fn objects(py: Python, found: Vec<Found>) -> PyResult<Vec<Object>> {
    found.into_iter().map(|found| object(py, found)).collect()
}

fn object(py: Python, found: Found) -> PyResult<Object> {
    let found = Arc::new(found);
    let base = PyClassInitializer::from(Base(found.clone()));
    Ok(match &*found {
        Found::Continuation(hit) => Py::new(py, base.add_subclass(Continuation(hit.clone())))?.into_any(),
        Found::Briefing(briefing) => result(py, "Briefing", briefing)?,
        Found::Suggestion(best) => Py::new(py, base.add_subclass(Suggestion(best.clone())))?.into_any(),
        Found::Text(hit) => Py::new(py, base.add_subclass(TextHit(hit.clone())))?.into_any(),
        _ => Py::new(py, base.add_subclass(Hit(found)))?.into_any(),
    })
}

/// It shares its result with its base, since a search makes many of them.
#[pyclass(frozen, extends = Base, module = "episodb")]
pub struct Hit(Arc<Found>);

impl Hit {
    fn place(&self) -> PyResult<(&episodb::EpisodeView, f32)> {
        match &*self.0 {
            Found::Episode(hit) => Ok((hit.episode(), hit.score())),
            Found::Step(hit) | Found::Match(hit) => Ok((hit.episode(), hit.score())),
            _ => Err(EpisodbError::new_err("this kind of result has no class")),
        }
    }

    fn of_step(&self) -> Option<&episodb::StepHit> {
        if let Found::Step(hit) | Found::Match(hit) = &*self.0 { Some(hit) } else { None }
    }
}

properties! {
    Hit, |hit, py| {
        episode: EpisodeView = EpisodeView(hit.place()?.0.clone()),
        step: Option<StepView> = hit.of_step().map(|hit| StepView::new(hit.episode(), hit.step())),
        score: f64 = float(hit.place()?.1),
        met: Option<bool> = hit.of_step().and_then(|hit| hit.met()),
    }

    fn __repr__(&self, py: Python) -> PyResult<String> {
        let step = self.of_step().map(|hit| format!(", step {}", hit.step().position())).unwrap_or_default();
        let (episode, score) = self.place()?;
        Ok(format!("<Hit {}{step}: {score:.3}>", repr(py, episode.id())?))
    }
}

#[pyclass(frozen, extends = Base, module = "episodb")]
pub struct TextHit(episodb::TextHit);

properties! {
    TextHit, |hit, py| {
        episode: EpisodeView = EpisodeView(hit.0.episode().clone()),
        step: Option<StepView> = hit.0.step().map(|step| StepView::new(hit.0.episode(), step)),
        score: f64 = float(hit.0.score()),
        field: &str = hit.0.field().name(),
        text: &str = hit.0.text(),
        snippet: String = hit.0.snippet().text,
        next_action: Option<String> = hit.0.next_action().or_raise()?,
    }

    fn __repr__(&self, py: Python) -> PyResult<String> {
        let (id, snippet) = (repr(py, self.0.episode().id())?, repr(py, self.0.snippet().text)?);
        let step = self.0.step().map(|step| format!(", step {}", step.position())).unwrap_or_default();
        Ok(format!("<TextHit {id}{step}: {:.3}, {snippet}>", self.0.score()))
    }
}

#[pyclass(frozen, extends = Base, module = "episodb")]
pub struct Continuation(episodb::Continuation);

properties! {
    Continuation, |hit, py| {
        episode: EpisodeView = EpisodeView(hit.0.episode().clone()),
        step: StepView = StepView::new(hit.0.episode(), hit.0.step()),
        score: f64 = float(hit.0.score()),
        actions: Vec<&str> = hit.0.actions().collect(),
        preceding: Vec<StepView> = StepView::all(hit.0.episode(), hit.0.preceding()),
        steps: Vec<StepView> = StepView::all(hit.0.episode(), hit.0.steps()),
        facets: Object = result(py, "FacetScores", &hit.0.facets())?,
        gain: Option<Object> = hit.0.gain().map(|gain| result(py, "Gain", &gain)).transpose()?,
    }

    fn __repr__(&self, py: Python) -> PyResult<String> {
        let (id, actions) = (repr(py, self.0.episode().id())?, repr(py, self.actions(py)?)?);
        let (step, score) = (self.0.step().position(), self.0.score());
        Ok(format!("<Continuation {id}, step {step}: {score:.3}, {actions}>"))
    }
}

#[pyfunction]
#[pyo3(signature = (hits, budget=2000))]
pub fn render_prompt(hits: Many<Py<Continuation>>, budget: usize) -> String {
    episodb::render_prompt(&Vec::from_iter(hits.0.iter().map(|hit| hit.get().0.clone())), budget)
}

#[pyclass(frozen, extends = Base, module = "episodb")]
pub struct Suggestion(episodb::Suggestion);

properties! {
    Suggestion, |best, py| {
        action: &str = best.0.action(),
        score: f64 = float(best.0.score()),
        confidence: Option<f64> = best.0.confidence().map(float),
        arguments: Option<Object> = best.0.call().map(|call| loads(py, &call.to_json())).transpose()?,
        call: Option<Object> = best.0.call().map(|call| result(py, "ToolCall", call)).transpose()?,
        evidence: Vec<Object> = objects(py, best.0.evidence().iter().cloned().map(Found::Step).collect())?,
    }

    fn __repr__(&self, py: Python) -> PyResult<String> {
        Ok(format!("<Suggestion {}: {:.3}>", repr(py, self.0.action())?, self.0.score()))
    }
}
