//! Batches of exact searches, which share their scans.

use episodb::request::{Kind, Request};
use episodb::{Database, Error, Snapshot, Upkeep, run_batch};

use super::corpus::Corpus;
use super::shapes::{Shape, Source};

/// Two whole panels, and some that are too few for another.
const QUERIES: usize = 140;

/// With no upkeep, nothing is indexed, and what is deleted keeps its codes.
fn unindexed(shape: Shape, dimension: usize) -> Corpus {
    let mut corpus = Corpus::empty(Source::new(shape, dimension, 1));
    corpus.database = Database::options().upkeep(Upkeep::Manual).in_memory().unwrap();
    corpus
}

fn check(snapshot: &Snapshot, queries: &[Vec<f32>], context: &str) {
    let limit = |number: usize| [10, 1, 0, 70][number % 4];
    let text = |error: Error| {
        if matches!(error, Error::ZeroVector { .. }) { error.to_string() } else { panic!("{error}") }
    };
    let numbered = || queries.iter().enumerate();
    let searches =
        Vec::from_iter(numbered().map(|(number, query)| snapshot.search(query).limit(limit(number)).exact()));
    let steps = |hits: Vec<episodb::StepHit>| {
        Vec::from_iter(
            hits.iter().map(|hit| (hit.episode().id().to_owned(), hit.step().position(), hit.score())),
        )
    };
    for (search, found) in searches.iter().zip(run_batch(&searches)) {
        assert_eq!(found.map(steps).map_err(text), search.run().map(steps).map_err(text), "{context}");
    }
    let similars = Vec::from_iter(
        numbered().map(|(number, query)| snapshot.similar(query).limit(limit(number)).exact()),
    );
    let episodes = |hits: Vec<episodb::EpisodeHit>| {
        Vec::from_iter(hits.iter().map(|hit| (hit.episode().id().to_owned(), hit.score())))
    };
    for (similar, found) in similars.iter().zip(run_batch(&similars)) {
        assert_eq!(found.map(episodes).map_err(text), similar.run().map(episodes).map_err(text), "{context}");
    }
}

#[test]
fn a_batch_finds_what_each_query_does_alone() {
    for (shape, dimension) in
        [(Shape::Clustered, 96), (Shape::Uniform, 20), (Shape::Sparse, 130), (Shape::NearDuplicates, 64)]
    {
        let mut corpus = unindexed(shape, dimension);
        corpus.add_edited(4200, |number, stored| {
            stored.observations[1].truncate(if number % 9 == 0 { 0 } else { dimension })
        });
        corpus.add(2100);
        corpus.add(30);
        let mut queries = Vec::from_iter((0..QUERIES).map(|_| corpus.source.draw()));
        queries[3] = vec![0.0; dimension];
        queries[4] = corpus.episodes[&7].task.clone();
        // Where nothing is near, a step with no vector is among the best.
        queries[8].iter_mut().for_each(|number| *number = -number.abs() - 0.01);
        check(&corpus.database.snapshot().unwrap(), &queries, &format!("{shape:?}"));

        // The nearest vectors are now mostly those of deleted episodes, so the searches go past their contenders.
        corpus.delete(|number| number % 3 > 0);
        check(&corpus.database.snapshot().unwrap(), &queries, &format!("{shape:?}, after deletions"));
    }
}

#[test]
fn a_search_that_runs_out_of_contenders_scans_again() {
    let mut corpus = unindexed(Shape::Clustered, 64);
    corpus.add(2100);
    let request = |_| Request { vector: Some(corpus.source.draw()), exact: Some(true), ..Request::default() };
    let requests = Vec::from_iter((0..30).map(request));
    let mut most_scans = |kept: usize| {
        corpus.delete(|number| number % kept > 0);
        let found = corpus.database.snapshot().unwrap().find_all(Kind::Search, &requests).unwrap();
        found.iter().map(|found| found.plan.codes_scanned / 4200).max()
    };
    assert_eq!([most_scans(1), most_scans(3)], [Some(1), Some(2)]);
}

#[test]
fn a_batch_is_right_where_the_codes_cannot_tell_the_vectors_apart() {
    let mut corpus = unindexed(Shape::Uniform, 8);
    corpus.add_edited(9000, |_, stored| stored.observations.iter_mut().for_each(|vector| vector[0] = 30.0));
    let queries = Vec::from_iter((0..24).map(|number| corpus.episodes[&number].observations[0].clone()));
    check(&corpus.database.snapshot().unwrap(), &queries, "one family");
}
