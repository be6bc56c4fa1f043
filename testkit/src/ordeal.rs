//! Everything that can be done to a file, done to one that may be anything.

use std::sync::Arc;

use episodb::{
    Database, Embedder, Episode, Error, Filter, Object, Order, Result, Retention, Rule, Situation, Snapshot,
    State, Step, render_prompt,
};

use crate::{Disk, WordEmbedder};

/// How far a file got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Refused,
    Damaged,
    Sound,
}

/// Opens, verifies, queries, writes, compacts, indexes, merges and salvages `bytes`. It panics unless a file
/// that `verify` passes does all of it, and unless every file that is made from it passes `verify`.
pub fn put_through_ordeal(bytes: &[u8]) -> Verdict {
    salvage(bytes);
    let Ok(snapshot) = Database::from_bytes(bytes.to_vec()).and_then(|opened| attach(opened).snapshot())
    else {
        return Verdict::Refused;
    };
    let is_sound = snapshot.verify().unwrap().is_sound();
    // A bound may evict any episode.
    let keeps_all = is_sound && snapshot.info().retention == Retention::new();
    let changes = [write, overtake, scope, compact, index].map(|change| change(bytes, keeps_all));
    let results = changes.into_iter().chain([merge(&snapshot), stack(bytes)]);
    for error in results.chain(ask(&snapshot)).filter_map(Result::err) {
        let is_refusal = matches!(
            error,
            Error::NewerFormat { .. }
                | Error::EmbedderRequired { .. }
                | Error::OverLimit { .. }
                | Error::Reduced
        );
        assert!(is_refusal || !is_sound, "a file that verifies gave {error:?}");
    }
    if is_sound { Verdict::Sound } else { Verdict::Damaged }
}

/// Gives `database` the embedder of its dimension, if it will have it.
fn attach(database: Database) -> Database {
    let dimension =
        database.snapshot().ok().and_then(|snapshot| snapshot.info().embedder).map(|id| id.dimension());
    dimension.and_then(|size| database.clone().with_embedder(WordEmbedder(size)).ok()).unwrap_or(database)
}

fn episodes(snapshot: &Snapshot) -> Result<Vec<Episode>> {
    snapshot.episodes().map(|episode| episode?.to_episode()).collect()
}

fn reopen_sound(bytes: Vec<u8>) -> Snapshot {
    let snapshot = Database::from_bytes(bytes).unwrap().snapshot().unwrap();
    let verification = snapshot.verify().unwrap();
    assert!(verification.is_sound(), "the library wrote a file with {verification:?}");
    snapshot
}

fn vector(snapshot: &Snapshot, text: &str) -> Vec<f32> {
    WordEmbedder(snapshot.info().dimension.unwrap_or(3)).vector(text)
}

fn ask(snapshot: &Snapshot) -> Vec<Result<()>> {
    let (red, blue) = (vector(snapshot, "red"), vector(snapshot, "blue mug"));
    let full = Situation::new().task(&red).observing(&blue).after([&red, &blue, &red]);
    let situations = [
        full.clone(),
        full.clone().recency(50.0, 30.0),
        Situation::new().task(&blue),
        Situation::new().after([&red]),
    ];
    let filters = [Filter::new(), Filter::new().failed(false), Filter::new().metadata("kind", "kitchen")];
    let mut results = vec![episodes(snapshot).map(drop), snapshot.search("go").run().map(drop)];
    results.push(snapshot.suggestions(&full).admissible(["go", "open door"]).run().map(drop));
    results.push(snapshot.suggestions(&Situation::new().task("go").after(["go"])).run().map(drop));
    results.push(snapshot.stats(Some("kind"), &Filter::new()).map(drop));
    for (&order, is_reversed) in Order::ALL.iter().zip([true, false, true]) {
        let listing = || snapshot.episodes().ordered_by(order).reversed(is_reversed);
        results.push(
            listing().page(2, None).and_then(|page| listing().page(9, page.cursor.as_deref())).map(drop),
        );
    }
    results.extend(["a", "b", "c", "d"].map(|id| snapshot.episode(id).map(drop)));
    for (filter, limit) in filters.iter().zip([1000, 1, 2]) {
        results.push(snapshot.episodes_where(filter).try_for_each(|episode| episode.map(drop)));
        results.push(snapshot.search(&red).filter(filter).limit(limit).run().map(drop));
        results.push(snapshot.search(&blue).filter(filter).limit(limit).recall(0.9).run().map(drop));
        results.push(snapshot.continuations(&full).filter(filter).limit(limit).recall(0.9).run().map(drop));
        results.push(snapshot.similar(&red).filter(filter).limit(limit).run().map(drop));
        results.push(snapshot.similar(&blue).filter(filter).limit(limit).recall(0.9).run().map(drop));
        for (text, words_only) in
            [("go to door", true), ("shelf7 \"a b\"", false), ("shelf 机器人 crème", false)]
        {
            let query = snapshot.search_text(text).words_only(words_only).filter(filter).limit(limit);
            let show = |hit: &episodb::TextHit| hit.next_action().map(|_| drop(hit.snippet()));
            results.push(query.run().and_then(|hits| hits.iter().take(3).try_for_each(show)));
        }
        for situation in &situations {
            let query = snapshot.continuations(situation).filter(filter).limit(limit).preceding(2);
            results.push(query.run().map(|hits| drop(render_prompt(&hits, 200))));
        }
        results.extend(ask_about_states(snapshot, filter, limit));
    }
    results
}

fn mugs() -> State {
    State::new()
        .object(Object::new("mug").attribute("place", "to door"))
        .object(Object::with_value("sugar", 1.5))
}

fn ask_about_states(snapshot: &Snapshot, filter: &Filter, limit: usize) -> [Result<()>; 6] {
    let (goal, rule) = (mugs(), Rule::new().paper(limit == 2).one_to_one(limit > 1));
    let next = snapshot.continuations(&Situation::new().state(&goal)).rule(rule).filter(filter).limit(limit);
    [
        snapshot.matches(&goal).rule(rule).filter(filter).limit(limit).run().map(drop),
        snapshot.matches(&goal).filter(filter).limit(limit).recall(0.9).run().map(drop),
        snapshot.rewards().rule(rule).filter(filter).progress(limit > 2).run().map(drop),
        snapshot.scorer(&goal).rule(rule).explain(&State::new().object(Object::sentence("door"))).map(drop),
        next.run().map(drop),
        next.toward(&goal).run().map(drop),
    ]
}

/// Makes enough commits, each about as large as a specimen's sections, that those are merged with them.
fn write(bytes: &[u8], is_sound: bool) -> Result<()> {
    let disk = Disk::holding(bytes.to_vec());
    let database = attach(disk.database()?);
    for round in 0..8 {
        let (mut transaction, id) = (database.write()?, format!("new {round}"));
        let vector = vector(&database.snapshot()?, &id);
        let step = Step::new().observation_vector(vector).action("go").thought(id.repeat(250));
        let step = if round % 4 == 0 { step.state(mugs()) } else { step };
        transaction.replace(Episode::new(&id).step(step.clone()).steps(vec![Step::new(); 100]))?;
        // The episode may be missing or finished; a refusal leaves the transaction usable.
        let _ = match round {
            0 | 1 => transaction.append("a", step),
            2 => transaction.set_metadata("c", "kind", "go"),
            3 => transaction.delete("b").map(drop),
            _ => transaction.set_outcome("é", 0.0),
        };
        transaction.commit()?;
        let reopened = disk.database()?.snapshot()?;
        assert!(!matches!(reopened.episode(&id), Ok(None)) || !is_sound, "a commit was lost");
    }
    if is_sound {
        reopen_sound(disk.contents());
    }
    Ok(())
}

/// Another writer commits while a large transaction is under way, which must then find out what that changed.
fn overtake(bytes: &[u8], is_sound: bool) -> Result<()> {
    let disk = Disk::holding(bytes.to_vec());
    let (database, mut rival) = (disk.database()?, Some(disk.database()?));
    database.transact(|transaction| {
        (0..260).try_for_each(|number| transaction.replace(Episode::new(format!("slow {number}"))))?;
        rival.take().map_or(Ok(()), |rival| rival.transact(|it| it.replace(Episode::new("quick"))))
    })?;
    let after = database.snapshot()?;
    assert!(
        !is_sound || (after.episode("slow 0")?.is_some() && after.episode("quick")?.is_some()),
        "a commit was lost"
    );
    Ok(())
}

/// Reads and changes one scope, whose view is then carried from the earlier commit.
fn scope(bytes: &[u8], is_sound: bool) -> Result<()> {
    let whole = attach(Disk::holding(bytes.to_vec()).database()?);
    let kitchen = whole.scoped("kind", "kitchen")?;
    for doomed in ["a", "c"] {
        let snapshot = kitchen.snapshot()?;
        snapshot.search(&vector(&snapshot, "red")).run()?;
        snapshot.search_text("door go_to").words_only(true).run()?;
        snapshot.suggestions(&Situation::new().observing(&vector(&snapshot, "red"))).run()?;
        let listed = episodes(&snapshot)?.len() as u64;
        assert!(listed == snapshot.info().episodes || !is_sound, "a scope miscounts its episodes");
        let mut transaction = kitchen.write()?;
        transaction.delete(doomed)?;
        transaction.commit()?;
    }
    whole.scoped("tries", 2)?.snapshot().map(drop)
}

/// Opens the file over itself, so that all of it is in both, and changes it from a file above.
fn stack(bytes: &[u8]) -> Result<()> {
    let over = |base| Database::options().base(base);
    let twice = over(Database::from_bytes(bytes.to_vec())?).from_bytes(bytes.to_vec())?;
    let database = attach(over(twice).in_memory()?);
    let mut transaction = database.write()?;
    transaction.delete("c")?;
    // The episode may be missing; a refusal leaves the transaction usable.
    let _ = (transaction.set_outcome("a", 0.5), transaction.set_metadata("b", "kind", "go"));
    transaction.commit()?;
    let snapshot = database.snapshot()?;
    episodes(&snapshot)?;
    snapshot.search_text("go to door").words_only(true).run()?;
    ask_about_states(&snapshot, &Filter::new(), 3).into_iter().collect()
}

fn compact(bytes: &[u8], is_sound: bool) -> Result<()> {
    let disk = Disk::holding(bytes.to_vec());
    let database = disk.database()?;
    let before = database.snapshot()?;
    database.compact()?;
    let after = reopen_sound(disk.contents());
    if is_sound {
        assert_eq!(episodes(&after)?, episodes(&before)?);
    }
    Ok(())
}

fn index(bytes: &[u8], is_sound: bool) -> Result<()> {
    let disk = Disk::holding(bytes.to_vec());
    let database = disk.database()?;
    let before = database.snapshot()?;
    database.index()?;
    if is_sound {
        assert_eq!(episodes(&reopen_sound(disk.contents()))?, episodes(&before)?);
    }
    Ok(())
}

fn merge(source: &Snapshot) -> Result<()> {
    let disk = Disk::empty();
    let mut transaction = disk.database()?.write()?;
    let merged = transaction.merge(source);
    transaction.commit()?;
    let episodes = reopen_sound(disk.contents()).info().episodes;
    assert!(merged.is_ok() || episodes == 0, "a refused merge added episodes");
    merged
}

fn salvage(bytes: &[u8]) {
    let offers = [None, Some(WordEmbedder(3)), Some(WordEmbedder(5))];
    for embedder in offers.map(|offer| offer.map(|embedder| Arc::new(embedder) as Arc<dyn Embedder>)) {
        match Disk::holding(bytes.to_vec()).salvage(embedder) {
            Ok((report, saved)) => assert_eq!(reopen_sound(saved).info().episodes, report.recovered),
            Err(
                Error::NotADatabase { .. }
                | Error::NewerFormat { .. }
                | Error::Corrupt { .. }
                | Error::Reduced,
            ) => {}
            Err(error) => panic!("salvage gave up with {error:?}"),
        }
    }
}
