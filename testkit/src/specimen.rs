//! A small file with a bit of everything, and the story of how it came to be.

use std::time::Duration;

use episodb::{Database, Episode, JsonValue, Object, Retention, State, Step, Transaction, Upkeep, Value};

use crate::model::{Content, ModelStep};
use crate::{
    Call, Dice, Disk, Fault, Layout, Model, ModelEpisode, Operation, WordEmbedder, World, seeded_bytes,
};

pub struct Specimen {
    pub world: World,
    pub bytes: Vec<u8>,
    /// The file's length and its contents after each commit.
    pub commits: Vec<(usize, Model)>,
}

fn story(world: &World, dice: &mut Dice) -> Vec<Vec<Operation>> {
    use Operation::{Append, Delete, Finish, Insert, Replace, SetMetadata, SetOutcome};
    let [a, mut b, c, d, e, c_again] =
        [("a", 3), ("b", 12), ("c", 2), ("d", 1), ("é", 2), ("c", 3)].map(|(id, steps)| {
            let steps = (0..steps).map(|_| world.step(dice)).collect();
            ModelEpisode { id: id.into(), unfinished: true, steps, ..world.episode(dice) }
        });
    let goal = |key| Some(State::new().object(Object::new("mug").attribute(key, "to door")));
    (b.goal, b.steps[5].goal) = (goal("goal_place"), goal("colour"));
    let load = JsonValue::from_iter([(
        "sugar",
        vec![1.5.into(), "to door".into(), JsonValue::Null, true.into()].into(),
    )]);
    b.steps[2].state = Some(State::new().object(Object::with_value("mug", load)));
    let brief = ModelEpisode { id: "brief".into(), ..world.episode(dice) };
    let mut append = |id: &str| Append(id.into(), world.step(dice));
    vec![
        vec![Insert(a), Insert(brief)],
        vec![Insert(b), append("a")],
        vec![Insert(c), Finish("b".into()), SetOutcome("b".into(), Some(0.0))],
        vec![Delete("brief".into()), append("c")],
        vec![Insert(d), SetMetadata("a".into(), "kind".into(), Some("kitchen".into()))],
        vec![append("a"), SetMetadata("b".into(), "tries".into(), Some(2.into()))],
        // The new "c" is as long as the old, so the step after it would fit either.
        vec![Replace(c_again), Delete("d".into()), SetMetadata("a".into(), "cost".into(), Some(0.5.into()))],
        vec![append("c"), append("a"), Insert(e)],
    ]
}

impl Specimen {
    /// Merged and dead sections, a tombstone, a goal that changes, a replaced episode and split ones.
    pub fn new(embedded: bool) -> Self {
        let (world, noise, disk) = (World::small(embedded), seeded_bytes(5, 4000), Disk::empty());
        let database = disk.database().and_then(|database| world.attach(database)).unwrap();
        let (mut model, mut commits) = (Model::default(), Vec::new());
        let mut commit = |operations: &[Operation]| {
            let mut transaction = database.write().unwrap();
            operations.iter().for_each(|operation| operation.apply(&mut transaction, &mut model).unwrap());
            transaction.commit().unwrap();
            commits.push((disk.contents().len(), model.clone()));
        };
        let story = story(&world, &mut Dice::new(&noise));
        let (early, late) = story.split_at(story.len() - 2);
        early.iter().for_each(|operations| commit(operations));
        let is_merged =
            |kind| Layout::of(&disk.contents()).live(kind).iter().any(|section| section.is_merged);
        for tick in (0..).take_while(|_| !is_merged("segm.1") || !is_merged("dict.1")) {
            commit(&[Operation::SetMetadata("d".into(), "tick".into(), Some(format!("t{tick}").into()))]);
        }
        late.iter().for_each(|operations| commit(operations));
        Self { world, bytes: disk.contents(), commits }
    }

    /// The same episodes as a file of one commit.
    pub fn compacted(self) -> Self {
        let disk = Disk::holding(self.bytes.clone());
        disk.database().and_then(|database| database.compact()).unwrap();
        let bytes = disk.contents();
        Self { commits: vec![(bytes.len(), self.model().clone())], bytes, world: self.world }
    }

    /// The same with enough of every facet for an index, which is built with the lists, and then a commit that they do not cover.
    fn indexed(mut self) -> Self {
        let disk = Disk::holding(self.bytes.clone());
        let database = disk.database().and_then(|database| self.world.attach(database)).unwrap();
        let word = |number: usize| format!("shelf{}", number % 257);
        let content = |number| Content { text: Some(word(number)), vector: None };
        let step = |number| ModelStep {
            observation: content(number),
            action: content(number + 1),
            state: Some(State::new().object(Object::new(word(number + 2)))),
            ..ModelStep::default()
        };
        let blank = self.world.episode(&mut Dice::new(&[]));
        let member = |number| {
            let (id, task, steps) = (word(number), content(number + 3), vec![step(number)]);
            Operation::Insert(ModelEpisode { id, task, steps, goal: None, ..blank.clone() })
        };
        let mut model = self.model().clone();
        for operations in
            [(0..256).map(member).collect(), vec![], vec![Operation::Append("a".into(), step(256))]]
        {
            if operations.is_empty() {
                database.index().unwrap();
            } else {
                let mut transaction = database.write().unwrap();
                operations
                    .iter()
                    .for_each(|operation| operation.apply(&mut transaction, &mut model).unwrap());
                transaction.commit().unwrap();
            }
            self.commits.push((database.snapshot().unwrap().info().file_bytes as usize, model.clone()));
        }
        // Without the reserve of zeros, which is no part of the database.
        Self { bytes: disk.contents()[..self.commits[self.commits.len() - 1].0].to_vec(), ..self }
    }

    /// A compacted file with an embedder, and then every kind of index.
    pub fn with_index() -> Self {
        Self::new(true).compacted().indexed()
    }

    /// The bytes of a reduced copy.
    pub fn reduced(&self) -> Vec<u8> {
        let disk = Disk::empty();
        disk.take_reduced(&self.open(&self.bytes).unwrap().snapshot().unwrap()).unwrap();
        disk.contents()
    }

    /// The bytes of a compacted file that has spares, and then a note that the listing of a segment has failed.
    pub fn with_spares_and_failure() -> Vec<u8> {
        let disk = Disk::empty();
        let database = disk.database_with(&Database::options().upkeep(Upkeep::Manual)).unwrap();
        let step = |word: usize| Step::new().observation_vector(WordEmbedder(384).vector(&word.to_string()));
        let episode =
            |number: usize| Episode::new(format!("e{number}")).steps((number * 3..).take(3).map(step));
        database.insert((0..8).map(episode)).and_then(|()| database.compact()).unwrap();
        database.insert([Episode::new("long").steps(vec![Step::new(); 1024])]).unwrap();
        disk.fail_at(Call::WriteData, Fault::Refusal);
        database.maintain().unwrap_err();
        disk.contents()[..database.snapshot().unwrap().info().file_bytes as usize].to_vec()
    }

    /// The base that [`with_properties`](Self::with_properties) was written over.
    pub fn base() -> Database {
        let base = Database::in_memory().unwrap();
        let ids = ["hidden", "replaced", "judged", "unjudged", "tagged", "plain"];
        base.insert(ids.map(|id| Episode::new(id).outcome(1.0).metadata("kind", "kitchen"))).unwrap();
        base
    }

    /// The bytes of a file that has metadata, bounds, a tuning, a receipt, every kind of override, and its orders listed.
    pub fn with_properties() -> Vec<u8> {
        let disk = Disk::empty();
        let database = disk.database_with(&Database::options().base(Self::base())).unwrap();
        let century = Duration::from_secs(36_500 * 86_400);
        let own = [("late", 2e9, -0.5), ("early", 1e9, 0.0)];
        let change = |transaction: &mut Transaction| {
            transaction.set_retention(Retention::new().max_age(century).max_size(1 << 30))?;
            let values = ["1.10".into(), (-3).into(), 0.5.into(), true.into()];
            ["version", "é", "rate", ""]
                .into_iter()
                .zip(values)
                .try_for_each(|(key, value): (_, Value)| transaction.set_file_metadata(key, value))?;
            transaction.delete("hidden")?;
            transaction.replace(Episode::new("replaced").step(Step::new().action("wait").time(1.5e9)))?;
            transaction.set_outcome("judged", 0.25)?;
            transaction.set_outcome("unjudged", None)?;
            transaction.set_metadata("tagged", "by", "ada")?;
            transaction.remove_metadata("tagged", "kind")?;
            own.iter()
                .try_for_each(|it| transaction.insert(Episode::new(it.0).start_time(it.1).outcome(it.2)))
        };
        episodb::unstable::set_tuned(&database, "suggest.features", "Task", 2.5).unwrap();
        database.transact(change).and_then(|()| database.index()).unwrap();
        episodb::unstable::set_receipt(&database).unwrap();
        disk.contents()
    }

    /// With an embedder and without, as written and compacted, and with an index.
    pub fn every_kind() -> [Self; 5] {
        let [embedded, supplied] = [true, false].map(|embedded| Self::new(embedded).compacted());
        [Self::new(true), Self::new(false), embedded, supplied, Self::with_index()]
    }

    /// The bytes of every kind, of a reduced copy that has an index, of a file with spares, and of one with properties.
    pub fn every_file() -> Vec<Vec<u8>> {
        let files = Self::every_kind().map(|specimen| specimen.bytes);
        let others = [Self::with_index().reduced(), Self::with_spares_and_failure(), Self::with_properties()];
        files.into_iter().chain(others).collect()
    }

    pub fn model(&self) -> &Model {
        &self.commits[self.commits.len() - 1].1
    }

    /// Opens `bytes`, a copy of the file in whatever state, with the file's embedder.
    pub fn open(&self, bytes: &[u8]) -> episodb::Result<Database> {
        self.world.attach(Database::from_bytes(bytes.to_vec())?)
    }
}
