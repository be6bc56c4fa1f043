//! Writing the native layout.

#[cfg(feature = "parquet")]
pub(super) mod parquet;
pub(super) mod to_path;

use std::io::{self, BufWriter, Write};

use serde::ser::{Serialize, SerializeMap, Serializer};

use super::entry::{NO_MODEL, ROUNDED, implied_embedder};
use super::error::ImportError;
use crate::{EmbedderId, Episode, EpisodeView, Filter, Snapshot, Step, Value};

/// Writes the episodes that pass `filter` as native JSON Lines, in the order in which they were added.
///
/// Supplied vectors are written, and embeddings are not. The lines name the database's embedder
/// only if [`Import::embedder`](super::Import::embedder) would otherwise choose another. An episode with
/// vectors from a [reduced copy](Snapshot::copy_reduced_to) is marked as `rounded`, and an import refuses it.
pub fn export(snapshot: &Snapshot, filter: &Filter, writer: impl Write) -> Result<(), ImportError> {
    let episodes = snapshot.episodes_where(filter)?;
    let embedder = embedder_to_name(snapshot, &episodes)?;
    let (embedder, is_reduced) = (embedder.as_deref(), snapshot.info().is_reduced);
    let failed = |source| ImportError::Write { source };
    let mut writer = BufWriter::new(writer);
    for episode in episodes {
        write_line(&mut writer, &Line { episode: episode.to_episode()?, embedder, is_reduced })
            .map_err(failed)?;
    }
    writer.flush().map_err(failed)
}

fn embedder_to_name(snapshot: &Snapshot, episodes: &[EpisodeView]) -> Result<Option<String>, ImportError> {
    let (recorded, implied) = (snapshot.info().embedder, implied_embedder(any_has_vectors(episodes)?));
    Ok(Some(recorded.as_ref().map_or(NO_MODEL, EmbedderId::name))
        .filter(|&name| name != implied)
        .map(str::to_owned))
}

fn any_has_vectors(episodes: &[EpisodeView]) -> Result<bool, ImportError> {
    for episode in episodes {
        if episode.to_episode()?.has_vectors() {
            return Ok(true);
        }
    }
    Ok(false)
}

fn write_line(writer: &mut impl Write, line: &Line) -> io::Result<()> {
    serde_json::to_writer(&mut *writer, line)?;
    writer.write_all(b"\n")
}

struct Line<'a> {
    episode: Episode,
    embedder: Option<&'a str>,
    is_reduced: bool,
}

/// A step, as the native layout spells it.
struct Native<'a>(&'a Step);

fn optional<M: SerializeMap>(map: &mut M, name: &str, value: Option<impl Serialize>) -> Result<(), M::Error> {
    value.map_or(Ok(()), |value| map.serialize_entry(name, &value))
}

impl Serialize for Line<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Episode { id, task, outcome, start_time, metadata, goal, steps, unfinished } = &self.episode;
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("id", id)?;
        optional(&mut map, "task", task.text.as_ref())?;
        optional(&mut map, "task_vector", task.vector.as_ref())?;
        optional(&mut map, "outcome", *outcome)?;
        optional(&mut map, "start_time", *start_time)?;
        optional(&mut map, "metadata", (!metadata.is_empty()).then_some(metadata))?;
        optional(&mut map, "goal", goal.as_ref())?;
        optional(&mut map, "unfinished", unfinished.then_some(true))?;
        optional(&mut map, "embedder", self.embedder)?;
        optional(&mut map, ROUNDED, (self.is_reduced && self.episode.has_vectors()).then_some(true))?;
        map.serialize_entry("steps", &steps.iter().map(Native).collect::<Vec<_>>())?;
        map.end()
    }
}

impl Serialize for Native<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Step { observation, action, thought, time, reward, progress, state, goal } = self.0;
        let mut map = serializer.serialize_map(None)?;
        for (input, text, vector) in
            [(observation, "observation", "vector"), (action, "action", "action_vector")]
        {
            optional(&mut map, text, input.text.as_ref())?;
            optional(&mut map, vector, input.vector.as_ref())?;
        }
        optional(&mut map, "thought", thought.as_ref())?;
        for (name, number) in [("time", time), ("reward", reward), ("progress", progress)] {
            optional(&mut map, name, *number)?;
        }
        optional(&mut map, "state", state.as_ref())?;
        optional(&mut map, "goal", goal.as_ref())?;
        map.end()
    }
}

/// A JSON string, number or boolean.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Value::Text(text) => text.serialize(serializer),
            Value::Integer(number) => number.serialize(serializer),
            Value::Float(number) => number.serialize(serializer),
            Value::Bool(truth) => truth.serialize(serializer),
        }
    }
}
