//! Each call to the disk fails in turn, and the disk fills up at each size in turn.

use std::collections::BTreeSet;

use episodb::{Database, Error, Result};
use episodb_testkit::{Call, Dice, Disk, Fault, Model, ModelEpisode, Operation, World, seeded_bytes};
use fastrand::Rng;

use crate::common::{assert_sound, episode, episodes, ids, store};

enum Work {
    Commit(Vec<Operation>),
    RollBack(Vec<Operation>),
    Compact,
    Reopen,
}

struct Script {
    world: World,
    work: Vec<Work>,
}

/// Creation, enough commits for merges, and a compaction.
fn small_commits() -> Script {
    let (world, noise) = (World::small(true), seeded_bytes(1, 20_000));
    let dice = &mut Dice::new(&noise);
    let mut work: Vec<_> = (0..16)
        .map(|_| Work::Commit(vec![Operation::Replace(world.episode(dice)), Operation::draw(&world, dice)]))
        .collect();
    work.insert(14, Work::Compact);
    work.insert(3, Work::Reopen);
    Script { world, work }
}

/// Episodes of `bytes` each. Two in a row share their text, which is then read back from the tail.
fn bulky(world: &World, name: &str, count: usize, bytes: usize) -> Vec<Operation> {
    let bulky = |index: usize| {
        let text = format!("{name}{:07}", index / 2).repeat(bytes / 8);
        let metadata = [("log".to_owned(), text.into())].into();
        Operation::Insert(ModelEpisode {
            id: format!("{name}{index}"),
            metadata,
            ..world.episode(&mut Dice::new(&[]))
        })
    };
    (0..count).map(bulky).collect()
}

/// Transactions and a merge that outgrow the write buffer, and a deletion that brings on a compaction.
fn large_commits() -> Script {
    let world = World::small(false);
    let mut work =
        vec![Work::RollBack(bulky(&world, "r", 2, 1_100_000)), Work::Commit(bulky(&world, "a", 4, 530_000))];
    work.extend(
        ["b", "c", "d", "e", "f", "g", "h", "i"].map(|name| Work::Commit(bulky(&world, name, 1, 140_000))),
    );
    let doomed = ["a0", "a1", "a2", "a3", "b0", "c0", "d0", "e0", "f0", "g0"];
    work.push(Work::Commit(doomed.map(|id| Operation::Delete(id.into())).into()));
    work.push(Work::Commit(bulky(&world, "z", 1, 8)));
    Script { world, work }
}

/// What became of the work that met the fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Deferred,
    Failed,
    Uncertain,
}

struct Run<'a> {
    world: &'a World,
    disk: &'a Disk,
    database: Database,
    model: Model,
    /// What a power loss may leave: the last acknowledged commit, then the uncertain ones since.
    allowed: Vec<Model>,
    outcome: Outcome,
}

fn open(world: &World, disk: &Disk) -> Result<Database> {
    world.attach(disk.database()?)
}

fn position(models: &[Model], database: &Database) -> Option<usize> {
    let found = episodes(&database.snapshot().unwrap()).unwrap();
    models.iter().position(|model| model.episodes() == found)
}

impl Run<'_> {
    /// Like a careless caller, this goes on to commit after a call has failed.
    fn perform(&mut self, work: &Work, aim: &mut Model) -> Result<()> {
        match work {
            Work::Commit(operations) | Work::RollBack(operations) => {
                let (mut transaction, mut staged) = (self.database.write()?, aim.clone());
                for operation in operations {
                    if operation.apply(&mut transaction, &mut staged).is_err() {
                        self.outcome = Outcome::Failed;
                    }
                }
                if let Work::Commit(_) = work {
                    *aim = staged;
                    transaction.commit()?;
                }
            }
            Work::Compact => self.database.compact()?,
            Work::Reopen => self.database = open(self.world, self.disk)?,
        }
        Ok(())
    }

    fn step(&mut self, work: &Work) {
        let mut aim = self.model.clone();
        match self.perform(work, &mut aim) {
            Ok(()) if aim != self.model => (self.allowed, self.model) = (vec![aim.clone()], aim),
            Ok(()) => {}
            Err(Error::CommitUncertain { .. }) => {
                self.outcome = Outcome::Uncertain;
                self.allowed.push(aim);
                self.model = self.allowed[position(&self.allowed, &self.database).unwrap()].clone();
            }
            Err(Error::Io { .. } | Error::TransactionFailed) => self.outcome = Outcome::Failed,
            Err(error) => panic!("{error:?}"),
        }
    }

    fn check(&self, random: &mut Rng) {
        assert_eq!(position(std::slice::from_ref(&self.model), &self.database), Some(0));
        assert!(!self.disk.has_replacement());
        let moment = self.disk.moment();
        for image in [moment.synced_image(), moment.crash_image(random)] {
            assert!(position(&self.allowed, &Disk::holding(image).database().unwrap()).is_some());
        }
    }
}

/// After these, what is on the disk is unknown. A replacement that fails to sync is simply dropped.
fn poisons(call: Call) -> bool {
    use Call::{SyncData, SyncFolderAfterRename, SyncFolderBeforeCommit, SyncSlot, WriteSlot};
    matches!(call, SyncData | WriteSlot | SyncSlot | SyncFolderAfterRename | SyncFolderBeforeCommit)
}

/// Plays `script` on `disk`, which has one fault in store: at its call number `fault`.
fn play(script: &Script, disk: &Disk, fault: usize) -> Outcome {
    let (world, random) = (&script.world, &mut Rng::with_seed(fault as u64));
    let (database, outcome) = match open(world, disk) {
        Ok(database) => (database, Outcome::Deferred),
        Err(_) => (open(world, disk).unwrap(), Outcome::Failed),
    };
    let mut run =
        Run { world, disk, database, model: Model::default(), allowed: vec![Model::default()], outcome };
    for work in &script.work {
        let (before, outcome) = (disk.calls().len(), run.outcome);
        run.step(work);
        let Some(&call) = disk.calls().get(fault).filter(|_| fault >= before) else {
            assert_eq!(run.outcome, outcome, "work failed that met no fault");
            continue;
        };
        run.check(random);
        assert_eq!(matches!(run.database.write(), Err(Error::Poisoned)), poisons(call), "{call:?}");
        if poisons(call) {
            run.database = open(world, disk).unwrap();
        }
    }
    disk.heal();
    run.check(random);
    run.outcome
}

/// Returns what came of each kind of call's failure.
fn fail_each_call(script: &Script, faults: impl Fn(Call) -> &'static [Fault]) -> BTreeSet<(Call, Outcome)> {
    let sound = Disk::empty();
    play(script, &sound, usize::MAX);
    let (mut seen, mut runs) = (BTreeSet::new(), 0);
    for (index, call) in sound.calls().into_iter().enumerate() {
        for &fault in faults(call) {
            let disk = Disk::empty();
            disk.fail_after(index, fault);
            seen.insert((call, play(script, &disk, index)));
            let database = open(&script.world, &disk).unwrap();
            store(&database, episode("last")).unwrap();
            assert_sound(&database);
            runs += 1;
        }
    }
    println!("{runs} faults");
    seen
}

#[test]
fn no_failed_call_loses_a_small_commit() {
    let seen = fail_each_call(&small_commits(), |_| &[Fault::Refusal, Fault::Loss]);
    let uncertain: Vec<Call> =
        seen.iter().filter(|seen| seen.1 == Outcome::Uncertain).map(|seen| seen.0).collect();
    assert_eq!(uncertain, [Call::WriteSlot, Call::SyncSlot, Call::SyncFolderAfterRename]);
    assert!(seen.contains(&(Call::WriteData, Outcome::Deferred)), "no merge was put off");
    assert!(!seen.contains(&(Call::SyncData, Outcome::Deferred)));
}

#[test]
fn no_failed_call_loses_a_large_commit_and_upkeep_is_put_off() {
    use Call::{
        Create, Rename, SyncFolderAfterRename, SyncReplacement, Truncate, WriteData, WriteReplacement,
    };
    let seen = fail_each_call(&large_commits(), |call| match call {
        Call::Read | Call::WriteSlot | Call::SyncSlot => &[],
        Truncate => &[Fault::Refusal],
        _ => &[Fault::Loss],
    });
    for call in
        [WriteData, Truncate, Create, WriteReplacement, SyncReplacement, Rename, SyncFolderAfterRename]
    {
        assert!(seen.contains(&(call, Outcome::Deferred)), "{call:?}");
    }
}

#[test]
fn a_full_disk_keeps_the_last_commit_and_takes_more_once_there_is_room() {
    for capacity in (13_000..60_000).step_by(64) {
        let disk = Disk::empty();
        let database = disk.database().unwrap();
        disk.set_capacity(capacity);
        let mut kept = Vec::new();
        let error = loop {
            let id = format!("e{}", kept.len());
            match store(&database, episode(&id)) {
                Ok(()) => kept.push(id),
                Err(error) => break error,
            }
        };
        for error in [error, database.compact().unwrap_err()] {
            assert!(
                matches!(error, Error::Io { source, .. } if source.kind() == std::io::ErrorKind::StorageFull)
            );
        }
        assert_eq!(ids(&database), kept);
        assert_eq!(disk.contents().len() as u64, database.snapshot().unwrap().info().file_bytes);
        assert!(capacity - disk.contents().len() < 4000, "a merge that did not fit failed its commit");

        disk.heal();
        store(&database, episode("more")).unwrap();
        kept.push("more".into());
        assert_eq!(ids(&Disk::holding(disk.moment().synced_image()).database().unwrap()), kept);
        assert_sound(&database);
    }
}
