//! A database over bases answers as one merged database would.

use std::collections::BTreeSet;
use std::path::Path;

use episodb::request::{Kind, Request};
use episodb::{
    BuiltinModel, Database, Episode, Error, Filter, Result, Secrets, Situation, Snapshot, Step, Transaction,
    unstable,
};
use episodb_testkit::{
    Dice, Listing, Model, Operation, Question, StateQuestion, TextQuestion, WordEmbedder, World,
    check_contents, seeded_cases,
};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::spy::spied;
use crate::{contents, message};

fn over(base: &Database) -> Database {
    Database::options().base(base.clone()).in_memory().unwrap()
}

fn without_files(mut json: Value) -> Value {
    match &mut json {
        Value::Array(items) => items.iter_mut().for_each(|item| *item = without_files(item.take())),
        Value::Object(fields) => {
            fields.remove("base");
            fields.values_mut().for_each(|field| *field = without_files(field.take()));
        }
        _ => {}
    }
    json
}

/// The queries that the model has no twin of, and those whose rule depends on the whole database.
fn compare(world: &World, dice: &mut Dice, stacked: &Snapshot, merged: &Snapshot) -> Result<()> {
    if merged.info().embedder.is_none() || merged.info().episodes == 0 {
        return Ok(());
    }
    let request = Request {
        task: Some("take red mug".into()),
        observation: Some(format!("{} door", world.text(dice)).as_str().into()),
        history: Some(dice.several(3, |dice| world.text(dice).as_str().into())),
        state: dice.maybe(2, |dice| world.scenery.goal(dice)),
        include_failed: Some(dice.one_in(2)),
        exact: Some(true),
        ..Request::default()
    };
    // Words are weighted by all the texts that are stored, those of deleted episodes included.
    let has_same_texts = unstable::texts(stacked)? == unstable::texts(merged)?;
    for kind in [Kind::Suggest, Kind::Next, Kind::Match, Kind::Advise]
        .into_iter()
        .take(3 + usize::from(has_same_texts))
    {
        let request = Request { min_score: (kind == Kind::Advise).then_some(0.0), ..request.clone() };
        let [ours, theirs] = [stacked, merged].map(|snapshot| {
            snapshot.answer(kind, &request).map(|it| without_files(json!(it))).map_err(|it| it.to_string())
        });
        assert_eq!(ours, theirs, "{kind:?} {request:?}");
    }
    let request = Request { goal: request.state, progress: Some(dice.one_in(2)), ..Request::default() };
    let [ours, theirs] =
        [stacked, merged].map(|snapshot| snapshot.curves(&request)?.collect::<Result<Vec<_>>>());
    assert_eq!(without_files(json!(ours?)), json!(theirs?), "{request:?}");
    Ok(())
}

fn run(bytes: &[u8]) -> Result<()> {
    let dice = &mut Dice::new(bytes);
    let world = &World::draw(dice);
    let (mut stacked, merged) =
        (world.attach(Database::in_memory()?)?, world.attach(Database::in_memory()?)?);
    let (mut model, mut layers) = (Model::default(), 1);
    let (mut old_snapshot, mut old_model) = (stacked.snapshot()?, model.clone());
    while !dice.is_spent() {
        let snapshot = stacked.snapshot()?;
        match dice.below(40) {
            turn @ 0..=19 => {
                let operations =
                    Vec::from_iter((0..dice.pick(&[1, 2, 10])).map(|_| Operation::draw(world, dice)));
                let apply = |transaction: &mut Transaction, mut model: Model| {
                    operations.iter().try_for_each(|it| it.apply(transaction, &mut model)).map(|()| model)
                };
                merged.transact(|transaction| apply(transaction, model.clone()))?;
                model = if turn % 2 == 0 {
                    stacked.transact(|transaction| apply(transaction, model.clone()))?
                } else {
                    let mut transaction = stacked.write()?;
                    apply(&mut transaction, model).and_then(|model| transaction.commit().map(|()| model))?
                };
            }
            20..=21 if layers < 4 && !model.0.is_empty() => {
                (stacked, layers) = (world.attach(over(&stacked))?, layers + 1)
            }
            22..=25 => Question::draw(world, dice).check(world, &model, &snapshot)?,
            26..=27 => StateQuestion::draw(world, dice).check(world, &model, &snapshot)?,
            28..=29 => TextQuestion::draw(world, dice).check(world, &model, &snapshot)?,
            30..=31 => Listing::draw(world, dice).check(&model, &snapshot)?,
            32..=34 => compare(world, dice, &snapshot, &merged.snapshot()?)?,
            35 => {
                let own = model.0.iter().filter(|it| it.metadata.get("kind") == Some(&"red".into()));
                check_contents(&stacked.scoped("kind", "red")?.snapshot()?, &Model(own.cloned().collect()))?;
            }
            36 => (old_snapshot, old_model) = (snapshot, model.clone()),
            37 => Question::draw(world, dice).check(world, &old_model, &old_snapshot)?,
            38 if dice.one_in(3) => stacked.compact()?,
            38 if dice.one_in(3) => stacked.index()?,
            39 if dice.one_in(4) => {
                let failed = model.0.extract_if(.., |episode| episode.failed()).count();
                for database in [&stacked, &merged] {
                    assert_eq!(database.delete_where(&Filter::new().failed(true))?, failed);
                }
            }
            _ => {}
        }
    }
    let (snapshot, flat) = (stacked.snapshot()?, Database::in_memory()?);
    flat.transact(|transaction| transaction.merge(&snapshot))?;
    assert!(snapshot.verify()?.is_sound() && flat.snapshot()?.verify()?.is_sound());
    check_contents(&flat.snapshot()?, &model).and_then(|()| check_contents(&snapshot, &model))
}

proptest! {
    #![proptest_config(seeded_cases(150))]

    #[test]
    fn a_stack_equals_the_model_and_one_merged_file(bytes in prop::collection::vec(any::<u8>(), 0..20_000)) {
        run(&bytes)?;
    }
}

fn chore(id: &str, action: &str) -> Episode {
    let step = Step::new().observation(format!("{id} is due")).action(action);
    Episode::new(id).task(format!("do {id}")).step(step).outcome(1.0).metadata("room", "hall")
}

/// Puts a new version at `path` as an installer would.
fn ship(path: &Path, version: &str, is_reduced: bool, episodes: impl IntoIterator<Item = Episode>) {
    let (master, new) =
        (Database::options().embedder(BuiltinModel).in_memory().unwrap(), path.with_extension("new"));
    master.insert(episodes).unwrap();
    master.transact(|transaction| transaction.set_file_metadata("version", version)).unwrap();
    let snapshot = master.snapshot().unwrap();
    if is_reduced { snapshot.copy_reduced_to(&new) } else { snapshot.copy_to(&new) }.unwrap();
    std::fs::rename(new, path).unwrap();
}

#[test]
fn changes_hold_over_the_next_version_of_the_base() {
    for is_reduced in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let [base, local] = ["base.epdb", "local.epdb"].map(|name| folder.path().join(name));
        let ids = ["hidden", "replaced", "judged", "withdrawn", "plain"];
        ship(&base, "1", is_reduced, ids.map(|id| chore(id, "old way")));
        let open = || {
            Database::options().base(Database::open_read_only(&base).unwrap()).open_or_create(&local).unwrap()
        };
        let (memory, shipped) = (open(), std::fs::read(&base).unwrap());
        let mut transaction = memory.write().unwrap();
        assert!(transaction.delete("hidden").unwrap());
        transaction.replace(chore("replaced", "my way")).unwrap();
        ["judged", "withdrawn"].into_iter().for_each(|id| transaction.set_outcome(id, 0.0).unwrap());
        transaction.set_metadata("judged", "by", "me").unwrap();
        transaction.insert(chore("clash", "my way")).unwrap();
        transaction.commit().unwrap();
        memory.compact().unwrap();
        assert_eq!(std::fs::read(&base).unwrap(), shipped);

        let ids = ["new", "plain", "judged", "replaced", "hidden", "clash"];
        ship(&base, "2", is_reduced, ids.map(|id| chore(id, "new way").metadata("room", "yard")));
        let new = |id| chore(id, "new way").metadata("room", "yard");
        let judged = new("judged").outcome(0.0).metadata("by", "me");
        let expected =
            [new("new"), new("plain"), judged, chore("replaced", "my way"), chore("clash", "my way")];
        for memory in [&memory, &open()] {
            assert_eq!(contents(memory), expected);
            let snapshot = memory.snapshot().unwrap();
            assert_eq!(snapshot.info().bases[0].metadata["version"], "2".into());
            let place = |task| {
                let hit = snapshot.similar(task).run().unwrap().remove(0);
                (hit.episode().base(), hit.episode().file().map(Path::to_owned))
            };
            assert_eq!(
                [place("do judged"), place("do clash")],
                [(Some(0), Some(base.clone())), (None, Some(local.clone()))]
            );
        }

        let reverted =
            ["hidden", "replaced", "judged", "clash", "plain"].map(|id| memory.revert(id).unwrap());
        assert_eq!((reverted, contents(&memory)), ([true, true, true, true, false], ids.map(new).to_vec()));
    }
}

#[test]
fn no_text_is_embedded_twice() {
    let (base, spy) = spied();
    base.insert([chore("tea", "boil water")]).unwrap();
    let options = Database::options().base(base.clone()).base(over(&base)).embedder(spy.clone());
    let memory = options.in_memory().unwrap();
    spy.take_calls();
    let mut episode = memory.record(Episode::default().task("do tea")).unwrap();
    assert!(!episode.observe("tea is late").unwrap().continuations().run().unwrap().is_empty());
    episode.suggestions().run().unwrap();
    episode.act("boil water").unwrap().finish(1.0).unwrap();
    memory
        .snapshot()
        .unwrap()
        .continuations(&Situation::new().task("do tea").observing("tea is late"))
        .run()
        .unwrap();
    assert_eq!(spy.take_calls(), [["tea is late"]]);
    assert!(matches!(memory.record(Episode::new("tea")), Err(Error::DuplicateId { .. })));
}

#[test]
fn a_base_of_another_model_is_refused_until_it_is_copied() {
    let folder = tempfile::tempdir().unwrap();
    let [path, copy, local] = ["base", "copy", "local"].map(|name| folder.path().join(name));
    ship(&path, "1", true, [chore("tea", "boil water")]);
    let (base, options) =
        (Database::open_read_only(&path).unwrap(), Database::options().embedder(WordEmbedder(8)));
    options.create(&local).unwrap().insert([chore("soup", "stir")]).unwrap();
    let refusal = message(options.clone().base(base.clone()).open(&local));
    assert!(refusal.contains("copy --model") && refusal.contains(&*path.to_string_lossy()), "{refusal}");

    let supplied = |vector: &[f32]| {
        let database = Database::in_memory().unwrap();
        database.insert([Episode::new("vector").task_vector(vector)]).map(|()| database).unwrap()
    };
    for (lower, upper) in [(base.clone(), supplied(&[1.0])), (supplied(&[1.0]), supplied(&[1.0, 0.0]))] {
        let (both, new) = (Database::options().base(lower).base(upper), folder.path().join("new"));
        assert!(matches!(both.open_or_create(&new), Err(Error::BaseMismatch { .. })) && !new.exists());
    }
    assert!(matches!(
        over(&supplied(&[1.0])).insert([Episode::new("e").task_vector([1.0, 0.0])]),
        Err(Error::Dimension { .. })
    ));

    options.copy(&base.snapshot().unwrap(), &copy, |_| {}).unwrap();
    let memory = options.base(Database::open_read_only(&copy).unwrap()).open(&local).unwrap();
    assert_eq!(memory.snapshot().unwrap().similar("do tea").run().unwrap()[0].episode().base(), Some(0));
    assert_eq!(memory.snapshot().unwrap().info().bases[0].metadata["version"], "1".into());
}

#[test]
fn tenants_with_files_of_their_own_share_one_base() {
    let base = Database::options().embedder(BuiltinModel).in_memory().unwrap();
    base.insert(
        (0..200).map(|number| chore(&format!("chore {number}"), "sweep").metadata("odd", number % 2)),
    )
    .unwrap();
    let tenants = [over(&base), over(&base), base];
    let odd = Filter::new().metadata("odd", 1).episodes(["chore 1", "chore 3", "chore 5"]);
    let found = |memory: &Database| {
        let hits = memory.snapshot().unwrap().similar("do it").filter(&odd).run().unwrap();
        BTreeSet::from_iter(hits.iter().map(|hit| hit.episode().id().to_owned()))
    };
    assert_eq!(tenants.each_ref().map(|memory| found(memory).len()), [3; 3]);
    tenants[0].delete_where(&Filter::new().episodes(["chore 1"])).unwrap();
    tenants[1].transact(|transaction| transaction.set_metadata("chore 3", "odd", 0)).unwrap();
    let kept = tenants.each_ref().map(|memory| String::from_iter(found(memory)).replace("chore ", ""));
    assert_eq!(kept, ["35", "15", "135"]);
}

#[test]
fn a_scope_reaches_no_other_tenant_through_a_base() {
    let (base, folder) = (Database::in_memory().unwrap(), tempfile::tempdir().unwrap());
    base.insert(
        ["acme", "globex"].map(|tenant| Episode::new(format!("of {tenant}")).metadata("tenant", tenant)),
    )
    .unwrap();
    let memory = over(&base);
    let acme = memory.scoped("tenant", "acme").unwrap();
    let mut transaction = acme.write().unwrap();
    assert!(!transaction.contains("of globex").unwrap() && !transaction.delete("of globex").unwrap());
    assert!(matches!(transaction.set_outcome("of globex", 0.0), Err(Error::NoSuchEpisode { .. })));
    assert!(matches!(transaction.replace(Episode::new("of globex")), Err(Error::DuplicateId { .. })));
    assert!(message(transaction.set_metadata("of acme", "tenant", "globex")).contains("must be"));
    assert!(message(transaction.set_file_metadata("version", 2)).contains("as a whole"));
    drop(transaction);
    assert!(message(acme.revert("of globex")).contains("as a whole"));
    assert!(message(acme.set_retention(Default::default())).contains("as a whole"));
    assert!(message(Database::options().base(acme.clone()).in_memory()).contains("it is scoped"));

    memory.transact(|transaction| transaction.set_outcome("of globex", 0.0)).unwrap();
    acme.snapshot().unwrap().copy_to(folder.path().join("copy")).unwrap();
    assert!(!String::from_utf8_lossy(&std::fs::read(folder.path().join("copy")).unwrap()).contains("globex"));
    assert_eq!((acme.delete_all().unwrap(), contents(&memory).len()), (1, 1));
}

#[test]
fn what_is_said_of_a_base_is_erased_and_redacted_like_the_rest() {
    let (base, folder) = (Database::in_memory().unwrap(), tempfile::tempdir().unwrap());
    let [path, copy] = ["local", "copy"].map(|name| folder.path().join(name));
    let holds = |path: &Path, text| String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(text);
    base.insert([Episode::new("a"), Episode::new("b")]).unwrap();
    let memory = Database::options().base(base).create(&path).unwrap();
    let url = "postgres://app:hunter2hunter2@db/app";
    let mut transaction = memory.write().unwrap();
    transaction.set_metadata("a", "note", "private remark").unwrap();
    transaction.set_metadata("b", "source", url).unwrap();
    transaction.set_file_metadata("source", url).unwrap();
    transaction.commit().unwrap();
    memory.transact(|transaction| transaction.delete("a")).and_then(|_| memory.close()).unwrap();
    assert!(!holds(&path, "private remark") && holds(&path, url));
    let found = Database::open(&path).unwrap().snapshot().unwrap().copy_redacted_to(&copy, &Secrets::new());
    assert!(found.unwrap() == 2 && !holds(&copy, "hunter2"));
}

#[test]
fn of_two_writers_neither_loses_the_other_s_overrides() {
    let base = Database::in_memory().unwrap();
    base.insert(["a", "b"].map(Episode::new)).unwrap();
    let (memory, mut tries) = (over(&base), 0);
    let judge = |transaction: &mut Transaction| {
        tries += 1;
        memory.transact(|other| other.delete("b"))?;
        transaction.set_outcome("a", 0.5)
    };
    memory.transact(judge).unwrap();
    assert_eq!((tries, contents(&memory)), (2, vec![Episode::new("a").outcome(0.5)]));
}
