//! The power fails after every call of random histories, on a disk that mangles what was not synced.

use episodb::{Database, Error};
use episodb_testkit::layout::SLOTS;
use episodb_testkit::{
    Call, Dice, Disk, Fault, Model, ModelEpisode, Moment, Operation, Question, World, by_tier,
    check_contents, commit_random, seeded_bytes,
};
use fastrand::Rng;

use crate::common::{episodes, flipped};

/// Why a crash image is not acceptable.
type Breach = String;

#[derive(Debug, Default)]
struct Tally {
    images: usize,
    /// Images that hold the commit in flight, or an unacknowledged one, and not the last acknowledged.
    ahead: usize,
    torn_slots: usize,
    /// Images that end in the zeros that a busy file keeps after its last commit.
    with_reserve: usize,
    kills: usize,
    second_crashes: usize,
}

struct Trial<'a> {
    world: &'a World,
    dice: Dice<'a>,
    random: Rng,
    ignored: Option<Call>,
    /// Whether sections are so small that upkeep merges them outside the lock.
    is_shrunk: bool,
    tally: &'a mut Tally,
}

/// A running machine.
struct Machine {
    disk: Disk,
    database: Database,
    /// What a reader sees.
    visible: Model,
    /// What a power loss may leave: the last acknowledged commit, then those begun since.
    allowed: Vec<Model>,
}

impl Trial<'_> {
    fn open(&self, disk: &Disk, allowed: &[Model]) -> Result<(Database, usize), Breach> {
        let opened = if self.is_shrunk { disk.shrunk_database() } else { disk.database() };
        let opened = opened.and_then(|database| self.world.attach(database));
        let read = opened.and_then(|database| Ok((episodes(&database.snapshot()?)?, database)));
        let (found, database) = read.map_err(|error| format!("it cannot be read: {error}"))?;
        let index = allowed.iter().position(|model| model.episodes() == found);
        Ok((database, index.ok_or("it has lost an acknowledged commit")?))
    }

    fn boot(&self, image: Vec<u8>, allowed: &[Model]) -> Result<(Machine, usize), Breach> {
        let disk = Disk::holding(image);
        disk.ignore(self.ignored);
        disk.take_moments();
        let (database, index) = self.open(&disk, allowed)?;
        let visible = allowed[index].clone();
        Ok((Machine { disk, database, allowed: vec![visible.clone()], visible }, index))
    }

    fn check_image(&mut self, image: Vec<u8>, allowed: &[Model], crash_again: bool) -> Result<(), Breach> {
        let length = image.len() as u64;
        let (mut machine, index) = self.boot(image, allowed)?;
        let snapshot = machine.database.snapshot().unwrap();
        let damage = snapshot.verify().unwrap().damage;
        if let Some(damage) =
            damage.iter().find(|damage| !matches!(damage, Error::Corrupt { offset: 4096 | 8192, .. }))
        {
            return Err(format!("it is damaged: {damage}"));
        }
        Question::draw(self.world, &mut self.dice).check(self.world, &machine.visible, &snapshot).unwrap();
        self.tally.images += 1;
        self.tally.ahead += usize::from(index > 0);
        self.tally.torn_slots += damage.len();
        self.tally.with_reserve += usize::from(length > snapshot.info().file_bytes + 100_000);

        if crash_again && (!damage.is_empty() || self.random.u8(..16) == 0) {
            self.tally.second_crashes += 1;
            self.commit(&mut machine, false)?;
        } else {
            commit_random(&machine.database, self.world, &mut self.dice, &mut machine.visible).unwrap();
        }
        // Once a writer has tidied up, the file can again afford to lose either slot.
        let without_slot = flipped(&machine.disk.contents(), SLOTS[self.random.usize(..2)]);
        let reopened = Database::from_bytes(without_slot).unwrap().snapshot().unwrap();
        check_contents(&reopened, &machine.visible).unwrap();
        Ok(())
    }

    fn check_moments(
        &mut self,
        moments: &[Moment],
        allowed: &[Model],
        crash_again: bool,
    ) -> Result<(), Breach> {
        for moment in moments {
            for _ in 0..if moment.is_settled() { 1 } else { 3 } {
                let image = moment.crash_image(&mut self.random);
                self.check_image(image, allowed, crash_again)?;
            }
        }
        Ok(())
    }

    /// Crashes at every call of the work just done, which was to lead to `aim`, and after it.
    fn settle(
        &mut self,
        machine: &mut Machine,
        aim: Model,
        result: episodb::Result<()>,
        crash_again: bool,
    ) -> Result<(), Breach> {
        let changed = aim != machine.visible;
        machine.allowed.extend(changed.then(|| aim.clone()));
        self.check_moments(&machine.disk.take_moments(), &machine.allowed, crash_again)?;
        if result.is_ok() && changed {
            machine.allowed = vec![aim.clone()];
            self.check_image(machine.disk.moment().synced_image(), &machine.allowed, false)?;
        }
        if !machine.disk.is_killed() {
            result.unwrap();
            machine.visible = aim;
            return Ok(());
        }
        // The next process finds the page cache as the dead one left it.
        self.tally.kills += 1;
        machine.disk.heal();
        let (database, index) = self.open(&machine.disk, &machine.allowed)?;
        (machine.database, machine.visible) = (database, machine.allowed[index].clone());
        Ok(())
    }

    fn commit(&mut self, machine: &mut Machine, crash_again: bool) -> Result<(), Breach> {
        let mut aim = machine.visible.clone();
        let result = commit_random(&machine.database, self.world, &mut self.dice, &mut aim);
        self.settle(machine, aim, result, crash_again)
    }

    fn live(&mut self, is_large: bool) -> Result<(), Breach> {
        let (mut machine, _) = self.boot(Vec::new(), &[Model::default()])?;
        self.settle(&mut machine, Model::default(), Ok(()), true)?;
        if is_large {
            let (mut transaction, mut aim) = (machine.database.write().unwrap(), Model::default());
            let metadata = [("log".into(), "ballast ".repeat(16_000).into())].into();
            let ballast =
                ModelEpisode { id: "ballast".into(), metadata, ..self.world.episode(&mut self.dice) };
            Operation::Insert(ballast).apply(&mut transaction, &mut aim).unwrap();
            self.settle(&mut machine, aim, transaction.commit(), true)?;
        }
        for _ in 0..24 {
            let compacts = self.random.u8(..6) == 0;
            if self.random.u8(..if compacts { 2 } else { 4 }) == 0 {
                machine.disk.fail_after(self.random.usize(..if compacts { 24 } else { 8 }), Fault::Kill);
            } else if self.random.u8(..4) == 0 {
                machine.disk.fail_at(Call::SyncFolderAfterRename, Fault::Kill);
            }
            if compacts {
                let (result, same) = (machine.database.compact(), machine.visible.clone());
                self.settle(&mut machine, same, result, true)?;
            } else {
                self.commit(&mut machine, true)?;
            }
            machine.disk.heal();
            if self.random.u8(..8) == 0 {
                let image = machine.disk.moment().crash_image(&mut self.random);
                machine = self.boot(image, &machine.allowed)?.0;
            }
        }
        Ok(())
    }
}

fn run(seeds: std::ops::Range<u64>, ignored: Option<Call>) -> Result<Tally, Breach> {
    let mut tally = Tally::default();
    for seed in seeds {
        let noise = seeded_bytes(seed, 1 << 19);
        let mut dice = Dice::new(&noise);
        let world = World::draw(&mut dice);
        let mut trial = Trial {
            world: &world,
            dice,
            random: Rng::with_seed(!seed),
            ignored,
            is_shrunk: seed % 3 == 2,
            tally: &mut tally,
        };
        trial.live(seed % 8 == 7).map_err(|breach| format!("an image of history {seed}: {breach}"))?;
        assert!(!trial.dice.is_spent());
    }
    Ok(tally)
}

#[test]
fn every_crash_image_opens_at_the_acknowledged_commit_or_the_one_in_flight() {
    let tally = run(0..by_tier(40, 3600), None).unwrap();
    println!("{tally:?}");
    assert!(tally.images >= by_tier(10_000, 1_000_000), "{tally:?}");
    assert!(
        [tally.ahead, tally.torn_slots, tally.with_reserve, tally.kills, tally.second_crashes]
            .iter()
            .all(|&count| count >= 100)
    );
}

#[track_caller]
fn assert_needed(sync: Call, symptom: &str) {
    let breach = run(0..40, Some(sync)).unwrap_err();
    assert!(breach.contains(symptom), "{breach}");
}

#[test]
fn the_check_fails_without_the_sync_of_the_data() {
    assert_needed(Call::SyncData, "corrupt");
}

#[test]
fn the_check_fails_without_the_sync_of_the_slot() {
    assert_needed(Call::SyncSlot, "lost an acknowledged commit");
}

#[test]
fn the_check_fails_without_the_sync_of_the_replacement() {
    assert_needed(Call::SyncReplacement, "cannot be read");
}

#[test]
fn the_check_fails_without_the_sync_of_the_folder_after_a_rename() {
    assert_needed(Call::SyncFolderAfterRename, "lost an acknowledged commit");
}

#[test]
fn the_check_fails_without_the_sync_of_the_folder_before_a_first_commit() {
    assert_needed(Call::SyncFolderBeforeCommit, "lost an acknowledged commit");
}
