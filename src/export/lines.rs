//! Writing JSON Lines, one episode to a line.

use std::io::{self, BufWriter, Write};

use serde::ser::{Serialize, SerializeMap, Serializer};

use super::names::{ROUNDED, embedder_to_name};
use crate::error::{Error, Result};
use crate::{Episode, Filter, Snapshot, Step, Value};

/// Writes the episodes that pass `filter` as native JSON Lines, in the order in which they were added.
///
/// Supplied vectors are written, and embeddings are not. The lines name the database's embedder
/// only if [`Import::embedder`](crate::import::Import::embedder) would otherwise choose another. An episode with
/// vectors from a [reduced copy](Snapshot::copy_reduced_to) is marked as `rounded`, and an import refuses it.
pub fn export(snapshot: &Snapshot, filter: &Filter, writer: impl Write) -> Result<()> {
    let embedder = embedder_to_name(snapshot, filter)?;
    let (embedder, is_reduced) = (embedder.as_deref(), snapshot.info().is_reduced);
    let failed = |source| Error::Write { source };
    let mut writer = BufWriter::new(writer);
    for episode in snapshot.episodes_where(filter) {
        snapshot.interrupt().check()?;
        write_line(&mut writer, &Line { episode: episode?.to_episode()?, embedder, is_reduced })
            .map_err(failed)?;
    }
    writer.flush().map_err(failed)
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
        let Episode { id, task, outcome, start_time, metadata, goal, steps, unfinished, provenance: _ } =
            &self.episode;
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
