//! Reading a file over its bases as one database.
//!
//! What the upper files hide, replace and judge is applied to each base by a transaction in memory. That leaves
//! every episode in one file, and a query need only go through all their segments.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use super::changes::Changes;
use super::version::Version;
use crate::catalog::{Catalog, Layer, Segment, layered_serial};
use crate::error::{Error, Result};
use crate::storage::Writer;
use crate::types::{Override, Properties, check_embedder};

pub(crate) struct StackedFile {
    pub version: Arc<Version>,
    pub path: Option<Arc<Path>>,
}

/// The files at one commit each, and what is kept from there for their next.
pub(crate) struct Stack {
    pub version: Arc<Version>,
    top: Arc<Version>,
    bases: Vec<Base>,
}

struct Base {
    original: Arc<Catalog>,
    /// For each segment of the upper files, its records whose ids the base has too.
    shared: Vec<(Arc<Segment>, Arc<[u32]>)>,
    /// One for each upper file.
    amendments: Vec<Amendments>,
    amended: Arc<Catalog>,
    /// Each episode that an upper file has replaced: which file that is, the id, and its serial number here.
    replaced: Arc<[(usize, Box<str>, u64)]>,
}

/// All that one upper file does to a base.
struct Amendments {
    properties: Option<Arc<Properties>>,
    /// The ids that both have. The base may have got them after the upper file did.
    shadowed: Vec<Box<str>>,
}

impl Stack {
    /// `files` are the bases, the lowest first, and then the top file.
    pub fn new(files: &[StackedFile], earlier: Option<&Self>) -> Result<Self> {
        check_models(files)?;
        let mut layers = Vec::from_iter(files.iter().map(|StackedFile { version, path }| Layer {
            file: version.catalog.clone(),
            path: path.clone(),
            replaced: HashMap::new(),
        }));
        let (top, mut bases) = (files[files.len() - 1].version.clone(), Vec::new());
        for index in 0..files.len() - 1 {
            let base = Base::new(&files[index..], earlier.map(|earlier| &earlier.bases[index]))?;
            layers[index].file = base.amended.clone();
            for (upper, id, serial) in &*base.replaced {
                let serial =
                    layers[index].replaced.get(id).copied().unwrap_or(layered_serial(index, *serial));
                layers[index + 1 + upper].replaced.insert(id.clone(), serial);
            }
            bases.push(base);
        }
        let earlier = earlier.map_or_else(Arc::default, |earlier| earlier.version.catalog.clone());
        let version = Version {
            bases: files[..bases.len()].iter().map(|file| file.version.clone()).collect(),
            ..Version::new(top.commit.clone(), Catalog::layered(layers, &earlier)?)
        };
        Ok(Self { version: Arc::new(version), top, bases })
    }

    pub fn is_of(&self, files: &[StackedFile]) -> bool {
        let versions = self.version.bases.iter().chain([&self.top]);
        versions.zip(files).all(|(version, file)| Arc::ptr_eq(version, &file.version))
    }
}

fn check_models(files: &[StackedFile]) -> Result<()> {
    let describe = |file: &Catalog| match (&file.embedder, file.dictionary.dimension) {
        (Some(id), _) => id.to_string(),
        (None, Some(dimension)) => format!("supplied vectors of {dimension} dimensions"),
        (None, None) => "no model".to_owned(),
    };
    let settled = || files.iter().enumerate().filter(|(_, file)| file.version.catalog.has_origin());
    for (index, StackedFile { version, path }) in settled() {
        for (_, upper) in settled().filter(|&(upper, _)| upper > index) {
            let (base, upper) = (&version.catalog, &upper.version.catalog);
            let dimensions = base.dictionary.dimension.zip(upper.dictionary.dimension);
            if check_embedder(upper.embedder.as_ref(), base.embedder.as_ref()).is_err()
                || dimensions.is_some_and(|(base, upper)| base != upper)
            {
                let name = path
                    .as_ref()
                    .map_or_else(|| format!("number {}", index + 1), |it| it.display().to_string());
                return Err(Error::BaseMismatch {
                    base: name,
                    model: describe(base),
                    expected: describe(upper),
                });
            }
        }
    }
    Ok(())
}

impl Base {
    /// `files` are the base and those above it.
    fn new(files: &[StackedFile], earlier: Option<&Self>) -> Result<Self> {
        let original = files[0].version.catalog.clone();
        let earlier = earlier.filter(|earlier| Arc::ptr_eq(&earlier.original, &original));
        let (mut shared, mut amendments) = (Vec::new(), Vec::new());
        for upper in files[1..].iter().map(|file| &file.version.catalog) {
            let mut shadowed = Vec::new();
            for (ordinal, segment) in upper.segments.iter().enumerate() {
                let known =
                    earlier.and_then(|it| it.shared.iter().find(|(known, _)| Arc::ptr_eq(known, segment)));
                let indexes = known
                    .map_or_else(|| shared_records(segment, &original), |(_, known)| Ok(known.clone()))?;
                for &index in &*indexes {
                    let record = upper.record(ordinal, index as usize)?;
                    shadowed.extend(upper.is_head(record)?.then(|| record.id.into()));
                }
                shared.push((segment.clone(), indexes));
            }
            shadowed.sort_unstable();
            let properties =
                Some(upper.properties.clone()).filter(|properties| !properties.overrides.is_empty());
            amendments.push(Amendments { properties, shadowed });
        }
        let mut base =
            Self { amended: original.clone(), original, shared, amendments, replaced: Arc::default() };
        match earlier.filter(|earlier| earlier.has_amendments(&base.amendments)) {
            Some(earlier) => {
                (base.amended, base.replaced) = (earlier.amended.clone(), earlier.replaced.clone())
            }
            None if base.amendments.iter().all(|it| it.properties.is_none() && it.shadowed.is_empty()) => {}
            None => base.amend()?,
        }
        Ok(base)
    }

    fn has_amendments(&self, others: &[Amendments]) -> bool {
        // Properties are shared from commit to commit, and comparing their contents would take longer than a query.
        let key = |it: &Amendments| it.properties.as_ref().map(Arc::as_ptr);
        self.amendments.iter().zip(others).all(|(a, b)| key(a) == key(b) && a.shadowed == b.shadowed)
    }

    fn amend(&mut self) -> Result<()> {
        // Segments remember which of their records are live, so the amended base opens its own.
        let own = Catalog::default().with_sections(&self.original.sections(), self.original.totals)?;
        let (mut changes, mut replaced) = (Changes::new(Writer::in_memory()?, own, None)?, Vec::new());
        changes.is_transient = true;
        for (upper, Amendments { properties, shadowed }) in self.amendments.iter().enumerate() {
            let overrides = properties.iter().flat_map(|properties| &properties.overrides);
            for id in shadowed {
                let is_anew =
                    properties.as_ref().and_then(|it| it.overrides.get(&**id)) == Some(&Override::Hidden);
                if let (true, false, Some(head)) = (changes.delete(id)?, is_anew, self.original.find(id)?) {
                    replaced.push((upper, id.clone(), head.row.serial));
                }
            }
            for (id, overriding) in overrides {
                let Override::Judged(judgement) = overriding else {
                    changes.delete(id)?;
                    continue;
                };
                if changes.contains(id)? {
                    judgement.outcome.map_or(Ok(()), |outcome| changes.set_outcome(id, outcome))?;
                    judgement
                        .metadata
                        .iter()
                        .try_for_each(|(key, it)| changes.set_metadata(id, key, it.as_ref()))?;
                }
            }
        }
        changes.flush()?;
        let mut amended = changes.catalog;
        amended.take_after(&self.original);
        (self.amended, self.replaced) = (Arc::new(amended), replaced.into());
        Ok(())
    }
}

fn shared_records(segment: &Segment, base: &Catalog) -> Result<Arc<[u32]>> {
    let lists = base.segments.iter().map(|other| segment.shared_with(other));
    let mut indexes = lists.collect::<Result<Vec<_>>>()?.concat();
    indexes.sort_unstable();
    indexes.dedup();
    Ok(indexes.into())
}
