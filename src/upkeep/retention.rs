//! Keeping a file within its greatest age and size.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use super::{compact, eviction};
use crate::catalog::{Catalog, Earlier, MemoKey, Record};
use crate::error::{Error, Result};
use crate::format::properties::PROPERTIES;
use crate::types::{EARLIEST_REAL_TIME, now};
use crate::write::{Draft, LiveFile, Policy, Version};

/// Eviction leaves this share of the greatest size, so that the file is not rewritten for each new episode.
const LEFT: f64 = 0.8;
/// Up to this share, dropping the dead space is enough.
const TOLERATED: f64 = 0.9;
/// About what a section takes beyond its content. A compaction saves that.
const SECTION_BYTES: u64 = 4096;
/// The episodes that are deleted in one commit, which bounds the time under the lock.
const DELETED_AT_ONCE: usize = 2000;

/// The key under which a segment remembers the time and the index of its head that ended first.
#[derive(PartialEq)]
struct Oldest;

impl MemoKey for Oldest {
    type Value = Option<(f64, u32)>;
}

/// The episodes whose heads are in one segment, each with the time of its end, unless that counts ticks.
fn ends(catalog: &Catalog, ordinal: usize) -> Result<Vec<(f64, Record<'_>)>> {
    let (all, mut ends) = ((0..catalog.segments[ordinal].records.len() as u32).collect(), Vec::new());
    for found in catalog.with_heads(ordinal, all)? {
        if let Some(head) = found?.1.filter(|head| head.ordinal == ordinal) {
            ends.extend(
                catalog
                    .latest_time(head)?
                    .filter(|&time| time >= EARLIEST_REAL_TIME)
                    .map(|time| (time, head)),
            );
        }
    }
    Ok(ends)
}

/// The time before which episodes are too old, and the segments that have any such.
fn expiring(catalog: &Catalog) -> Result<(f64, Vec<usize>)> {
    let Some((age, now)) = catalog.properties.retention.max_age.zip(now()) else {
        return Ok((0.0, Vec::new()));
    };
    let (cutoff, key, mut ordinals) = (now - age.as_secs_f64(), Arc::new(Oldest), Vec::new());
    for (ordinal, segment) in catalog.segments.iter().enumerate() {
        let oldest = catalog.carry(ordinal, &segment.oldest, &key, |earlier| match earlier {
            Some(Earlier { value, revised }) if value.is_none_or(|(_, index)| !revised.contains(&index)) => {
                Ok(value)
            }
            _ => {
                let ends = ends(catalog, ordinal)?.into_iter().map(|(time, head)| (time, head.index as u32));
                Ok(Arc::new(ends.min_by(|a, b| a.0.total_cmp(&b.0))))
            }
        })?;
        ordinals.extend(oldest.is_some_and(|(time, _)| time < cutoff).then_some(ordinal));
    }
    Ok((cutoff, ordinals))
}

fn is_too_large(version: &Version) -> bool {
    version.catalog.properties.retention.max_size.is_some_and(|most| version.commit.end() > most)
}

/// Damage counts as due, so that the attempt reports it.
pub(super) fn is_due(version: &Version) -> bool {
    is_too_large(version) || !expiring(&version.catalog).is_ok_and(|(_, ordinals)| ordinals.is_empty())
}

/// Deletes the episodes that are too old, and then shrinks a file that is too large. It adds them to `count`.
pub(super) fn enforce(file: &LiveFile, policy: &Policy, count: &AtomicU64) -> Result<()> {
    let (start, version) = (Instant::now(), file.latest()?);
    let ((cutoff, ordinals), mut expired) = (expiring(&version.catalog)?, Vec::new());
    for ordinal in ordinals {
        let ends = ends(&version.catalog, ordinal)?;
        expired.extend(ends.into_iter().filter(|&(time, _)| time < cutoff).map(|(_, head)| head));
    }
    delete(file, &version, &expired, &policy.after_work_since(start), count)?;
    drop(version);

    let mut version = file.latest()?;
    let Some(most) = version.catalog.properties.retention.max_size.filter(|_| is_too_large(&version)) else {
        return Ok(());
    };
    let slack = version.commit.sections.len() as u64 * SECTION_BYTES;
    let is_tolerable = |bytes: u64| bytes as f64 <= TOLERATED * most as f64;
    // The episodes' shares are worked out from the file's size, so that must be about what a compaction would leave.
    if version.catalog.totals.retired_bytes > 0
        || slack > most / 20
        || is_tolerable(version.commit.live_bytes())
    {
        drop(version);
        let Some(compacted) = compact::compact(file, policy, None)? else { return Ok(()) };
        if is_tolerable(compacted.commit.end())
            || compacted.catalog.properties.retention.max_size != Some(most)
        {
            return Ok(());
        }
        version = compacted;
    }
    let properties = version.commit.sections.iter().filter(|section| section.header().kind == PROPERTIES.tag);
    let fixed: u64 = properties.map(|section| section.link().length).sum();
    if fixed > most / 2 {
        let problem =
            format!("its overrides and own metadata, which are never evicted, take {fixed} bytes of {most}");
        return Err(Error::Invalid { place: "the file cannot keep within its size".into(), problem });
    }
    let share = (LEFT * most as f64 - fixed as f64) / (version.commit.live_bytes() - fixed) as f64;
    let evicted = eviction::choose(&version.catalog, share, &policy.interrupt)?;
    delete(file, &version, &evicted, &policy.after_work_since(start), count)?;
    drop(version);
    compact::compact(file, policy, None).map(drop)
}

/// Deletes those of `heads` that are still as `version` has them, for as long as the file's bounds are too.
fn delete(
    file: &LiveFile,
    version: &Arc<Version>,
    heads: &[Record],
    policy: &Policy,
    count: &AtomicU64,
) -> Result<()> {
    let (chosen, mut known) = (&version.catalog, version.clone());
    for heads in heads.chunks(DELETED_AT_ONCE) {
        let (writer, latest) = file.lock(&known, policy)?;
        if !version.is_continued_by(&latest)
            || latest.catalog.properties.retention != chosen.properties.retention
        {
            return Ok(());
        }
        let mut changes = latest.change(writer, policy, None)?;
        // Nothing is evicted from a file that cannot be rewritten, since that would free nothing.
        changes.promise_erasure()?;
        for &head in heads {
            let Some(now) = latest.catalog.find(head.id)? else { continue };
            let is_untouched =
                now.index == head.index && now.segment.section.link() == head.segment.section.link();
            if is_untouched || Draft::whole(chosen, head)?.is_same_as(&Draft::whole(&latest.catalog, now)?) {
                changes.delete(head.id)?;
            }
        }
        known = file.remember(changes.commit()?);
        count
            .fetch_add(latest.catalog.totals.episodes.saturating_sub(known.catalog.totals.episodes), Relaxed);
    }
    Ok(())
}
