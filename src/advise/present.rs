//! What a briefing needs to know of the present situation.

use crate::conversation::exchange::Exchange;
use crate::conversation::rejection::error_line;
use crate::conversation::vocabulary::is_greeting;
use crate::{Episode, EpisodeView, Probe, Situation, Step, StepView, Value};

/// An observation that is given alone is searched for by its words, if it is no longer than this.
const MESSAGE_BYTES: usize = 400;

pub(super) struct Present<'a> {
    pub task: Option<&'a str>,
    pub seen: Option<&'a str>,
    /// The line that says what has just gone wrong, if something has.
    pub error: Option<&'a str>,
    /// The tool that has just rejected a call.
    pub rejected_tool: Option<&'a str>,
    episode: Option<&'a Episode>,
    /// All that has been said and done, and what the metadata holds, such as the system prompt.
    texts: Vec<&'a str>,
}

/// A conversation that opens with a greeting has its task in the user's next turn.
pub(super) fn after_greetings<'a>(situation: &Situation<'a>) -> Situation<'a> {
    let greets = situation.facets.task.and_then(Probe::text).is_some_and(is_greeting);
    let Some(episode) = situation.episode.filter(|_| greets) else { return situation.clone() };
    let count = episode.steps.iter().take_while(|step| is_greeting(step.observation.as_text())).count();
    let mut rest = Situation::new().after(situation.history().flatten().skip(count));
    rest.episode = Some(episode);
    let Some(request) = episode.steps.get(count) else { return rest };
    situation
        .facets
        .observation
        .into_iter()
        .fold(rest.task(request.observation.as_text()), Situation::observing)
}

impl<'a> Present<'a> {
    pub fn of(situation: &Situation<'a>) -> Self {
        let [task, seen] = [situation.facets.task, situation.facets.observation].map(|probe| probe?.text());
        let mut texts = Vec::from_iter(situation.history().flatten().filter_map(Probe::text));
        let is_given_alone = situation.episode.is_none() && texts.is_empty();
        let message = seen.map(str::trim).filter(|seen| is_given_alone && seen.len() <= MESSAGE_BYTES);
        let calls = texts.last().map(|action| Exchange::of(action, seen)).unwrap_or_default();
        let rejected_tool = calls.iter().find(|call| call.is_rejected() == Some(true)).map(|call| call.tool);
        if let Some(episode) = situation.episode {
            let text = |value: &'a Value| if let Value::Text(text) = value { Some(&**text) } else { None };
            texts = episode
                .inputs()
                .map(|input| input.as_text())
                .chain(episode.metadata.values().filter_map(text))
                .collect();
        }
        texts.extend(task.into_iter().chain(seen));
        Self {
            task,
            seen,
            error: seen.and_then(error_line).or(message),
            rejected_tool,
            episode: situation.episode,
            texts,
        }
    }

    /// Whether the conversation has `value`, and not only inside a longer word.
    pub fn has(&self, value: &str) -> bool {
        let is_joined = |neighbour: Option<char>| {
            neighbour.is_some_and(|char| char.is_ascii_alphanumeric() || char == '_')
        };
        let stands_alone = |text: &str, at: usize| {
            let before = &text[..at];
            (!is_joined(before.chars().next_back()) || before.ends_with("\\n"))
                && !is_joined(text[at + value.len()..].chars().next())
        };
        // `contains` is several times as fast as a search that says where.
        let mut having = self.texts.iter().filter(|text| text.contains(value));
        having.any(|text| text.match_indices(value).any(|(at, _)| stands_alone(text, at)))
    }

    /// Whether a stored episode is this conversation, which is being remembered as it grows.
    pub fn is(&self, stored: &EpisodeView) -> bool {
        let Some(own) = self.episode.filter(|_| !stored.is_finished()) else { return false };
        let is_same = |(step, ours): (&StepView, &Step)| {
            step.action().is_none_or(|action| action == ours.action.as_text())
        };
        stored.task() == own.task.text.as_deref()
            && stored.step_count() <= own.steps.len()
            && stored.steps().is_ok_and(|steps| steps.iter().zip(&own.steps).all(is_same))
    }
}
