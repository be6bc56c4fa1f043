//! How the calls of a failed run differ from those of the nearest successful one. Briefings use this too.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use super::arguments::Mismatch;
use super::diagnosis::DivergenceKind as Kind;
use super::pairing::{Entry, pair};
use crate::calls::Call;

/// How likely a difference is to be the cause of a failure, the likeliest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Weight {
    /// A tool that changes something was never used.
    Omission,
    /// Something else was changed.
    Effect,
    /// Something was not looked up, or a needless call was rejected.
    Knowledge,
    Order,
    /// Something more was looked up.
    Detour,
    /// Some successful run differs in the same way.
    Usual,
}

pub(crate) struct Difference {
    pub kind: Kind,
    /// The places of the two runs' calls. That of a run that made no further call is its length.
    pub failed: usize,
    pub successful: usize,
    pub(super) weight: Weight,
    pub(super) mismatches: Vec<Mismatch>,
    /// How many calls with partners come before it.
    depth: usize,
}

impl Difference {
    /// Whether it is more than another order, one more look, or what successful runs do too.
    pub fn is_telling(&self) -> bool {
        self.weight < Weight::Order
    }
}

/// Successful runs to compare failed ones with.
pub(crate) struct Successes<'c, 'a> {
    runs: Vec<Calls<'c, 'a>>,
    /// If not, only flags, named options and wording count, and ids and numbers do not.
    is_same_task: bool,
    varying: OnceCell<HashSet<(u64, String)>>,
}

struct Calls<'c, 'a> {
    entries: Vec<Entry<'c, 'a>>,
    /// By each print and each role.
    tallies: HashMap<u64, Tally>,
    /// How many of the calls have an effect.
    effects: usize,
}

struct Tally {
    /// The place of the first such call.
    first: usize,
    count: usize,
}

impl<'c, 'a> Calls<'c, 'a> {
    fn new(calls: &[&'c Call<'a>]) -> Self {
        let (entries, mut tallies) =
            (Vec::from_iter(calls.iter().map(|call| Entry::new(call))), HashMap::new());
        for (first, entry) in entries.iter().enumerate() {
            for mark in [entry.print, entry.role] {
                tallies.entry(mark).or_insert(Tally { first, count: 0 }).count += 1;
            }
        }
        Self { effects: entries.iter().filter(|entry| entry.has_effect()).count(), entries, tallies }
    }

    fn count(&self, mark: u64) -> usize {
        self.tallies.get(&mark).map_or(0, |tally| tally.count)
    }

    /// Half the number of prints and roles that only one of the two has: of calls with an effect, and of all.
    fn distance(&self, other: &Self) -> (usize, usize) {
        let (mut effects, mut all) = (self.effects + other.effects, self.entries.len() + other.entries.len());
        for (&mark, &Tally { first, count }) in &self.tallies {
            let shared = count.min(other.count(mark));
            effects = effects.saturating_sub(if self.entries[first].has_effect() { shared } else { 0 });
            all = all.saturating_sub(shared);
        }
        (effects, all)
    }

    /// Whether it makes a call like `early` before any like `late`.
    fn has_order(&self, early: &Entry, late: &Entry) -> bool {
        let [early, late] = [early, late].map(|entry| self.tallies.get(&entry.role));
        early.zip(late).is_some_and(|(early, late)| early.first < late.first)
    }
}

impl<'c, 'a> Successes<'c, 'a> {
    pub fn of_similar_tasks(runs: &[Vec<&'c Call<'a>>]) -> Self {
        Self::new(runs, false)
    }

    pub(super) fn new(runs: &[Vec<&'c Call<'a>>], is_same_task: bool) -> Self {
        Self {
            runs: runs.iter().map(|calls| Calls::new(calls)).collect(),
            is_same_task,
            varying: OnceCell::new(),
        }
    }

    /// Which run is nearest to the one that made the `failed` calls, and how they differ from first to last.
    pub fn compare(&self, failed: &[&'c Call<'a>]) -> Option<(usize, Vec<Difference>)> {
        let own = Calls::new(failed);
        let (nearest, other) = self.runs.iter().enumerate().min_by_key(|(_, run)| own.distance(run))?;
        let partners = pair(&own.entries, &other.entries);
        // The places of the calls that have partners, in each run's own order.
        let ours = Vec::from_iter((0..partners.len()).filter(|&index| partners[index].is_some()));
        let mut theirs = Vec::from_iter(partners.iter().flatten().copied());
        theirs.sort_unstable();
        let after = |paired: &[usize], depth: usize| depth.checked_sub(1).map_or(0, |last| paired[last] + 1);
        let unpaired = |kind, depth, failed, successful, weight| Difference {
            kind,
            failed,
            successful,
            weight,
            mismatches: Vec::new(),
            depth,
        };

        let mut found = Vec::new();
        for (index, entry) in own.entries.iter().enumerate().filter(|&(index, _)| partners[index].is_none()) {
            let depth = ours.partition_point(|&paired| paired < index);
            let kind = if entry.call.was_rejected() { Kind::Rejected } else { Kind::Extra };
            found.push(unpaired(
                kind,
                depth,
                index,
                after(&theirs, depth),
                self.weight_of_extra(entry, &own),
            ));
        }
        for (index, entry) in other.entries.iter().enumerate().filter(|(_, entry)| !entry.call.was_rejected())
        {
            let Err(depth) = theirs.binary_search(&index) else { continue };
            let weight = self.weight_of_missing(entry, &own);
            found.push(unpaired(Kind::Missing, depth, after(&ours, depth), index, weight));
        }
        for (depth, (&index, partner)) in ours.iter().zip(partners.iter().flatten().copied()).enumerate() {
            let (entry, counterpart) = (&own.entries[index], &other.entries[partner]);
            if let Some((kind, weight, mismatches)) = self.contrast(entry, counterpart, &own) {
                found.push(Difference {
                    kind,
                    failed: index,
                    successful: partner,
                    weight,
                    mismatches,
                    depth,
                });
            }
            let overtaken = &other.entries[theirs[depth]];
            if entry.call.exchange.tool != overtaken.call.exchange.tool {
                let is_usual = self.runs.iter().any(|run| run.has_order(entry, overtaken));
                let weight = if is_usual { Weight::Usual } else { Weight::Order };
                found.push(unpaired(Kind::Order, depth, index, theirs[depth], weight));
            }
        }
        found.sort_by_key(|difference| difference.depth);
        found
            .chunk_by_mut(|one, next| one.depth == next.depth)
            .for_each(|here| mark_replacements(here, &own, other));
        Some((nearest, found))
    }

    fn weight_of_extra(&self, entry: &Entry, failed: &Calls) -> Weight {
        let is_usual = self.runs.iter().any(|run| run.count(entry.role) >= failed.count(entry.role));
        match (is_usual, entry.call.was_rejected(), entry.only_reads) {
            (true, ..) => Weight::Usual,
            (_, true, _) => Weight::Knowledge,
            (_, _, true) => Weight::Detour,
            _ => Weight::Effect,
        }
    }

    fn weight_of_missing(&self, entry: &Entry, failed: &Calls) -> Weight {
        match weight(entry, self.runs.iter().any(|run| run.count(entry.role) <= failed.count(entry.role))) {
            Weight::Effect if failed.count(entry.role) == 0 => Weight::Omission,
            weight => weight,
        }
    }

    /// How a call of the `failed` run differs from its `partner`, if that is worth telling.
    fn contrast(
        &self,
        entry: &Entry<'c, 'a>,
        partner: &Entry<'c, 'a>,
        failed: &Calls,
    ) -> Option<(Kind, Weight, Vec<Mismatch>)> {
        // Two ways to work out one number are as good as each other.
        let [ours, theirs] = [entry, partner].map(|it| it.call.exchange.result?.trim().parse::<f64>().ok());
        let is_as_good = entry.only_reads && ours.is_some() && ours == theirs;
        if entry.print == partner.print || is_as_good || partner.call.was_rejected() {
            return None;
        }
        let mut mismatches = entry.mismatches(partner);
        let is_incidental = |mismatch: &Mismatch| match self.is_same_task {
            true => self.varying().contains(&(partner.role, mismatch.path.general.clone())),
            false => !entry.call.chooses(&mismatch.path.exact),
        };
        mismatches.sort_by_cached_key(is_incidental);
        if entry.call.was_rejected() {
            return Some((Kind::Rejected, self.weight_of_missing(partner, failed), mismatches));
        }
        let is_incidental = is_incidental(mismatches.first()?);
        if entry.call.agrees(partner.call) && (is_incidental || !self.is_same_task) {
            return None;
        }
        let is_usual =
            is_incidental && self.is_same_task || self.runs.iter().any(|run| run.count(entry.print) > 0);
        Some((Kind::Arguments, weight(entry, is_usual), mismatches))
    }

    /// The roles and arguments, such as times and fresh ids, for which no value is common to most successful
    /// runs.
    fn varying(&self) -> &HashSet<(u64, String)> {
        self.varying.get_or_init(|| {
            let mut users = HashMap::<_, HashMap<&str, HashSet<usize>>>::new();
            for (index, run) in self.runs.iter().enumerate() {
                for entry in run.entries.iter().filter(|entry| !entry.call.was_rejected()) {
                    for (path, value) in entry.values() {
                        let values = users.entry((entry.role, &path.general)).or_default();
                        values.entry(value).or_default().insert(index);
                    }
                }
            }
            users.retain(|_, values| {
                let runs = HashSet::<&usize>::from_iter(values.values().flatten()).len();
                values.values().all(|users| 2 * users.len() <= runs)
            });
            users.into_keys().map(|(role, path)| (role, path.clone())).collect()
        })
    }
}

fn weight(entry: &Entry, is_usual: bool) -> Weight {
    match (is_usual, entry.only_reads) {
        (true, _) => Weight::Usual,
        (false, true) => Weight::Knowledge,
        (false, false) => Weight::Effect,
    }
}

/// Where one call is extra and another of its sort is missing, the first took the place of the second.
fn mark_replacements(here: &mut [Difference], failed: &Calls, successful: &Calls) {
    for only_reads in [false, true] {
        let extra = here
            .iter()
            .position(|it| it.kind == Kind::Extra && failed.entries[it.failed].only_reads == only_reads);
        let missing = here.iter().find(|it| {
            it.kind == Kind::Missing && successful.entries[it.successful].only_reads == only_reads
        });
        if let Some((extra, &Difference { successful, weight, .. })) = extra.zip(missing) {
            let extra = &mut here[extra];
            (extra.kind, extra.successful, extra.weight) =
                (Kind::Replaced, successful, weight.min(extra.weight));
        }
    }
}
