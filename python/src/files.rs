//! Importing trajectory files, and live conversations.

use std::collections::BTreeMap;

use episodb::import::Import;
use episodb::{Conversation, Database};
use pyo3::prelude::*;
use serde_json::json;

use crate::calls::call;
use crate::convert::{FilePath, Messages, Named, Object, Scalar, result};
use crate::errors::OrRaise;
use crate::llm::warn;
use crate::options::{Keywords, Maybe, secrets};

/// The keywords that say how messages are read.
fn reading(given: &mut Keywords) -> PyResult<Import> {
    let import = Import::new()
        .maybe(given.take("states_from_results")?, Import::states_from_results)
        .maybe(given.take("keep_prompts")?, Import::keep_prompts)
        .secrets(secrets(given.take("keep_secrets")?.unwrap_or(false), given.take("secret_patterns")?)?);
    let [task, action] = [given.take::<String>("task_pattern")?, given.take("action_pattern")?];
    let import = task.as_deref().into_iter().try_fold(import, Import::task_pattern).or_raise()?;
    action.as_deref().into_iter().try_fold(import, Import::action_pattern).or_raise()
}

pub fn remember(
    py: Python,
    database: &Database,
    id: &str,
    Messages(json): Messages,
    mut given: Keywords,
) -> PyResult<()> {
    let (import, outcome) = (reading(&mut given)?, given.take("outcome")?);
    let finished = given.take("finished")?.filter(|&is: &bool| is);
    let metadata: BTreeMap<String, Scalar> = given.take("metadata")?.unwrap_or_default();
    given.finish()?;
    call(py, || {
        let conversation = import.conversation(&json).or_raise()?.maybe(outcome, Conversation::outcome);
        let conversation =
            metadata.into_iter().fold(conversation, |it, (key, Scalar(value))| it.metadata(key, value));
        database.remember(id, conversation.maybe(finished, |it, _| it.finished())).or_raise()
    })
}

pub fn import(py: Python, database: &Database, paths: &[FilePath], mut given: Keywords) -> PyResult<Object> {
    let mut import = reading(&mut given)?
        .maybe(given.take("format")?, |import, Named(format)| import.format(format))
        .maybe(given.take("on_conflict")?, |import, Named(choice)| import.on_conflict(choice))
        .maybe(given.take("skip_invalid")?, Import::skip_invalid);
    for (field, name) in given.take::<BTreeMap<String, String>>("fields")?.unwrap_or_default() {
        import = import.field(field.parse().or_raise()?, name);
    }
    let dry_run = given.take("dry_run")?.unwrap_or(false);
    given.finish()?;
    let summary = call(py, || {
        let mut import = if dry_run { import } else { import.since(&database.snapshot().or_raise()?) };
        paths.iter().try_for_each(|path| import.add_file(&path.0)).or_raise()?;
        if dry_run {
            return import.dry_run(database).or_raise();
        }
        import.slowness(database).or_raise()?.iter().for_each(|slowness| warn(slowness));
        import.run(database, |_| {}).or_raise()
    })?;
    let mut fields = json!(summary);
    fields["notes"] = json!(summary.notes);
    fields["actions"] = json!(summary.actions);
    fields["outcomes"] =
        json!({"succeeded": summary.succeeded, "failed": summary.failed, "none": summary.without_outcome});
    result(py, "ImportSummary", &fields)
}
