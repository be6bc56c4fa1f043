//! A transaction that was made on a snapshot without the lock, and is still to be put into the file.

use std::collections::HashSet;
use std::sync::Arc;

use super::changes::Changes;
use super::copier::Copier;
use super::version::Version;
use crate::catalog::{Catalog, Record};
use crate::error::Result;
use crate::query::EpisodeView;
use crate::storage::Writer;
use crate::types::Episode;

/// With no more records than this, looking each up costs less than finding what others have changed.
const FEW_RECORDS: usize = 256;

#[derive(Clone)]
pub(crate) struct Staged {
    /// The database as the transaction would leave it, were it the only one.
    pub catalog: Arc<Catalog>,
    base: Arc<Version>,
    /// The latest version that it is known to agree with.
    pub checked: Arc<Version>,
    pub deletes_content: bool,
    pub scratch: Arc<Writer>,
}

impl Staged {
    /// Ends `changes`, which were made to `base` in scratch.
    pub fn new(mut changes: Changes, base: Arc<Version>) -> Result<Self> {
        changes.flush()?;
        let Changes { catalog, has_dropped_content: deletes_content, writer: scratch, .. } = changes;
        Ok(Self {
            catalog: Arc::new(catalog),
            checked: base.clone(),
            base,
            deletes_content,
            scratch: scratch.into(),
        })
    }

    fn first_segment(&self) -> usize {
        self.base.catalog.segments.len()
    }

    fn records(&self) -> impl Iterator<Item = Result<Record<'_>>> {
        let segments = self.catalog.segments.iter().enumerate().skip(self.first_segment());
        segments.flat_map(|(ordinal, segment)| segment.all_records(ordinal))
    }

    /// The id of one of the episodes that it changes.
    pub fn first_id(&self) -> Option<&str> {
        self.records().next()?.ok().map(|record| record.id)
    }

    pub fn ids(&self) -> Result<HashSet<String>> {
        self.records().map(|record| Ok(record?.id.to_owned())).collect()
    }

    /// Whether it is `small`, and changes nothing but its own episodes, and so can be in one commit with others like it.
    pub fn may_share_commit(&self, small: u64) -> bool {
        let (old, new) = (&self.base.catalog, &self.catalog);
        self.scratch.out.position() <= small
            && !self.deletes_content
            && self.leaves_receipts()
            && has_settings_of(old, new)
    }

    pub fn changes(&self, id: &str) -> Result<bool> {
        let record = self.catalog.find_among(self.first_segment()..self.catalog.segments.len(), id)?;
        Ok(record.is_some())
    }

    /// Whether other writers have left its episodes alone up to `later`, which was read after `checked`.
    pub fn agrees_with(&mut self, later: &Arc<Version>) -> Result<bool> {
        let agrees = self.is_untouched_in(later)?;
        if agrees {
            self.checked = later.clone();
        }
        Ok(agrees)
    }

    fn is_untouched_in(&self, later: &Version) -> Result<bool> {
        let checked = &self.checked;
        let (old, new) = (&checked.catalog, &later.catalog);
        if Arc::ptr_eq(old, new) {
            return Ok(true);
        }
        if !has_settings_of(old, new) {
            return Ok(false);
        }
        let differs = |id: &str| Ok(episode(old, id)? != episode(new, id)?);
        let mut verdicts: Box<dyn Iterator<Item = Result<bool>>> =
            if self.records().nth(FEW_RECORDS).is_some() && checked.is_continued_by(later) {
                Box::new(old.ids_changed_by(new)?.into_iter().map(|id| Ok(self.changes(id)? && differs(id)?)))
            } else {
                Box::new(self.records().map(|record| differs(record?.id)))
            };
        verdicts.find(|verdict| !matches!(verdict, Ok(false))).transpose().map(|found| found.is_none())
    }

    /// Makes the same changes in `target`, which has just begun on `checked`.
    pub fn apply(&self, target: &mut Changes) -> Result<()> {
        if !Arc::ptr_eq(&self.checked, &self.base) {
            return self.merge_into(target);
        }
        target.writer.restrict_like(&self.scratch)?;
        // Nothing came between, so the ids hold and the sections are copied as they are.
        let (old, mut sections) = (self.base.catalog.sections(), self.catalog.sections());
        let mut new =
            Vec::from_iter(sections.iter_mut().filter(|new| !old.iter().any(|old| Arc::ptr_eq(old, new))));
        new.sort_by_key(|section| section.link().offset);
        for section in new {
            *section = target.writer.out.copy(section)?;
        }
        target.catalog = target.catalog.with_sections(&sections, self.catalog.totals)?;
        Ok(())
    }

    /// Like `apply`, where `target` may have changes to other episodes.
    pub fn merge_into(&self, target: &mut Changes) -> Result<()> {
        target.writer.restrict_like(&self.scratch)?;
        self.replay(target)?;
        self.give_receipts(target)
    }

    /// Stores its episodes in `target`, and deletes those that it has deleted.
    pub fn replay(&self, target: &mut Changes) -> Result<()> {
        target.set_properties(&self.catalog.properties);
        for record in self.records() {
            let id = record?.id;
            // One that was deleted and then stored anew goes to the end of the order.
            if self
                .catalog
                .find(id)?
                .is_none_or(|head| head.row.serial >= self.base.catalog.totals.next_serial)
            {
                target.delete(id)?;
            }
        }
        Copier::replay(&self.catalog, self.first_segment(), target)
    }

    fn leaves_receipts(&self) -> bool {
        let (old, new) = (&self.base.catalog, &self.catalog);
        let is_kept = new.receipts.as_ref().map(Arc::as_ptr) == old.receipts.as_ref().map(Arc::as_ptr);
        // With none to drop, the catalog does not show whether it would have dropped those that came since.
        let replaces = new.totals.retired_bytes > old.totals.retired_bytes;
        is_kept && (old.receipts.is_some() || !replaces)
    }

    /// Gives `target` the receipts that hold once both this and the commits up to `checked` are in it.
    pub fn give_receipts(&self, target: &mut Changes) -> Result<()> {
        let (base, latest) = (&self.base.catalog, &self.checked.catalog);
        let link = |catalog: &Catalog| catalog.receipts.as_ref().map(|section| section.link());
        if self.leaves_receipts() {
            return Ok(());
        }
        // A receipt says that a log's episodes are all here, which another writer may have made untrue.
        let holds = self.base.is_continued_by(&self.checked)
            && (link(base), base.totals.retired_bytes) == (link(latest), latest.totals.retired_bytes);
        target.receipts = Some(if holds { self.catalog.receipts()? } else { Vec::new() });
        Ok(())
    }
}

/// Whether the two have the same model, dimension and properties.
fn has_settings_of(old: &Catalog, new: &Catalog) -> bool {
    (old.has_origin(), &old.embedder, old.totals.dimension, &old.properties)
        == (new.has_origin(), &new.embedder, new.totals.dimension, &new.properties)
}

fn episode(catalog: &Arc<Catalog>, id: &str) -> Result<Option<Episode>> {
    catalog.find(id)?.map(|head| EpisodeView::new(catalog, head)?.to_episode()).transpose()
}
