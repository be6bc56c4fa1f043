//! An OpenAI-compatible server.

use std::collections::BTreeMap;
use std::time::Duration;

use episodb::State;
use episodb::llm::{self, ChatFactorizer, Factorizer, Message, Scene};
use pyo3::prelude::*;

use crate::bytecode::{run, run_named};
use crate::calls::{call, exiting};
use crate::convert::{Dict, Many, Object, World, repr, result};
use crate::errors::{InputError, OrRaise, exception};
use crate::options::{Keywords, Maybe};
use crate::signals::raise_later;

#[pyclass(frozen, module = "episodb")]
pub struct Client {
    pub client: llm::Client,
    shown: String,
}

#[pymethods]
impl Client {
    #[new]
    #[pyo3(signature = (url, model, **options))]
    fn new(py: Python, url: &str, model: &str, options: Option<&Dict>) -> PyResult<Self> {
        let mut given = Keywords::new(options);
        let seconds = |seconds: Option<f64>| seconds.map(Duration::try_from_secs_f64).transpose().or_raise();
        let client = llm::Client::new(url, model)
            .or_raise()?
            .on_wait(log)
            .maybe(seconds(given.take("timeout")?)?, llm::Client::timeout)
            .maybe(given.take("retries")?, llm::Client::retries)
            .maybe(seconds(given.take("backoff")?)?, llm::Client::backoff)
            .maybe(given.take("max_tokens")?, llm::Client::max_tokens)
            .maybe(given.take("temperature")?, llm::Client::temperature);
        let key: Option<String> = given.take("key")?;
        given.finish()?;
        let client = key.iter().try_fold(client, |client, key| client.key(key)).or_raise()?;
        Ok(Self { client, shown: format!("Client{}", repr(py, (url, model))?) })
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
        call(py, || self.client.chat(&messages).or_raise())
    }

    #[pyo3(signature = (task, observation, *, action="", state=None, goal=None))]
    fn factorize(
        &self,
        py: Python,
        task: &str,
        observation: &str,
        action: &str,
        state: Option<World>,
        goal: Option<World>,
    ) -> PyResult<Object> {
        let [state, goal] = [state, goal].map(|known| known.map_or_else(State::new, |World(known)| known));
        let scene = Scene::new(task).known(&state, &goal).after(action).observing(observation);
        let found = call(py, || ChatFactorizer::new(self.client.clone()).factorize(&scene).or_raise())?;
        result(py, "Factorization", &BTreeMap::from([("state", found.state), ("goal", found.goal)]))
    }

    fn __repr__(&self) -> &str {
        &self.shown
    }
}

/// Python shows a warning on standard error, unless the program handles its logging itself. It may be called
/// from one of the library's own threads.
pub fn log(warning: impl ToString) -> Result<(), episodb::EmbedError> {
    let warn = |py: Python| {
        py.check_signals()?;
        let logger = run_named(py, ("logging", "getLogger"), ("episodb",), None)?;
        run(&logger.getattr("warning")?, (warning.to_string(),), None).map(drop)
    };
    Ok(Python::try_attach(warn).unwrap_or_else(|| Err(exiting()))?)
}

/// The same where the library cannot be told of a failure. The call raises it when it returns.
pub fn warn(warning: &str) {
    if let Err(error) = log(warning) {
        raise_later(exception(&*error));
    }
}
