//! Going through episodes, and results that outlive what found them.

use std::thread;

use episodb::{Cursor, Database, Episode, Episodes, Filter, Object, Order, Page, Situation, State, Step};
use episodb_testkit::WordEmbedder;

use crate::{message, store};

fn ids(episodes: Episodes) -> Vec<String> {
    episodes.map(|episode| episode.unwrap().id().to_owned()).collect()
}

/// Ids that sort against their order of arrival, in several segments.
fn numbered(database: &Database, numbers: std::ops::Range<usize>) -> Vec<String> {
    let all: Vec<_> = numbers.map(|number| format!("{}", 9999 - number)).collect();
    all.chunks(170).for_each(|ids| {
        store(database, ids.iter().map(|id| Episode::new(id).outcome(f64::from(id.ends_with('0')))))
    });
    all
}

#[test]
fn pages_make_up_the_whole_list() {
    let database = Database::in_memory().unwrap();
    let all = numbered(&database, 0..700);
    let successes: Vec<_> = all.iter().filter(|id| id.ends_with('0')).cloned().collect();
    for (filter, expected) in [(Filter::new(), &all), (Filter::new().failed(false), &successes)] {
        let (mut found, mut after) = (Vec::new(), None);
        loop {
            let episodes =
                after.into_iter().fold(database.snapshot().unwrap().episodes_where(&filter), Episodes::after);
            let page: Vec<_> = episodes.take(33).map(Result::unwrap).collect();
            let Some(last) = page.last() else { break };
            after = Some(Cursor::from(u64::from(last.cursor())));
            found.extend(page.iter().map(|episode| episode.id().to_owned()));
        }
        assert_eq!(&found, expected);
    }
}

#[test]
fn a_cursor_holds_after_its_episode_is_deleted_and_the_file_is_compacted() {
    let database = Database::in_memory().unwrap();
    let all = numbered(&database, 0..10);
    let cursor_of = |id: &str| database.snapshot().unwrap().require(id).unwrap().cursor();
    let (fifth, last) = (cursor_of(&all[4]), cursor_of(&all[9]));
    database.delete_where(&Filter::new().episodes([0, 4, 9].map(|index| &all[index]))).unwrap();
    let mut transaction = database.write().unwrap();
    transaction.replace(Episode::new(&all[1]).task("changed")).unwrap();
    transaction.commit().unwrap();
    database.compact().unwrap();
    store(&database, [Episode::new("later")]);

    let after = |cursor| ids(database.snapshot().unwrap().episodes().after(cursor));
    assert_eq!(after(fifth), [&all[5..9], &["later".into()]].concat());
    assert_eq!(after(last), ["later"]);
}

#[test]
fn results_leave_their_thread_and_outlive_their_database() {
    let folder = tempfile::tempdir().unwrap();
    let state = State::new().object(Object::new("kettle").attribute("level", "empty"));
    let (path, goal) = (folder.path().join("memory.epdb"), state.clone());
    let found = thread::spawn(move || {
        let database = Database::options().embedder(WordEmbedder(16)).create(path).unwrap();
        let step = Step::new().observation("an empty kettle").action("fill kettle").state(goal.clone());
        store(&database, [Episode::new("tea").task("make tea").step(step)]);
        let (snapshot, situation) =
            (database.snapshot().unwrap(), Situation::new().observing("an empty kettle"));
        let found = (
            snapshot.continuations(&situation).run().unwrap(),
            snapshot.suggestions(&situation).run().unwrap(),
            snapshot.similar("tea").run().unwrap(),
            snapshot.episodes(),
            snapshot.scorer(&goal),
        );
        database.delete_all().and_then(|_| database.close()).unwrap();
        found
    });
    let (next, suggested, similar, episodes, mut scorer) = found.join().unwrap();
    assert_eq!((next[0].step().action(), suggested[0].action()), (Some("fill kettle"), "fill kettle"));
    assert_eq!(similar[0].episode().steps().unwrap()[0].state().unwrap().as_ref(), Some(&state));
    assert_eq!(ids(episodes), ["tea"]);
    assert!(scorer.reward(&state).unwrap() > 0.999);
}

#[test]
fn a_page_s_cursor_holds_through_changes_and_only_in_its_own_order() {
    let database = Database::in_memory().unwrap();
    store(&database, (0..3000).map(|n| Episode::new(format!("e{n}")).start_time(f64::from(n * 7 % 3000))));
    let newest = || database.snapshot().unwrap().episodes().ordered_by(Order::Time).reversed(true);
    let times = |page: &Page| Vec::from_iter(page.episodes.iter().map(|it| it.start_time().unwrap()));
    let first = newest().page(2, None).unwrap();
    assert_eq!(times(&first), [2999.0, 2998.0]);
    database.delete_where(&Filter::new().time(2997.0..)).unwrap();
    store(&database, [Episode::new("late").start_time(2996.5), Episode::new("later").start_time(5000.0)]);
    database.compact().unwrap();
    let cursor = first.cursor.as_deref();
    assert_eq!(times(&newest().page(2, cursor).unwrap()), [2996.5, 2996.0]);
    assert!(message(newest().reversed(false).page(2, cursor)).contains(r#"for the order "time-reversed""#));
    assert!(message(newest().page(2, Some("17"))).contains("no page gave it"));
}
