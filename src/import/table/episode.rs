//! One episode, gathered from its rows.

use std::collections::BTreeMap;

use super::columns::Columns;
use super::row::{Row, exported_time, sort, steps, vector};
use crate::conversation::{self, Turn, messages};
use crate::export::names::{EPISODE_GOAL, ROUNDED};
use crate::import::entry::{Context, Entry, Id};
use crate::import::options::Field;
use crate::import::outcome;
use crate::import::state::state;
use crate::json::{Fault, Fields, Json, Kind, Mark, Object, Parsed, cell};
use crate::{Episode, Value};

/// Columns that are read under these names only.
const OWN_COLUMNS: &[&str] = &[
    "vector",
    "action_vector",
    "task_vector",
    "start_time",
    "metadata",
    "unfinished",
    "embedder",
    EPISODE_GOAL,
];
const MESSAGE_COLUMNS: &[&str] = &[
    "role",
    "from",
    "content",
    "value",
    "text",
    "message",
    "tool_calls",
    "tool_call_id",
    "name",
    "loss",
    "parts",
    "toolInvocations",
];

pub(super) struct Gathering<'a> {
    columns: &'a Columns,
    mark: Mark,
    context: &'a Context<'a>,
    has_messages: bool,
    entry: Entry,
    rows: Vec<Row>,
    turns: Vec<(Option<f64>, Vec<Turn>)>,
    /// The time of the first message that has one, whoever wrote it.
    first_stamp: Option<f64>,
    /// The step number of the row that gave the outcome.
    judged_at: Option<f64>,
    /// The other columns. One whose value changes within the episode is not kept as metadata.
    extras: BTreeMap<String, Option<Value>>,
    /// The word in each of those that holds a flag or a status, unless it changes by more than its case.
    verdicts: BTreeMap<String, Option<String>>,
}

impl<'a> Gathering<'a> {
    pub fn new(
        id: Option<Id>,
        columns: &'a Columns,
        mark: Mark,
        has_messages: bool,
        context: &'a Context,
    ) -> Self {
        let entry = Entry { is_backup: columns.is_export, ..Entry::new(id, Episode::new("")) };
        Self {
            columns,
            mark,
            context,
            has_messages,
            entry,
            rows: Vec::new(),
            turns: Vec::new(),
            first_stamp: None,
            judged_at: None,
            extras: BTreeMap::new(),
            verdicts: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, row: &Object) -> Parsed<()> {
        let Self { columns, mark, context, .. } = *self;
        let number = columns.get(row, Field::Step, |number| number.figure(mark))?.flatten();
        if self.has_messages {
            let mut turns = Vec::new();
            messages::read(row, context, &mut turns)?;
            self.turns.push((number, turns));
            self.first_stamp = self.first_stamp.or_else(|| context.stamp(&Fields::of(row)));
        } else {
            self.rows.push(Row::read(row, columns, mark, context)?);
        }
        // A column such as `success` may be false until the last row.
        let read = |outcome: Json| match columns
            .name(Field::Outcome)
            .filter(|_| !columns.is_given(Field::Outcome))
        {
            Some(name) => {
                if outcome.is_prose() {
                    self.extras.insert(name.to_owned(), Some(outcome.any_value()?));
                }
                context.usual_outcome(name, outcome, mark)
            }
            None => outcome.verdict(mark),
        };
        let outcome = columns.get(row, Field::Outcome, read)?.flatten();
        if outcome.is_some() && number >= self.judged_at {
            (self.entry.episode.outcome, self.judged_at) = (outcome, number);
        }
        self.add_task(row)?;
        self.add_own_columns(row)?;
        let is_extra = |name: &str| {
            !(columns.is_claimed(name)
                || OWN_COLUMNS.contains(&name)
                || columns.is_export && name == ROUNDED
                || self.has_messages && MESSAGE_COLUMNS.contains(&name))
        };
        for (name, written) in row.values().filter(|(name, _)| is_extra(name)) {
            let with_point = (mark == Mark::Comma && written.source().contains(','))
                .then(|| cell(&written.text().ok()?.replace(',', ".")))
                .flatten();
            let number = with_point.as_deref().map(Json).filter(|number| number.kind() == Kind::Number);
            let value = number.unwrap_or(written).any_value().map_err(|fault| fault.in_field(name))?;
            keep_if_constant(&mut self.extras, name, value);
            if let Some(word) = outcome::verdict_word(name, written) {
                keep_if_constant(&mut self.verdicts, name, word);
            }
        }
        Ok(())
    }

    fn add_task(&mut self, row: &Object) -> Parsed<()> {
        let known = &mut self.entry.episode.task.text;
        self.columns.get(row, Field::Task, |written| {
            let task = written.words()?;
            match known.as_deref() {
                None | Some("") => *known = Some(task),
                Some(known) if task.is_empty() || known == task => {}
                Some(_) => return Err(written.is_not("the same task as in this episode's earlier rows")),
            }
            Ok(())
        })?;
        Ok(())
    }

    /// Reads the columns that describe the whole episode, each from the first row that has a value.
    fn add_own_columns(&mut self, row: &Object) -> Parsed<()> {
        let (Entry { episode, embedder, is_rounded, .. }, mark) = (&mut self.entry, self.mark);
        if episode.task.vector.is_none() {
            episode.task.vector = vector(row, "task_vector")?;
        }
        if episode.goal.is_none() {
            episode.goal = row.get(EPISODE_GOAL, |goal| goal.unquoted(state))?;
        }
        if episode.metadata.is_empty() {
            let read = |metadata: Json| {
                metadata.unquoted(|metadata| metadata.object()?.metadata(&[], Json::any_value))
            };
            episode.metadata = row.get("metadata", read)?.unwrap_or_default();
        }
        if episode.start_time.is_none() {
            episode.start_time = match self.columns.is_export {
                true => row.get("start_time", |time| exported_time(time, mark))?.flatten(),
                false => self.context.start(&Fields::of(row), mark)?,
            };
        }
        episode.unfinished |= row.value("unfinished").and_then(Json::truth) == Some(true);
        *is_rounded |= self.columns.is_export && row.value(ROUNDED).and_then(Json::truth) == Some(true);
        *embedder = embedder.take().or(row.get("embedder", Json::text)?.filter(|_| self.columns.is_export));
        Ok(())
    }

    /// Where the episode's last row is among those added.
    pub fn last_position(&self) -> usize {
        let numbers =
            self.rows.iter().map(|row| row.number).chain(self.turns.iter().map(|(number, _)| *number));
        let numbered = numbers.map(Option::unwrap_or_default).enumerate();
        numbered.max_by(|(_, one), (_, other)| one.total_cmp(other)).map_or(0, |(position, _)| position)
    }

    /// The outcome, adjusted by the `last` row's verdicts. A column that changes describes steps, and is ignored.
    fn judged(&self, last: &Object) -> Parsed<Option<f64>> {
        let is_of_episode = |(name, value): &(&str, Json)| {
            !self.columns.is_claimed(name)
                && (value.kind() == Kind::Object
                    || self.extras.get(*name).is_none_or(Option::is_some)
                    || self.verdicts.get(*name).is_some_and(Option::is_some))
        };
        let last =
            Object::new(last.values().filter(is_of_episode).map(|(name, value)| (name.to_owned(), value)))?;
        let fields = Fields::of(&last);
        let outcome = match self.entry.episode.outcome {
            None if self.has_messages => outcome::stated(&fields, self.context)?,
            outcome => outcome,
        };
        Ok(outcome::reconciled(outcome, &fields))
    }

    pub fn finish(mut self, last: &Object) -> Parsed<Entry> {
        if !self.columns.is_export && !self.columns.is_given(Field::Outcome) {
            self.entry.episode.outcome = self.judged(last)?;
        }
        let Self { columns, context, mut entry, mut rows, mut turns, .. } = self;
        if self.has_messages {
            sort(&mut turns, |(number, _)| *number)?;
            let said =
                conversation::episode(turns.into_iter().flat_map(|(_, turns)| turns).collect(), context);
            entry.episode.task.text = entry.episode.task.text.or(said.task.text);
            entry.episode.start_time = entry.episode.start_time.or(said.start_time).or(self.first_stamp);
            entry.episode.metadata.extend(said.metadata);
            entry.episode.steps = said.steps;
        } else {
            if columns.is_export {
                // An episode without steps is exported as a row without a number.
                rows.retain(|row| row.number.is_some());
            } else if rows.iter().all(Row::is_blank) {
                return Err(Fault::new(
                    "this episode has no observation and no action; remove any row of totals or notes",
                ));
            }
            entry.episode.steps = steps(rows, columns)?;
        }
        for (name, value) in self.extras {
            match value {
                Some(value) => drop(entry.episode.metadata.entry(name).or_insert(value)),
                None => {
                    context.note(format!("the column {name:?} is left out of episodes in which it changes"))
                }
            }
        }
        Ok(entry)
    }
}

/// Records a row's `value` for the column `name`, which is `None` for good once two rows differ.
fn keep_if_constant<T: PartialEq>(columns: &mut BTreeMap<String, Option<T>>, name: &str, value: T) {
    match columns.get_mut(name) {
        Some(earlier) => drop(earlier.take_if(|earlier| *earlier != value)),
        None => drop(columns.insert(name.to_owned(), Some(value))),
    }
}
