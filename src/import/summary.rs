//! The second pass over the files, which decides on each episode, and what it comes to.

use std::error::Error as _;

use super::entry::Entry;
use super::error::{ImportError, Place};
use super::identity::{Ids, Print, Verdict};
use super::options::Format;
use super::reader::Sink;
use super::tool_results::ToolResults;
use crate::write::Validator;
use crate::{Episode, Transaction};

/// How many skipped records, and how many other notes, are spelled out.
const NOTES: usize = 10;

/// What an import did, or would do.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// Episodes stored, those that were renamed or that replaced another included.
    pub episodes: u64,
    /// Their steps.
    pub steps: u64,
    /// Episodes that the database already had, or that an earlier file did.
    pub already_present: u64,
    /// Episodes stored under a longer id, because another had theirs.
    pub renamed: u64,
    /// Episodes stored in place of another.
    pub replaced: u64,
    /// Episodes left out because [another had their id](super::OnConflict::Keep).
    pub conflicting: u64,
    /// Bad records that were [skipped](super::Import::skip_invalid).
    pub invalid: u64,
    /// The layouts found, in the order in which they first were.
    pub formats: Vec<Format>,
    /// The name of the model that the database has afterwards.
    pub model: Option<String>,
    /// For people: the first few skipped records, and what was assumed or passed over.
    pub notes: Vec<String>,
    /// In a [preview](super::Import::preview), the first episode of the files, as it was understood.
    pub first_episode: Option<Episode>,
}

pub(super) struct Pass<'a> {
    pub ids: Ids<'a>,
    /// A preview has none.
    pub transaction: Option<&'a mut Transaction>,
    /// Makes the checks of storing, in a preview.
    pub validator: Validator<'a>,
    pub on_episode: &'a mut dyn FnMut(&Summary),
    pub skip_invalid: bool,
    pub states_from_results: bool,
    pub summary: Summary,
    /// Each note, with the first file that gave rise to it.
    pub notes: Vec<(String, String)>,
}

impl Pass<'_> {
    pub fn note(&mut self, file: &str, note: String) {
        if self.notes.len() <= NOTES && self.notes.iter().all(|(_, known)| *known != note) {
            self.notes.push((file.to_owned(), note));
        }
    }

    pub fn finish(mut self) -> Summary {
        self.summary
            .notes
            .extend(self.notes.iter().take(NOTES).map(|(file, note)| format!("{file}: {note}")));
        self.summary
            .notes
            .extend((self.notes.len() > NOTES).then(|| "there are more notes than these".to_owned()));
        self.summary
    }

    fn store(&mut self, place: &Place, entry: Entry) -> Result<(), ImportError> {
        let Entry { id, mut episode, is_rounded, .. } = entry;
        if is_rounded {
            let problem = "these vectors come from a reduced copy, which rounded them: export the original, \
                or remove the field \"rounded\" to store them as they are";
            return Err(ImportError::invalid(place, problem));
        }
        ImportError::check_memory(place, self.ids.comparison_bytes(id.as_ref(), &episode)?)?;
        let mut print = Print::of(&episode);
        if self.states_from_results {
            ToolResults::fill_in(&mut episode);
            print = print.with_derived(&episode);
        }
        let (verdict, id) = self.ids.decide(id, print)?;
        episode.id.clone_from(&id);
        let (summary, steps) = (&mut self.summary, episode.steps.len() as u64);
        // A copy could double the memory that an import takes, so only a preview keeps the episode.
        let to_store = match &mut self.transaction {
            Some(transaction) => Some((transaction, episode)),
            None => {
                summary.first_episode.get_or_insert_with(|| episode.clone());
                let mut validator = self.validator.clone();
                validator.episode(&mut episode).map_err(|error| ImportError::storing(place, error))?;
                self.validator = validator;
                None
            }
        };
        match verdict {
            Verdict::Conflict => return Err(ImportError::Conflict { place: place.clone(), id }),
            Verdict::Yield => {
                summary.conflicting += 1;
                return Ok(());
            }
            Verdict::Present => summary.already_present += 1,
            Verdict::Add | Verdict::Rename | Verdict::Replace => {
                if let Some((transaction, episode)) = to_store {
                    let store =
                        if verdict == Verdict::Replace { Transaction::replace } else { Transaction::insert };
                    store(transaction, episode).map_err(|error| ImportError::storing(place, error))?;
                }
                summary.episodes += 1;
                summary.steps += steps;
                summary.renamed += u64::from(verdict == Verdict::Rename);
                summary.replaced += u64::from(verdict == Verdict::Replace);
            }
        }
        self.ids.claim(id, print);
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
        self.store(place, entry).or_else(|error| self.reject(error))?;
        (self.on_episode)(&self.summary);
        Ok(())
    }

    fn reject(&mut self, error: ImportError) -> Result<(), ImportError> {
        if !self.skip_invalid || !error.is_of_record() {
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
