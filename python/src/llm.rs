//! An OpenAI-compatible server.

use std::collections::BTreeMap;
use std::time::Duration;

use episodb::State;
use episodb::llm::{self, ChatFactorizer, Factorizer, Message, Scene, Wait};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::bytecode::{run, run_named};
use crate::calls::{call, call_back};
use crate::convert::{Any, Many, World, result, world};
use crate::errors::{InputError, OrRaise};
use crate::options::{Keywords, Maybe};

#[pyclass(frozen, module = "episodb")]
pub struct Client(pub llm::Client);

#[pymethods]
impl Client {
    #[new]
    #[pyo3(signature = (url, model, **options))]
    fn new(url: &str, model: &str, options: Option<&Bound<PyDict>>) -> PyResult<Self> {
        let mut given = Keywords::new(options);
        let seconds = |seconds: Option<f64>| seconds.map(Duration::try_from_secs_f64).transpose().or_raise();
        let client = llm::Client::new(url, model)
            .or_raise()?
            .on_wait(|wait| Ok(call_back(|py| log(py, wait))?))
            .maybe(seconds(given.take("timeout")?)?, llm::Client::timeout)
            .maybe(given.take("retries")?, llm::Client::retries)
            .maybe(seconds(given.take("backoff")?)?, llm::Client::backoff)
            .maybe(given.take("max_tokens")?, llm::Client::max_tokens)
            .maybe(given.take("temperature")?, llm::Client::temperature);
        let key: Option<String> = given.take("key")?;
        given.finish()?;
        key.iter().try_fold(client, |client, key| client.key(key)).map(Self).or_raise()
    }

    fn chat(&self, py: Python, messages: Many<BTreeMap<String, String>>) -> PyResult<String> {
        let message = |mut fields: BTreeMap<String, String>| match (
            fields.remove("role").as_deref(),
            fields.remove("content"),
        ) {
            (Some("system"), Some(content)) => Ok(Message::system(content)),
            (Some("user"), Some(content)) => Ok(Message::user(content)),
            (Some("assistant"), Some(content)) => Ok(Message::assistant(content)),
            _ => {
                Err(InputError::new_err("a message needs a content, and the role system, user or assistant"))
            }
        };
        let messages = messages.0.into_iter().map(message).collect::<PyResult<Vec<_>>>()?;
        call(py, || self.0.chat(&messages).or_raise())
    }

    #[pyo3(signature = (task, observation, *, action="", state=None, goal=None))]
    fn factorize<'py>(
        &self,
        py: Python<'py>,
        task: &str,
        observation: &str,
        action: &str,
        state: Option<World>,
        goal: Option<World>,
    ) -> PyResult<Any<'py>> {
        let [state, goal] = [state, goal].map(|known| known.map_or_else(State::new, |World(known)| known));
        let scene = Scene::new(task).known(&state, &goal).after(action).observing(observation);
        let found = call(py, || ChatFactorizer::new(self.0.clone()).factorize(&scene).or_raise())?;
        result!(py, Factorization { state: world(py, &found.state)?, goal: world(py, &found.goal)? })
    }

    fn __repr__(&self) -> String {
        format!("{:?}", self.0)
    }
}

/// Python shows a warning on standard error, unless the program handles its logging itself.
fn log(py: Python, wait: Wait) -> PyResult<()> {
    py.check_signals()?;
    let logger = run_named(py, ("logging", "getLogger"), ("episodb",), None)?;
    run(&logger.getattr("warning")?, (wait.to_string(),), None).map(drop)
}
