//! Filters and scopes on metadata, held against a plain scan: with value lists, without, and with damaged ones.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Bound, RangeBounds};

use episodb::{Database, Episode, Filter, Situation, Snapshot, Step, Transaction, Value};
use episodb_testkit::layout::put_u32;
use episodb_testkit::{Blueprint, Disk, Layout, Verdict, put_through_ordeal, rounds, stride};
use fastrand::Rng;

use crate::common::{assert_sound, flipped};

type Episodes = BTreeMap<String, Episode>;

const HUGE: i64 = 1 << 60;
const QUERY: [f32; 2] = [1.0, 0.0];

/// Values that a filter takes for equal are in one group.
fn groups() -> Vec<Vec<Value>> {
    vec![
        vec![7.into(), 7.0.into()],
        vec![0.into(), 0.0.into(), (-0.0).into()],
        vec![(-3).into(), (-3.0).into()],
        vec![(-2.5).into(), "-2.5".into()],
        vec![0.25.into(), "0.25".into()],
        vec!["2.50".into()],
        vec![HUGE.into()],
        vec![(HUGE + 1).into()],
        vec![i64::MIN.into()],
        vec![true.into(), "true".into()],
        vec![false.into()],
        vec!["kitchen".into()],
        vec!["".into()],
    ]
}

fn number(value: &Value) -> Option<f64> {
    match value {
        Value::Integer(whole) => Some(*whole as f64),
        Value::Float(float) => Some(*float),
        Value::Text(text) => text.parse().ok(),
        _ => None,
    }
}

struct Case {
    /// A value of `tenant`.
    scope: Option<i64>,
    filter: Filter,
    passes: Box<dyn Fn(&Episode) -> bool>,
    first_step: usize,
}

fn has(episode: &Episode, key: &str, value: i64) -> bool {
    episode.metadata.get(key) == Some(&value.into())
}

fn has_failed(episode: &Episode) -> bool {
    episode.outcome.is_some_and(|outcome| outcome <= 0.0)
}

impl Case {
    fn new(filter: Filter, passes: impl Fn(&Episode) -> bool + 'static) -> Self {
        Self { scope: None, filter, passes: Box::new(passes), first_step: 0 }
    }

    fn random(random: &mut Rng) -> Self {
        let (lot, all) = (random.i64(0..30), groups());
        let mut end = || {
            let limit = random.choice([-3.0, -2.5, -0.0, 0.0, 0.25, 2.5, 7.0, HUGE as f64]).unwrap();
            random.choice([Bound::Included(limit), Bound::Excluded(limit), Bound::Unbounded]).unwrap()
        };
        let range = (end(), end());
        let case = match random.u8(..7) {
            0 | 1 => {
                let chosen = [(); 2].map(|()| random.choice(&all).unwrap().clone());
                let asked = chosen.each_ref().map(|group| random.choice(group).unwrap().clone());
                Self::new(Filter::new().metadata_in("mixed", asked), move |episode| {
                    episode.metadata.get("mixed").is_some_and(|own| chosen.concat().contains(own))
                })
            }
            2 | 3 => Self::new(Filter::new().metadata_within("mixed", range), move |episode| {
                episode.metadata.get("mixed").and_then(number).is_some_and(|own| range.contains(&own))
            }),
            4 => Self::new(Filter::new().metadata("lot", lot.to_string()).failed(false), move |episode| {
                has(episode, "lot", lot) && !has_failed(episode)
            }),
            5 => {
                let filter = Filter::new().metadata("lot", lot).position(1..);
                let passes = move |episode: &Episode| has(episode, "lot", lot) && episode.steps.len() > 1;
                Self { first_step: 1, ..Self::new(filter, passes) }
            }
            _ => return Self { scope: Some(random.i64(0..12)), ..Self::new(Filter::new(), |_| true) },
        };
        Self { scope: (random.u8(..4) == 0).then(|| random.i64(0..12)), ..case }
    }

    fn snapshot(&self, database: &Database) -> Snapshot {
        let scoped = self.scope.map(|tenant| database.scoped("tenant", tenant).unwrap());
        scoped.as_ref().unwrap_or(database).snapshot().unwrap()
    }

    /// Returns whether the searches used bitmaps.
    fn check(&self, snapshot: &Snapshot, episodes: &Episodes) -> bool {
        let (filter, about) = (&self.filter, format!("{:?} in {:?}", self.filter, self.scope));
        let in_scope = |episode: &&Episode| self.scope.is_none_or(|tenant| has(episode, "tenant", tenant));
        let (seen, info) = (Vec::from_iter(episodes.values().filter(in_scope)), snapshot.info());
        let steps = seen.iter().map(|episode| episode.steps.len()).sum();
        let failed = seen.iter().filter(|episode| has_failed(episode)).count();
        let totals = [seen.len(), steps, failed].map(|count| count as u64);
        assert_eq!([info.episodes, info.steps, info.failed_episodes], totals, "{about}");
        let outcomes =
            seen.iter().filter(|episode| !episode.unfinished).filter_map(|episode| episode.outcome);
        assert_eq!(snapshot.full_outcome().unwrap(), outcomes.fold(1.0, f64::max), "{about}");

        let passing = Vec::from_iter(seen.into_iter().filter(|episode| (self.passes)(episode)));
        let ids = Vec::from_iter(passing.iter().map(|episode| episode.id.clone()));
        let listed = snapshot.episodes_where(filter).map(|episode| episode.unwrap().id().to_owned());
        assert_eq!(sorted(listed), ids, "{about}");

        let mut steps = BTreeMap::new();
        for episode in &passing {
            for (position, step) in episode.steps.iter().enumerate().skip(self.first_step) {
                steps.insert((episode.id.clone(), position), step.observation.vector.as_ref().unwrap()[0]);
            }
        }
        let mut cosines = Vec::from_iter(steps.values().copied());
        cosines.sort_by(|a, b| b.total_cmp(a));
        // A small limit makes a query build bitmaps. The large one then shows all that they let through.
        let (best, plan) = snapshot.search(&QUERY).filter(filter).exact().limit(5).run_with_plan().unwrap();
        assert_eq!(best.len(), cosines.len().min(5), "{about}");
        assert!(best.iter().zip(cosines).all(|(hit, cosine)| (hit.score() - cosine).abs() < 1e-5), "{about}");
        let hits = snapshot.search(&QUERY).filter(filter).exact().limit(10_000).run().unwrap();
        let found = hits.iter().map(|hit| (hit.episode().id().to_owned(), hit.step().position()));
        assert_eq!(sorted(found), Vec::from_iter(steps.keys().cloned()), "{about}");
        let hits = snapshot.similar(&QUERY).filter(filter).exact().limit(10_000).run().unwrap();
        assert_eq!(sorted(hits.iter().map(|hit| hit.episode().id().to_owned())), ids, "{about}");

        let next = snapshot.continuations(&Situation::new().task(&QUERY).observing(&QUERY));
        let next = next.filter(filter).exact().limit(3);
        let is_advice = |id: &&String| !has_failed(&episodes[*id]);
        let advisers = BTreeSet::from_iter(steps.keys().map(|(id, _)| id).filter(is_advice));
        assert_eq!(next.run().unwrap().len(), advisers.len().min(3), "{about}");
        let failed = passing.iter().filter(|episode| has_failed(episode)).count();
        assert_eq!(next.failed_left_out().unwrap(), failed, "{about}");
        let hits = next.limit(10_000).run().unwrap();
        assert!(sorted(hits.iter().map(|hit| hit.episode().id())).into_iter().eq(advisers), "{about}");
        plan.listed_filter
    }
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort();
    items
}

/// Few enough directions that rows share them.
fn vector(random: &mut Rng) -> [f32; 2] {
    let angle = f32::from(random.u16(..3000)) / 1000.0;
    [angle.cos(), angle.sin()]
}

fn step(random: &mut Rng) -> Step {
    Step::new().observation_vector(vector(random)).action("go").action_vector(QUERY)
}

fn entry(random: &mut Rng, key: &str) -> Value {
    match key {
        "tenant" => random.i64(0..12).into(),
        "lot" => random.i64(0..30).into(),
        _ => random.choice(groups().concat()).unwrap(),
    }
}

fn episode(random: &mut Rng, id: &str) -> Episode {
    let mut episode = Episode::new(id).task_vector(vector(random));
    episode.steps.extend((0..random.usize(..3)).map(|_| step(random)));
    (episode.unfinished, episode.outcome) = (random.bool(), random.bool().then(|| random.i8(-9..99).into()));
    for key in ["tenant", "lot", "mixed"] {
        episode.metadata.extend((random.u8(..10) > 0).then(|| (key.to_owned(), entry(random, key))));
    }
    episode
}

fn change(random: &mut Rng, transaction: &mut Transaction, episodes: &mut Episodes, id: String) {
    let key = random.choice(["tenant", "lot", "mixed"]).unwrap();
    match (episodes.get_mut(&id), random.u8(..8)) {
        (Some(_), 0) => {
            episodes.remove(&id);
            transaction.delete(&id).map(drop)
        }
        (Some(own), 1 | 2) if own.unfinished => {
            own.steps.push(step(random));
            transaction.append(&id, own.steps[own.steps.len() - 1].clone())
        }
        (Some(own), 1..=4) => {
            own.metadata.insert(key.into(), entry(random, key));
            transaction.set_metadata(&id, key, own.metadata[key].clone())
        }
        (Some(own), 5) => {
            own.metadata.remove(key);
            transaction.remove_metadata(&id, key)
        }
        (Some(own), 6) => {
            own.outcome = Some(random.i8(-1..2).into());
            transaction.set_outcome(&id, own.outcome)
        }
        _ => {
            episodes.insert(id.clone(), episode(random, &id));
            transaction.replace(episodes[&id].clone())
        }
    }
    .unwrap()
}

fn commit(random: &mut Rng, database: &Database, episodes: &mut Episodes, changes: usize) {
    let mut transaction = database.write().unwrap();
    for _ in 0..changes {
        let id = random.usize(..2000).to_string();
        change(random, &mut transaction, episodes, id);
    }
    transaction.commit().unwrap();
}

/// Returns how many checks used bitmaps, and how many commits had value lists for a merged segment.
fn run_history(seed: u64, has_lists: bool) -> [usize; 2] {
    let (random, disk, mut episodes) = (&mut Rng::with_seed(seed), Disk::empty(), Episodes::new());
    let writer = disk.database().unwrap().with_indexing(has_lists);
    let (reader, cases) = (disk.database().unwrap(), [(); 7].map(|()| Case::random(random)));
    let (mut listed, mut merged) = (0, 0);
    commit(random, &writer, &mut episodes, 2500);
    assert_eq!(Layout::of(&disk.contents()).live("val.lst1").len(), usize::from(has_lists));
    for round in 0..40 {
        let case = random.choice(&cases).unwrap();
        let (old, old_episodes) = (case.snapshot(&writer), episodes.clone());
        let changes = if round < 12 { 350 } else { random.usize(1..40) };
        commit(random, &writer, &mut episodes, changes);
        if round == 30 {
            writer.compact().unwrap();
        }
        // Some cases miss several commits, and the merges among them.
        for case in cases.iter().filter(|_| random.bool()) {
            let database = if round % 3 == 0 { &reader } else { &writer };
            listed += usize::from(case.check(&case.snapshot(database), &episodes));
        }
        case.check(&old, &old_episodes);
        let new = Case::random(random);
        new.check(&new.snapshot(&disk.database().unwrap()), &episodes);
        let layout = Layout::of(&disk.contents());
        merged += usize::from(layout.live("val.lst1").iter().any(|lists| lists.is_merged));
    }
    assert_sound(&writer);
    [listed, merged]
}

#[test]
fn filters_and_scopes_agree_with_a_scan_through_any_history() {
    for has_lists in [true, false] {
        let counts = Vec::from_iter((0..rounds(4)).map(|seed| run_history(seed, has_lists)));
        let [listed, merged] = [0, 1].map(|which| counts.iter().map(|it| it[which]).sum::<usize>());
        assert!(listed > 100 && (merged > 0) == has_lists, "{counts:?}");
    }
}

/// A file with value lists, and then a commit that they do not cover.
fn listed_file(random: &mut Rng) -> (Vec<u8>, Episodes) {
    let (disk, mut episodes) = (Disk::empty(), Episodes::new());
    let database = disk.database().unwrap();
    commit(random, &database, &mut episodes, 200);
    database.index().unwrap();
    commit(random, &database, &mut episodes, 50);
    (disk.contents(), episodes)
}

#[test]
fn any_commit_gives_value_lists_to_a_file_that_has_only_the_others() {
    let (random, disk, mut episodes) = (&mut Rng::with_seed(1), Disk::empty(), Episodes::new());
    commit(random, &disk.database().unwrap(), &mut episodes, 2500);
    let mut blueprint = Blueprint::of(&disk.contents());
    blueprint.sections.retain(|section| section.kind != "val.lst1");
    let disk = Disk::holding(blueprint.to_bytes());
    let database = disk.database().unwrap();
    commit(random, &database, &mut episodes, 1);
    let layout = Layout::of(&disk.contents());
    assert_eq!(["row.lst1", "val.lst1"].map(|kind| layout.live(kind).len()), [1, 1]);
    assert_sound(&database);
}

#[test]
fn damaged_value_lists_are_reported_and_change_no_answer() {
    let random = &mut Rng::with_seed(2);
    let (bytes, episodes) = listed_file(random);
    for column in &Layout::of(&bytes).live("val.lst1")[0].columns {
        for offset in column.data.clone().step_by(stride(97)) {
            let (database, case) =
                (Database::from_bytes(flipped(&bytes, offset)).unwrap(), Case::random(random));
            case.check(&case.snapshot(&database), &episodes);
            let verification = database.snapshot().unwrap().verify().unwrap();
            assert!(verification.damage.len() == 1 && verification.hurt_episodes.is_empty());
        }
    }
}

#[test]
fn value_lists_that_lie_are_caught_and_show_no_episode_that_does_not_pass() {
    let random = &mut Rng::with_seed(3);
    let (bytes, episodes) = listed_file(random);
    for (tag, round) in ["values", "from", "records"].into_iter().flat_map(|tag| [tag; 20]).zip(0..) {
        let mut blueprint = Blueprint::of(&bytes);
        let column = blueprint.oldest("val.lst1").column(tag);
        for word in (0..column.len()).step_by(4) {
            let (is_forged, small) = (random.u8(..8) == 0, random.u32(..200));
            is_forged.then(|| put_u32(column, word, if random.u8(..20) == 0 { u32::MAX } else { small }));
        }
        let file = blueprint.to_bytes();
        let database = Database::from_bytes(file.clone()).unwrap();
        let damage = database.snapshot().unwrap().verify().unwrap().damage;
        assert!(damage[0].to_string().contains("value lists disagree"), "{damage:?}");
        assert!(round % 10 > 0 || put_through_ordeal(&file) == Verdict::Damaged);
        for tenant in 0..12 {
            let Ok(snapshot) = database.scoped("tenant", tenant).unwrap().snapshot() else { continue };
            let is_own = |id: &str| has(&episodes[id], "tenant", tenant);
            assert!(snapshot.episodes().flatten().all(|episode| is_own(episode.id())));
            assert!(snapshot.search(&QUERY).run().iter().flatten().all(|hit| is_own(hit.episode().id())));
        }
    }
}
