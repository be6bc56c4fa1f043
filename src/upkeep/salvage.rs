//! Copying what is left of a damaged file into a new one.

use std::collections::HashMap;
use std::sync::Arc;

use super::replay::{Replayed, open_segments, replay};
use super::survivors::{Cover, Survivors};
use crate::catalog::{Catalog, Dictionary, DictionaryRun, read_embedder};
use crate::error::{Error, Result};
use crate::format::commit::{MODEL, TOTALS, Totals};
use crate::format::dictionary::{ABSENT, DICTIONARY, EMPTY_TEXT, REDUCED, TABLES, TextId, VECTORS, VectorId};
use crate::format::segment::SEGMENT;
use crate::storage::Writer;
use crate::storage::medium::{File, Suspect};
use crate::types::{Embedder, EmbedderId, check_embedder, embed_all};
use crate::write::{Changes, Copier, Indexing};
use crate::{kernel, limits};

/// What [`Database::salvage`](crate::Database::salvage) saved and lost.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Salvage {
    /// How many episodes the new file has.
    pub recovered: u64,
    /// The lost episodes whose ids survived.
    pub lost: Vec<LostEpisode>,
    /// The saved episodes that lost a part, such as a text, a vector, a state or their metadata. A text or an
    /// object is `[lost to damage]` in the new file, and the episode has the metadata `incomplete`.
    pub incomplete: Vec<LostEpisode>,
    /// The ids of saved episodes that a lost record may have changed, replaced or deleted.
    /// Every other saved episode is exactly as it was last committed.
    pub doubtful: Vec<String>,
    /// The offsets of the bytes in which a single flipped bit was put right, by its checksum.
    pub repaired: Vec<u64>,
    /// Losses that cannot be put down to a named episode, described for people.
    pub other_losses: Vec<String>,
    /// Why the file's model could not be [found](crate::OpenOptions::models) to compute damaged embeddings again.
    pub missing_model: Option<Error>,
}

impl Salvage {
    /// Whether nothing is known to be lost.
    pub fn is_complete(&self) -> bool {
        self.has_every_episode() && self.incomplete.is_empty()
    }

    /// Whether every episode is known to be saved, even if some lost a part.
    pub fn has_every_episode(&self) -> bool {
        self.lost.is_empty() && self.other_losses.is_empty()
    }
}

/// An episode that could not be saved, or not all of it.
#[derive(Debug)]
#[non_exhaustive]
pub struct LostEpisode {
    /// Its id.
    pub id: String,
    /// The damage that hit it.
    pub cause: Error,
}

pub(crate) fn salvage(
    file: Arc<dyn File>,
    embedder: Option<Arc<dyn Embedder>>,
    writer: Writer,
) -> Result<Salvage> {
    let file: Arc<dyn File> = Suspect::new(file);
    let mut survivors = Survivors::find(&file)?;
    let (models, runs, mut segments) =
        (survivors.cover(MODEL)?, survivors.cover(DICTIONARY)?, survivors.cover(SEGMENT)?);
    if runs.iter().flatten().any(|run| run.has_column(REDUCED)) {
        return Err(Error::Reduced);
    }
    survivors.add_spares(&mut segments)?;
    let last_commit = survivors.last_commit()?;
    let properties = Arc::new(survivors.properties(last_commit.as_ref())?);
    let (other_losses, newest_is_lost) = survivors.losses(last_commit.as_ref())?;
    let totals = last_commit.and_then(|commit| commit.column::<Totals>(TOTALS).ok()?.get(0).ok().copied());
    segments.extend(newest_is_lost.then_some(None));
    let used = [&models, &runs, &segments].into_iter().flatten().flatten();
    let repaired = used.flat_map(|section| section.repaired_bytes()).collect();
    let mut report = Salvage { other_losses, repaired, ..Salvage::default() };

    let recorded = models.iter().flatten().next().and_then(|section| read_embedder(section).ok());
    let dictionary = open_dictionary(&runs, recorded.as_ref(), totals);
    let model = recorded.or_else(|| identify_model(&dictionary, embedder.as_deref(), &mut report));
    if model.is_none() && !models.is_empty() {
        report
            .other_losses
            .push("the embedder's name is lost, and no embedding is left to know it by".into());
    }
    let embedder = embedder.map(|given| model.as_ref().and_then(|id| given.variant(id)).unwrap_or(given));
    let embedder = embedder.filter(|embedder| check_embedder(model.as_ref(), Some(&embedder.id())).is_ok());

    let mut changes = Changes::new(writer, Catalog::default(), embedder)?;
    let is_whole = model.is_some() && report.other_losses.is_empty() && dictionary.runs.len() == runs.len();
    let embeddings = is_whole.then(|| embeddings_by_text(&dictionary)).flatten().unwrap_or_default();
    let rescue = |text| embeddings.get(&text).copied();
    let segments = open_segments(&segments, &mut report.other_losses);
    let episodes = replay(&segments, &rescue, &mut report.other_losses);
    let total = episodes.len();
    changes.expect(total);
    let mut copier = Copier::new(&dictionary, model.as_ref(), &mut changes)?.salvaging();
    for (Replayed { id, draft, gap, is_doubtful }, done) in episodes.zip(1..) {
        match draft.and_then(|draft| copier.copy(&id, draft, gap)) {
            Ok(gap) => {
                report.recovered += 1;
                report.incomplete.extend(gap.map(|cause| LostEpisode { id: id.clone(), cause }));
                report.doubtful.extend(is_doubtful.then_some(id));
            }
            Err(cause @ Error::Corrupt { .. }) => report.lost.push(LostEpisode { id, cause }),
            Err(error) => return Err(error),
        }
        copier.report(done, total);
    }
    changes.set_properties(&properties);
    changes.commit_indexed(Indexing::WhenDue)?;

    let nameless = totals
        .map_or(0, |totals| totals.episodes.saturating_sub(report.recovered + report.lost.len() as u64));
    if nameless > 0 && !report.other_losses.is_empty() {
        report.other_losses.push(format!("{nameless} more episodes are lost together with their ids"));
    }
    Ok(report)
}

fn open_dictionary(sections: &Cover, model: Option<&EmbedderId>, totals: Option<Totals>) -> Dictionary {
    let (mut runs, mut next_ids) =
        (Vec::<Arc<DictionaryRun>>::new(), Some(TABLES.map(|table| table.lowest_id)));
    for section in sections {
        // A run that has lost its first ids begins where the one before it ends.
        let follow_on = |section| DictionaryRun::open_at(section, &next_ids?).ok();
        let run = section
            .as_ref()
            .and_then(|section| DictionaryRun::open(section).ok().or_else(|| follow_on(section)));
        next_ids = run.as_ref().map(|run| TABLES.map(|table| run.table(table).ids.end));
        runs.extend(run.map(Arc::new));
    }
    // Runs are found by their ids, so one whose ids go back is of no use.
    runs.dedup_by(|run, before| {
        TABLES.iter().any(|&table| run.table(table).ids.start < before.table(table).ids.end)
    });
    let mut lengths =
        runs.iter().flat_map(|run| run.readable_entries(VECTORS)).map(|(_, entry)| entry.length as usize / 4);
    let dimension = model
        .map(EmbedderId::dimension)
        .or_else(|| lengths.next())
        .or(totals.map(|totals| totals.dimension as usize));
    drop(lengths);
    Dictionary {
        dimension: dimension.filter(|dimension| (1..=limits::DIMENSION).contains(dimension)),
        runs,
        is_reduced: false,
    }
}

/// Maps each text to its embedding, to stand in for unreadable facet columns. `None` if any vector is
/// unreadable or was supplied, since a text then does not determine its vector.
fn embeddings_by_text(dictionary: &Dictionary) -> Option<HashMap<TextId, VectorId>> {
    let entries = dictionary.runs.iter().flat_map(|run| run.readable_entries(VECTORS));
    let mut embeddings: HashMap<_, _> = entries.map(|(id, entry)| (entry.source, id)).collect();
    let are_all = embeddings.len() as u64 == dictionary.count(VECTORS) && !embeddings.contains_key(&ABSENT);
    embeddings.extend([(ABSENT, ABSENT), (EMPTY_TEXT, ABSENT)]);
    are_all.then_some(embeddings)
}

/// Identifies the embedder when its section is lost: `offered`, if it reproduces a stored embedding, or else
/// a placeholder.
fn identify_model(
    dictionary: &Dictionary,
    offered: Option<&dyn Embedder>,
    report: &mut Salvage,
) -> Option<EmbedderId> {
    let entries = dictionary.runs.iter().flat_map(|run| run.readable_entries(VECTORS));
    let (text, stored) = entries.filter(|(_, entry)| entry.source != ABSENT).find_map(|(id, entry)| {
        Some((dictionary.text(entry.source).ok()??, dictionary.valid_vector(id).ok()?))
    })?;
    let agrees = |embedder: &&dyn Embedder| {
        embed_all(*embedder, &[text]).is_ok_and(|fresh| kernel::dot(&fresh[0], &stored) > 0.9999)
    };
    Some(offered.filter(agrees).map(Embedder::id).unwrap_or_else(|| {
        report.other_losses.push(
            "the embedder's name is lost: to embed the texts again, export the new file and import that with a model".into(),
        );
        EmbedderId::new("an unknown model", "lost", stored.len())
    }))
}
