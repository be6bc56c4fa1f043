//! The columns that a partitioned table keeps in the names of its folders, as in `outcome=0/data.parquet`.

use std::path::Path;

use percent_encoding::percent_decode_str;
use serde_json::value::RawValue;

use crate::json::{Json, Object, cell};

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// Each column with its value, from the innermost folder outwards.
#[derive(Default)]
pub(super) struct Partition(Vec<(String, Option<Box<RawValue>>)>);

impl Partition {
    /// Only the folders right above `file` count, so that it reads the same wherever its table is moved.
    pub fn of(file: &Path) -> Self {
        let column = |folder: &Path| {
            let decoded = |text| percent_decode_str(text).decode_utf8().ok();
            let (name, value) = folder.file_name()?.to_str()?.split_once('=')?;
            let is_column = !name.is_empty() && !value.contains('=');
            Some((decoded(name)?.into_owned(), cell(&decoded(value)?).filter(|_| value != NULL)))
                .filter(|_| is_column)
        };
        let file = std::path::absolute(file).unwrap_or_default();
        Self(file.ancestors().skip(1).map_while(column).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `record` with those of the columns that it lacks and `takes`.
    pub fn added_to<'a>(&'a self, record: &Object<'a>, takes: impl Fn(&str) -> bool) -> Object<'a> {
        let mut record = record.clone();
        for (name, value) in self.0.iter().filter(|(name, _)| takes(name)) {
            record.add(name, Json(value.as_deref().unwrap_or(RawValue::NULL)));
        }
        record
    }
}
