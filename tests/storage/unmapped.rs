//! What would raise `SIGBUS` through a map gives an error, or does no harm.

use std::fs;
use std::path::Path;

use episodb::{Database, Episode, Step};
use episodb_testkit::{Disk, Layout, random_vectors};

use crate::common::{episodes, scratch, succeeds};

/// Enough that its sections are mapped.
fn walks(seed: u64) -> Vec<Episode> {
    let vectors = random_vectors(seed, 2000, 64);
    let walk = |(number, vectors): (usize, &[Vec<f32>])| {
        let step =
            |vector: &Vec<f32>| Step::new().observation_vector(&**vector).action(format!("go {}", vector[0]));
        Episode::new(format!("{seed}-{number}")).steps(vectors.iter().map(step))
    };
    vectors.chunks(10).enumerate().map(walk).collect()
}

fn is_mapped(path: &Path) -> bool {
    fs::read_to_string("/proc/self/maps").is_ok_and(|maps| maps.contains(&*path.to_string_lossy()))
}

#[test]
fn a_handle_that_does_not_map_reads_the_same_from_many_threads() {
    let (_folder, path) = scratch();
    let database = Database::options().mapping(false).create(&path).unwrap();
    [1, 2].into_iter().for_each(|seed| database.insert(walks(seed)).unwrap());
    database.index().and_then(|()| database.compact()).unwrap();
    let snapshot = Database::options().mapping(false).open_read_only(&path).unwrap().snapshot().unwrap();
    let read = || assert_eq!(episodes(&snapshot).unwrap(), [walks(1), walks(2)].concat());
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(read))));
    assert_eq!(snapshot.search(&random_vectors(2, 1, 64)[0]).run().unwrap()[0].episode().id(), "2-0");
    assert!(!is_mapped(&path));
    let mapped = Database::open_read_only(&path).unwrap().snapshot().unwrap();
    assert!(episodes(&mapped).is_ok() && is_mapped(&path) == cfg!(target_os = "linux"));
}

#[test]
fn a_file_that_is_cut_or_overwritten_under_it_gives_an_error() {
    let other = Disk::empty();
    other.database().unwrap().insert(walks(2)).unwrap();
    for replacement in [Vec::new(), other.contents()[..100_000].to_vec(), other.contents()] {
        let (_folder, path) = scratch();
        Database::create(&path).unwrap().insert(walks(1)).unwrap();
        let snapshot = Database::options().mapping(false).open_read_only(&path).unwrap().snapshot().unwrap();
        let first = snapshot.require("1-0").unwrap();
        assert_eq!(first.to_episode().unwrap(), walks(1)[0]);
        fs::write(&path, replacement).unwrap();
        assert!(!succeeds(episodes(&snapshot)) && !succeeds(snapshot.search(&[1.0; 64]).limit(500).run()));
        assert_eq!(first.to_episode().unwrap(), walks(1)[0]);
    }
}

#[test]
fn verification_maps_nothing_and_outlives_a_cut() {
    let (_folder, path) = scratch();
    Database::create(&path).unwrap().insert(walks(1)).unwrap();
    let cut = path.clone();
    let watch = move |progress: episodb::Progress| {
        assert!(!is_mapped(&cut));
        if progress.done > 0 {
            fs::File::options().write(true).open(&cut).unwrap().set_len(20_000).unwrap();
        }
    };
    assert!(Database::options().on_progress(watch).verify(&path).is_ok());
    assert_eq!(fs::metadata(&path).unwrap().len(), 20_000);
}

#[test]
fn an_unreadable_sector_is_damage_that_costs_only_its_own_episodes() {
    let disk = Disk::empty();
    let database = disk.database().unwrap();
    database.insert(walks(1)).unwrap();
    let snapshot = database.snapshot().unwrap();
    let sector = (Layout::of(&disk.contents()).live("dict.1")[0].range.start + 200_000) / 4096 * 4096;
    disk.spoil(sector + 512..sector + 1024);
    let found = snapshot.verify().unwrap();
    assert_eq!(
        found.damage[0].to_string(),
        format!("the file is corrupt at byte {sector}: 4096 bytes cannot be read: bad sector")
    );
    let (report, saved) = disk.salvage(None).unwrap();
    let incomplete = Vec::from_iter(report.incomplete.iter().map(|episode| episode.id.clone()));
    assert!((1..5).contains(&incomplete.len()) && report.has_every_episode(), "{report:?}");
    assert_eq!(found.hurt_episodes, incomplete);
    let saved = episodes(&Database::from_bytes(saved).unwrap().snapshot().unwrap()).unwrap();
    assert!(saved.iter().zip(walks(1)).all(|(saved, own)| *saved == own || incomplete.contains(&own.id)));
}

/// A container's image is such a file system.
#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs root, to mount"]
fn a_reader_on_overlayfs_follows_the_first_writer() {
    use std::process::Command;

    let folder = tempfile::tempdir().unwrap();
    let shell = |script| {
        assert!(Command::new("sh").args(["-ec", script]).current_dir(&folder).status().unwrap().success())
    };
    shell("mkdir image upper work root");
    Database::create(folder.path().join("image/memory.epdb")).unwrap().insert(walks(1)).unwrap();
    shell("mount -t overlay overlay -o lowerdir=image,upperdir=upper,workdir=work root");
    let path = folder.path().join("root/memory.epdb");
    let read = std::panic::catch_unwind(|| {
        let [early, late] = [(); 2].map(|()| Database::open_read_only(&path).unwrap());
        let writer = Database::open(&path).unwrap();
        writer.insert(walks(2)).unwrap();
        let (seen, unread) = (episodes(&early.snapshot().unwrap()).unwrap(), late.snapshot().unwrap());
        writer.compact().unwrap();
        [seen, episodes(&unread).unwrap()]
    });
    shell("umount root");
    assert!(read.unwrap().iter().all(|seen| *seen == [walks(1), walks(2)].concat()));
}
