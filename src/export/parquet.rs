//! Writing Parquet, one step to a row.

use std::io::{self, Write};
use std::mem::take;
use std::sync::Arc;

use crc32fast::Hasher;
use parquet::basic::Compression;
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use serde::Serialize;

use super::checksum;
use super::names::{EPISODE_GOAL, ROUNDED, embedder_to_name};
use crate::{Episode, Error, Filter, Snapshot, Step};

/// About how much is held in memory before it is written.
const GROUP_BYTES: usize = 32 << 20;

struct Row<'a> {
    episode: &'a Episode,
    /// The episode's texts, made once for all its rows: id, task, metadata, embedder and goal.
    texts: &'a [Option<ByteArray>; 5],
    is_rounded: bool,
    position: Option<i64>,
    step: &'a Step,
    goal: &'a Option<ByteArray>,
}

enum Cells {
    Text(fn(&Row) -> Option<ByteArray>, Vec<ByteArray>),
    Integer(fn(&Row) -> Option<i64>, Vec<i64>),
    Number(fn(&Row) -> Option<f64>, Vec<f64>),
    Truth(fn(&Row) -> bool, Vec<bool>),
    Vector(for<'a> fn(&Row<'a>) -> &'a Option<Vec<f32>>, Vec<f32>),
}

struct Column {
    name: &'static str,
    cells: Cells,
    /// Parquet's definition levels, which mark nulls, and repetition levels, which mark where lists begin.
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
}

fn columns(is_reduced: bool) -> Vec<Column> {
    let texts = |read| Cells::Text(read, Vec::new());
    let numbers = |read| Cells::Number(read, Vec::new());
    let columns = [
        ("episode", texts(|row| row.texts[0].clone())),
        ("step", Cells::Integer(|row| row.position, Vec::new())),
        ("task", texts(|row| row.texts[1].clone())),
        ("observation", texts(|row| text(row.step.observation.text.as_deref()))),
        ("thought", texts(|row| text(row.step.thought.as_deref()))),
        ("action", texts(|row| text(row.step.action.text.as_deref()))),
        ("reward", numbers(|row| row.step.reward)),
        ("progress", numbers(|row| row.step.progress)),
        ("time", numbers(|row| row.step.time)),
        ("state", texts(|row| json(row.step.state.as_ref()))),
        ("goal", texts(|row| row.goal.clone())),
        ("outcome", numbers(|row| row.episode.outcome)),
        ("start_time", numbers(|row| row.episode.start_time)),
        ("metadata", texts(|row| row.texts[2].clone())),
        ("unfinished", Cells::Truth(|row| row.episode.unfinished, Vec::new())),
        ("embedder", texts(|row| row.texts[3].clone())),
        (EPISODE_GOAL, texts(|row| row.texts[4].clone())),
        ("task_vector", Cells::Vector(|row| &row.episode.task.vector, Vec::new())),
        ("vector", Cells::Vector(|row| &row.step.observation.vector, Vec::new())),
        ("action_vector", Cells::Vector(|row| &row.step.action.vector, Vec::new())),
    ];
    let rounded = is_reduced.then(|| (ROUNDED, Cells::Truth(|row| row.is_rounded, Vec::new())));
    let column = |(name, cells)| Column { name, cells, definitions: Vec::new(), repetitions: Vec::new() };
    columns.into_iter().chain(rounded).map(column).collect()
}

fn text(text: Option<&str>) -> Option<ByteArray> {
    text.map(ByteArray::from)
}

fn json(value: Option<impl Serialize>) -> Option<ByteArray> {
    serde_json::to_vec(&value?).ok().map(ByteArray::from)
}

/// Writes the episodes that pass `filter` as Parquet: one step to a row, with its episode's fields.
///
/// Metadata, states and goals are JSON texts. An episode without steps is a row without a step
/// number. Importing the file gives the same episodes, or an error if any byte of it is damaged.
pub fn export_parquet(snapshot: &Snapshot, filter: &Filter, mut writer: impl Write) -> Result<(), Error> {
    let embedder = embedder_to_name(snapshot, filter)?;
    let failed = |error| Error::Write {
        source: match error {
            ParquetError::External(cause) => cause.downcast().map_or_else(io::Error::other, |cause| *cause),
            other => io::Error::other(other),
        },
    };
    let mut table = Table::new(&mut writer, snapshot.info().is_reduced).map_err(failed)?;
    for episode in snapshot.episodes_where(filter) {
        snapshot.interrupt().check()?;
        table.add(&episode?.to_episode()?, embedder.as_deref()).map_err(failed)?;
    }
    table.finish().map_err(failed)
}

struct Table<'a> {
    /// It writes to memory, because it takes only writers that can be sent to another thread.
    file: SerializedFileWriter<Vec<u8>>,
    writer: &'a mut dyn Write,
    columns: Vec<Column>,
    is_reduced: bool,
    held_bytes: usize,
    /// The checksum of the bytes written so far.
    checksum: Hasher,
}

impl<'a> Table<'a> {
    fn new(writer: &'a mut dyn Write, is_reduced: bool) -> Result<Self> {
        let columns = columns(is_reduced);
        let schema = parse_message_type(&format!(
            "message steps {{ {} }}",
            String::from_iter(columns.iter().map(Column::declaration))
        ))?;
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_created_by(checksum::created_by())
            .build();
        let file = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties))?;
        Ok(Self { file, writer, columns, is_reduced, held_bytes: 0, checksum: Hasher::new() })
    }

    fn add(&mut self, episode: &Episode, embedder: Option<&str>) -> Result<()> {
        let mut goal = json(episode.goal.as_ref());
        let metadata = json(Some(&episode.metadata));
        let texts = &[
            text(Some(&episode.id)),
            text(episode.task.text.as_deref()),
            metadata,
            text(embedder),
            goal.clone(),
        ];
        let is_rounded = self.is_reduced && episode.has_vectors();
        let no_step = episode.steps.is_empty().then(Step::new);
        let numbered = episode.steps.iter().zip((0..).map(Some));
        for (step, position) in numbered.chain(no_step.iter().zip([None])) {
            goal = json(step.goal.as_ref()).or(goal);
            let row = Row { episode, texts, is_rounded, position, step, goal: &goal };
            self.held_bytes += self.columns.iter_mut().map(|column| column.push(&row)).sum::<usize>();
            if self.held_bytes > GROUP_BYTES {
                self.write_group()?;
            }
        }
        Ok(())
    }

    fn write_group(&mut self) -> Result<()> {
        let mut group = self.file.next_row_group()?;
        for column in &mut self.columns {
            let mut writer = group.next_column()?.ok_or_else(|| mismatch(column.name))?;
            column.write(writer.untyped())?;
            writer.close()?;
        }
        group.close()?;
        self.held_bytes = 0;
        let bytes = take(self.file.inner_mut());
        self.checksum.update(&bytes);
        Ok(self.writer.write_all(&bytes)?)
    }

    fn finish(mut self) -> Result<()> {
        if self.held_bytes > 0 {
            self.write_group()?;
        }
        let mut tail = self.file.into_inner()?;
        checksum::fill(self.checksum, &mut tail);
        self.writer.write_all(&tail)?;
        Ok(self.writer.flush()?)
    }
}

impl Column {
    fn declaration(&self) -> String {
        let name = self.name;
        match self.cells {
            Cells::Text(..) => format!("optional binary {name} (STRING);"),
            Cells::Integer(..) => format!("optional int64 {name};"),
            Cells::Number(..) => format!("optional double {name};"),
            Cells::Truth(..) => format!("optional boolean {name};"),
            Cells::Vector(..) => format!(
                "optional group {name} (LIST) {{ repeated group list {{ required float element; }} }}"
            ),
        }
    }

    /// Returns about how many bytes the cell takes.
    fn push(&mut self, row: &Row) -> usize {
        fn keep<T>(value: Option<T>, values: &mut Vec<T>) -> Option<usize> {
            values.push(value?);
            Some(size_of::<T>())
        }
        let bytes = match &mut self.cells {
            Cells::Text(read, texts) => {
                read(row).and_then(|text| Some(text.len() + keep(Some(text), texts)?))
            }
            Cells::Integer(read, numbers) => keep(read(row), numbers),
            Cells::Number(read, numbers) => keep(read(row), numbers),
            Cells::Truth(read, truths) => keep(Some(read(row)), truths),
            Cells::Vector(read, numbers) => {
                let vector = read(row).as_deref().unwrap_or_default();
                numbers.extend(vector);
                let levels = 0..vector.len().max(1);
                self.definitions.extend(levels.clone().map(|_| if vector.is_empty() { 0 } else { 2 }));
                self.repetitions.extend(levels.map(|index| i16::from(index > 0)));
                return 2 * size_of_val(vector);
            }
        };
        self.definitions.push(bytes.is_some().into());
        bytes.unwrap_or(0)
    }

    fn write(&mut self, writer: &mut ColumnWriter) -> Result<usize> {
        let (definitions, repetitions) = (take(&mut self.definitions), take(&mut self.repetitions));
        let defined = Some(&definitions[..]);
        match (&mut self.cells, writer) {
            (Cells::Text(_, all), ColumnWriter::ByteArrayColumnWriter(to)) => {
                to.write_batch(&take(all), defined, None)
            }
            (Cells::Integer(_, all), ColumnWriter::Int64ColumnWriter(to)) => {
                to.write_batch(&take(all), defined, None)
            }
            (Cells::Number(_, all), ColumnWriter::DoubleColumnWriter(to)) => {
                to.write_batch(&take(all), defined, None)
            }
            (Cells::Truth(_, all), ColumnWriter::BoolColumnWriter(to)) => {
                to.write_batch(&take(all), defined, None)
            }
            (Cells::Vector(_, all), ColumnWriter::FloatColumnWriter(to)) => {
                to.write_batch(&take(all), defined, Some(&repetitions))
            }
            _ => Err(mismatch(self.name)),
        }
    }
}

fn mismatch(column: &str) -> ParquetError {
    ParquetError::General(format!("the column {column} is not as it was declared"))
}
