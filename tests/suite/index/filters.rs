//! Filters, deletions and absent vectors, which all take rows away from under an index.

use episodb::Filter;

use super::corpus::{Corpus, KINDS, Kind, Narrowing, ask, assert_promises_kept, everything};
use super::shapes::{Shape, Source};

const SETTINGS: [(usize, f32); 3] = [(1, 0.95), (10, 0.95), (10, 1.0)];

fn lots_below(end: usize) -> Filter {
    Filter::new().metadata_within("lot", ..end as f64)
}

#[test]
fn a_filter_of_any_selectivity_keeps_the_count_and_the_recall() {
    let (mut corpus, mut tallies) = (Corpus::indexed(Shape::Clustered, 32, 4000), Vec::new());
    for end in [900, 500, 300, 100, 10, 1, 0] {
        let narrowing = Narrowing(lots_below(end), &|number, _, _| number % 1000 < end);
        let measured = corpus.measure_every_kind(40, &narrowing, &SETTINGS);
        assert!(end != 900 || measured.iter().all(|tally| tally.listed == 0));
        assert!(end > 1 || measured.iter().all(|tally| tally.listed == 40));
        tallies.extend(measured);
    }
    assert_promises_kept(&tallies, "lots");
}

#[test]
fn so_does_one_that_follows_the_vectors_or_picks_steps() {
    let mut corpus = Corpus::indexed(Shape::Clustered, 32, 4000);
    let leaning = |least: f64| Filter::new().metadata_within("lean", least..);
    let narrowings = [
        Narrowing(leaning(0.0), &|_, stored, _| stored.task[0] >= 0.0),
        Narrowing(leaning(0.25), &|_, stored, _| stored.task[0] >= 0.25),
        Narrowing(lots_below(600).position(..1), &|number, _, position| number % 1000 < 600 && position == 0),
        Narrowing(Filter::new().episodes(["000007", "003999"]), &|number, _, _| {
            number == 7 || number == 3999
        }),
    ];
    let measure = |narrowing| corpus.measure_every_kind(40, narrowing, &SETTINGS);
    assert_promises_kept(&narrowings.iter().flat_map(measure).collect::<Vec<_>>(), "others");
}

#[test]
fn deleted_episodes_are_never_found_and_never_leave_a_result_short() {
    let mut corpus = Corpus::indexed(Shape::Clustered, 16, 1200);
    // The space is freed by the last of these, and the index is then built again or no longer needed.
    for spared in [2, 4, 400] {
        corpus.delete(|number| number % spared != 0);
        assert_promises_kept(
            &corpus.measure_every_kind(40, &everything(), &SETTINGS),
            &format!("one in {spared}"),
        );
        assert!(spared > 2 || corpus.database.snapshot().unwrap().info().indexed_vectors == 4800);
    }
}

#[test]
fn absent_observations_score_zero_and_so_beat_opposite_ones() {
    let mut corpus = Corpus::empty(Source::new(Shape::Uniform, 16, 1));
    corpus.add_edited(400, |number, stored| stored.observations[number % 2].retain(|_| number % 3 != 0));
    corpus.database.index().unwrap();
    let settings = [(10, 0.95), (380, 0.95), (420, 0.95), (1000, 0.95)];
    for narrowing in [everything(), Narrowing(lots_below(30), &|number, _, _| number < 30)] {
        assert_promises_kept(&corpus.measure_every_kind(10, &narrowing, &settings), "absent");
    }
}

#[test]
fn a_filter_that_keeps_rejecting_rows_is_listed_in_the_end_and_a_lenient_one_never() {
    let mut corpus = Corpus::indexed(Shape::Uniform, 8, 4000);
    let snapshot = corpus.database.snapshot().unwrap();
    let mut listed = |end| {
        let is_listed = |_| {
            ask(&snapshot, Kind::Search, &corpus.query(), &lots_below(end), (10, 0.95))
                .unwrap()
                .1
                .listed_filter
        };
        Vec::from_iter((0..20).map(is_listed))
    };
    assert!(matches!(listed(250)[..], [false, false, .., true]));
    assert!(!listed(800).contains(&true));
}

#[test]
fn a_listed_filter_is_reused_then_evicted_and_follows_each_commit() {
    let mut corpus = Corpus::indexed(Shape::Uniform, 8, 1000);
    let (before, query) = (corpus.database.snapshot().unwrap(), corpus.query());
    let lot = |number: i64| Filter::new().metadata("lot", number);
    let numbers = |snapshot, kind, filter: &Filter| {
        let (hits, plan) = ask(snapshot, kind, &query, filter, (5, 0.95)).unwrap();
        assert!(plan.listed_filter);
        let mut numbers: Vec<usize> = hits.iter().map(|hit| hit.0).collect();
        numbers.sort_unstable();
        numbers.dedup();
        (numbers, plan.lists_probed)
    };
    // Only a query that has yet to list its filter tries the index first, unless value lists tell it not to.
    assert_eq!(numbers(&before, Kind::Search, &lot(7)), (vec![7], 0));
    let only = |number: usize| Filter::new().episodes([format!("{number:06}")]);
    let is_kept = |filter: &Filter| numbers(&before, Kind::Search, filter).1 == 0;
    assert!(!is_kept(&only(7)) && is_kept(&only(7)));
    for other in 100..140 {
        assert!(!is_kept(&only(other)) && is_kept(&only(7)));
        assert_eq!(numbers(&before, Kind::Search, &only(other)).0, [other]);
    }
    assert!(!is_kept(&only(100)));
    assert_eq!(numbers(&before, Kind::Search, &lot(7)).0, [7]);

    corpus.add(10);
    corpus.delete(|number| number == 7);
    let mut transaction = corpus.database.write().unwrap();
    transaction.set_metadata("000500", "lot", 7).unwrap();
    transaction.set_outcome("001007", 0.0).unwrap();
    transaction.commit().unwrap();
    let after = corpus.database.snapshot().unwrap();
    assert_eq!(numbers(&after, Kind::Search, &only(100)), (vec![100], 0));
    for kind in KINDS {
        let takes_failed = matches!(kind, Kind::Search | Kind::Similar);
        assert_eq!(numbers(&after, kind, &lot(7)).0, [500, 1007][..1 + usize::from(takes_failed)]);
        assert_eq!(numbers(&before, kind, &lot(7)).0, [7]);
    }
}
