//! Importing trajectory files.

use std::collections::BTreeMap;

use episodb::Database;
use episodb::import::Import;
use pyo3::prelude::*;
use serde_json::json;

use crate::calls::call;
use crate::convert::{FilePath, Named, Object, result};
use crate::errors::OrRaise;
use crate::llm::warn;
use crate::options::{Keywords, Maybe, secrets};

pub fn import(py: Python, database: &Database, paths: &[FilePath], mut given: Keywords) -> PyResult<Object> {
    let mut import = Import::new()
        .maybe(given.take("format")?, |import, Named(format)| import.format(format))
        .maybe(given.take("on_conflict")?, |import, Named(choice)| import.on_conflict(choice))
        .maybe(given.take("states_from_results")?, Import::states_from_results)
        .maybe(given.take("skip_invalid")?, Import::skip_invalid)
        .secrets(secrets(given.take("keep_secrets")?.unwrap_or(false), given.take("secret_patterns")?)?);
    if let Some(pattern) = given.take::<String>("task_pattern")? {
        import = import.task_pattern(&pattern).or_raise()?;
    }
    if let Some(pattern) = given.take::<String>("action_pattern")? {
        import = import.action_pattern(&pattern).or_raise()?;
    }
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
