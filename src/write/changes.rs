//! Everything that one commit will change.

use std::sync::Arc;

use super::commit::Spares;
use super::draft::{Draft, Drafts, drafted_bytes};
use super::intake::Intake;
use super::interner::Interner;
use super::policy::Bounds;
use super::recall::Recalling;
use super::validate::{self, Validator};
use crate::catalog::{Catalog, Membership, Record};
use crate::error::{Error, Result};
use crate::format::commit::{DIMENSION, ERASURE_DUE, FINGERPRINT, MODEL, NAME, Receipt};
use crate::format::dictionary::GoalId;
use crate::format::section::Span;
use crate::format::segment::DELETED;
use crate::limits;
use crate::storage::Writer;
use crate::types::{Embedder, EmbedderId, Episode, Override, Properties, Scope, Step, Value, check_embedder};

pub(crate) struct Changes {
    /// The database with the changes that have been flushed. Its embedder, dimension and next serial number are
    /// kept current.
    pub(super) catalog: Catalog,
    /// The episodes that may be changed. The catalog has the others too, since upkeep needs them.
    pub(super) membership: Membership,
    pub(super) drafts: Drafts,
    /// About the memory that the drafts take.
    pub(super) drafted: usize,
    pub(super) has_flushed: bool,
    pub(super) spares: Spares,
    pub bounds: Bounds,
    /// Whether the database has yet to get its first episode.
    #[cfg_attr(not(feature = "import"), expect(dead_code, reason = "only an import asks"))]
    pub is_new: bool,
    /// Whether content that this transaction wrote has been replaced or removed again, so that the file may
    /// need erasing.
    pub(super) has_dropped_content: bool,
    pub(super) has_new_properties: bool,
    /// Whether the changes only alter how a base is read, so that no dead space has to be counted or erased.
    pub(super) is_transient: bool,
    /// The receipts to write in place of the file's. An empty list drops those.
    pub receipts: Option<Vec<Receipt>>,
    pub(super) interner: Interner,
    pub embedder: Option<Arc<dyn Embedder>>,
    /// Bases and earlier attempts at these changes, whose embeddings need not be computed again.
    pub embedded: Vec<Arc<Catalog>>,
    /// Declared last so that it is dropped last: its rollback truncates the file, which nothing may still have
    /// mapped.
    pub writer: Writer,
}

impl Changes {
    pub fn new(writer: Writer, base: Catalog, embedder: Option<Arc<dyn Embedder>>) -> Result<Self> {
        let (interner, id) = (Interner::new(&base), embedder.as_ref().map(|embedder| embedder.id()));
        let is_new = !base.has_origin();
        let mut changes = Self {
            catalog: base,
            membership: Membership::default(),
            drafts: Drafts::new(),
            drafted: 0,
            has_flushed: false,
            spares: Spares::default(),
            bounds: Bounds::default(),
            embedded: Vec::new(),
            is_new,
            has_dropped_content: false,
            has_new_properties: false,
            is_transient: false,
            receipts: None,
            interner,
            embedder,
            writer,
        };
        if let Some(id) = id {
            changes.adopt(Some(&id), Some(id.dimension()))?;
        }
        Ok(changes)
    }

    /// Stamps all that is stored with `scope`, and lets no other episode be changed.
    pub fn scoped(self, scope: &Scope) -> Result<Self> {
        Ok(Self { membership: Membership::new(scope, &self.catalog)?, ..self })
    }

    pub fn scope(&self) -> &Scope {
        &self.membership.scope
    }

    /// Uses `embedder` from now on, or refuses if the vectors in the file or the changes so far come from
    /// elsewhere.
    pub fn set_embedder(&mut self, embedder: Arc<dyn Embedder>) -> Result<()> {
        let id = embedder.id();
        self.adopt(Some(&id), Some(id.dimension()))?;
        self.embedder = Some(embedder);
        Ok(())
    }

    /// The database without the changes that are still in memory.
    pub fn base(&self) -> &Catalog {
        &self.catalog
    }

    pub fn is_empty(&self) -> bool {
        self.drafts.is_empty() && self.receipts.is_none() && !self.has_new_properties && !self.has_flushed
    }

    /// Fails if an earlier write did.
    pub fn check_sound(&self) -> Result<()> {
        self.writer.out.check_sound()
    }

    /// Records `embedder` and `dimension` in a new file. Otherwise, fails unless they match the file's.
    pub fn adopt(&mut self, embedder: Option<&EmbedderId>, dimension: Option<usize>) -> Result<()> {
        let has_begun = self.has_flushed || !self.interner.is_untouched() || !self.drafts.is_empty();
        if self.catalog.has_origin() || has_begun {
            check_embedder(self.catalog.embedder.as_ref(), embedder)?;
        } else if let Some(id) = embedder {
            let out = &mut self.writer.out;
            out.begin(MODEL, Span::default())?;
            out.column(NAME, id.name().as_bytes())?;
            out.column(FINGERPRINT, id.recorded_fingerprint().as_bytes())?;
            out.column(DIMENSION, &[id.dimension() as u32])?;
            self.catalog.embedder_section = Some(out.finish()?);
            self.catalog.embedder = Some(id.clone());
        }
        match (self.catalog.dictionary.dimension, dimension) {
            (Some(expected), Some(found)) if expected != found => {
                return Err(Error::Dimension { place: "the other database".into(), expected, found });
            }
            (known, _) => self.catalog.dictionary.dimension = known.or(dimension),
        }
        Ok(())
    }

    /// The head of episode `id` in the catalog.
    pub(super) fn stored(&self, id: &str) -> Result<Option<Record<'_>>> {
        let (all, skipped) = (self.catalog.segments.len(), self.interner.spilled.segments_without(id));
        let count = if skipped.end == all { skipped.start } else { all };
        Ok(self.catalog.find_among(0..count, id)?.filter(|record| !record.has_flag(DELETED)))
    }

    /// The same, if it is in the scope.
    fn own(&self, id: &str) -> Result<Option<Record<'_>>> {
        self.membership.admit(self.stored(id)?)
    }

    /// The serial number of episode `id`, if it exists with the changes so far. It fails if another scope has the id.
    fn serial_of(&self, id: &str) -> Result<Option<u64>> {
        match self.drafts.get(id) {
            Some(draft) => Ok((!draft.deleted).then_some(draft.serial)),
            None => match self.stored(id)? {
                head @ Some(_) if self.membership.admit(head)?.is_none() => {
                    Err(Error::DuplicateId { id: id.into() })
                }
                head => Ok(head.map(|head| head.row.serial)),
            },
        }
    }

    pub fn contains(&self, id: &str) -> Result<bool> {
        self.drafts.get(id).map_or_else(|| Ok(self.own(id)?.is_some()), |draft| Ok(!draft.deleted))
    }

    pub fn check_unused(&self, id: &str) -> Result<()> {
        self.serial_of(id)?.map_or(Ok(()), |_| Err(Error::DuplicateId { id: id.into() }))
    }

    /// Replaces everything known of episode `id` with `draft`, a whole episode or a tombstone.
    pub(super) fn put(&mut self, id: &str, mut draft: Box<Draft>) -> Result<()> {
        let serial = self.serial_of(id)?;
        for (key, value) in self.scope().clone().iter().filter(|_| !draft.deleted) {
            let stamp = self.intake().metadata_row(key, value)?;
            draft.metadata.retain(|row| row.key != stamp.key);
            draft.metadata.push(stamp);
        }
        if let Some(earlier) = self.drafts.get(id) {
            self.has_dropped_content |= !draft.extends && !draft.has_content_of(earlier);
            draft.extends &= earlier.extends || !earlier.revises || earlier.first_step > 0;
        }
        if serial.is_some() && !draft.extends {
            // A receipt says that a log's episodes are here as the log has them.
            (self.catalog.receipts, self.receipts) = (None, None);
        }
        draft.revises = self.drafts.get(id).map_or(serial.is_some(), |earlier| earlier.revises);
        let next_serial = &mut self.catalog.totals.next_serial;
        draft.serial =
            serial.unwrap_or_else(|| std::mem::replace(next_serial, next_serial.saturating_add(1)));
        self.drafted += draft.bytes();
        self.spares.count_episode();
        self.drafts.insert(id.into(), draft);
        Ok(())
    }

    /// Gives episode `id`, which has just been put, the serial number that it has in the file being rewritten.
    pub(super) fn keep_serial(&mut self, id: &str, serial: u64) {
        self.drafts.get_mut(id).into_iter().for_each(|draft| draft.serial = serial);
        self.skip_serials(serial.saturating_add(1));
    }

    /// Gives out no serial number below `next` from now on.
    pub fn skip_serials(&mut self, next: u64) {
        self.catalog.totals.next_serial = self.catalog.totals.next_serial.max(next);
    }

    /// Stores `episode`, in place of any with its id.
    pub fn store(&mut self, episode: Episode) -> Result<()> {
        self.store_as(episode, false)
    }

    /// If it `extends` the one with its id, what it lacks of that is not erased: it was only cut short.
    pub fn store_as(&mut self, mut episode: Episode, extends: bool) -> Result<()> {
        // Rounded vectors would pass for exact ones.
        if episode.provenance.is_rounded && episode.has_vectors() {
            return Err(Error::Reduced);
        }
        // Refuse now what belongs to another scope, so that none of its texts is written.
        if !self.scope().is_empty() {
            self.serial_of(&episode.id)?;
            self.scope().stamp(&episode.id, &mut episode.metadata)?;
        }
        let dimension = self.validate(|validator| validator.episode(&mut episode))?;
        self.make_room()?;
        self.catalog.dictionary.dimension = dimension;
        let mut draft = self.intake().episode(&episode)?;
        draft.extends = extends;
        self.put(&episode.id, draft)
    }

    /// Stores an episode that has been stored before, and leaves its texts pending.
    pub fn store_again(&mut self, mut episode: Episode) -> Result<()> {
        self.catalog.dictionary.dimension = self.validate(|validator| validator.episode(&mut episode))?;
        let draft = self.intake().episode(&episode)?;
        self.put(&episode.id, draft)
    }

    pub fn append(&mut self, id: &str, mut step: Step) -> Result<()> {
        let (unfinished, position) = self.inspect(id, |draft| (draft.unfinished, draft.len()))?;
        if !unfinished {
            return Err(Error::Finished { id: id.into() });
        }
        limits::check(format_args!("episode {id:?}"), position + 1, "steps", limits::STEPS)?;
        let dimension = self.validate(|validator| validator.step(id, position, &mut step))?;
        self.make_room()?;
        self.catalog.dictionary.dimension = dimension;
        let (goal, mut objects) = (self.last_goal(id)?, Vec::new());
        let added = self.intake().step(&step, goal)?;
        step.state.iter().try_for_each(|state| self.intake().state(state, None, &mut objects))?;
        self.drafted += drafted_bytes(0, 1, objects.len());
        self.revise(id, |draft| {
            draft.steps.push(added);
            draft.objects.extend(objects);
        })
    }

    pub fn finish(&mut self, id: &str) -> Result<()> {
        self.revise(id, |draft| draft.unfinished = false)
    }

    pub fn set_outcome(&mut self, id: &str, outcome: Option<f64>) -> Result<()> {
        validate::number(outcome, format_args!("episode {id:?}, outcome"))?;
        self.revise(id, |draft| draft.outcome = outcome)
    }

    /// Sets a metadata key, or removes it.
    pub fn set_metadata(&mut self, id: &str, key: &str, value: Option<&Value>) -> Result<()> {
        let mut rows = self.inspect(id, |draft| draft.metadata.clone())?;
        self.scope().check(format_args!("episode {id:?}"), key, value)?;
        if self.scope().iter().any(|(own, _)| own == key) {
            return Ok(());
        }
        let key_id = self.interner.find_text(&self.writer.out, key)?;
        let old = rows.extract_if(.., |row| Some(row.key) == key_id).next();
        if let Some(value) = value {
            validate::metadata(id, key, value)?;
            limits::check(
                format_args!("episode {id:?}"),
                rows.len() + 1,
                "metadata keys",
                limits::METADATA_KEYS,
            )?;
            rows.push(self.intake().metadata_row(key, value)?);
        }
        self.has_dropped_content |= old.is_some_and(|old| !rows.contains(&old));
        self.revise(id, |draft| draft.metadata = rows)
    }

    /// Returns whether there was such an episode.
    pub fn delete(&mut self, id: &str) -> Result<bool> {
        let existed = self.contains(id)?;
        if existed {
            self.put(id, Box::new(Draft { deleted: true, ..Draft::default() }))?;
        }
        Ok(existed)
    }

    pub fn properties_mut(&mut self) -> &mut Properties {
        self.has_new_properties = true;
        Arc::make_mut(&mut self.catalog.properties)
    }

    pub fn set_properties(&mut self, properties: &Arc<Properties>) {
        self.has_new_properties |= self.catalog.properties != *properties;
        self.catalog.properties = properties.clone();
    }

    pub fn set_file_metadata(&mut self, key: &str, new: Option<Value>) {
        let old = self.catalog.properties.metadata.get(key);
        if old != new.as_ref() {
            self.has_dropped_content |= old.is_some();
            let metadata = &mut self.properties_mut().metadata;
            metadata.remove(key);
            metadata.extend(new.map(|new| (key.to_owned(), new)));
        }
    }

    /// Sets what the file does to its bases' episode `id`, and returns whether that was anything.
    pub fn set_override(&mut self, id: &str, new: Option<Override>) -> bool {
        let metadata = |it: Option<&Override>| match it {
            Some(Override::Judged(judgement)) => judgement.metadata.clone(),
            _ => Default::default(),
        };
        let old = self.catalog.properties.overrides.get(id);
        let (existed, kept) = (old.is_some(), metadata(new.as_ref()));
        self.has_dropped_content |=
            metadata(old).iter().any(|(key, value)| value.is_some() && kept.get(key) != Some(value));
        if old != new.as_ref() {
            let overrides = &mut self.properties_mut().overrides;
            overrides.remove(id);
            overrides.extend(new.map(|new| (id.to_owned(), new)));
        }
        existed
    }

    /// Whether an episode loses an id, text, vector, state, goal or metadata value, which the file would
    /// still hold.
    pub fn deletes_content(&self) -> bool {
        let stored = |id| Draft::whole(&self.catalog, self.stored(id).ok()??).ok();
        let mut replacements =
            self.drafts.iter().filter(|(_, draft)| draft.revises && draft.first_step == 0 && !draft.extends);
        // An old version that cannot be read is assumed to lose content.
        self.has_dropped_content
            || replacements.any(|(id, draft)| stored(id).is_none_or(|old| !draft.has_content_of(&old)))
    }

    /// Flags the commit as needing a compaction to erase deleted bytes, or fails if the file cannot be
    /// rewritten.
    pub fn promise_erasure(&mut self) -> Result<()> {
        if !self.catalog.totals.is_erasure_due() {
            self.writer.check_replaceable()?;
        }
        self.catalog.totals.flags |= ERASURE_DUE;
        Ok(())
    }

    fn next_version(&self, id: &str) -> Result<Draft> {
        let head = self.own(id)?.filter(|_| !self.drafts.contains_key(id));
        Draft::continuing(&head.ok_or_else(|| Error::NoSuchEpisode { id: id.into() })?)
    }

    fn inspect<T>(&self, id: &str, read: impl FnOnce(&Draft) -> T) -> Result<T> {
        match self.drafts.get(id).filter(|draft| !draft.deleted) {
            Some(draft) => Ok(read(draft)),
            None => Ok(read(&self.next_version(id)?)),
        }
    }

    fn revise(&mut self, id: &str, change: impl FnOnce(&mut Draft)) -> Result<()> {
        if let Some(draft) = self.drafts.get_mut(id).filter(|draft| !draft.deleted) {
            change(draft);
        } else {
            let mut draft = Box::new(self.next_version(id)?);
            change(&mut draft);
            self.drafted += draft.bytes();
            self.drafts.insert(id.into(), draft);
        }
        Ok(())
    }

    /// Runs `check`, and returns the dimension that the file has with the checked input in it.
    fn validate(&self, check: impl FnOnce(&mut Validator) -> Result<()>) -> Result<Option<usize>> {
        let mut validator = Validator::new(&self.catalog, self.embedder.is_some());
        check(&mut validator).map(|()| validator.dimension)
    }

    /// Embeds the pending texts if a batch is full, and writes what is due. Call it before changing an episode, so
    /// that a failing embedder leaves none half stored.
    pub(super) fn make_room(&mut self) -> Result<()> {
        self.writer.out.check_interrupt()?;
        if self.interner.has_full_batch() {
            self.embed_pending()?;
        }
        self.write_if_due()
    }

    pub fn embed_pending(&mut self) -> Result<()> {
        let Some(embedder) = self.embedder.as_deref() else { return Ok(()) };
        self.interner.embed_pending(&mut self.writer.out, &Recalling { embedder, known: &self.embedded })
    }

    pub(super) fn intake(&mut self) -> Intake<'_> {
        Intake {
            interner: &mut self.interner,
            out: &mut self.writer.out,
            embeds: self.catalog.embedder.is_some(),
        }
    }

    /// The goal in force at the end of episode `id`.
    fn last_goal(&self, id: &str) -> Result<GoalId> {
        let (last, first_step, goal) = self
            .inspect(id, |draft| (draft.steps.last().map(|step| step.goal), draft.first_step, draft.goal))?;
        match self.catalog.find(id)? {
            Some(head) if last.is_none() && first_step > 0 => self.catalog.goal_after(head, first_step),
            _ => Ok(last.unwrap_or(goal)),
        }
    }
}
