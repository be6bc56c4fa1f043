//! The threads that a program allows. The choice is the whole process's, so each test runs in one of its own.
#![cfg(target_os = "linux")]

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::{env, fs};

use episodb::import::Import;
use episodb::{BuiltinModel, Database, Threads, Upkeep, run_batch, set_threads};
use rayon::ThreadPoolBuilder;

/// Whether this is that process. If not, the test has been run there.
fn is_alone(test: &str) -> bool {
    if env::var_os("EPISODB_TEST_ALONE").is_none() {
        let mut child = Command::new(env::current_exe().unwrap());
        let output = child.args(["--exact", test]).env("EPISODB_TEST_ALONE", "1").output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
    }
    env::var_os("EPISODB_TEST_ALONE").is_some()
}

fn living() -> BTreeSet<std::ffi::OsString> {
    fs::read_dir("/proc/self/task").unwrap().map(|task| task.unwrap().file_name()).collect()
}

/// Does every kind of work that may be shared out, and fails if a thread is started for it.
fn work(upkeep: Upkeep) {
    let (before, seen) = (living(), Arc::new(Mutex::new(BTreeSet::new())));
    let noted = seen.clone();
    let note = move || (noted.lock().unwrap().append(&mut living()), false).1;
    let database =
        Database::options().embedder(BuiltinModel).upkeep(upkeep).interrupt(note).in_memory().unwrap();
    let line =
        |n| format!(r#"{{"id":"e{n}","steps":[{{"observation":"room {n} {}"}}]}}"#, "is dark ".repeat(40));
    let mut import = Import::new();
    import.add_reader("log", Vec::from_iter((0..5000).map(line)).join("\n").as_bytes()).unwrap();
    import.run(&database, |_| {}).unwrap();
    seen.lock().unwrap().append(&mut living());
    database.index().unwrap();
    let snapshot = database.snapshot().unwrap();
    let found = run_batch(&[snapshot.search_text("4321"), snapshot.search_text("77")]);
    assert_eq!(found[0].as_ref().unwrap()[0].episode().id(), "e4321");
    assert_eq!(snapshot.rewards().run().unwrap().len(), 5000);
    assert_eq!([&*seen.lock().unwrap(), &living()], [&before; 2]);
}

#[test]
fn none_is_started_once_they_are_forbidden() {
    if is_alone("threads::none_is_started_once_they_are_forbidden") {
        set_threads(Threads::Forbidden);
        work(Upkeep::Background);
    }
}

#[test]
fn a_given_pool_does_the_work() {
    if is_alone("threads::a_given_pool_does_the_work") {
        let builder = ThreadPoolBuilder::new().num_threads(2).thread_name(|_| "given".into());
        set_threads(Threads::Pool(builder.build().unwrap().into()));
        work(Upkeep::AfterCommit);
        let has_worked = |task: &std::ffi::OsString| {
            let read =
                |file| fs::read_to_string(format!("/proc/self/task/{}/{file}", task.display())).unwrap();
            // The 14th field is the time that the thread has run.
            read("comm") == "given\n" && read("stat").split(' ').nth(13) != Some("0")
        };
        assert!(living().iter().any(has_worked));
    }
}
