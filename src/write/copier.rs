//! Copying episodes from one file into another, embeddings included: the core of compaction,
//! merging, salvage and a change of model.

use std::collections::HashMap;

use super::changes::Changes;
use super::draft::Draft;
use crate::catalog::{Catalog, Dictionary, Record};
use crate::error::{Error, Result};
use crate::format::dictionary::{
    ABSENT, GOALS, GoalId, OBJECTS, ObjectId, TEXTS, Table, TextId, VECTORS, VectorId,
};
use crate::format::segment::TEXT_VALUE;
use crate::format::states::Content;
use crate::interrupt::Stage;
use crate::limits;
use crate::types::{
    EmbedderId, Episode, Object, Retention, Value, check_embedder, embedder_required, may_be_misread,
};

/// Stands for a text or an object that salvage could not read.
const GAP: &str = "[lost to damage]";
/// The metadata key that salvage sets on an episode with a gap.
const INCOMPLETE: &str = "incomplete";
/// In a change of model, no more texts than this wait to be embedded, so that the episodes count its progress.
const MOST_PENDING: usize = 64;
/// The ids that are remembered in each table. Past that they are forgotten, and found again by their contents.
const MOST_MEMOISED: usize = 800_000;

/// Which of the source's embeddings are computed again, and not copied.
#[derive(Clone, Copy, PartialEq)]
enum Renewal {
    None,
    /// Those that an outdated model may have got wrong.
    Misread,
    All {
        keeps_supplied: bool,
    },
}

/// The supplied vectors that a change of model has left behind, by whether a text took their place.
#[derive(Clone, Copy, Default)]
pub(crate) struct LeftBehind {
    pub replaced: u64,
    pub dropped: u64,
}

pub(crate) struct Copier<'a> {
    source: &'a Dictionary,
    target: &'a mut Changes,
    /// Whether unreadable content is left out or replaced with a placeholder (a *gap*), instead of failing
    /// the copy.
    is_salvage: bool,
    /// The errors that caused gaps in the episode being copied.
    gaps: Vec<Error>,
    /// For each table, the target's id for each of the source's.
    copied: [HashMap<u32, u32>; 4],
    renewal: Renewal,
    left_behind: LeftBehind,
}

impl<'a> Copier<'a> {
    /// Refuses a source whose vectors cannot be compared with the target's.
    pub fn new(
        source: &'a Dictionary,
        embedder: Option<&EmbedderId>,
        target: &'a mut Changes,
    ) -> Result<Self> {
        target.adopt(embedder, source.dimension)?;
        let ids = target.base().embedder.as_ref().zip(embedder);
        let is_newer = ids.is_some_and(|(ours, theirs)| ours.supersedes(theirs));
        Ok(Self::renewing(if is_newer { Renewal::Misread } else { Renewal::None }, source, target))
    }

    fn renewing(renewal: Renewal, source: &'a Dictionary, target: &'a mut Changes) -> Self {
        let (gaps, copied, left_behind) = Default::default();
        Self { source, target, is_salvage: false, gaps, copied, renewal, left_behind }
    }

    /// Computes damaged embeddings again, if the target has the embedder, and marks any other damage as a
    /// gap.
    pub fn salvaging(self) -> Self {
        Self { is_salvage: true, ..self }
    }

    /// Copies every episode of `source`, or none of them.
    pub fn copy_all(source: &Catalog, target: &mut Changes) -> Result<()> {
        source.check_writable()?;
        if !source.has_origin() {
            return Ok(());
        }
        source.each_head(0)?.try_for_each(|head| target.check_unused(head?.id))?;
        let mut copied = 0;
        let mut copier = Copier::new(&source.dictionary, source.embedder.as_ref(), target)?;
        let outcome =
            copier.each(source, 0, |copier, head| copier.copy_whole(source, head).map(|()| copied += 1));
        if outcome.is_err() && target.check_sound().is_ok() {
            let undo = |target: &mut Changes| {
                source.each_head(0)?.take(copied).try_for_each(|head| target.delete(head?.id).map(drop))
            };
            undo(target).unwrap_or_else(|_| target.writer.out.fail());
        }
        outcome
    }

    /// Copies `source` into a new file. Those of one file keep their serial numbers, so that cursors hold.
    pub fn rewrite(source: &Catalog, target: &mut Changes) -> Result<()> {
        Copier::revise(source, target, |_| Ok(None))
    }

    /// Makes `target`, a rewrite of `earlier`, one of `later`, which is a later commit of the same file. It leaves
    /// alone the episodes that it `is_own`. Returns how many steps and episodes that took.
    pub fn catch_up(
        earlier: &Catalog,
        later: &Catalog,
        target: &mut Changes,
        is_own: impl Fn(&str) -> Result<bool>,
    ) -> Result<usize> {
        let whole =
            |catalog: &Catalog, id| catalog.find(id)?.map(|head| Draft::whole(catalog, head)).transpose();
        let (mut copier, mut work) = (Copier::new(&later.dictionary, later.embedder.as_ref(), target)?, 0);
        for id in earlier.ids_changed_by(later)? {
            match (whole(earlier, id)?, whole(later, id)?) {
                (Some(old), Some(new)) if old.is_same_as(&new) => {}
                _ if is_own(id)? => {}
                (_, Some(new)) => {
                    let serial = new.serial;
                    work += 1 + new.steps.len();
                    copier.copy(id, new, None)?;
                    copier.target.keep_serial(id, serial);
                }
                (_, None) => work += usize::from(copier.target.delete(id)?),
            }
        }
        target.skip_serials(later.totals.next_serial);
        Ok(work)
    }

    /// Stores the episodes whose heads are in the segments from `first` on, in place of any with their ids. What
    /// they lack of those is the caller's to erase.
    pub fn replay(source: &Catalog, first: usize, target: &mut Changes) -> Result<()> {
        Copier::new(&source.dictionary, source.embedder.as_ref(), target)?.each(
            source,
            first,
            |copier, head| {
                copier.copy(head.id, Draft { extends: true, ..Draft::whole(source, head)? }, None).map(drop)
            },
        )
    }

    /// Like [`rewrite`](Self::rewrite), but every text is embedded by the target's model.
    pub fn reembed(source: &Catalog, target: &mut Changes, on_episode: impl FnMut(LeftBehind)) -> Result<()> {
        let keeps_supplied =
            check_embedder(source.embedder.as_ref(), target.base().embedder.as_ref()).is_ok();
        let copier = Copier::renewing(Renewal::All { keeps_supplied }, &source.dictionary, target);
        copier.each_anew(source, |_| Ok(None), on_episode)
    }

    /// Like [`rewrite`](Self::rewrite), but an episode that `revised` gives anew is stored as that.
    pub fn revise(
        source: &Catalog,
        target: &mut Changes,
        revised: impl FnMut(Record) -> Result<Option<Episode>>,
    ) -> Result<()> {
        Copier::new(&source.dictionary, source.embedder.as_ref(), target)?.each_anew(source, revised, |_| {})
    }

    fn each_anew(
        mut self,
        source: &'a Catalog,
        mut revised: impl FnMut(Record) -> Result<Option<Episode>>,
        mut on_episode: impl FnMut(LeftBehind),
    ) -> Result<()> {
        match self.renewal {
            Renewal::All { .. } => source.check_understood()?,
            _ => source.check_writable()?,
        }
        self.copy_properties(source)?;
        self.each(source, 0, |copier, head| {
            let episode = revised(head)?;
            let id = episode.as_ref().map_or(head.id, |episode| &episode.id).to_owned();
            copier.target.check_unused(&id)?;
            match episode {
                Some(episode) => copier.target.store(episode)?,
                None => copier.copy_whole(source, head)?,
            }
            if source.bases() == 0 {
                copier.target.keep_serial(&id, head.row.serial);
            }
            if copier.target.interner.pending() >= MOST_PENDING {
                copier.target.embed_pending()?;
            }
            on_episode(copier.left_behind);
            Ok(())
        })?;
        self.target.skip_serials(source.totals.next_serial);
        Ok(())
    }

    /// They are written first, so that a file which is cut short still has them.
    fn copy_properties(&mut self, source: &Catalog) -> Result<()> {
        self.target.set_properties(&source.properties);
        if !source.passes_on_overrides() && !source.properties.overrides.is_empty() {
            self.target.properties_mut().overrides.clear();
        }
        // Weights that were fitted to one model's cosines do not suit another's.
        let tuned =
            if matches!(self.renewal, Renewal::All { .. }) { &Default::default() } else { source.tuned() };
        if source.properties.tuned != *tuned {
            self.target.properties_mut().tuned = tuned.clone();
        }
        // The bounds were those of the top file alone.
        if source.bases() > 0 && source.properties.retention != Retention::new() {
            self.target.properties_mut().retention = Retention::new();
        }
        if self.target.is_empty() { Ok(()) } else { self.target.flush() }
    }

    /// Takes ids for those of the file that has `head`.
    fn read_from(&mut self, source: &'a Catalog, head: Record) {
        let dictionary = source.dictionary_of(head.ordinal);
        if !std::ptr::eq(self.source, dictionary) {
            (self.source, self.copied) = (dictionary, Default::default());
        }
    }

    /// Calls `copy` for each head in the segments from `first` on, in the order of their arrival.
    fn each(
        &mut self,
        source: &'a Catalog,
        first: usize,
        mut copy: impl FnMut(&mut Self, Record) -> Result<()>,
    ) -> Result<()> {
        let heads = source.each_head(first)?;
        let total = heads.len();
        if first == 0 {
            source.files().flat_map(|(file, _)| file.sections()).for_each(|section| section.forget_checks());
        }
        self.target.expect(total);
        for (head, done) in heads.zip(1..) {
            let head = head?;
            self.read_from(source, head);
            copy(self, head)?;
            self.report(done, total);
        }
        Ok(())
    }

    pub fn report(&self, done: usize, total: usize) {
        self.target.writer.out.interrupt().report_episode(Stage::Copying, done, total);
    }

    /// Copies some of its episodes as [`rewrite`](Self::rewrite) does.
    #[cfg(feature = "request")]
    pub fn extract(source: &Catalog, heads: &[Record], target: &mut Changes) -> Result<()> {
        let mut copier = Copier::new(&source.dictionary, source.embedder.as_ref(), target)?;
        heads.iter().try_for_each(|&head| {
            copier.read_from(source, head);
            copier.copy_whole(source, head)?;
            copier.target.keep_serial(head.id, source.serial(&head));
            Ok(())
        })
    }

    fn copy_whole(&mut self, source: &Catalog, head: Record) -> Result<()> {
        self.copy(head.id, Draft::whole(source, head)?, None).map(drop)
    }

    /// Copies one episode. `gap` is any damage already met in reading it. Returns the first damage that cost
    /// it content.
    pub fn copy(&mut self, id: &str, draft: Draft, gap: Option<Error>) -> Result<Option<Error>> {
        self.gaps = Vec::from_iter(gap);
        let mut draft = self.translate(draft)?;
        if !self.gaps.is_empty() {
            let mark = self.target.intake().metadata_row(INCOMPLETE, &Value::Bool(true))?;
            let has_key = draft.metadata.iter().any(|row| row.key == mark.key);
            draft.metadata.extend((!has_key && draft.metadata.len() < limits::METADATA_KEYS).then_some(mark));
        }
        self.target.put(id, Box::new(draft))?;
        Ok(self.gaps.drain(..).next())
    }

    /// Changes the source's ids in `draft` for the target's.
    fn translate(&mut self, mut draft: Draft) -> Result<Draft> {
        self.target.make_room()?;
        self.content(&mut draft.task)?;
        for mut row in std::mem::take(&mut draft.metadata) {
            // Drop a row whose key is unreadable: keys must be distinct, so they cannot share a placeholder.
            if self.readable(self.source.text(row.key))?.is_some() {
                row.key = self.text(row.key)?;
                if row.kind == TEXT_VALUE {
                    row.value = self.text(row.value as u32)?.into();
                }
                draft.metadata.push(row);
            }
        }
        for step in &mut draft.steps {
            self.content(&mut step.observation)?;
            self.content(&mut step.action)?;
            step.thought = self.text(step.thought)?;
            step.goal = self.goal(step.goal)?;
        }
        draft.goal = self.goal(draft.goal)?;
        for id in &mut draft.objects {
            *id = self.object(*id)?;
        }
        Ok(draft)
    }

    /// Passes `read` through, except that in a salvage damage is recorded as a gap and gives `None`.
    fn readable<T>(&mut self, read: Result<T>) -> Result<Option<T>> {
        match read {
            Err(damage @ Error::Corrupt { .. }) if self.is_salvage => {
                self.gaps.push(damage);
                Ok(None)
            }
            read => read.map(Some),
        }
    }

    /// Memoises `copy` for each dictionary entry. A damaged entry is not memoised, so that every episode that
    /// uses it records the gap.
    fn once(&mut self, table: Table, id: u32, copy: impl FnOnce(&mut Self) -> Result<u32>) -> Result<u32> {
        if let Some(&copied) = self.copied[table.index].get(&id) {
            return Ok(copied);
        }
        let gaps = self.gaps.len();
        let copied = copy(self)?;
        if self.copied[table.index].len() >= MOST_MEMOISED {
            self.copied[table.index].clear();
        }
        self.copied[table.index].extend((self.gaps.len() == gaps).then_some((id, copied)));
        Ok(copied)
    }

    fn goal(&mut self, id: GoalId) -> Result<GoalId> {
        if id == ABSENT {
            return Ok(ABSENT);
        }
        self.once(GOALS, id, |this| {
            let objects = match this.readable(this.source.goal(id))? {
                Some(objects) => objects.iter().map(|&id| this.object(id)).collect::<Result<_>>()?,
                None => vec![this.lost_object()?],
            };
            this.target.interner.goal(&mut this.target.writer.out, &objects)
        })
    }

    fn object(&mut self, id: ObjectId) -> Result<ObjectId> {
        self.once(OBJECTS, id, |this| {
            if let Renewal::All { .. } = this.renewal {
                return this.target.intake().object(&this.source.read_object(id)?);
            }
            let phrases = this.source.valid_object(id);
            if phrases.is_err()
                && this.can_embed_again()
                && let Ok(object) = this.source.read_object(id)
            {
                return this.target.intake().object(&object);
            }
            let Some(object) = this.readable(phrases)? else { return this.lost_object() };
            // A placeholder is no number, so an object whose typed value is damaged keeps only its attributes.
            let is_whole = !object.is_typed() || this.readable(this.source.read_object(id))?.is_some();
            let mut records = if is_whole { object.records } else { object.phrases }.to_vec();
            records
                .iter_mut()
                .filter(|record| !record.is_mark())
                .try_for_each(|phrase| this.content(phrase))?;
            this.target.interner.object(&mut this.target.writer.out, &records)
        })
    }

    fn lost_object(&mut self) -> Result<ObjectId> {
        let mut intake = self.target.intake();
        intake.embeds = false;
        intake.object(&Object::new(GAP))
    }

    fn content(&mut self, content: &mut Content) -> Result<()> {
        let text = self.text(content.text)?;
        let vector = match self.renewal {
            Renewal::All { keeps_supplied } => self.renewed(*content, text, keeps_supplied)?,
            _ => self.vector(content.vector)?,
        };
        *content = Content { text, vector };
        Ok(())
    }

    /// The vector for `content` under the target's model. `text` is the target's id for its text.
    fn renewed(&mut self, content: Content, text: TextId, keeps_supplied: bool) -> Result<VectorId> {
        let is_supplied = content.vector != ABSENT && self.source.source(content.vector)? == ABSENT;
        if is_supplied && keeps_supplied {
            return if self.source.is_reduced { Err(Error::Reduced) } else { self.vector(content.vector) };
        }
        let vector =
            self.target.intake().embedding(text, self.source.text(content.text)?.unwrap_or_default())?;
        let LeftBehind { replaced, dropped } = &mut self.left_behind;
        *if vector == ABSENT { dropped } else { replaced } += u64::from(is_supplied);
        Ok(vector)
    }

    fn text(&mut self, id: TextId) -> Result<TextId> {
        if id == ABSENT {
            return Ok(ABSENT);
        }
        self.once(TEXTS, id, |this| {
            let text = this.readable(this.source.text(id))?.unwrap_or(Some(GAP));
            this.target.interner.text(&mut this.target.writer.out, text)
        })
    }

    fn vector(&mut self, id: VectorId) -> Result<VectorId> {
        if id == ABSENT {
            return Ok(ABSENT);
        }
        self.once(VECTORS, id, |this| {
            let origin = this.source.source(id).and_then(|source| Ok((source, this.source.text(source)?)));
            let Some((source, text)) = this.readable(origin)? else { return Ok(ABSENT) };
            let (source, vector) = (this.text(source)?, this.source.valid_vector(id));
            let is_misread = this.renewal == Renewal::Misread && text.is_some_and(may_be_misread);
            if is_misread && this.target.embedder.is_none() {
                return Err(embedder_required(this.target.base().embedder.as_ref()));
            }
            let is_due = is_misread || vector.is_err() && this.can_embed_again();
            if let Some(text) = text.filter(|text| is_due && !text.is_empty()) {
                return this.target.interner.embedding(&this.target.writer.out, source, text);
            }
            let Some(vector) = this.readable(vector)? else { return Ok(ABSENT) };
            this.target.interner.vector(&mut this.target.writer.out, &vector, source)
        })
    }

    fn can_embed_again(&self) -> bool {
        self.is_salvage && self.target.embedder.is_some()
    }
}
