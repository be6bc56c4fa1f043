//! A scoped handle is a database of its own episodes, whatever its neighbours do.

use episodb::import::{Import, export};
use episodb::{BuiltinModel, Database, Episode, Error, Filter, Situation, Snapshot, Step, Transaction};
use episodb_testkit::{
    Dice, Listing, Model, Operation, Question, StateQuestion, TextQuestion, World, check_contents,
    seeded_cases,
};
use proptest::prelude::*;

use crate::{contents, message};

const TENANTS: [&str; 2] = ["acme", "globex"];

/// The tenants draw on the same ids and texts, so each keeps asking for what the other has.
fn operate(
    transaction: &mut Transaction,
    operation: Operation,
    own: &mut Model,
    other: &mut Model,
) -> episodb::Result<()> {
    match &operation {
        Operation::Insert(new) | Operation::Replace(new) | Operation::InsertBroken(new)
            if other.get(&new.id).is_some() =>
        {
            assert!(!transaction.contains(&new.id)?);
            for store in [Transaction::insert, Transaction::replace] {
                assert!(matches!(store(transaction, new.as_written()), Err(Error::DuplicateId { .. })));
            }
            Ok(())
        }
        _ => operation.apply(transaction, own),
    }
}

/// The calls that the model has no twin of.
fn check_the_rest(snapshot: &Snapshot, own: &Model, other: &Model) -> episodb::Result<()> {
    let is_own = |id: &str| own.0.iter().any(|episode| episode.id == id);
    for episode in &other.0 {
        assert!(snapshot.episode(&episode.id)?.is_none());
        assert_eq!(snapshot.episodes_where(&Filter::new().episodes([&episode.id])).count(), 0);
        let (Some(task), Some(_)) = (&episode.task.text, snapshot.info().embedder) else { continue };
        let situation = Situation::new().task(task).observing("red mug");
        let suggestions = snapshot.suggestions(&situation).run()?;
        assert!(suggestions.iter().flat_map(|it| it.evidence()).all(|vote| is_own(vote.episode().id())));
        assert!(
            snapshot.advise(&situation).min_score(0.0).run()?.precedents.iter().all(|it| is_own(&it.episode))
        );
    }
    let mut exported = Vec::new();
    export(snapshot, &Filter::new(), &mut exported)?;
    assert_eq!(exported.iter().filter(|&&byte| byte == b'\n').count(), own.0.len());
    let copy = Database::in_memory()?;
    let mut transaction = copy.write()?;
    transaction.merge(snapshot)?;
    transaction.commit()?;
    check_contents(&copy.snapshot()?, own)
}

fn run(bytes: &[u8]) -> episodb::Result<()> {
    let dice = &mut Dice::new(bytes);
    let world = &World::draw(dice);
    let (whole, mut models) = (world.attach(Database::in_memory()?)?, [Model::default(), Model::default()]);
    while !dice.is_spent() {
        let (turn, [first, second]) = (dice.below(2), &mut models);
        let (own, other) = if turn == 0 { (first, second) } else { (second, first) };
        let database = whole.scoped("tenant", TENANTS[turn])?;
        match dice.below(32) {
            0..=17 => {
                let mut transaction = database.write()?;
                for _ in 0..dice.pick(&[1, 2, 10]) {
                    operate(&mut transaction, Operation::draw(world, dice), own, other)?;
                }
                transaction.commit()?;
                own.0
                    .iter_mut()
                    .for_each(|episode| drop(episode.metadata.insert("tenant".into(), TENANTS[turn].into())));
            }
            18..=21 => Question::draw(world, dice).check(world, own, &database.snapshot()?)?,
            22..=23 => StateQuestion::draw(world, dice).check(world, own, &database.snapshot()?)?,
            24..=25 => TextQuestion::draw(world, dice).check(world, own, &database.snapshot()?)?,
            26 => Listing::draw(world, dice).check(own, &database.snapshot()?)?,
            27 => check_the_rest(&database.snapshot()?, own, other)?,
            28 if dice.one_in(2) => database.compact()?,
            28 if dice.one_in(3) => database.index()?,
            29 if dice.one_in(3) => {
                let failed = own.0.extract_if(.., |episode| episode.failed()).count();
                assert_eq!(database.delete_where(&Filter::new().failed(true))?, failed);
            }
            30 if dice.one_in(8) => assert_eq!(database.delete_all()?, own.0.drain(..).count()),
            _ => {}
        }
    }
    for (tenant, model) in TENANTS.into_iter().zip(&models) {
        check_contents(&whole.scoped("tenant", tenant)?.snapshot()?, model)?;
    }
    assert_eq!(whole.snapshot()?.info().episodes as usize, models[0].0.len() + models[1].0.len());
    assert!(whole.snapshot()?.verify()?.is_sound());
    Ok(())
}

proptest! {
    #![proptest_config(seeded_cases(150))]

    #[test]
    fn each_scope_equals_a_model_of_its_own(bytes in prop::collection::vec(any::<u8>(), 0..20_000)) {
        run(&bytes)?;
    }
}

fn tenants(whole: &Database) -> [Database; 2] {
    TENANTS.map(|tenant| whole.scoped("tenant", tenant).unwrap())
}

#[test]
fn nothing_can_be_moved_out_of_a_scope_or_into_another() {
    let (whole, outside) = (Database::in_memory().unwrap(), Database::in_memory().unwrap());
    let ([acme, _], foreign) = (tenants(&whole), Episode::new("b").metadata("tenant", "globex"));
    outside.insert([Episode::new("plain"), foreign.clone()]).unwrap();
    let mut transaction = acme.write().unwrap();
    transaction.insert(Episode::new("a")).unwrap();
    let refusals = [
        message(transaction.insert(foreign.clone())),
        message(transaction.set_metadata("a", "tenant", "globex")),
        message(transaction.remove_metadata("a", "tenant")),
        message(transaction.merge(&outside.snapshot().unwrap())),
        message(acme.record(foreign)),
        message(acme.record(Episode::new("c")).unwrap().set_metadata("tenant", "globex")),
        message(acme.scoped("tenant", "globex")),
    ];
    assert!(
        refusals.iter().all(|refusal| refusal.contains(r#"its "tenant" must be "acme""#)),
        "{refusals:?}"
    );
    outside.delete_where(&Filter::new().episodes(["b"])).unwrap();
    transaction.merge(&outside.snapshot().unwrap()).unwrap();
    transaction.commit().unwrap();
    assert_eq!(contents(&whole), ["a", "plain"].map(|id| Episode::new(id).metadata("tenant", "acme")));
}

#[test]
fn a_scope_narrows_and_a_number_is_its_spelling() {
    let whole = Database::in_memory().unwrap();
    let team = whole.scoped("team", 7).unwrap();
    team.scoped("user", "ada").unwrap().insert([Episode::new("a")]).unwrap();
    whole.insert([Episode::new("nobody's"), Episode::new("other").metadata("user", "ada")]).unwrap();
    let count = |database: episodb::Result<Database>| contents(&database.unwrap()).len();
    assert_eq!(
        [whole.scoped("team", "7"), team.scoped("user", "ada"), team.scoped("user", "bob")].map(count),
        [1, 1, 0]
    );
}

#[test]
fn a_copy_has_no_byte_of_another_scope() {
    let (folder, whole) =
        (tempfile::tempdir().unwrap(), Database::in_memory().unwrap().with_embedder(BuiltinModel).unwrap());
    let [acme, globex] = tenants(&whole);
    acme.insert([Episode::new("a").task("anvils")]).unwrap();
    globex.insert([Episode::new("globex-1").step(Step::new().observation("globex buys volcanoes"))]).unwrap();
    let (snapshot, path) = (acme.snapshot().unwrap(), |name| folder.path().join(name));
    snapshot.copy_to(path("exact")).unwrap();
    snapshot.copy_reduced_to(path("reduced")).unwrap();
    snapshot.copy_redacted_to(path("redacted"), &Default::default()).unwrap();
    Database::options().embedder(BuiltinModel).copy(&snapshot, path("embedded"), |_| {}).unwrap();
    for name in ["exact", "reduced", "redacted", "embedded"] {
        let bytes = String::from_utf8_lossy(&std::fs::read(path(name)).unwrap()).into_owned();
        assert!(bytes.contains("anvils") && !bytes.contains("globex"), "{name}");
    }
}

#[test]
fn each_scope_can_import_the_same_log_once() {
    let (whole, mut import) = (Database::in_memory().unwrap(), Import::new());
    import
        .add_reader(
            "log",
            r#"[{"role":"user","content":"Hi"},{"role":"assistant","content":"Hello"}]"#.as_bytes(),
        )
        .unwrap();
    let added = [(); 2].map(|()| tenants(&whole).map(|tenant| import.run(&tenant, |_| {}).unwrap().episodes));
    assert_eq!(added, [[1, 1], [0, 0]]);
}
