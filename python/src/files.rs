//! Importing trajectory files.

use std::collections::BTreeMap;

use episodb::import::{Field, Format, Import, OnConflict};
use pyo3::prelude::*;

use crate::calls::call;
use crate::convert::{Any, FilePath, result};
use crate::errors::{InputError, OrRaise};
use crate::handle::{Handle, Origin};
use crate::options::{Keywords, Maybe};

fn one_of<T: Copy>(all: &[T], name_of: fn(T) -> &'static str, name: String) -> PyResult<T> {
    let names = || all.iter().map(|&one| name_of(one)).collect::<Vec<_>>().join(", ");
    let found = all.iter().copied().find(|&one| name_of(one) == name);
    found.ok_or_else(|| InputError::new_err(format!("{name:?} is none of {}", names())))
}

pub fn import<'py>(
    py: Python<'py>,
    handle: &Handle,
    paths: &[FilePath],
    mut given: Keywords,
) -> PyResult<Any<'py>> {
    let format = given.take("format")?.map(|name| one_of(Format::ALL, Format::name, name)).transpose()?;
    let on_conflict = given.take("on_conflict")?.map(|name| one_of(OnConflict::ALL, OnConflict::name, name));
    let mut import = Import::new()
        .maybe(format, Import::format)
        .maybe(on_conflict.transpose()?, Import::on_conflict)
        .maybe(given.take("skip_invalid")?, Import::skip_invalid);
    for (field, name) in given.take::<BTreeMap<String, String>>("fields")?.unwrap_or_default() {
        import = import.field(one_of(Field::ALL, Field::name, field)?, name);
    }
    let dry_run = given.take("dry_run")?.unwrap_or(false);
    given.finish()?;
    let (summary, embedder) = call(py, || {
        paths.iter().try_for_each(|path| import.add_file(&path.0)).or_raise()?;
        let origin = || {
            let name = import.embedder().or_raise()?.filter(|_| import.episodes() > 0);
            Ok(name.map_or(Origin::Known(None), |name| Origin::Named(name.into())))
        };
        if dry_run {
            return Ok((
                import.preview(&handle.snapshot().or_raise()?).or_raise()?,
                handle.model_name(origin)?,
            ));
        }
        let mut transaction = handle.write(origin)?;
        let (summary, embedder) = (import.store(&mut transaction).or_raise()?, handle.model_name(origin)?);
        transaction.commit().or_raise().map(|()| (summary, embedder))
    })?;
    result!(
        py,
        ImportSummary {
            episodes: summary.episodes,
            steps: summary.steps,
            already_present: summary.already_present,
            renamed: summary.renamed,
            replaced: summary.replaced,
            conflicting: summary.conflicting,
            invalid: summary.invalid,
            formats: summary.formats.iter().map(|format| format.name()).collect::<Vec<_>>(),
            notes: summary.notes,
            embedder: embedder,
        }
    )
}
