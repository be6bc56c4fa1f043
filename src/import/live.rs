//! A conversation that an agent is having, read as its log would be.

use std::io::Read;

use serde::Serialize;
use serde_json::value::RawValue;

use super::entry::Context;
use super::error::{ImportError, Place};
use super::files::Import;
use super::keys::SUBAGENT;
use super::layout;
use super::options::{Format, Options};
use crate::conversation::{SYSTEM_PROMPT, TOOLS};
use crate::error::{Error, Result};
use crate::json::{Fault, Json, Kind, Object, Parsed};
use crate::{Database, Episode, EpisodeView, Secrets, Situation, Value};

/// An agent's messages as a task and steps: those that an import of their log would give, with the same secrets
/// replaced. It needs the feature `import`.
///
/// ```
/// use episodb::{BuiltinModel, Conversation, Database};
/// use serde_json::json;
///
/// let memory = Database::in_memory()?.with_embedder(BuiltinModel)?;
/// let monday = Conversation::new(&json!([
///     {"role": "user", "content": "Where is my order 1042?"},
///     {"role": "assistant", "tool_calls": [{"function": {"name": "track", "arguments": {"order_id": 1042}}}]},
///     {"role": "tool", "content": "In transit"},
/// ]))?;
/// memory.remember("monday", monday.outcome(1.0))?;
///
/// let today = Conversation::new(&json!([{"role": "user", "content": "Where is my order 77?"}]))?;
/// let briefing = memory.snapshot()?.advise(&today.situation()).run()?;
/// assert!(briefing.prompt.contains(r#"track {"order_id":"<order_id>"} -> "In transit""#));
/// # Ok::<(), episodb::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Conversation {
    /// It has the prompts even if they are not to be kept, since a briefing may show the values that they hold.
    episode: Episode,
    keeps_prompts: bool,
    secrets: Secrets,
}

impl Conversation {
    /// Reads a list of messages, or a request or a record that has one, in any of the shapes of [`Format::Chat`].
    pub fn new(messages: &(impl Serialize + ?Sized)) -> Result<Self> {
        Import::new().conversation(messages)
    }

    /// The same from JSON.
    pub fn from_json(json: &str) -> Result<Self> {
        Self::new(serde_json::from_str::<&RawValue>(json).map_err(refusal)?)
    }

    /// Reads a file in any layout of an [`Import`]. Errors call it `name`.
    ///
    /// It must hold one episode, unless it is a coding agent's log, whose last job is then the conversation.
    pub fn read(name: &str, reader: impl Read) -> Result<Self, ImportError> {
        let (mut import, scratch) = (Import::new().keep_prompts(true), Database::in_memory()?);
        import.add_reader(name, reader)?;
        let (summary, snapshot) = (import.run(&scratch, |_| {})?, scratch.snapshot()?);
        let is_log = summary.formats.iter().any(|format| format.is_of_coding_agent());
        let own = snapshot.episodes().filter(|episode| !episode.as_ref().is_ok_and(is_subagent));
        match own.last() {
            Some(last) if is_log || summary.episodes == 1 => {
                Ok(Self::of(last?.to_episode()?, &Options::default()))
            }
            _ => {
                let problem =
                    format!("expected the messages of one conversation, found {}", summary.episodes);
                Err(ImportError::invalid(&Place::new(name, 0), problem))
            }
        }
    }

    pub(super) fn parse(messages: Json, options: &Options) -> Parsed<Self> {
        let record = match messages.kind() {
            Kind::List => Object::new([("messages".to_owned(), messages)])?,
            Kind::Object => messages.object()?,
            _ => return Err(messages.is_not("a list of messages")),
        };
        let reading = Options { keeps_prompts: true, ..options.clone() };
        let entry = layout::read(Format::Chat, &record, &Context::new(&reading, None, &[]))?.pop();
        let mut episode = entry.ok_or_else(|| Fault::new("there is no conversation"))?.episode;
        options.secrets.redact(&mut episode);
        if options.states_from_results {
            super::ToolResults::fill_in(&mut episode);
        }
        Ok(Self::of(episode, options))
    }

    fn of(episode: Episode, options: &Options) -> Self {
        let (unfinished, keeps_prompts, secrets) =
            (episode.outcome.is_none(), options.keeps_prompts, options.secrets.clone());
        Self { episode: Episode { id: String::new(), unfinished, ..episode }, keeps_prompts, secrets }
    }

    /// Where the agent now stands, for [`advise`](crate::Snapshot::advise) or any other query.
    pub fn situation(&self) -> Situation<'_> {
        Situation::of(&self.episode)
    }

    /// Its task and steps.
    pub fn episode(&self) -> &Episode {
        &self.episode
    }

    /// Says that it is over, and how well it went. Until then it is [remembered](Database::remember) as
    /// [unfinished](Episode::unfinished).
    pub fn outcome(mut self, outcome: f64) -> Self {
        self.episode.outcome = Some(outcome);
        self.finished()
    }

    /// Says that it is over. With no outcome, it is then a demonstration.
    pub fn finished(mut self) -> Self {
        self.episode.unfinished = false;
        self
    }

    /// Sets one metadata key.
    pub fn metadata(self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        let (key, value, _) = self.secrets.redact_metadata(key.into(), value.into());
        Self { episode: self.episode.metadata(key, value), ..self }
    }

    /// What is stored of it.
    pub(super) fn into_episode(mut self) -> Episode {
        self.episode.metadata.retain(|key, _| self.keeps_prompts || key != SYSTEM_PROMPT && key != TOOLS);
        self.episode
    }
}

impl PartialEq for Conversation {
    fn eq(&self, other: &Self) -> bool {
        self.episode == other.episode
    }
}

impl Import {
    /// Reads a [`Conversation`] with this import's secrets, patterns and other options.
    pub fn conversation(&self, messages: &(impl Serialize + ?Sized)) -> Result<Conversation> {
        let json = serde_json::value::to_raw_value(messages).map_err(refusal)?;
        Conversation::parse(Json(&json), &self.options).map_err(refusal)
    }
}

fn is_subagent(episode: &EpisodeView) -> bool {
    episode.metadata().is_ok_and(|metadata| metadata.contains_key(SUBAGENT))
}

fn refusal(problem: impl ToString) -> Error {
    Error::Invalid { place: "the conversation".into(), problem: problem.to_string() }
}
