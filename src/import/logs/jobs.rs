//! Cutting a coding agent's chat into episodes, one for each thing that the user asked for.

use std::collections::BTreeMap;
use std::mem::take;

use serde::{Deserialize, Serialize};

use super::injected::classified;
use super::{Log, Visit};
use crate::Episode;
use crate::conversation::{Turn, gathered, steps};
use crate::import::entry::{Context, Entry, Id, text_input};
use crate::import::error::{ImportError, Place};
use crate::import::keys::{AGENT, END_TIME, PARENT_CHAT, SUBAGENT};
use crate::import::options::Format;
use crate::import::spool::{Held, no_spool};
use crate::json::{Object, Parsed};

/// How soon a second request follows an unanswered one, if it adds to it.
const SECONDS_TO_ADD: f64 = 60.0;

/// What is particular to one program's logs.
pub(super) trait Agent {
    const FORMAT: Format;

    fn takes(&self, record: &Object) -> bool;

    /// Adds what `record` says to `events`, each of which comes to have its position there.
    fn read(&mut self, record: &Object, context: &Context, events: &mut Events) -> Parsed<()>;

    /// The positions of the events that still count, in order, for the agent and for each subagent.
    fn threads(self, context: &Context) -> Vec<Vec<usize>>;
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Event {
    /// What an episode that begins here is called.
    pub id: String,
    pub time: Option<f64>,
    /// An episode's metadata is the first that its events give.
    pub about: BTreeMap<String, String>,
    pub said: Vec<Said>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Said {
    Request(String),
    /// The likes of "yes", which go on with the job in hand.
    GoAhead(String),
    /// A slash command. It begins a job only if the agent then sets to work.
    Command(String),
    /// The program has dealt with the command itself.
    Handled,
    Turn(Turn),
}

impl Event {
    pub fn new(id: String, time: Option<f64>, turns: Vec<Turn>) -> Self {
        let said = |turn| match turn {
            Turn::User(text) => classified(text),
            Turn::Agent(mut reply) => {
                reply.time = time;
                Said::Turn(Turn::Agent(reply))
            }
            other => Said::Turn(other),
        };
        Self { id, time, about: BTreeMap::new(), said: turns.into_iter().map(said).collect() }
    }

    pub fn with(mut self, key: &str, value: Option<String>) -> Self {
        self.about.extend(value.filter(|value| !value.is_empty()).map(|value| (key.to_owned(), value)));
        self
    }

    /// Makes what the user says here a part of the job in hand.
    pub fn within_job(mut self) -> Self {
        for said in &mut self.said {
            if let Said::Request(text) | Said::GoAhead(text) = said {
                *said = Said::Turn(Turn::User(take(text)));
            }
        }
        self
    }

    pub fn is_request(&self) -> bool {
        self.said.iter().any(|said| matches!(said, Said::Request(_) | Said::GoAhead(_) | Said::Command(_)))
    }
}

/// The events of one record, on their way to being held.
pub(super) struct Events {
    first: usize,
    new: Vec<Event>,
}

impl Events {
    /// Returns its position.
    pub fn push(&mut self, event: Event) -> usize {
        self.new.push(event);
        self.first + self.new.len() - 1
    }
}

struct Chat<A> {
    agent: A,
    place: Place,
    /// Each with its line.
    held: Held<(u64, Event)>,
}

pub(super) fn log<A: Agent + 'static>(place: &Place, agent: A) -> (Format, Box<dyn Log>) {
    (A::FORMAT, Box::new(Chat { agent, place: place.clone(), held: Held::default() }))
}

impl<A: Agent> Log for Chat<A> {
    fn takes(&self, _: &Place, record: &Object) -> bool {
        self.agent.takes(record)
    }

    fn add(&mut self, place: &Place, record: &Object, context: &Context) -> Result<(), ImportError> {
        let mut events = Events { first: self.held.len(), new: Vec::new() };
        let read = self.agent.read(record, context, &mut events);
        let bytes =
            record.values().map(|(_, value)| value.source().len()).sum::<usize>() / events.new.len().max(1);
        for event in events.new {
            self.held.push((place.line, event), bytes).map_err(|cause| no_spool(&place.file, cause))?;
        }
        read.map_err(|fault| ImportError::invalid(place, fault))
    }

    fn finish(self: Box<Self>, context: &Context, visit: &mut Visit) -> Result<(), ImportError> {
        let failed = |cause| no_spool(&self.place.file, cause);
        let mut event_at = self.held.finish().map_err(failed)?;
        let mut give = |job: Option<Job>| {
            let Some(job) = job.filter(|job| job.has_reply && !job.is_warmup()) else { return Ok(()) };
            visit(&Place { line: job.line, ..self.place.clone() }, A::FORMAT, job.into_entry(A::FORMAT))
        };
        for thread in self.agent.threads(context) {
            let mut cutter = Cutter::default();
            for position in thread {
                let (line, mut event) = event_at(position).map_err(failed)?;
                take(&mut event.said)
                    .into_iter()
                    .try_for_each(|said| give(cutter.add(said, line, &event)))?;
            }
            give(cutter.job)?;
        }
        Ok(())
    }
}

struct Job {
    id: String,
    line: u64,
    task: Option<String>,
    about: BTreeMap<String, String>,
    start_time: Option<f64>,
    end_time: Option<f64>,
    turns: Vec<Turn>,
    has_reply: bool,
}

impl Job {
    fn new(task: Option<String>, line: u64, event: &Event) -> Self {
        let (id, about, turns) =
            (event.id.clone(), event.about.clone(), Vec::from_iter(task.clone().map(Turn::User)));
        Self { id, line, task, about, start_time: event.time, end_time: event.time, turns, has_reply: false }
    }

    /// Claude Code starts its subagents with this word, to fill a cache.
    fn is_warmup(&self) -> bool {
        self.about.contains_key(PARENT_CHAT) && self.task.as_deref() == Some("Warmup")
    }

    /// Whether its one request has only just been made, so that the agent will answer another with it.
    fn is_waiting(&self, event: &Event) -> bool {
        let is_recent =
            self.start_time.zip(event.time).is_none_or(|(start, now)| now - start < SECONDS_TO_ADD);
        !self.has_reply && is_recent && self.turns.iter().filter_map(Turn::heard).count() == 1
    }

    fn add(&mut self, turn: Turn, event: &Event) {
        if !matches!(turn, Turn::System(_)) {
            self.end_time = event.time.or(self.end_time);
            self.has_reply |= matches!(turn, Turn::Agent(_));
            for (key, value) in &event.about {
                self.about.entry(key.clone()).or_insert_with(|| value.clone());
            }
        }
        self.turns.push(turn);
    }

    fn into_entry(mut self, format: Format) -> Entry {
        // The agent never saw a notice that came after its last reply.
        while self.turns.pop_if(|last| matches!(last, Turn::System(_))).is_some() {}
        let mut episode = Episode {
            task: text_input(self.task),
            start_time: self.start_time,
            steps: steps(gathered(self.turns)),
            ..Episode::new("").metadata(AGENT, format.name())
        };
        episode
            .metadata
            .extend(self.about.contains_key(PARENT_CHAT).then(|| (SUBAGENT.to_owned(), true.into())));
        episode.metadata.extend(self.end_time.map(|time| (END_TIME.to_owned(), time.into())));
        episode.metadata.extend(self.about.into_iter().map(|(key, value)| (key, value.into())));
        Entry::new(Some(self.id).filter(|id| !id.is_empty()).map(Id::revisable), episode)
    }
}

#[derive(Default)]
struct Cutter {
    job: Option<Job>,
    /// The job that the last slash command would begin.
    command: Option<Job>,
}

impl Cutter {
    /// Returns the job that this ends, if any.
    fn add(&mut self, said: Said, line: u64, event: &Event) -> Option<Job> {
        let mut ended = None;
        let turn = match (said, &mut self.job) {
            (Said::Command(command), _) => {
                self.command = Some(Job::new(Some(command), line, event));
                return None;
            }
            (Said::Handled, _) => {
                self.command = None;
                return None;
            }
            (Said::Request(text), Some(job)) if job.is_waiting(event) => {
                job.task.iter_mut().filter(|task| **task != text).for_each(|task| task.extend(["\n", &text]));
                Turn::User(text)
            }
            (Said::Request(text), _) | (Said::GoAhead(text), None) => {
                self.command = None;
                return self.job.replace(Job::new(Some(text), line, event));
            }
            (Said::GoAhead(text), _) => Turn::User(text),
            (Said::Turn(turn), _) => turn,
        };
        match turn {
            Turn::User(_) => self.command = None,
            Turn::Agent(_) if self.command.is_some() => {
                ended = std::mem::replace(&mut self.job, self.command.take())
            }
            // The log begins in the midst of a job.
            Turn::Agent(_) if self.job.is_none() => self.job = Some(Job::new(None, line, event)),
            // What a command stands for.
            Turn::System(_) if self.command.is_some() => return None,
            _ => {}
        }
        self.job.as_mut()?.add(turn, event);
        ended
    }
}
