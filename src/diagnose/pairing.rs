//! Finding for each call of one run the call that stands for it in another, in whatever order they were made.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use super::arguments::{Mismatch, Path, mismatches, values};
use crate::calls::{Call, only_reads};

/// How many of a tool's unpaired calls are tried as a partner.
const CANDIDATES: usize = 8;

/// A call, with what it is compared by.
pub(super) struct Entry<'c, 'a> {
    pub call: &'c Call<'a>,
    pub only_reads: bool,
    /// Equal for calls of one tool that had the same effect: they read, changed something, or were rejected.
    pub role: u64,
    /// Equal if their arguments are too.
    pub print: u64,
    values: OnceCell<Vec<(Path, String)>>,
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

impl<'c, 'a> Entry<'c, 'a> {
    pub fn new(call: &'c Call<'a>) -> Self {
        let only_reads = only_reads(&call.exchange);
        let role = hash((call.exchange.tool, only_reads, call.was_rejected()));
        Self { call, only_reads, role, print: hash((role, call.exchange.text)), values: OnceCell::new() }
    }

    pub fn has_effect(&self) -> bool {
        !self.only_reads && !self.call.was_rejected()
    }

    pub fn values(&self) -> &[(Path, String)] {
        self.values.get_or_init(|| values(self.call))
    }

    pub fn mismatches(&self, successful: &Self) -> Vec<Mismatch> {
        mismatches(self.values(), successful.values())
    }

    /// Its role, had it been accepted.
    fn intent(&self) -> u64 {
        hash((self.call.exchange.tool, self.only_reads, false))
    }
}

/// For each of the `failed` run's calls, the place of its partner among the `successful` run's.
pub(super) fn pair(failed: &[Entry], successful: &[Entry]) -> Vec<Option<usize>> {
    let mut pairs = Pairs { failed, successful, partners: vec![None; failed.len()] };
    let (rejected, accepted): (Vec<_>, Vec<_>) =
        (0..failed.len()).partition(|&index| failed[index].call.was_rejected());
    let role = |entry: &Entry| entry.role;
    pairs.extend(&accepted, |one| one.print, |other| other.print, |_, _| true);
    // The very same call may have been rejected here, as a test that fails is.
    let if_accepted = |one: &Entry| hash((one.intent(), one.call.exchange.text));
    pairs.extend(rejected.iter().rev(), if_accepted, |other| other.print, |_, _| true);
    pairs.extend(&accepted, role, role, |one, other| one.call.agrees(other.call));
    pairs.extend(&accepted, role, role, |_, _| true);
    // The last rejected try stands for a call that never went through.
    pairs.extend(rejected.iter().rev(), Entry::intent, role, |_, _| true);
    pairs.extend(&rejected, role, role, |_, _| true);
    pairs.partners
}

struct Pairs<'e, 'c, 'a> {
    failed: &'e [Entry<'c, 'a>],
    successful: &'e [Entry<'c, 'a>],
    partners: Vec<Option<usize>>,
}

impl<'c, 'a> Pairs<'_, 'c, 'a> {
    /// Gives each unpaired call the nearest free one that has the key that it `wants`, and that `fits`.
    fn extend<'i>(
        &mut self,
        order: impl IntoIterator<Item = &'i usize>,
        wants: impl Fn(&Entry<'c, 'a>) -> u64,
        key: impl Fn(&Entry) -> u64,
        fits: impl Fn(&Entry<'c, 'a>, &Entry<'c, 'a>) -> bool,
    ) {
        let taken = BTreeSet::from_iter(self.partners.iter().flatten().copied());
        let mut free = HashMap::<u64, BTreeSet<usize>>::new();
        for (index, other) in self.successful.iter().enumerate().filter(|(index, _)| !taken.contains(index)) {
            free.entry(key(other)).or_default().insert(index);
        }
        for &index in order {
            let one = &self.failed[index];
            let Some(free) = free.get_mut(&wants(one)).filter(|_| self.partners[index].is_none()) else {
                continue;
            };
            let distance = |&other: &usize| match &self.successful[other] {
                other if other.print == one.print => 0,
                other => one.mismatches(other).len(),
            };
            let fitting =
                free.iter().copied().take(CANDIDATES).filter(|&other| fits(one, &self.successful[other]));
            self.partners[index] = fitting.min_by_key(distance).inspect(|other| _ = free.remove(other));
        }
    }
}
