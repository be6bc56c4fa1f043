//! Deleting by filter.

use episodb::{Database, Episode, Filter, Step, Value};

use crate::{contents, message, store};

const DAY: f64 = 86_400.0;
const TODAY: f64 = 1_798_000_000.0;

/// Episodes whose steps were so many days ago.
fn aged() -> Database {
    let episode = |id: &str, ages: &[f64]| {
        Episode::new(id)
            .start_time(TODAY - ages[0] * DAY)
            .steps(ages.iter().map(|age| Step::new().time(TODAY - age * DAY)))
    };
    let database = Database::in_memory().unwrap();
    store(
        &database,
        [episode("old", &[60.0, 50.0]), episode("ongoing", &[60.0, 0.0, 55.0]), episode("new", &[1.0])],
    );
    store(
        &database,
        [Episode::new("untimed").step(Step::new()), Episode::new("empty").start_time(TODAY - 90.0 * DAY)],
    );
    database
}

fn left_by(filter: Filter) -> Vec<String> {
    let database = aged();
    database.delete_where(&filter).unwrap();
    contents(&database).into_iter().map(|episode| episode.id).collect()
}

#[test]
fn an_episode_that_goes_on_past_the_filter_stays() {
    let month_ago = TODAY - 30.0 * DAY;
    assert_eq!(left_by(Filter::new().time(..month_ago)), ["ongoing", "new", "untimed"]);
    assert_eq!(
        left_by(Filter::new().time(month_ago - 40.0 * DAY..month_ago)),
        ["ongoing", "new", "untimed", "empty"]
    );
    assert_eq!(left_by(Filter::new().time(month_ago..f64::MAX)), ["old", "untimed", "empty"]);
    assert_eq!(left_by(Filter::new().position(..=0)), ["old", "ongoing", "empty"]);
    assert_eq!(left_by(Filter::new().position(2..)), ["old", "new", "untimed", "empty"]);
}

#[test]
fn a_filter_that_may_be_a_mistake_is_refused() {
    let (database, none) = (aged(), [""; 0]);
    let mistakes = [
        (Filter::new(), "delete_all"),
        (Filter::new().excluding(none), "delete_all"),
        (Filter::new().time(..).outcome(f64::NEG_INFINITY..).position(0..), "delete_all"),
        (Filter::new().excluding(["new", "olf"]), r#"there is no episode "olf""#),
        (Filter::new().episodes(["new", "olf"]), r#"there is no episode "olf""#),
        (Filter::new().time(..TODAY * 1e3), "milliseconds"),
        (Filter::new().time(..TODAY * 1e9), "milliseconds"),
        (Filter::new().time(2026.0..), "not a date"),
        (Filter::new().time(20_261_219.0..), "not a date"),
        (Filter::new().time(..20_261_219.0), "not a date"),
    ];
    for (filter, cause) in mistakes {
        assert!(message(database.delete_where(&filter)).contains(cause), "{filter:?}");
    }
    assert_eq!(database.delete_where(&Filter::new().episodes(none)).unwrap(), 0);
    assert_eq!(database.delete_all().unwrap(), 5);
    assert_eq!(contents(&database), []);
}

#[test]
fn a_time_in_milliseconds_is_not_stored() {
    let mut transaction = Database::in_memory().unwrap().write().unwrap();
    for episode in
        [Episode::new("e").start_time(TODAY * 1e3), Episode::new("e").step(Step::new().time(TODAY * 1e3))]
    {
        assert!(message(transaction.insert(episode)).contains("milliseconds"));
    }
}

#[test]
fn a_number_and_its_plain_spelling_are_one_value() {
    let big = (1i64 << 60) + 1;
    let groups: [&[Value]; 8] = [
        &[42.into(), "42".into(), 42.0.into()],
        &[3.1.into(), "3.1".into()],
        &["3.10".into()],
        &["042".into()],
        &[true.into(), "true".into()],
        &[big.into(), big.to_string().into()],
        &[(big + 1).into(), (big + 1).to_string().into()],
        &["NaN".into()],
    ];
    for (group, wanted) in groups.iter().flat_map(|group| group.iter().map(move |wanted| (group, wanted))) {
        let (database, all) = (Database::in_memory().unwrap(), groups.concat());
        store(
            &database,
            all.iter().map(|value| Episode::new(format!("{value:?}")).metadata("user", value.clone())),
        );
        database.delete_where(&Filter::new().metadata("user", wanted.clone())).unwrap();
        let left = contents(&database).into_iter().map(|episode| episode.metadata["user"].clone());
        assert!(left.eq(all.into_iter().filter(|value| !group.contains(value))), "{wanted:?}");
    }
}
