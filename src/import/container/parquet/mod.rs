//! Parquet files, whose rows are read as the JSON records that they stand for.

mod cell;
mod pages;

use std::panic::{AssertUnwindSafe, catch_unwind};

use parquet::basic::ConvertedType;
use parquet::file::metadata::FileMetaData;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::reader::RowIter;
use serde_json::Value;

use crate::export::checksum;
use crate::import::error::{ImportError, Place};
use crate::import::partition::Partition;
use crate::import::reader::Reader;
use crate::import::records::Record;
use crate::import::source::Source;
use crate::json::Json;
use cell::Column;

/// Rows decoded at a time. One may be a whole episode.
const BATCH_ROWS: usize = 64;
/// A decoded row takes about this much for each of its values, and holds its texts this many times.
const VALUE_BYTES: f64 = 256.0;
const TEXT_COPIES: f64 = 4.0;

pub(super) fn read(name: &str, source: &mut Source, reader: &mut Reader) -> Result<(), ImportError> {
    let file = source.as_file().map_err(|cause| ImportError::read(name, cause))?;
    let mut place = Place::new(name, 0);
    match checksum::verify(&file).map_err(|cause| ImportError::read(name, cause))? {
        Some(false) => {
            return Err(ImportError::invalid(&place, "the Parquet file is damaged: its checksum is wrong"));
        }
        // An export is whole, whatever its folder is called.
        Some(true) => reader.partition = Partition::default(),
        None => {}
    }
    let (raw, file) = guarded(&place, || Ok((file.try_clone()?, SerializedFileReader::new(file)?)))?;
    for group in file.metadata().row_groups() {
        let values: f64 = group.columns().iter().map(|column| column.num_values() as f64).sum();
        let bytes = VALUE_BYTES * values + TEXT_COPIES * group.total_byte_size() as f64;
        ImportError::check_memory(&place, (bytes / group.num_rows().max(1) as f64) as usize)?;
        for column in group.columns() {
            let bytes = guarded(&place, || Ok(pages::largest_page(&raw, column)?))?;
            ImportError::check_memory(&place, bytes.try_into().unwrap_or(usize::MAX))?;
        }
    }
    let about = file.metadata().file_metadata();
    // The decoder would panic on one.
    let leaves = about.schema_descr().columns();
    if let Some(leaf) = leaves.iter().find(|leaf| leaf.converted_type() == ConvertedType::INTERVAL) {
        let problem = format!("{}: the type INTERVAL is not read: cast the column to text", leaf.name());
        return Err(ImportError::invalid(&place, problem));
    }
    let features = features(about).map_err(|error| {
        ImportError::invalid(&place, format_args!("invalid JSON in the metadata from Hugging Face: {error}"))
    })?;
    let schema = about.schema_descr().root_schema_ptr();
    let columns = Column { schema: &schema, feature: &features };
    let mut rows = RowIter::from_file_into(Box::new(file)).with_batch_size(BATCH_ROWS);
    for number in 1.. {
        place.entry = Some(number);
        let Some(row) = guarded(&place, || rows.next().transpose())? else { break };
        let record = columns.record(&row).map_err(|error| ImportError::invalid(&place, error))?;
        drop(row);
        reader.record(&place, Record::Object(Json(&record).object()))?;
    }
    Ok(())
}

/// How Hugging Face's `datasets` describes the columns, if it wrote the file. Only this names a ClassLabel's numbers.
fn features(about: &FileMetaData) -> serde_json::Result<Value> {
    let pair = about.key_value_metadata().into_iter().flatten().find(|pair| pair.key == "huggingface");
    let described: Value =
        serde_json::from_str(pair.and_then(|pair| pair.value.as_deref()).unwrap_or("null"))?;
    Ok(described["info"]["features"].clone())
}

/// The decoder meets some damage, and some rare types, with a panic.
fn guarded<T>(place: &Place, decode: impl FnOnce() -> parquet::errors::Result<T>) -> Result<T, ImportError> {
    let cause = match catch_unwind(AssertUnwindSafe(decode)) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "the decoder gave up".to_owned(),
    };
    let cause = &cause[..cause.floor_char_boundary(200)];
    Err(ImportError::invalid(
        place,
        format_args!("the Parquet file is damaged, cut short or unsupported: {cause}"),
    ))
}
