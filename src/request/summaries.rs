//! The JSON of what the work on a whole database comes to.

use serde::{Serialize, Serializer};
use serde_json::json;

use crate::import::Summary;
use crate::{BaseInfo, EmbedderId, Error, Info, LostEpisode, Salvage, Stats, Verification};

macro_rules! as_json {
    ($($type:ty: |$it:ident| $fields:tt,)*) => {$(
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let $it = self;
                json!($fields).serialize(serializer)
            }
        }
    )*};
}

as_json! {
    Info: |info| {
        "episodes": info.episodes,
        "failed_episodes": info.failed_episodes,
        "steps": info.steps,
        "texts": info.texts,
        "vectors": info.vectors,
        "objects": info.objects,
        "dimension": info.dimension,
        "model": info.embedder.as_ref().map(EmbedderId::name),
        "model_fingerprint": info.embedder.as_ref().map(EmbedderId::fingerprint),
        "indexed_vectors": info.indexed_vectors,
        "reduced": info.is_reduced,
        "segments": info.segments,
        "file_bytes": info.file_bytes,
        "dead_bytes": info.dead_bytes,
        "erasure_due": info.is_erasure_due,
        "upkeep_failure": info.upkeep_failure,
        "metadata": info.metadata,
        "max_age": info.retention.max_age.map(|age| age.as_secs()),
        "max_size": info.retention.max_size,
        "overrides": info.overrides,
        "tuned": info.is_tuned,
        "bases": info.bases,
    },
    BaseInfo: |base| {
        "file": base.path.as_ref().map(|path| path.display().to_string()),
        "episodes": base.episodes,
        "metadata": base.metadata,
    },
    Stats: |stats| {
        "value": stats.value,
        "episodes": stats.episodes,
        "steps": stats.steps,
        "judged": stats.judged,
        "succeeded": stats.succeeded,
        "failed": stats.failed,
        "success_rate": stats.success_rate(),
        "mean_outcome": stats.mean_outcome,
    },
    Summary: |summary| {
        "episodes": summary.episodes,
        "steps": summary.steps,
        "extended": summary.extended,
        "secrets": summary.secrets,
        "already_present": summary.already_present,
        "conflicting": summary.conflicting,
        "invalid": summary.invalid,
        "renamed": summary.renamed,
        "replaced": summary.replaced,
        "formats": summary.formats,
        "model": summary.model,
    },
    Verification: |found| {
        "sound": found.is_sound(),
        "damage": found.damage.iter().map(Error::to_string).collect::<Vec<_>>(),
        "hurt_episodes": found.hurt_episodes,
    },
    Salvage: |salvage| {
        "recovered": salvage.recovered,
        "complete": salvage.is_complete(),
        "lost": salvage.lost,
        "incomplete": salvage.incomplete,
        "doubtful": salvage.doubtful,
        "repaired": salvage.repaired,
        "other_losses": salvage.other_losses,
    },
    LostEpisode: |lost| {"episode": lost.id, "cause": lost.cause.to_string()},
}
