//! Checking a caller's episodes before any part of them is stored.

use std::borrow::Cow;
use std::fmt::Display;

use crate::catalog::{Catalog, Dictionary};
use crate::error::{Error, Result};
use crate::limits;
use crate::reward::check_conditions;
use crate::types::{EmbedderId, Episode, Input, State, Step, Value, check_time, embedder_required, vector};

/// Checks input, and scales its vectors to unit length.
#[derive(Clone)]
pub(crate) struct Validator<'a> {
    /// The first vector fixes it.
    pub dimension: Option<usize>,
    /// The file's embedder, if the writer lacks it: then only texts embedded before can be stored.
    missing_embedder: Option<&'a EmbedderId>,
    dictionary: &'a Dictionary,
}

pub(crate) fn number(number: Option<f64>, place: impl Display) -> Result<()> {
    if number.is_some_and(|number| !number.is_finite()) {
        return Err(Error::NonFinite { place: place.to_string() });
    }
    Ok(())
}

fn time(time: Option<f64>, place: impl Display) -> Result<()> {
    number(time, &place)?;
    time.map_or(Ok(()), |time| check_time(time, place))
}

fn text(text: Option<&str>, place: impl Display) -> Result<()> {
    limits::check(place, text.map_or(0, str::len), "bytes", limits::TEXT_BYTES)
}

pub(crate) fn metadata(id: &str, key: &str, value: &Value) -> Result<()> {
    pair(format_args!("episode {id:?}"), key, value)
}

pub(crate) fn pair(owner: impl Display, key: &str, value: &Value) -> Result<()> {
    text(Some(key), format_args!("{owner}, metadata key"))?;
    let place = format_args!("{owner}, metadata {key:?}");
    match value {
        Value::Text(value) => text(Some(value), place),
        Value::Float(value) => number(Some(*value), place),
        Value::Integer(_) | Value::Bool(_) => Ok(()),
    }
}

impl<'a> Validator<'a> {
    pub fn new(catalog: &'a Catalog, has_embedder: bool) -> Self {
        let missing_embedder = catalog.embedder.as_ref().filter(|_| !has_embedder);
        Self {
            dimension: catalog.dictionary.dimension,
            missing_embedder,
            dictionary: &catalog.top().dictionary,
        }
    }

    pub fn episode(&mut self, episode: &mut Episode) -> Result<()> {
        let id = &episode.id;
        if id.is_empty() {
            return Err(Error::invalid("episode id", "it is empty"));
        }
        limits::check("episode id", id.len(), "bytes", limits::ID_BYTES)?;
        let place = format_args!("episode {id:?}");
        limits::check(place, episode.steps.len(), "steps", limits::STEPS)?;
        limits::check(place, episode.metadata.len(), "metadata keys", limits::METADATA_KEYS)?;
        number(episode.outcome, format_args!("{place}, outcome"))?;
        time(episode.start_time, format_args!("{place}, start time"))?;
        episode.metadata.iter().try_for_each(|(key, value)| metadata(id, key, value))?;
        self.goal(episode.goal.as_ref(), format_args!("{place}, goal"))?;
        self.input(&mut episode.task, format_args!("{place}, task"))?;
        episode.steps.iter_mut().enumerate().try_for_each(|(position, step)| self.step(id, position, step))
    }

    pub fn step(&mut self, id: &str, position: usize, step: &mut Step) -> Result<()> {
        let place = format_args!("episode {id:?}, step {position}");
        self.input(&mut step.observation, format_args!("{place}, observation"))?;
        self.input(&mut step.action, format_args!("{place}, action"))?;
        self.state(step.state.as_ref(), format_args!("{place}, state"))?;
        self.goal(step.goal.as_ref(), format_args!("{place}, goal"))?;
        text(step.thought.as_deref(), format_args!("{place}, thought"))?;
        time(step.time, format_args!("{place}, time"))?;
        number(step.reward, format_args!("{place}, reward"))?;
        number(step.progress, format_args!("{place}, progress"))
    }

    fn input(&mut self, input: &mut Input, place: impl Display) -> Result<()> {
        text(input.text.as_deref(), &place)?;
        match (&mut input.vector, &input.text) {
            (Some(supplied), _) => {
                if let Cow::Owned(unit) = vector::unit(supplied, self.dimension, place)? {
                    *supplied = unit;
                }
                self.dimension = Some(supplied.len());
            }
            (None, text) => self.embeddable(text.as_deref())?,
        }
        Ok(())
    }

    fn state(&self, state: Option<&State>, place: impl Display) -> Result<()> {
        state
            .map_or(Ok(()), |state| state.check_limits(place).and_then(|()| self.embeddable(state.phrases())))
    }

    fn goal(&self, goal: Option<&State>, place: impl Display) -> Result<()> {
        self.state(goal, &place)?;
        goal.map_or(Ok(()), |goal| check_conditions(goal, place))
    }

    fn embeddable<'t>(&self, texts: impl IntoIterator<Item = &'t str>) -> Result<()> {
        if self.missing_embedder.is_some() {
            for text in texts.into_iter().filter(|text| !text.is_empty()) {
                self.dictionary.embedding(text)?.ok_or_else(|| embedder_required(self.missing_embedder))?;
            }
        }
        Ok(())
    }
}
