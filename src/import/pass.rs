//! The second pass over the files, which decides on each episode and stores it.

use std::collections::BTreeMap;
use std::error::Error as _;
use std::mem::take;

use super::entry::{Context, Entry, Id, IdKind};
use super::error::{ImportError, Place};
use super::family::Family;
use super::growth::carry_over;
use super::identity::{Arrival, Ids, Verdict};
use super::options::{Format, Options};
use super::print::Print;
use super::reader::Sink;
use super::review::Review;
use super::summary::Summary;
use super::tool_results::ToolResults;
use super::trace::{Span, Traces};
use crate::conversation::Remarks;
use crate::write::Validator;
use crate::{Episode, Snapshot, Transaction};

/// How many skipped records, how many other notes, and how many kinds in one note, are spelled out.
const NOTES: usize = 10;

pub(super) struct Pass<'a> {
    options: &'a Options,
    before: &'a Snapshot,
    /// A preview has none.
    transaction: Option<&'a mut Transaction>,
    on_episode: &'a mut dyn FnMut(&Summary),
    ids: Ids<'a>,
    /// Makes the checks of storing, in a preview.
    validator: Validator<'a>,
    family: Family,
    traces: Traces,
    review: Review,
    pub summary: Summary,
    /// Each note, with the first file that gave rise to it.
    notes: Vec<(String, String)>,
    /// By fate, how many records of each kind met it.
    counts: BTreeMap<&'static str, BTreeMap<String, u64>>,
}

impl<'a> Pass<'a> {
    pub fn new(
        options: &'a Options,
        before: &'a Snapshot,
        transaction: Option<&'a mut Transaction>,
        family: Family,
        on_episode: &'a mut dyn FnMut(&Summary),
    ) -> Self {
        let (ids, validator) = (Ids::new(before, options), Validator::new(before.catalog(), true));
        let (traces, review, summary, notes, counts) = Default::default();
        Self {
            options,
            before,
            transaction,
            on_episode,
            ids,
            validator,
            family,
            traces,
            review,
            summary,
            notes,
            counts,
        }
    }

    /// Takes what was assumed or left out in reading `file`.
    pub fn end_file(&mut self, file: &str, remarks: Remarks) {
        self.ids.begin_file();
        for note in remarks.notes.into_iter().chain(self.review.end_file()) {
            self.note(file, note);
        }
        for ((fate, kind), count) in remarks.counts {
            *self.counts.entry(fate).or_default().entry(kind).or_default() += count;
        }
    }

    fn note(&mut self, file: &str, note: String) {
        if self.notes.len() <= NOTES && self.notes.iter().all(|(_, known)| *known != note) {
            self.notes.push((file.to_owned(), note));
        }
    }

    pub fn finish(mut self) -> Result<Summary, ImportError> {
        let (context, mut first) = (Context::new(self.options, None, &[]), None);
        take(&mut self.traces).finish(&context, |place, format, entries| {
            first.get_or_insert(place.file.clone());
            match entries {
                Ok(entries) => entries.into_iter().try_for_each(|entry| self.accept(place, format, entry)),
                Err(fault) => self.reject(ImportError::invalid(
                    place,
                    format_args!("in the trace that begins here: {fault}"),
                )),
            }
        })?;
        self.end_file(&first.unwrap_or_default(), context.remarks.take());
        let notes = &mut self.summary.notes;
        notes.extend(self.notes.iter().take(NOTES).map(|(file, note)| format!("{file}: {note}")));
        notes.extend((self.notes.len() > NOTES).then(|| "there are more notes than these".to_owned()));
        for (fate, kinds) in self.counts {
            let named =
                Vec::from_iter(kinds.iter().take(NOTES).map(|(kind, count)| format!("{kind} ({count})")));
            let others: u64 = kinds.values().skip(NOTES).sum();
            let rest = if others > 0 { format!(" and {others} more") } else { String::new() };
            notes.push(format!("{fate}: {}{rest}", named.join(", ")));
        }
        notes.extend(self.review.shared_task());
        Ok(Summary { actions: self.review.commonest_actions(), ..self.summary })
    }

    fn store(&mut self, place: &Place, format: Format, entry: Entry) -> Result<(), ImportError> {
        let Entry { mut id, mut episode, is_rounded, .. } = entry;
        if is_rounded {
            let problem = "these vectors come from a reduced copy, which rounded them: export the original, \
                or remove the field \"rounded\" to store them as they are";
            return Err(ImportError::invalid(place, problem));
        }
        ImportError::check_memory(place, self.ids.comparison_bytes(id.as_ref(), &episode)?)?;
        // Scores may come without their trace.
        if let Some(Id { name, kind: IdKind::Revisable }) = id.as_ref().filter(|_| episode.steps.is_empty()) {
            let Some(stored) = self.before.episode(name)? else {
                *self
                    .counts
                    .entry("left out")
                    .or_default()
                    .entry("scores of unknown traces".into())
                    .or_default() += 1;
                return Ok(());
            };
            let stored = stored.to_episode()?;
            let metadata = stored.metadata.into_iter().chain(episode.metadata).collect();
            episode = Episode { metadata, outcome: episode.outcome.or(stored.outcome), ..stored };
        }
        self.family.link(&mut episode, self.before)?;
        // Stamped now, the same log gives each scope ids of its own.
        let name = id.as_ref().map_or("", |id| &id.name);
        self.before
            .scope()
            .stamp(name, &mut episode.metadata)
            .map_err(|error| ImportError::storing(place, error))?;
        let (is_backup, as_written) = (entry.is_backup, Print::of(&episode));
        let mut secrets = if is_backup { 0 } else { self.options.secrets.redact(&mut episode) };
        let holds_secret = |id: &mut Id| !is_backup && self.options.secrets.mask(&id.name) != id.name;
        secrets += u64::from(id.take_if(holds_secret).is_some());
        let mut print = if secrets > 0 { Print::of(&episode) } else { as_written };
        if self.options.states_from_results {
            ToolResults::fill_in(&mut episode);
            print = print.with_derived(&episode);
        }
        let arrival = Arrival {
            episode: &episode,
            print,
            with_secrets: (secrets > 0).then_some(as_written),
            is_backup,
        };
        let (verdict, id, claim) = self.ids.decide(id, &arrival)?;
        episode.id.clone_from(&id);
        self.review.add(format, &episode);
        if secrets > 0
            && matches!(verdict, Verdict::Present)
            && let Some(stored) = self.before.episode(&id)?
            && self.options.secrets.redact(&mut stored.to_episode()?) > 0
        {
            self.note(
                &place.file,
                "the database has episodes with their secrets; `copy --redact` makes a clean file".into(),
            );
        }
        let (summary, mut steps) = (&mut self.summary, episode.steps.len());
        *match episode.outcome {
            None => &mut summary.without_outcome,
            Some(outcome) if outcome > 0.0 => &mut summary.succeeded,
            Some(_) => &mut summary.failed,
        } += 1;
        let refused = |error| ImportError::storing(place, error);
        if self.transaction.is_none() {
            // A copy could double the memory that an import takes, so only a preview keeps the episode.
            summary.first_episode.get_or_insert_with(|| episode.clone());
            let mut validator = self.validator.clone();
            validator.episode(&mut episode).map_err(refused)?;
            self.validator = validator;
        }
        let (store, count): (fn(&mut Transaction, _) -> _, _) = match verdict {
            Verdict::Conflict => return Err(ImportError::Conflict { place: place.clone(), id }),
            Verdict::Yield => {
                summary.conflicting += 1;
                return Ok(());
            }
            Verdict::Present => {
                summary.already_present += 1;
                self.ids.claim(id, claim);
                return Ok(());
            }
            Verdict::Extend(stored, had_secrets) => {
                steps = steps.saturating_sub(stored.as_ref().map_or(steps, |stored| stored.steps.len()));
                stored.into_iter().for_each(|stored| carry_over(*stored, &mut episode));
                (
                    if had_secrets { Transaction::replace } else { Transaction::extend },
                    vec![&mut summary.extended],
                )
            }
            Verdict::Add => (Transaction::insert, vec![&mut summary.episodes]),
            Verdict::Rename => (Transaction::insert, vec![&mut summary.episodes, &mut summary.renamed]),
            Verdict::Replace => (Transaction::replace, vec![&mut summary.episodes, &mut summary.replaced]),
        };
        self.transaction
            .as_mut()
            .map_or(Ok(()), |transaction| store(transaction, episode))
            .map_err(refused)?;
        count.into_iter().for_each(|count| *count += 1);
        summary.steps += steps as u64;
        summary.secrets += secrets;
        self.ids.claim(id, claim);
        Ok(())
    }
}

impl Sink for Pass<'_> {
    fn accept(&mut self, place: &Place, format: Format, entry: Entry) -> Result<(), ImportError> {
        if !self.summary.formats.contains(&format) {
            self.summary.formats.push(format);
        }
        if let Some(sequel) = &entry.sequel {
            self.note(
                &place.file,
                format!("the trajectory goes on in {sequel:?}, which is not among the files"),
            );
        }
        self.store(place, format, entry).or_else(|error| self.reject(error))?;
        (self.on_episode)(&self.summary);
        Ok(())
    }

    fn accept_span(&mut self, place: &Place, format: Format, span: Span) -> Result<(), ImportError> {
        self.traces.add(place, format, span)
    }

    fn reject(&mut self, error: ImportError) -> Result<(), ImportError> {
        if !self.options.skip_invalid || !error.is_of_record() {
            return Err(error);
        }
        self.summary.invalid += 1;
        if self.summary.invalid <= NOTES as u64 {
            let cause = error.source().map_or(String::new(), |cause| format!(": {cause}"));
            self.summary.notes.push(format!("skipped {error}{cause}"));
        }
        Ok(())
    }
}
