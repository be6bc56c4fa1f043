//! Giving episodes their ids, and knowing those that a database already has, whole or in part.

use std::collections::HashMap;

use super::entry::{Id, IdKind};
use super::growth::{Growth, Leeway, extent, growth, settled};
use super::options::{OnConflict, Options};
use super::print::{Print, prefixes};
use super::telling::Telling;
use crate::{Episode, Result, Secrets, Snapshot, Step};

const NO_NAME: &str = "episode";
const HASH_DIGITS: usize = 20;
/// How many stored episodes that begin as a new one does are compared with it.
const COMPARISONS: usize = 64;

/// What is to become of an episode.
pub(super) enum Verdict {
    Add,
    /// It is added, under another id than its file gave.
    Rename,
    Replace,
    /// It takes the place of an earlier part of itself. That has secrets to erase if the flag is set.
    Extend(Option<Box<Episode>>, bool),
    /// The database has it already, or an earlier file did.
    Present,
    /// Another has its id, and stays.
    Yield,
    Conflict,
}

/// An episode on its way in.
pub(super) struct Arrival<'a> {
    pub episode: &'a Episode,
    pub print: Print,
    /// Its print before secrets were replaced, if it had any. An earlier import may have kept them.
    pub with_secrets: Option<Print>,
    pub is_backup: bool,
}

/// What is remembered of an episode that has been given its id.
pub(super) struct Claim {
    print: Print,
    /// Whether the database had it, and it is unchanged.
    is_stored: bool,
    telling: Option<Box<Telling>>,
}

pub(super) struct Ids<'a> {
    before: &'a Snapshot,
    options: &'a Options,
    /// The ids that episodes of this import have.
    claimed: HashMap<String, Claim>,
    /// How often each pair of an id and a content has come up in the present file.
    repeats: HashMap<(Option<String>, u128), u64>,
    /// The stored episodes whose ids come from their content: by their tasks until one with that task arrives, and
    /// then by their settled steps.
    by_task: Option<HashMap<u128, Vec<String>>>,
    by_steps: HashMap<u128, Vec<String>>,
}

impl<'a> Ids<'a> {
    pub fn new(before: &'a Snapshot, options: &'a Options) -> Self {
        let (claimed, repeats, by_steps) = Default::default();
        Self { before, options, claimed, repeats, by_task: None, by_steps }
    }

    /// Equal episodes in one file are separate attempts, but in two files they are copies.
    pub fn begin_file(&mut self) {
        self.repeats = HashMap::new();
    }

    /// About how much memory it takes to compare `episode` with the one that is stored under `id`.
    pub fn comparison_bytes(&self, id: Option<&Id>, episode: &Episode) -> Result<usize> {
        let Some(stored) = id.map(|id| self.before.episode(&id.name)).transpose()?.flatten() else {
            return Ok(0);
        };
        Ok(stored.step_count().saturating_mul(3 * size_of::<Step>()).saturating_add(extent(episode).2))
    }

    /// Returns the verdict, the id, and what to [claim](Self::claim) it with if the episode is then stored.
    pub fn decide(&mut self, id: Option<Id>, arrival: &Arrival) -> Result<(Verdict, String, Claim)> {
        let mut telling = None::<Box<Telling>>;
        let (verdict, id) = match id {
            Some(Id { name, kind: IdKind::Revisable })
                if self.options.on_conflict != Some(OnConflict::Replace) =>
            {
                self.revised(name, telling.insert(Telling::of(arrival.episode).into()))?
            }
            id => match self.by_content(id.as_ref(), arrival)? {
                known @ (Verdict::Present | Verdict::Replace, _) => known,
                new @ (Verdict::Add, _) if id.is_some() => new,
                other => self.by_growth(id.as_ref(), arrival)?.unwrap_or(other),
            },
        };
        let is_stored =
            matches!(verdict, Verdict::Present) && self.claimed.get(&id).is_none_or(|claim| claim.is_stored);
        Ok((verdict, id, Claim { print: arrival.print, is_stored, telling }))
    }

    pub fn claim(&mut self, id: String, claim: Claim) {
        self.claimed.insert(id, claim);
    }

    fn stored(&self, id: &str) -> Result<Option<Episode>> {
        self.before.episode(id)?.map(|stored| stored.to_episode()).transpose()
    }

    fn secrets(&self, is_backup: bool) -> Secrets {
        if is_backup { Secrets::keep() } else { self.options.secrets.clone() }
    }

    /// `new` is left as the telling that holds.
    fn revised(&self, mut name: String, new: &mut Telling) -> Result<(Verdict, String)> {
        loop {
            let claimed = self.claimed.get(&name).and_then(|claim| claim.telling.as_deref().cloned());
            let mut stored = self.stored(&name)?;
            let had_secrets = stored.as_mut().is_some_and(|stored| self.options.secrets.redact(stored) > 0);
            let Some(old) = claimed.or(stored.as_ref().map(Telling::of)) else {
                let is_taken = self.claimed.contains_key(&name);
                return Ok((if is_taken { Verdict::Conflict } else { Verdict::Add }, name));
            };
            match new.after(&old) {
                Ok(Growth::Grown) => return Ok((Verdict::Extend(stored.map(Box::new), had_secrets), name)),
                Ok(Growth::Known) => {
                    *new = old;
                    return Ok((Verdict::Present, name));
                }
                Err(ending) => name = format!("{name}-{ending}"),
            }
        }
    }

    fn by_content(&mut self, id: Option<&Id>, arrival: &Arrival) -> Result<(Verdict, String)> {
        let name = id.map(|id| id.name.clone());
        let count = *self
            .repeats
            .entry((name.clone(), arrival.print.whole))
            .and_modify(|count| *count += 1)
            .or_insert(1);
        let ending = if count > 1 { format!("-{count}") } else { String::new() };
        let derive = |print: Print| {
            format!("{}-{:0HASH_DIGITS$x}{ending}", name.as_deref().unwrap_or(NO_NAME), print.whole >> 48)
        };
        let prints = || [arrival.print].into_iter().chain(arrival.with_secrets);
        let mut known = None;
        for derived in prints().map(derive) {
            if self.claimed.contains_key(&derived) || self.before.episode(&derived)?.is_some() {
                known = Some((Verdict::Present, derived));
            }
        }
        let derived = derive(arrival.print);
        let Some(Id { name, kind }) = id else { return Ok(known.unwrap_or((Verdict::Add, derived))) };
        let claim = self.claimed.get(name).map(|claim| claim.print);
        let stored = self.stored(name)?.map(|stored| Print::of(&stored));
        // Under `replace`, the last episode with an id has it, and an import without secrets removes them.
        let replaces = self.options.on_conflict == Some(OnConflict::Replace);
        let holders = [claim, stored.filter(|_| claim.is_none() || !replaces)];
        let is_held = |print: Print| holders.iter().flatten().any(|&holder| print.is_in(holder));
        let name = name.clone();
        Ok(match (known, self.options.on_conflict.unwrap_or(OnConflict::Fail)) {
            _ if count == 1 && prints().take(if replaces { 1 } else { 2 }).any(is_held) => {
                (Verdict::Present, name)
            }
            (Some(known), _) => known,
            _ if claim.is_none() && !self.before.is_taken(&name)? => (Verdict::Add, name),
            _ if *kind == IdKind::Repeatable && claim.is_some() => (Verdict::Rename, derived),
            (_, OnConflict::Rename) => (Verdict::Rename, derived),
            (_, OnConflict::Replace) => (Verdict::Replace, name),
            (_, OnConflict::Keep) => (Verdict::Yield, name),
            (_, OnConflict::Fail) => (Verdict::Conflict, name),
        })
    }

    /// Looks for a stored episode of which this one is a later or an earlier copy.
    fn by_growth(&mut self, id: Option<&Id>, arrival: &Arrival) -> Result<Option<(Verdict, String)>> {
        let (new, secrets) = (arrival.episode, self.secrets(arrival.is_backup));
        let is_named = id.is_some_and(|id| id.kind == IdKind::Unique);
        let leeway = Leeway {
            is_named,
            is_exact: arrival.is_backup,
            derives_states: self.options.states_from_results,
        };
        let stem = id.map_or(NO_NAME, |id| &id.name);
        let keys = Vec::from_iter(prefixes(&format!("{stem}\n{}", new.task.as_text()), &new.steps));
        self.index(keys[0], &secrets)?;
        let alike =
            keys.iter().rev().filter_map(|key| self.by_steps.get(key)).flat_map(|ids| ids.iter().rev());
        let is_free = |id: &&String| self.claimed.get(*id).is_none_or(|claim| is_named && claim.is_stored);
        for id in id.map(|id| &id.name).into_iter().chain(alike).filter(is_free).take(COMPARISONS) {
            let Some(mut stored) = self.stored(id)? else { continue };
            let had_secrets = secrets.redact(&mut stored) > 0;
            match growth(&stored, new, leeway) {
                Some(Growth::Grown) => {
                    return Ok(Some((Verdict::Extend(Some(stored.into()), had_secrets), id.clone())));
                }
                Some(Growth::Known) => return Ok(Some((Verdict::Present, id.clone()))),
                None => {}
            }
        }
        Ok(None)
    }

    /// Makes sure that `by_steps` has the episodes of one `task`.
    fn index(&mut self, task: u128, secrets: &Secrets) -> Result<()> {
        let opening = |id: &str, task: &str| Some(format!("{}\n{task}", stem_of(id)?));
        if self.by_task.is_none() {
            let mut by_task = HashMap::<_, Vec<_>>::new();
            for stored in self.before.episodes() {
                let stored = stored?;
                let key = opening(stored.id(), &secrets.mask(stored.task().unwrap_or_default()));
                key.and_then(|key| prefixes(&key, &[]).next())
                    .into_iter()
                    .for_each(|key| by_task.entry(key).or_default().push(stored.id().to_owned()));
            }
            self.by_task = Some(by_task);
        }
        for id in self.by_task.as_mut().and_then(|by_task| by_task.remove(&task)).unwrap_or_default() {
            let Some(mut stored) = self.stored(&id)? else { continue };
            secrets.redact(&mut stored);
            let opening = opening(&id, stored.task.as_text()).unwrap_or_default();
            let key = prefixes(&opening, &stored.steps).nth(settled(&stored.steps)).unwrap_or_default();
            self.by_steps.entry(key).or_default().push(id);
        }
        Ok(())
    }
}

/// What comes before the hash, in an id that has one.
fn stem_of(id: &str) -> Option<&str> {
    let is_hash = |part: &str| part.len() == HASH_DIGITS && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    let (rest, last) = id.rsplit_once('-')?;
    if is_hash(last) {
        Some(rest)
    } else {
        rest.rsplit_once('-').filter(|(_, hash)| is_hash(hash)).map(|(stem, _)| stem)
    }
}
