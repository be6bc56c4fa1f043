//! Every byte of a file is flipped in turn, and the file is cut at every length.

use episodb::{Database, Error, Result, Snapshot};
use episodb_testkit::layout::SLOTS;
use episodb_testkit::{
    Dice, Disk, Fault, Layout, Question, Specimen, StateQuestion, check_contents, seeded_bytes, stride,
};

use crate::common::{assert_sound, episode, episodes, flipped, ids, overwrite, scratch, store, succeeds};

/// Reads an episode and all of its vectors.
fn read_whole(snapshot: &Snapshot, id: &str) -> Result<()> {
    let episode = snapshot.episode(id)?.unwrap();
    episode.to_episode().map(drop)?;
    episode.task_vector()?;
    episode.steps()?.iter().try_for_each(|step| step.observation_vector().and(step.action_vector()).map(drop))
}

#[test]
fn the_specimen_has_a_bit_of_everything() {
    for specimen in [Specimen::new(true), Specimen::new(false)] {
        let layout = Layout::of(&specimen.bytes);
        for kind in ["segm.1", "dict.1"] {
            let live = layout.live(kind);
            assert!(live.len() > 1 && live.iter().any(|section| section.is_merged), "{kind}");
            assert!(layout.0.iter().any(|section| section.kind == kind && !section.is_live));
        }
        let columns = [
            ("segm.1", ["obs.q4", "ep.goal", "goal"]),
            ("segm.1", ["sta.objs", "obj.blks", "nam.keys"]),
            ("dict.1", ["vec.rows", "obj.rows", "gol.rows"]),
        ];
        for (kind, tags) in columns {
            let is_there = |tag| layout.live(kind).iter().any(|section| section.column(tag).is_some());
            assert_eq!(tags.map(is_there), [true; 3], "{tags:?}");
        }
        assert_eq!(layout.live("model.1").len(), usize::from(specimen.world.embedder.is_some()));
    }
}

#[test]
fn a_flipped_byte_gives_the_right_answer_or_an_error_and_verify_finds_it() {
    let specimen = Specimen::new(true);
    let (layout, model, noise) = (Layout::of(&specimen.bytes), specimen.model(), seeded_bytes(3, 4000));
    let dice = &mut Dice::new(&noise);
    let questions: Vec<_> = (0..31).map(|_| Question::draw(&specimen.world, dice)).collect();
    let about_states: Vec<_> = (0..29).map(|_| StateQuestion::draw(&specimen.world, dice)).collect();
    let (mut refused, mut hurt) = (0, 0);
    for offset in 0..specimen.bytes.len() {
        let section = layout.section_at(offset);
        let is_needed = offset < 64 || section.is_some_and(|section| section.is_live);
        let snapshot = match specimen.open(&flipped(&specimen.bytes, offset)).and_then(|open| open.snapshot())
        {
            Ok(snapshot) => snapshot,
            error => {
                assert!(!succeeds(error) && is_needed, "byte {offset}");
                refused += 1;
                continue;
            }
        };
        let answer = match offset % 3 {
            0 => about_states[offset % about_states.len()].check(&specimen.world, model, &snapshot),
            _ => questions[offset % questions.len()].check(&specimen.world, model, &snapshot),
        };
        assert!(
            [check_contents(&snapshot, model), answer].map(succeeds) == [true; 2] || is_needed,
            "byte {offset}"
        );

        let verification = snapshot.verify().unwrap();
        let near = section.map_or(offset - offset % 64..offset + 1, |section| section.range.clone());
        assert!(
            matches!(verification.damage[..], [Error::Corrupt { offset, .. }] if near.contains(&(offset as usize))),
            "byte {offset}: {verification:?}"
        );
        // Where a segment's records cannot be read, the episodes cannot be listed, and none is named.
        let unreadable: Vec<&str> = model
            .0
            .iter()
            .map(|episode| &*episode.id)
            .filter(|id| !succeeds(read_whole(&snapshot, id)))
            .collect();
        let in_dictionary = section.is_some_and(|section| section.kind == "dict.1");
        if !verification.hurt_episodes.is_empty()
            || in_dictionary
            || snapshot.episodes().all(|episode| episode.is_ok())
        {
            // No call reads the vectors of an episode's phrases, whose loss hurts it too.
            let may_lack_phrases = |id: &str| {
                let episode = model.find(id);
                let has_phrases = episode.goal.is_some()
                    || episode.steps.iter().any(|step| step.state.is_some() || step.goal.is_some());
                has_phrases && in_dictionary
            };
            let named = verification
                .hurt_episodes
                .iter()
                .filter(|id| unreadable.contains(&id.as_str()) || !may_lack_phrases(id));
            assert!(named.eq(&unreadable), "byte {offset}: {verification:?}");
        }
        hurt += usize::from(!verification.hurt_episodes.is_empty());
    }
    println!("{} flips: {refused} refused at open, {hurt} hurt named episodes", specimen.bytes.len());
    assert!(refused > 1000 && hurt > 1000);
}

#[test]
fn every_truncation_is_refused() {
    let bytes: &[u8] = Specimen::new(true).bytes.leak();
    assert!(matches!(Database::from_bytes(&bytes[..0]), Err(Error::NotADatabase { .. })));
    for length in 1..bytes.len() {
        assert!(!succeeds(Database::from_bytes(&bytes[..length])), "{length} bytes");
    }
}

#[test]
fn writing_and_compacting_never_give_damage_a_fresh_checksum() {
    let specimen = Specimen::new(true);
    let layout = Layout::of(&specimen.bytes);
    let columns = layout.0.iter().filter(|section| section.is_live).flat_map(|section| &section.columns);
    let (mut healed, mut refused) = (0, 0);
    for offset in columns.flat_map(|column| [column.data.start, column.data.end - 1]) {
        let disk = Disk::holding(flipped(&specimen.bytes, offset));
        let Ok(database) = disk.database().and_then(|open| specimen.world.attach(open)) else { continue };
        let mut expected = specimen.model().episodes();
        for number in 0..30 {
            let new = episode(&format!("new {number}"));
            expected.extend(succeeds(store(&database, new.clone())).then_some(new));
        }
        if let Ok(found) = episodes(&specimen.open(&disk.contents()).unwrap().snapshot().unwrap()) {
            assert_eq!(found, expected, "byte {offset}");
        }
        let before = disk.contents();
        if succeeds(database.compact()) {
            assert_eq!(episodes(&database.snapshot().unwrap()).unwrap(), expected, "byte {offset}");
            assert_sound(&database);
            healed += 1;
        } else {
            assert!(disk.contents() == before && !disk.has_replacement());
            refused += 1;
        }
    }
    assert!(healed > 10 && refused > 10, "{healed} and {refused}");
}

#[test]
fn the_next_write_mends_a_slot() {
    let specimen = Specimen::new(false);
    for slot in SLOTS {
        let database = Disk::holding(flipped(&specimen.bytes, slot)).database().unwrap();
        drop(database.write().unwrap());
        check_contents(&database.snapshot().unwrap(), specimen.model()).unwrap();
        assert_sound(&database);
    }
}

/// Windows leaves as many zeros as a transaction took back.
#[test]
fn either_slot_may_be_lost_before_any_number_of_zeros() {
    let specimen = Specimen::new(false);
    let padded = [specimen.bytes.clone(), vec![0; 2_500_000]].concat();
    for slot in SLOTS {
        let disk = Disk::holding(flipped(&padded, slot));
        check_contents(&disk.database().unwrap().snapshot().unwrap(), specimen.model()).unwrap();
        assert!(disk.salvage(None).unwrap().0.is_complete());
    }
    let older = SLOTS[(specimen.commits.len() + 1) % 2];
    assert!(!succeeds(specimen.open(&flipped(&flipped(&padded, older), padded.len() - 1))));
}

#[test]
fn losing_the_newest_slot_and_a_byte_of_its_commit_never_undoes_the_commit() {
    let specimen = Specimen::new(false);
    let newest = SLOTS[specimen.commits.len() % 2];
    let without_slot = flipped(&specimen.bytes, newest);
    check_contents(&specimen.open(&without_slot).unwrap().snapshot().unwrap(), specimen.model()).unwrap();
    let start = specimen.commits[specimen.commits.len() - 2].0;
    for offset in start..specimen.bytes.len() {
        let opened = specimen.open(&flipped(&without_slot, offset));
        succeeds(opened.and_then(|database| check_contents(&database.snapshot()?, specimen.model())));
        assert!(!succeeds(specimen.open(&without_slot[..offset.max(start + 1)])), "{offset} bytes");
    }
}

#[test]
fn a_killed_writer_leaves_nothing_for_recovery_or_salvage_to_mistake() {
    for reopens in [false, true] {
        let disk = Disk::empty();
        let survivor = disk.database().unwrap();
        store(&survivor, episode("a")).unwrap();
        let mut doomed = disk.database().unwrap().write().unwrap();
        doomed.insert(episode("never committed").task("long ".repeat(2000))).unwrap();
        disk.fail_after(1, Fault::Kill);
        doomed.commit().unwrap_err();
        disk.heal();
        store(&if reopens { disk.database().unwrap() } else { survivor }, episode("b")).unwrap();

        for slot in SLOTS {
            let damaged = Disk::holding(flipped(&disk.contents(), slot));
            assert_eq!(ids(&Database::from_bytes(damaged.salvage(None).unwrap().1).unwrap()), ["a", "b"]);
            assert_eq!(ids(&damaged.database().unwrap()), ["a", "b"]);
        }
    }
}

#[test]
fn verify_finds_damage_that_came_after_the_snapshot() {
    let ((_folder, path), specimen) = (scratch(), Specimen::new(true));
    std::fs::write(&path, &specimen.bytes).unwrap();
    let snapshot = Database::open(&path).unwrap().snapshot().unwrap();
    check_contents(&snapshot, specimen.model()).unwrap();
    for (offset, &byte) in specimen.bytes.iter().enumerate().step_by(stride(64)) {
        overwrite(&path, offset, !byte);
        assert!(!snapshot.verify().unwrap().is_sound(), "byte {offset}");
        overwrite(&path, offset, byte);
    }
    assert!(snapshot.verify().unwrap().is_sound());
}
