//! Indexes, word lists and reduced files, under damage, faults and crashes.

use episodb::{Database, Episode, Error, Object, Result, Situation, Snapshot, State, Step, StepHit, TextHit};
use episodb_testkit::layout::FIRST_SECTION;
use episodb_testkit::{Call, Disk, Fault, Layout, Specimen, check_contents, stride};
use fastrand::Rng;

use crate::common::{assert_sound, episodes, flipped, ids, store, succeeds};

const KINDS: [&str; 6] = ["tsk.ivf1", "obs.ivf1", "act.ivf1", "nam.ivf1", "txt.lst1", "row.lst1"];

/// The hits of queries that between them read every column of every index.
fn answers(snapshot: &Snapshot, recall: f32) -> Result<Vec<(String, usize, f32)>> {
    let (near, far) = ([0.6, 0.0, -0.8], [0.0, 1.0, 0.0]);
    let wanted = State::new().object(Object::new("shelf7"));
    let step = |hit: &StepHit| (hit.episode().id().into(), hit.step().position(), hit.score());
    let mut answers = Vec::new();
    for limit in [3, 300] {
        answers.extend(snapshot.search(&near).limit(limit).recall(recall).run()?.iter().map(step));
        answers.extend(
            snapshot
                .matches(&wanted)
                .rule(episodb::Rule::new().paper(true))
                .limit(limit)
                .recall(recall)
                .run()?
                .iter()
                .map(step),
        );
        let hits = snapshot.similar(&near).limit(limit).recall(recall).run()?;
        answers.extend(hits.iter().map(|hit| (hit.episode().id().into(), 0, hit.score())));
    }
    for situation in [Situation::new().task(&near).observing(&far), Situation::new().after([&near])] {
        let hits = snapshot.continuations(&situation).recall(recall).run()?;
        answers
            .extend(hits.iter().map(|hit| (hit.episode().id().into(), hit.step().position(), hit.score())));
    }
    // Even an exact search by words reads the lists.
    for text in ["shelf7 door", "shelf"].into_iter().filter(|_| recall < 1.0) {
        let hits = snapshot.search_text(text).words_only(true).limit(300).run()?;
        let position = |hit: &TextHit| hit.step().map_or(0, |step| step.position());
        answers.extend(hits.iter().map(|hit| (hit.episode().id().into(), position(hit), hit.score())));
    }
    Ok(answers)
}

fn open(bytes: Vec<u8>) -> Result<Snapshot> {
    Database::from_bytes(bytes)?.snapshot()
}

fn indexed(database: &Database) -> u64 {
    database.snapshot().unwrap().info().indexed_vectors
}

#[test]
fn a_flip_in_an_index_is_found_hurts_no_episode_and_costs_salvage_nothing() {
    let specimen = Specimen::with_index();
    let sound = open(specimen.bytes.clone()).unwrap();
    let [approximate, exact] = [0.9, 1.0].map(|recall| answers(&sound, recall).unwrap());
    let indexes = KINDS.map(|kind| Layout::of(&specimen.bytes).live(kind)[0].range.clone());
    let (mut flips, mut refused, mut failed) = (0, 0, 0);
    for (index, offset) in
        indexes.iter().flat_map(|index| index.clone().step_by(stride(23)).map(move |offset| (index, offset)))
    {
        flips += 1;
        let damaged = flipped(&specimen.bytes, offset);
        let (report, saved) = Disk::holding(damaged.clone()).salvage(None).unwrap();
        assert!(report.is_complete() && report.doubtful.is_empty(), "byte {offset}: {report:?}");
        check_contents(&open(saved).unwrap(), specimen.model()).unwrap();
        let Ok(snapshot) = open(damaged).inspect_err(|error| assert!(matches!(error, Error::Corrupt { .. })))
        else {
            refused += 1;
            continue;
        };
        failed += usize::from(!succeeds(answers(&snapshot, 0.9).map(|found| assert_eq!(found, approximate))));
        assert_eq!(answers(&snapshot, 1.0).unwrap(), exact);
        let verification = snapshot.verify().unwrap();
        assert!(
            matches!(verification.damage[..], [Error::Corrupt { offset, .. }] if index.contains(&(offset as usize)))
                && verification.hurt_episodes.is_empty(),
            "byte {offset}: {verification:?}"
        );
    }
    println!("{flips} flips: {refused} refused at open, {failed} failed a query");
    assert!(refused > 20 && failed > 500);
}

#[test]
fn indexing_or_compacting_replaces_a_damaged_index() {
    let specimen = Specimen::with_index();
    let layout = Layout::of(&specimen.bytes);
    for column in KINDS.iter().flat_map(|kind| &layout.live(kind)[0].columns) {
        for mend in [Database::index, Database::compact] {
            let database = Disk::holding(flipped(&specimen.bytes, column.data.start)).database().unwrap();
            assert!(!succeeds(answers(&database.snapshot().unwrap(), 0.9)), "{}", column.tag);
            mend(&database).unwrap();
            let snapshot = database.snapshot().unwrap();
            assert!(succeeds(answers(&snapshot, 0.9)) && indexed(&database) > 256);
            check_contents(&snapshot, specimen.model()).unwrap();
            let damage = snapshot.verify().unwrap().damage;
            assert!(damage.iter().all(|damage| damage.to_string().contains("unused space")), "{damage:?}");
        }
    }
}

#[test]
fn a_reduced_file_that_is_flipped_or_cut_gives_the_right_answer_or_an_error() {
    let bytes: &[u8] = Specimen::with_index().reduced().leak();
    let read = |snapshot: &Snapshot| -> Result<_> {
        let rewards =
            snapshot.rewards().run()?.iter().flat_map(|curve| curve.rewards()).copied().collect::<Vec<_>>();
        Ok((answers(snapshot, 0.9)?, episodes(snapshot)?, rewards))
    };
    let expected = read(&open(bytes.to_vec()).unwrap()).unwrap();
    for offset in (FIRST_SECTION..bytes.len()).step_by(stride(53)) {
        succeeds(open(flipped(bytes, offset)).and_then(|snapshot| {
            assert!(snapshot.info().is_reduced && !snapshot.verify()?.is_sound(), "byte {offset}");
            read(&snapshot).map(|found| assert!(found == expected, "byte {offset}"))
        }));
        // Its rounded vectors must not come back as an ordinary file's.
        match Disk::holding(flipped(bytes, offset)).salvage(None) {
            Ok((report, saved)) => {
                let vectors = Database::from_bytes(saved).unwrap().snapshot().unwrap().info().vectors;
                assert!(vectors == 0 && !report.has_every_episode(), "byte {offset}: {report:?}")
            }
            Err(error) => assert!(matches!(error, Error::Reduced), "byte {offset}: {error}"),
        }
        assert!(!succeeds(Database::from_bytes(&bytes[..offset])));
    }
}

#[test]
fn a_power_loss_leaves_the_old_index_or_the_new_and_a_whole_reduced_file_or_none() {
    let (specimen, random) = (Specimen::with_index(), &mut Rng::with_seed(1));
    let (disk, copy) = (Disk::holding(specimen.bytes.clone()), Disk::empty());
    let database = disk.database().unwrap();
    let old = indexed(&database);
    drop([disk.take_moments(), copy.take_moments()]);
    database.index().unwrap();
    copy.take_reduced(&database.snapshot().unwrap()).unwrap();
    let mut seen = std::collections::BTreeSet::new();
    for moment in disk.take_moments() {
        for _ in 0..20 {
            let snapshot = open(moment.crash_image(random)).unwrap();
            let damage = snapshot.verify().unwrap().damage;
            assert!(damage.iter().all(|damage| matches!(damage, Error::Corrupt { offset: 4096 | 8192, .. })));
            check_contents(&snapshot, specimen.model()).unwrap();
            answers(&snapshot, 0.9).unwrap();
            seen.insert(snapshot.info().indexed_vectors);
        }
    }
    assert!(seen.into_iter().eq([old, indexed(&database)]));
    let images: Vec<_> = copy.take_moments().iter().map(|moment| moment.crash_image(random)).collect();
    assert!(images.iter().all(|image| image.is_empty() || *image == copy.contents()));
    assert!(images[0].is_empty() && !images[images.len() - 1].is_empty());
}

#[test]
fn an_index_that_was_asked_for_reports_any_fault_and_loses_nothing() {
    let specimen = Specimen::with_index();
    let run = |fault: Option<usize>| {
        let disk = Disk::holding(specimen.bytes.clone());
        let database = disk.database().unwrap();
        let opening = disk.calls().len();
        fault.into_iter().for_each(|index| disk.fail_after(index, Fault::Loss));
        let result = database.index();
        disk.heal();
        let calls = disk.calls().split_off(opening);
        for image in [disk.contents(), disk.moment().synced_image()] {
            let snapshot = open(image).unwrap();
            check_contents(&snapshot, specimen.model()).and_then(|()| answers(&snapshot, 0.9)).unwrap();
        }
        (result.map(|()| open(disk.moment().synced_image()).unwrap().info().indexed_vectors), calls)
    };
    let (result, calls) = run(None);
    let whole = result.unwrap();
    assert!(
        whole > open(specimen.bytes.clone()).unwrap().info().indexed_vectors
            && calls.contains(&Call::WriteData)
    );
    for (index, call) in calls.into_iter().enumerate() {
        match run(Some(index)).0 {
            // A first look at the slots may fail, and so may the writing of the reserve.
            Ok(indexed) => assert!(indexed == whole && matches!(call, Call::Read | Call::WriteData)),
            Err(error) => {
                assert!(matches!(error, Error::Io { .. } | Error::CommitUncertain { .. }), "{error}")
            }
        }
    }
}

/// Two of these make an index due.
fn half(id: &str, height: f32) -> Episode {
    let step = |number: u16| {
        Step::new().observation_vector([f32::from(number).sin(), f32::from(number).cos(), height])
    };
    Episode::new(id).steps((0..8200).map(step))
}

#[test]
fn an_automatic_build_that_fails_does_not_fail_its_commit() {
    let first = Disk::empty();
    store(&first.database().unwrap(), half("a", 1.0)).unwrap();
    let commit = |bytes: Vec<u8>, indexing: bool, capacity: usize| {
        let disk = Disk::holding(bytes);
        disk.set_capacity(capacity);
        let database = disk.database().unwrap().with_indexing(indexing);
        store(&database, half("b", -1.0)).unwrap();
        let reopened = Disk::holding(disk.moment().synced_image()).database().unwrap();
        assert_eq!(ids(&reopened), ["a", "b"]);
        (reopened.snapshot().unwrap().info().file_bytes as usize, reopened)
    };
    let [least, most] = [false, true].map(|indexing| commit(first.contents(), indexing, usize::MAX / 2).0);
    for capacity in [least, least + (most - least) / 4, least + (most - least) * 3 / 4, most - 64] {
        let database = commit(first.contents(), true, capacity).1;
        assert!(indexed(&database) < 16_400, "{capacity} of {least} to {most}");
        assert_sound(&database);
        database.index().unwrap();
        assert_eq!(indexed(&database), 16_400);
    }

    let heap = Layout::of(&first.contents()).live("dict.1")[0].column("heap").unwrap().data.clone();
    let in_vector = heap.start.midpoint(heap.end).next_multiple_of(64);
    let database = commit(flipped(&first.contents(), in_vector), true, usize::MAX / 2).1;
    assert_eq!(indexed(&database), 8200);
    assert!(!succeeds(database.index()));
}
