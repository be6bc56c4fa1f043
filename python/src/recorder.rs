//! Playing an episode from memory.

use episodb::Episode;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyDict;

use crate::asking::{Next, Suggest};
use crate::bytecode::run_named;
use crate::calls::call;
use crate::convert::{Any, Many, Scalar, Vector};
use crate::episodes::NewStep;
use crate::errors::{OrRaise, closed};
use crate::handle::Handle;
use crate::hits::{Continuation, Suggestion};
use crate::options::Keywords;
use crate::queries::Snapshot;
use crate::storing;

#[pyclass(module = "episodb")]
pub struct Recorder {
    /// None once the episode is stored or discarded.
    open: Option<episodb::Recorder>,
    handle: Handle,
    /// Set if the file had no model yet, which leaves the library's recorder with none. This one can score states.
    provisional: Option<episodb::Snapshot>,
    /// The episode as it began.
    unplayed: Episode,
}

impl Recorder {
    pub fn begin(py: Python, handle: Handle, episode: Episode) -> PyResult<Self> {
        call(py, || {
            let provisional =
                (!handle.is_settled().or_raise()?).then(|| handle.snapshot()).transpose().or_raise()?;
            let recorder = handle.record(episode).or_raise()?;
            Ok(Self { unplayed: recorder.episode().clone(), open: Some(recorder), handle, provisional })
        })
    }

    /// Stores the episode as it stands after `end`, and closes the recorder.
    fn store(&mut self, py: Python, end: impl FnOnce(&mut Episode)) -> PyResult<()> {
        let mut episode = self.open()?.episode().clone();
        end(&mut episode);
        call(py, || storing::insert(&self.handle, vec![episode.into()]).map(|()| self.discard()))
    }

    fn open(&mut self) -> PyResult<&mut episodb::Recorder> {
        self.open.as_mut().ok_or_else(|| closed("episode"))
    }
}

#[pymethods]
impl Recorder {
    #[pyo3(signature = (observation=None, **fields))]
    fn observe(
        &mut self,
        py: Python,
        observation: Option<Any>,
        fields: Option<&Bound<PyDict>>,
    ) -> PyResult<()> {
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
        let own = self.open()?.memory().clone();
        Snapshot::new(py, self.provisional.clone().unwrap_or(own))
    }

    #[getter]
    fn id(&self) -> &str {
        &self.unplayed.id
    }

    #[pyo3(signature = (**options))]
    fn continuations(&mut self, py: Python, options: Option<&Bound<PyDict>>) -> PyResult<Vec<Continuation>> {
        let (next, recorder) = (Next::take(Keywords::new(options))?, &*self.open()?);
        next.ranking
            .common
            .report(py, call(py, || next.run(recorder.memory().clone(), recorder.situation()))?)
    }

    #[pyo3(signature = (admissible=None, **options))]
    fn suggest(
        &mut self,
        py: Python,
        admissible: Option<Many<PyBackedStr>>,
        options: Option<&Bound<PyDict>>,
    ) -> PyResult<Vec<Suggestion>> {
        let (suggest, recorder) = (Suggest::take(admissible, Keywords::new(options))?, &*self.open()?);
        suggest
            .ranking
            .common
            .report(py, call(py, || suggest.run(recorder.memory().clone(), recorder.situation()))?)
    }

    fn best_action(&mut self, py: Python, admissible: Many<PyBackedStr>) -> PyResult<Option<String>> {
        let recorder = &*self.open()?;
        call(py, || recorder.best_action(admissible.0.iter().map(|action| &**action)).or_raise())
    }

    #[pyo3(signature = (outcome=None))]
    fn finish(&mut self, py: Python, outcome: Option<f64>) -> PyResult<()> {
        if self.provisional.is_some() {
            return self.store(py, |episode| (episode.outcome, episode.unfinished) = (outcome, false));
        }
        call(py, || self.open()?.finish(outcome).or_raise().map(|()| self.discard()))
    }

    fn discard(&mut self) {
        self.open = None;
    }

    fn __enter__(this: Bound<Self>) -> Bound<Self> {
        this
    }

    fn __exit__(&mut self, py: Python, kind: Any, _error: Any, _traceback: Any) -> PyResult<()> {
        let was_played = self.open.as_ref().is_some_and(|recorder| *recorder.episode() != self.unplayed);
        if kind.is_none() && was_played {
            self.store(py, |episode| episode.unfinished = true)
        } else {
            Ok(())
        }
    }
}
