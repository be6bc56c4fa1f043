//! Another writer commits in the middle of upkeep and of optimistic transactions, which meet faults and kills,
//! and the power fails after every call.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use episodb::{Database, Error, Result, Upkeep};
use episodb_testkit::{
    Dice, Disk, Fault, Model, ModelEpisode, World, check_contents, commit_random, rounds, seeded_bytes,
    shrunk,
};
use fastrand::Rng;

use crate::common::{assert_sound, episodes};

type Tally = BTreeMap<&'static str, usize>;

struct Machine {
    disk: Disk,
    world: World,
    random: Rng,
    /// The last acknowledged commit.
    model: Model,
    /// How many more commits the other writer may slip in.
    slips: usize,
    tally: Tally,
}

impl Machine {
    fn count(&mut self, what: &'static str) {
        *self.tally.entry(what).or_default() += 1;
    }

    fn noise(&mut self) -> Vec<u8> {
        seeded_bytes(self.random.u64(..), 1 << 13)
    }

    /// Loses power after each call since the last time, when the commit of `aim` may have been in flight.
    fn crash(&mut self, aim: &Model) {
        let allowed = [self.model.episodes(), aim.episodes()];
        for moment in self.disk.take_moments().iter().filter(|moment| !moment.is_settled()) {
            let snapshot =
                Database::from_bytes(moment.crash_image(&mut self.random)).unwrap().snapshot().unwrap();
            assert!(allowed.contains(&episodes(&snapshot).unwrap()));
            self.count("images");
        }
    }

    fn acknowledge(&mut self, aim: Model) {
        self.crash(&aim);
        if aim != self.model {
            let synced = Database::from_bytes(self.disk.moment().synced_image()).unwrap();
            check_contents(&synced.snapshot().unwrap(), &aim).unwrap();
        }
        self.model = aim;
    }

    fn commit_as_another(&mut self) {
        self.crash(&self.model.clone());
        let (noise, mut aim) = (self.noise(), self.model.clone());
        let upkeep = if self.random.u8(..4) == 0 { Upkeep::AfterCommit } else { Upkeep::Manual };
        let commit = || {
            let database = self.world.attach(self.disk.database_with(&shrunk().upkeep(upkeep))?)?;
            commit_random(&database, &self.world, &mut Dice::new(&noise), &mut aim)
        };
        self.disk.without_fault(commit).unwrap();
        self.acknowledge(aim);
    }

    fn slip_in(&mut self) {
        if self.slips > 0 && !self.disk.is_locked() && !self.disk.is_killed() && self.random.u8(..4) == 0 {
            self.slips -= 1;
            self.count("commits meanwhile");
            self.commit_as_another();
        }
    }
}

/// Stores `stored` and deletes `deleted`, and returns whether there was such an episode and how many tries it took.
fn transact(
    database: &Database,
    stored: &[ModelEpisode],
    deleted: &str,
    outcome: &mut (bool, usize),
) -> Result<()> {
    database.transact(|transaction| {
        *outcome = (transaction.delete(deleted)?, outcome.1 + 1);
        stored.iter().try_for_each(|episode| transaction.replace(episode.as_written()))
    })
}

fn work_once(shared: &Arc<Mutex<Machine>>) {
    let mut machine = shared.lock().unwrap();
    let (disk, hooked) = (machine.disk.clone(), shared.clone());
    let hook = move || {
        hooked.try_lock().into_iter().for_each(|mut machine| machine.slip_in());
        false
    };
    let database = disk.database_with(&shrunk().upkeep(Upkeep::Manual).interrupt(hook)).unwrap();
    let (database, noise) = (machine.world.attach(database).unwrap(), machine.noise());
    let dice = &mut Dice::new(&noise);
    let stored = Vec::from_iter((0..dice.pick(&[1, 3, 20])).map(|_| machine.world.episode(dice)));
    let (deleted, job) = (machine.world.id(dice), machine.random.usize(..5));
    machine.slips = machine.random.usize(..12);
    if let Some(&fault) = [Fault::Kill, Fault::Refusal, Fault::Loss].get(machine.random.usize(..6)) {
        disk.fail_after(machine.random.usize(..60), fault);
    }
    drop(machine);
    let mut outcome = (false, 0);
    let result = match job {
        0 => database.compact(),
        1 => database.index(),
        2 => database.maintain(),
        _ => transact(&database, &stored, &deleted, &mut outcome),
    };
    let mut machine = shared.lock().unwrap();
    disk.heal();
    let mut aim = machine.model.clone();
    aim.0.retain(|episode| !outcome.0 || episode.id != deleted);
    for episode in stored.into_iter().filter(|_| outcome.1 > 0) {
        match aim.get(&episode.id) {
            Some(old) => *old = episode,
            None => aim.0.push(episode),
        }
    }
    machine.count(if outcome.1 > 1 { "conflicts" } else { "others" });
    match result {
        Ok(()) => machine.acknowledge(aim),
        // What the disk holds is not known, so the machine restarts from one thing that it may.
        Err(Error::CommitUncertain { .. }) => {
            machine.count("uncertain commits");
            machine.crash(&aim);
            machine.disk = Disk::holding(disk.moment().crash_image(&mut machine.random));
            machine.disk.take_moments();
            if episodes(&machine.disk.database().unwrap().snapshot().unwrap()).unwrap() == aim.episodes() {
                machine.model = aim;
            }
            return;
        }
        Err(Error::Io { .. } | Error::TransactionFailed | Error::Poisoned) => {
            machine.count("failures");
            let same = machine.model.clone();
            machine.crash(&same);
        }
        Err(error) => panic!("{error:?}"),
    }
    check_contents(&disk.database().unwrap().snapshot().unwrap(), &machine.model).unwrap();
}

#[test]
fn nothing_is_lost_and_nothing_left_whatever_comes_between() {
    let mut tally = Tally::new();
    for seed in 0..rounds(24) {
        let (disk, world) = (Disk::empty(), World::draw(&mut Dice::new(&seeded_bytes(seed, 1 << 12))));
        disk.database().unwrap();
        disk.take_moments();
        let machine =
            Machine { disk, world, random: Rng::with_seed(seed), model: Model::default(), slips: 0, tally };
        let shared = Arc::new(Mutex::new(machine));
        for _ in 0..16 {
            (0..3).for_each(|_| shared.lock().unwrap().commit_as_another());
            work_once(&shared);
        }
        let mut machine = shared.lock().unwrap();
        let database = machine.disk.database().unwrap();
        drop(database.write().unwrap());
        assert_sound(&database);
        assert!(!machine.disk.has_replacement());
        tally = std::mem::take(&mut machine.tally);
    }
    println!("{tally:?}");
    let least = [("images", 2500), ("commits meanwhile", 300), ("conflicts", 10), ("failures", 20)];
    assert!(least.iter().all(|(what, least)| tally[what] >= *least), "{tally:?}");
}
