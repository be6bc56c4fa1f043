//! Playing an episode from memory.

use episodb::import::ToolResults;
use episodb::request::Kind;
use episodb::{Episode, Secrets};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::bytecode::run_named;
use crate::calls::call;
use crate::closing::{Handle, Held};
use crate::convert::{Any, Dict, Many, Object, Scalar, Vector};
use crate::episodes::NewStep;
use crate::errors::{OrRaise, closed};
use crate::queries::Snapshot;
use crate::requests::{ADVICE, Asked, NEXT, RANKING, VOTING};

#[pyclass(module = "episodb")]
pub struct Recorder {
    /// None once the episode is stored or discarded. The handle keeps the database among those closed at exit.
    open: Option<(episodb::Recorder, Held)>,
    /// The episode as it began.
    unplayed: Episode,
    /// The count of secrets when it was closed.
    secrets_found: u64,
}

impl Recorder {
    pub fn begin(
        handle: Handle,
        episode: Episode,
        secrets: Secrets,
        derives_states: bool,
    ) -> episodb::Result<Self> {
        let recorder = handle.record_with(episode, secrets)?;
        let recorder = if derives_states { recorder.states_from(ToolResults::fold) } else { recorder };
        Ok(Self {
            unplayed: recorder.episode().clone(),
            open: Some((recorder, Held(Some(handle)))),
            secrets_found: 0,
        })
    }

    fn find(&mut self, py: Python, kind: Kind, asked: &Asked) -> PyResult<Vec<Object>> {
        let (recorder, request) = (&*self.open()?, &asked.request);
        asked.hits(py, call(py, || recorder.find(kind, request).or_raise())?)
    }

    fn open(&mut self) -> PyResult<&mut episodb::Recorder> {
        self.open.as_mut().map(|(recorder, _)| recorder).ok_or_else(|| closed("episode"))
    }
}

#[pymethods]
impl Recorder {
    #[pyo3(signature = (observation=None, **fields))]
    fn observe(&mut self, py: Python, observation: Option<Any>, fields: Option<&Dict>) -> PyResult<()> {
        let NewStep(step) = run_named(py, ("episodb.episodes", "Step"), (observation,), fields)?.extract()?;
        self.open()?.step(step).map(drop).or_raise()
    }

    #[pyo3(signature = (action, *, thought=None, action_vector=None))]
    fn act(
        &mut self,
        action: String,
        thought: Option<String>,
        action_vector: Option<Vector>,
    ) -> PyResult<()> {
        let recorder = thought.into_iter().try_fold(self.open()?, episodb::Recorder::think).or_raise()?;
        match action_vector {
            Some(Vector(vector)) => recorder.act_with_vector(action, vector),
            None => recorder.act(action),
        }
        .map(drop)
        .or_raise()
    }

    fn set_metadata(&mut self, key: String, value: Scalar) -> PyResult<()> {
        self.open()?.set_metadata(key, value.0).map(drop).or_raise()
    }

    #[getter]
    fn memory(&mut self, py: Python) -> PyResult<Py<Snapshot>> {
        Snapshot::new(py, self.open()?.memory().clone())
    }

    #[getter]
    fn secrets_found(&self) -> u64 {
        self.open.as_ref().map_or(self.secrets_found, |(recorder, _)| recorder.secrets_found())
    }

    #[getter]
    fn id(&self) -> &str {
        &self.unplayed.id
    }

    #[pyo3(signature = (**options))]
    fn advise(&mut self, py: Python, options: Option<&Dict>) -> PyResult<Option<Object>> {
        Ok(self.find(py, Kind::Advise, &Asked::new(options, &[ADVICE])?)?.pop())
    }

    #[pyo3(signature = (**options))]
    fn continuations(&mut self, py: Python, options: Option<&Dict>) -> PyResult<Vec<Object>> {
        self.find(py, Kind::Next, &Asked::new(options, &[RANKING, NEXT])?)
    }

    #[pyo3(signature = (admissible=None, **options))]
    fn suggest(
        &mut self,
        py: Python,
        admissible: Option<Many<String>>,
        options: Option<&Dict>,
    ) -> PyResult<Vec<Object>> {
        let mut asked = Asked::new(options, &[RANKING, VOTING])?;
        asked.request.admissible = admissible.map(|Many(actions)| actions);
        self.find(py, Kind::Suggest, &asked)
    }

    fn best_action(&mut self, py: Python, admissible: Many<PyBackedStr>) -> PyResult<Option<String>> {
        let recorder = &*self.open()?;
        call(py, || recorder.best_action(admissible.0.iter().map(|action| &**action)).or_raise())
    }

    #[pyo3(signature = (outcome=None))]
    fn finish(&mut self, py: Python, outcome: Option<f64>) -> PyResult<()> {
        call(py, || self.open()?.finish(outcome).or_raise().map(|()| self.discard()))
    }

    fn discard(&mut self) {
        self.secrets_found = self.secrets_found();
        self.open = None;
    }

    fn __enter__(this: Bound<Self>) -> Bound<Self> {
        this
    }

    fn __exit__(&mut self, py: Python, kind: Any, _error: Any, _traceback: Any) -> PyResult<()> {
        let was_played = self.open.as_ref().is_some_and(|(recorder, _)| *recorder.episode() != self.unplayed);
        if kind.is_none() && was_played {
            call(py, || self.open()?.suspend().or_raise().map(|()| self.discard()))
        } else {
            Ok(())
        }
    }
}
