//! Salvage of every kind of damage.

use std::fs;
use std::sync::Arc;

use episodb::{Database, Embedder, Episode, Error, Filter, Salvage, Step};
use episodb_testkit::layout::{FIRST_SECTION, SLOTS};
use episodb_testkit::{Disk, Layout, Specimen, WordEmbedder, check_contents, stride};

use crate::common::{assert_sound, episode, episodes, file_names, flipped, garbled, ids, scratch, store};

fn salvage(bytes: Vec<u8>, embedder: Option<WordEmbedder>) -> (Salvage, Database) {
    let embedder = embedder.map(|embedder| Arc::new(embedder) as Arc<dyn Embedder>);
    let (report, saved) = Disk::holding(bytes).salvage(embedder).unwrap();
    (report, Database::from_bytes(saved).unwrap())
}

fn read(database: &Database, id: &str) -> Option<Episode> {
    database.snapshot().ok()?.episode(id).ok()??.to_episode().ok()
}

/// Salvages `damaged`, which is the specimen up to byte `intact`, and holds the report to the truth.
fn check_salvage(specimen: &Specimen, damaged: Vec<u8>, intact: usize) -> Salvage {
    let opened = Database::from_bytes(damaged.clone());
    let (report, saved) = salvage(damaged, specimen.world.embedder);
    let (snapshot, model) = (saved.snapshot().unwrap(), specimen.model());
    let context = format_args!("damage at byte {intact}: {report:?}");
    assert_eq!(snapshot.info().episodes, report.recovered);
    if report.is_complete() {
        check_contents(&snapshot, model).unwrap();
        assert_eq!(
            snapshot.info().embedder,
            specimen.world.embedder.map(|embedder| embedder.id()),
            "{context}"
        );
        return report;
    }

    let right = model.episodes();
    for written in snapshot.episodes().map(Result::unwrap) {
        let is_right = right.contains(&written.to_episode().unwrap());
        let has_gap = report.incomplete.iter().any(|hurt| hurt.id == written.id());
        assert_eq!(written.metadata().unwrap().contains_key("incomplete"), has_gap, "{context}");
        assert!(
            is_right || has_gap || report.doubtful.iter().any(|id| id == written.id()),
            "{written:?}, {context}"
        );
    }
    let before = specimen.commits.iter().rfind(|(end, _)| *end <= intact).map(|(_, model)| model);
    for episode in &model.0 {
        let found = read(&saved, &episode.id);
        let is_listed = report.lost.iter().any(|lost| lost.id == episode.id);
        assert!(found.is_some() != is_listed || !is_listed && !report.other_losses.is_empty(), "{context}");
        let is_intact = before.is_some_and(|before| before.0.contains(episode))
            || opened.as_ref().is_ok_and(|opened| read(opened, &episode.id).is_some());
        // One that lacks only an embedding reads as intact, and is marked.
        let unmarked = found.map(|mut found| {
            found.metadata.remove("incomplete");
            found
        });
        assert!(!is_intact || unmarked == Some(episode.to_episode()), "{} is intact, {context}", episode.id);
    }
    assert_sound(&saved);
    report
}

/// The specimen with indexes is too large to try in as many places.
fn sparseness(specimen: &Specimen) -> usize {
    if specimen.model().0.len() > 100 { stride(19) } else { 1 }
}

/// Whether no episode depends on this byte alone.
fn is_expendable(layout: &Layout, offset: usize) -> bool {
    let Some(section) = layout.section_at(offset) else { return true };
    let is_derived = |tag: &str| {
        let facet_columns = [".from", "tsk.rows", "obs.rows", "act.rows", ".q4", ".q4s", ".q4a"];
        ["revises", "obj.ids", "obj.blks"].contains(&tag)
            || tag.starts_with("nam.")
            || tag.ends_with(".find")
            || facet_columns.iter().any(|ending| tag.ends_with(ending))
    };
    let column =
        section.columns.iter().find(|column| (column.data.start..column.trailer.end).contains(&offset));
    !section.is_live || column.is_some_and(|column| section.is_merged || is_derived(&column.tag))
}

#[test]
fn after_any_flipped_byte_the_report_is_true() {
    let specimen = Specimen::new(true);
    let (layout, mut complete) = (Layout::of(&specimen.bytes), 0);
    for offset in 0..specimen.bytes.len() {
        let damaged = flipped(&specimen.bytes, offset);
        let is_one_bit = (damaged[offset] ^ specimen.bytes[offset]).is_power_of_two();
        let report = check_salvage(&specimen, damaged, offset);
        assert!(
            report.is_complete() || !is_one_bit && !is_expendable(&layout, offset),
            "byte {offset}: {report:?}"
        );
        assert!(
            report.repaired.iter().all(|&repaired| is_one_bit && repaired == offset as u64),
            "byte {offset}"
        );
        complete += usize::from(report.is_complete());
    }
    println!("{} flips, {complete} salvaged completely", specimen.bytes.len());
}

#[test]
fn after_a_flipped_byte_in_any_other_kind_of_file_the_report_is_true() {
    for specimen in &Specimen::every_kind()[1..] {
        for offset in (FIRST_SECTION..specimen.bytes.len()).step_by(stride(13) * sparseness(specimen)) {
            let damaged = flipped(&specimen.bytes, offset);
            let is_one_bit = (damaged[offset] ^ specimen.bytes[offset]).is_power_of_two();
            assert!(check_salvage(specimen, damaged, offset).is_complete() || !is_one_bit, "byte {offset}");
        }
    }
}

#[test]
fn after_zeroed_pages_the_report_is_true() {
    for specimen in Specimen::every_kind() {
        for length in [512, 4096, 8192] {
            for start in (0..specimen.bytes.len()).step_by(512 * sparseness(&specimen).min(3)) {
                let mut damaged = specimen.bytes.clone();
                damaged.iter_mut().skip(start).take(length).for_each(|byte| *byte = 0);
                check_salvage(&specimen, damaged, start);
            }
        }
    }
}

#[test]
fn a_truncated_file_is_never_called_complete() {
    for specimen in Specimen::every_kind() {
        // Every part of a file begins at a multiple of 64.
        for length in (64..specimen.bytes.len())
            .filter(|length| [0, 1, 63].contains(&(length % 64)))
            .step_by(sparseness(&specimen))
        {
            assert!(!check_salvage(&specimen, specimen.bytes[..length].to_vec(), length).is_complete());
        }
    }
}

#[test]
fn nothing_is_lost_with_the_header_the_slots_or_the_last_commit_record() {
    for specimen in Specimen::every_kind() {
        let commit = Layout::of(&specimen.bytes).live("commit.1")[0].range.clone();
        let first_pages =
            [0..4096, SLOTS[0]..SLOTS[1], SLOTS[1]..FIRST_SECTION, SLOTS[0]..FIRST_SECTION, 0..FIRST_SECTION];
        for range in first_pages.into_iter().chain([commit.clone()]) {
            let mut damaged = specimen.bytes.clone();
            damaged[range.clone()].fill(0);
            let (report, saved) = salvage(damaged, None);
            check_contents(&saved.snapshot().unwrap(), specimen.model()).unwrap();
            // Without the record, nothing says that the last commit had no more sections.
            assert_eq!(report.is_complete(), range != commit, "{range:?}: {report:?}");
        }
    }
}

#[test]
fn what_was_never_committed_is_left_behind() {
    let specimen = Specimen::new(false);
    let disk = Disk::holding(specimen.bytes.clone());
    store(&disk.database().unwrap(), episode("unpublished")).unwrap();
    let (report, saved) = salvage([&specimen.bytes, &disk.contents()[specimen.bytes.len()..]].concat(), None);
    assert!(report.is_complete());
    check_contents(&saved.snapshot().unwrap(), specimen.model()).unwrap();
}

#[test]
fn embeddings_are_computed_again_by_the_right_embedder_only() {
    let (disk, embedder) = (Disk::empty(), WordEmbedder(2048));
    let database = disk.database().unwrap().with_embedder(embedder).unwrap();
    let mut transaction = database.write().unwrap();
    ["red", "blue", "green"].iter().for_each(|id| transaction.insert(Episode::new(*id).task(*id)).unwrap());
    transaction.commit().unwrap();
    let bytes = disk.contents();
    let heap = Layout::of(&bytes).live("dict.1")[0].column("heap").unwrap().data.clone();
    let damaged = garbled(&bytes, heap.end - 1);

    for wrong in [None, Some(WordEmbedder(7))] {
        let (report, _) = salvage(damaged.clone(), wrong);
        assert_eq!((report.recovered, &*report.incomplete[0].id, report.incomplete.len()), (3, "green", 1));
    }
    let (report, saved) = salvage(damaged, Some(embedder));
    assert!(report.is_complete());
    let snapshots = [saved, database].map(|database| database.snapshot().unwrap());
    let vectors = snapshots
        .each_ref()
        .map(|at| at.episode("green").unwrap().unwrap().task_vector().unwrap().map(|it| it.to_vec()));
    assert_eq!(vectors[0], vectors[1]);
}

#[test]
fn salvage_reads_one_real_file_and_writes_another() {
    let ((folder, damaged), specimen) = (scratch(), Specimen::new(false));
    let saved = folder.path().join("saved.epdb");
    fs::write(&damaged, "a letter").unwrap();
    assert!(matches!(Database::salvage(&damaged, &saved, None), Err(Error::NotADatabase { .. })));
    assert_eq!(file_names(folder.path()), ["memory.epdb"]);

    let bytes = flipped(&specimen.bytes, 20);
    fs::write(&damaged, &bytes).unwrap();
    assert!(matches!(Database::salvage(&damaged, &damaged, None), Err(Error::AlreadyExists { .. })));
    assert!(Database::salvage(&damaged, &saved, None).unwrap().is_complete());
    assert_eq!(
        episodes(&Database::open(&saved).unwrap().snapshot().unwrap()).unwrap(),
        specimen.model().episodes()
    );
    assert!(fs::read(&damaged).unwrap() == bytes);
}

#[test]
fn new_steps_are_not_joined_to_the_episode_that_a_lost_record_replaced() {
    let disk = Disk::empty();
    let database = disk.database().unwrap();
    store(&database, episode("bystander")).unwrap();
    ["first try", "second try"]
        .iter()
        .for_each(|task| store(&database, episode("a").task(*task).unfinished()).unwrap());
    let mut transaction = database.write().unwrap();
    transaction.append("a", Step::new().action("go on")).unwrap();
    transaction.insert(episode("later")).unwrap();
    transaction.commit().unwrap();

    let bytes = disk.contents();
    let (report, saved) = salvage(garbled(&bytes, Layout::of(&bytes).live("segm.1")[2].range.start), None);
    assert_eq!(report.lost.iter().map(|lost| &lost.id).collect::<Vec<_>>(), ["a"]);
    assert_eq!(ids(&saved), ["bystander", "later"]);
    assert_eq!(report.doubtful, ["bystander"]);
}

#[test]
fn a_lost_segment_is_noticed_though_its_commit_record_is_damaged() {
    let specimen = Specimen::new(false);
    let layout = Layout::of(&specimen.bytes);
    let segment = layout.live("segm.1").pop().unwrap().range.start;
    let damaged =
        garbled(&garbled(&specimen.bytes, segment), layout.live("commit.1")[0].columns[0].data.start);
    assert!(!check_salvage(&specimen, damaged, segment).is_complete());
}

#[test]
fn only_the_episodes_that_a_bad_block_of_records_could_name_are_doubted() {
    let disk = Disk::empty();
    let database = disk.database().unwrap();
    for outcome in [0.0, 1.0] {
        let mut transaction = database.write().unwrap();
        (100..400).for_each(|id| transaction.replace(episode(&id.to_string()).outcome(outcome)).unwrap());
        transaction.commit().unwrap();
    }
    let bytes = disk.contents();
    let records = Layout::of(&bytes).live("segm.1")[1].column("records").unwrap().data.start;
    let (report, saved) = salvage(garbled(&bytes, records + 5000), None);
    let snapshot = saved.snapshot().unwrap();
    let stale = snapshot.episodes_where(&Filter::new().failed(true)).collect::<Result<Vec<_>, _>>().unwrap();
    assert_eq!(report.doubtful, stale.iter().map(|episode| episode.id()).collect::<Vec<_>>());
    assert_eq!((report.recovered, report.doubtful.len()), (300, 58));
}

#[test]
fn damage_to_an_outdated_record_costs_nothing() {
    let disk = Disk::empty();
    let database = disk.database().unwrap();
    store(&database, episode("a").metadata("tries", 1)).unwrap();
    let mut transaction = database.write().unwrap();
    transaction.set_metadata("a", "tries", 2).unwrap();
    transaction.commit().unwrap();
    let bytes = disk.contents();
    let damaged =
        garbled(&bytes, Layout::of(&bytes).live("segm.1")[0].column("metadata").unwrap().data.start);

    let (report, saved) = salvage(damaged.clone(), None);
    let compacted = Disk::holding(damaged).database().unwrap();
    compacted.compact().unwrap();
    assert!(report.is_complete());
    assert_eq!([saved, compacted].map(|mended| read(&mended, "a")), [(); 2].map(|()| read(&database, "a")));
}

#[test]
fn no_single_sector_outside_the_episodes_own_bytes_costs_a_large_commit() {
    let (disk, embedder) = (Disk::empty(), WordEmbedder(64));
    let database = disk.database().unwrap().with_embedder(embedder).unwrap();
    let mut transaction = database.write().unwrap();
    for number in 0..300 {
        let step = Step::new().observation(format!("room {number}")).action("look");
        transaction.insert(Episode::new(number.to_string()).task("explore").step(step)).unwrap();
    }
    transaction.commit().unwrap();
    let (bytes, all) = (disk.contents(), episodes(&database.snapshot().unwrap()).unwrap());
    let layout = Layout::of(&bytes);
    let [run, segment] = ["dict.1", "segm.1"].map(|kind| layout.live(kind)[0]);

    let heads = [run, segment].into_iter().flat_map(|section| {
        let head = section.range.start..section.directory.end;
        [head.clone(), section.directory.clone(), section.range.end - head.len()..section.range.end]
    });
    let facets = ["tsk.vecs", "obs.keys", "act.vecs"].map(|tag| segment.column(tag).unwrap().data.clone());
    for range in heads.chain(facets).chain([run.column("first").unwrap().data.clone()]) {
        let mut damaged = bytes.clone();
        damaged[range.clone()].fill(0xaa);
        let verified = Database::from_bytes(damaged.clone()).and_then(|opened| opened.snapshot()?.verify());
        assert!(!verified.is_ok_and(|verified| verified.is_sound()), "{range:?}");
        let (report, saved) = salvage(damaged, None);
        assert!(report.is_complete(), "{range:?}: {report:?}");
        let snapshot = saved.snapshot().unwrap();
        assert_eq!(episodes(&snapshot).unwrap(), all);
        assert_eq!(snapshot.search(&embedder.vector("room 77")).run().unwrap()[0].episode().id(), "77");
    }
}

#[test]
fn a_damaged_text_costs_only_itself_and_one_flipped_bit_costs_nothing() {
    let (disk, embedder) = (Disk::empty(), WordEmbedder(64));
    let database = disk.database().unwrap().with_embedder(embedder).unwrap();
    let mut transaction = database.write().unwrap();
    for number in 0..1000 {
        let step = Step::new().observation(format!("room <{number}>")).action("look around");
        let episode = Episode::new(number.to_string()).task("explore").metadata("user", "shared");
        transaction.insert(episode.step(step)).unwrap();
    }
    transaction.commit().unwrap();
    let (bytes, all) = (disk.contents(), episodes(&database.snapshot().unwrap()).unwrap());
    let place = |text: &str| bytes.windows(text.len()).position(|found| found == text.as_bytes()).unwrap();
    let saved_from = |damaged| {
        let (report, saved) = salvage(damaged, None);
        assert_sound(&saved);
        (report, episodes(&saved.snapshot().unwrap()).unwrap())
    };

    let mut damaged = bytes.clone();
    damaged[place("<0>")] ^= 4;
    let (report, saved) = saved_from(damaged);
    assert!(report.is_complete() && report.repaired == [place("<0>") as u64] && saved == all);

    let damaged = garbled(&bytes, place("<0>"));
    let opened = Database::from_bytes(damaged.clone()).unwrap().snapshot().unwrap();
    assert_eq!(opened.verify().unwrap().hurt_episodes, ["0"]);
    let (report, saved) = saved_from(damaged);
    assert!(report.has_every_episode() && !report.is_complete() && saved[1..] == all[1..]);
    let marked = Episode::new("0").task("explore").metadata("user", "shared").metadata("incomplete", true);
    assert_eq!(saved[0], marked.step(Step::new().observation("[lost to damage]").action("look around")));

    for shared in ["look around", "explore", "user", "shared"] {
        let (report, saved) = saved_from(garbled(&bytes, place(shared)));
        assert_eq!((report.recovered, report.incomplete.len()), (1000, 1000));
        assert!(
            saved
                .iter()
                .zip(&all)
                .all(|(saved, whole)| saved.steps[0].observation == whole.steps[0].observation)
        );
    }

    let entries = Layout::of(&bytes).live("dict.1")[0].column("txt.rows").unwrap().data.start;
    let (report, saved) = saved_from(garbled(&bytes, entries + 16 * 100));
    assert_eq!((report.recovered, report.incomplete.len()), (1000, 1));
    assert_eq!(saved.iter().zip(&all).filter(|(saved, whole)| saved != whole).count(), 1);
}

#[test]
fn a_column_that_the_texts_do_not_need_costs_no_episode() {
    let specimen = Specimen::new(false).compacted();
    let layout = Layout::of(&specimen.bytes);
    let observations = |episodes: Vec<Episode>| -> Vec<_> {
        episodes.into_iter().flat_map(|episode| episode.steps).map(|step| step.observation.text).collect()
    };
    for tag in ["tsk.keys", "obs.keys", "act.vecs", "sta.ends", "sta.objs", "metadata", "time"] {
        let start = layout.live("segm.1")[0].column(tag).unwrap().data.start;
        let (report, saved) = salvage(garbled(&specimen.bytes, start), None);
        assert!(report.has_every_episode() && !report.is_complete(), "{tag}: {report:?}");
        let saved = episodes(&saved.snapshot().unwrap()).unwrap();
        assert_eq!(observations(saved), observations(specimen.model().episodes()));
    }
}

#[test]
fn a_compacted_file_that_is_cut_short_loses_about_its_share() {
    for count in [16, 400] {
        let (disk, mut vectors) =
            (Disk::empty(), episodb_testkit::random_vectors(3, count * 5, 256).into_iter());
        let written = Vec::from_iter((0..count).map(|number| {
            let steps =
                vectors.by_ref().take(5).map(|vector| episodb::Step::new().observation_vector(vector));
            episodb::Episode::new(format!("e{}", number * 7919 % 1009)).steps(steps)
        }));
        let database = disk.database().unwrap();
        database.insert(written).unwrap();
        database.compact().unwrap();
        let (whole, snapshot) = (disk.contents(), database.snapshot().unwrap());
        let all = episodes(&snapshot).unwrap();
        assert_eq!(snapshot.info().dead_bytes, 0);
        for (percent, least) in [(95, 100), (90, 87), (85, 87), (80, 75), (70, 50), (55, 50)] {
            let (report, saved) =
                Disk::holding(whole[..whole.len() * percent / 100].to_vec()).salvage(None).unwrap();
            let saved = episodes(&Database::from_bytes(saved).unwrap().snapshot().unwrap()).unwrap();
            assert!(saved.len() * 100 >= count * least, "{} of {count} from {percent}%", saved.len());
            assert!(all.starts_with(&saved) && !report.is_complete());
        }
    }
}
