//! Random lives of a database, checked against the model at every turn.

use episodb::{Database, Error, Snapshot, Transaction};

use crate::conditions::Conditions;
use crate::{Dice, Listing, Model, Operation, Question, StateQuestion, TextQuestion, World};

/// Panics unless `snapshot` holds exactly `model`. An error is a fault in the storage.
pub fn check_contents(snapshot: &Snapshot, model: &Model) -> episodb::Result<()> {
    let stored = snapshot.episodes().map(|episode| episode?.to_episode()).collect::<Result<Vec<_>, _>>()?;
    assert_eq!(stored, model.episodes());
    for episode in &model.0 {
        assert_eq!(snapshot.episode(&episode.id)?.map(|found| found.step_count()), Some(episode.steps.len()));
    }
    let info = snapshot.info();
    let steps: usize = model.0.iter().map(|episode| episode.steps.len()).sum();
    let failed = model.0.iter().filter(|episode| episode.failed()).count();
    assert_eq!(
        [info.episodes, info.steps, info.failed_episodes],
        [model.0.len(), steps, failed].map(|count| count as u64)
    );
    Ok(())
}

fn change(
    transaction: &mut Transaction,
    world: &World,
    dice: &mut Dice,
    model: &mut Model,
) -> episodb::Result<()> {
    (0..dice.pick(&[1, 1, 1, 2, 4, 30]))
        .try_for_each(|_| Operation::draw(world, dice).apply(transaction, model))
}

/// Commits a few random operations. `model` gets them whether or not the commit succeeds.
pub fn commit_random(
    database: &Database,
    world: &World,
    dice: &mut Dice,
    model: &mut Model,
) -> episodb::Result<()> {
    let mut transaction = database.write()?;
    change(&mut transaction, world, dice, model)?;
    transaction.commit()
}

/// Plays the history that `bytes` spell. `open` gives a handle on the database, the same one each time.
pub fn run_history(bytes: &[u8], open: impl Fn() -> episodb::Result<Database>) -> episodb::Result<()> {
    let dice = &mut Dice::new(bytes);
    let world = &World::draw(dice);
    let (mut database, mut model) = (world.attach(open()?)?, Model::default());
    let (mut old_snapshot, mut old_model) = (database.snapshot()?, model.clone());
    while !dice.is_spent() {
        match dice.below(54) {
            0..=23 => commit_random(&database, world, dice, &mut model)?,
            24..=31 => database.transact(|transaction| change(transaction, world, dice, &mut model))?,
            32..=34 => StateQuestion::draw(world, dice).check(world, &model, &database.snapshot()?)?,
            35..=40 => Question::draw(world, dice).check(world, &model, &database.snapshot()?)?,
            41 => Question::draw(world, dice).check(world, &old_model, &old_snapshot)?,
            42 => (old_snapshot, old_model) = (database.snapshot()?, model.clone()),
            43 => change(&mut database.write()?, world, dice, &mut model.clone())?,
            44 => database = world.attach(open()?)?,
            45 => check_contents(&database.snapshot()?, &model)?,
            46 if dice.one_in(2) => open()?.compact()?,
            46 if dice.one_in(4) => database.index()?,
            47 if dice.one_in(4) => {
                let (conditions, before) = (Conditions::draw(world, dice), model.0.len());
                let deleted = database.delete_where(&conditions.to_filter());
                if conditions.are_unfit_to_delete(&model) {
                    assert!(matches!(deleted, Err(Error::Invalid { .. } | Error::NoSuchEpisode { .. })));
                } else {
                    model.0.retain(|episode| !conditions.deletes(episode));
                    assert_eq!(deleted?, before - model.0.len());
                }
            }
            52.. => Listing::draw(world, dice).check(&model, &database.snapshot()?)?,
            48.. => TextQuestion::draw(world, dice).check(world, &model, &database.snapshot()?)?,
            _ => {}
        }
    }
    for (snapshot, model) in [(database.snapshot()?, &model), (old_snapshot, &old_model)] {
        check_contents(&snapshot, model)?;
        let verification = snapshot.verify()?;
        assert!(verification.is_sound(), "{verification:?}");
    }
    Ok(())
}
