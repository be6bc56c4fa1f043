//! From rows to steps.

use super::columns::Columns;
use crate::import::entry::{Context, shifted, text_input};
use crate::import::options::Field;
use crate::import::state::state;
use crate::json::time::is_storable;
use crate::json::{Fault, Json, Mark, Object, Parsed};
use crate::types::{Input, Step};

pub(in crate::import) struct Row {
    pub number: Option<f64>,
    pub step: Step,
    next_observation: Option<String>,
}

impl Row {
    pub fn read(row: &Object, columns: &Columns, mark: Mark, context: &Context) -> Parsed<Self> {
        let text = |field| columns.get(row, field, Json::words);
        let figure = |field| columns.get(row, field, |value| value.figure(mark)).map(Option::flatten);
        let world = |field| columns.get(row, field, |value| value.unquoted(state));
        let time =
            |time: Json| if columns.is_export { exported_time(time, mark) } else { context.time(time, mark) };
        let step = Step {
            observation: Input::new(text(Field::Observation)?, vector(row, "vector")?),
            action: Input::new(text(Field::Action)?, vector(row, "action_vector")?),
            thought: text(Field::Thought)?,
            time: columns.get(row, Field::Time, time)?.flatten(),
            reward: figure(Field::Reward)?,
            progress: figure(Field::Progress)?,
            state: world(Field::State)?,
            goal: world(Field::Goal)?,
        };
        Ok(Self { number: figure(Field::Step)?, step, next_observation: text(Field::NextObservation)? })
    }

    pub fn is_blank(&self) -> bool {
        !self.acts() && self.step.observation == Input::default() && self.next_observation.is_none()
    }

    fn acts(&self) -> bool {
        self.step.action.vector.is_some()
            || self.step.action.text.as_ref().is_some_and(|text| !text.is_empty())
    }
}

/// A time in episodb's own export, which another tool may have rewritten.
pub(super) fn exported_time(time: Json, mark: Mark) -> Parsed<Option<f64>> {
    match time.figure(mark) {
        Ok(seconds) if seconds.is_none_or(is_storable) => Ok(seconds),
        _ => time.time().map(Some),
    }
}

pub(super) fn vector(row: &Object, name: &str) -> Parsed<Option<Vec<f32>>> {
    Ok(row
        .get(name, |vector| vector.unquoted(|vector| vector.list(Json::number)))?
        .filter(|vector| !vector.is_empty()))
}

/// Puts `items` in the order of their numbers, if they have any.
pub(super) fn sort<T>(items: &mut [T], number: fn(&T) -> Option<f64>) -> Parsed<()> {
    let numbered = items.iter().filter(|item| number(item).is_some()).count();
    if numbered != 0 && numbered != items.len() {
        return Err(Fault::new("some of this episode's rows have a step number, and some have none"));
    }
    items.sort_by(|one, other| number(one).unwrap_or(0.0).total_cmp(&number(other).unwrap_or(0.0)));
    let twice =
        items.windows(2).find_map(|pair| number(&pair[0]).filter(|&first| Some(first) == number(&pair[1])));
    twice.map_or(Ok(()), |step| {
        Err(Fault::new(format!("this episode has step {step} twice; if it is several, name the field that tells them apart as id or trial")))
    })
}

/// The steps of one episode's rows.
pub(in crate::import) fn steps(mut rows: Vec<Row>, columns: &Columns) -> Parsed<Vec<Step>> {
    sort(&mut rows, |row| row.number)?;
    let opens_with_reset = matches!(&rows[..], [first, rest @ ..] if !first.acts() && !rest.is_empty() && rest.iter().all(Row::acts));
    match (columns.name(Field::Observation), columns.has(Field::NextObservation)) {
        (Some(name), false)
            if opens_with_reset && !columns.is_export && !columns.is_given(Field::Observation) =>
        {
            Err(Fault::new(format!(
                "only this episode's first row has no action, as if {name:?} were what came after the action; \
             name that field as next_observation if it is, and as observation if it is not"
            )))
        }
        (_, false) => Ok(rows.into_iter().map(|row| row.step).collect()),
        (Some(_), true) => Ok(transitions(rows)),
        (None, true) => {
            let after = |row: Row| Step {
                observation: Input { text: row.next_observation, ..row.step.observation },
                ..row.step
            };
            let mut steps = shifted(rows.into_iter().map(after).collect());
            if steps.first().is_some_and(|first| {
                first.action.text.as_deref().is_none_or(str::is_empty) && first.action.vector.is_none()
            }) {
                steps.drain(..1);
            }
            Ok(steps)
        }
    }
}

/// Rows of observation, action, reward and next observation. The reward is for arriving at the next.
fn transitions(rows: Vec<Row>) -> Vec<Step> {
    let (mut steps, mut arrival) = (Vec::with_capacity(rows.len() + 1), Step::new());
    for Row { mut step, next_observation, .. } in rows {
        let next = Step {
            observation: text_input(next_observation),
            reward: step.reward,
            progress: step.progress,
            ..Step::new()
        };
        step.observation.text = step.observation.text.or(arrival.observation.text);
        steps.push(Step { reward: arrival.reward, progress: arrival.progress, ..step });
        arrival = next;
    }
    steps.extend((arrival != Step::new()).then_some(arrival));
    steps
}
