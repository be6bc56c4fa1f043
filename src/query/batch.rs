//! What the queries share, and running many at once.

use std::sync::Arc;

use super::Plan;
use super::shared_scan::contenders_of;
use crate::catalog::Embeddings;
use crate::error::Result;
use crate::threads;

/// Queries whose contenders are held at once.
const SCANNED_AT_ONCE: usize = 1024;

pub(crate) mod sealed {
    use crate::catalog::{Contenders, Embeddings, Source};
    use crate::error::Result;
    use crate::query::{NearestTo, Plan};

    pub trait Runnable<Hit>: Sync {
        fn source(&self) -> Source<'_>;

        /// Refuses input that is too large to be worth embedding.
        fn check_limits(&self) -> Result<()> {
            Ok(())
        }

        /// The texts that have to be embedded.
        fn texts(&self) -> impl Iterator<Item = &str>;

        fn answer(&self, embeddings: &Embeddings, plan: &mut Plan) -> Result<Vec<Hit>>;

        /// What it looks for, if that is only the nearest vectors of one facet.
        fn nearest_to(&self) -> Option<NearestTo<'_>> {
            None
        }

        /// Answers with the help of its contenders in each segment, from a scan that it shared with other queries.
        fn answer_among(
            &self,
            _: &[Option<Contenders>],
            embeddings: &Embeddings,
            plan: &mut Plan,
        ) -> Result<Vec<Hit>> {
            self.answer(embeddings, plan)
        }

        fn run_with(
            &self,
            contenders: &[Option<Contenders>],
            embeddings: &Embeddings,
        ) -> Result<(Vec<Hit>, Plan)> {
            let mut plan = Plan::default();
            Ok((self.answer_among(contenders, embeddings, &mut plan)?, plan))
        }

        fn run_planned(&self) -> Result<(Vec<Hit>, Plan)> {
            self.check_limits()?;
            self.run_with(&[], &self.source().embed(self.texts())?)
        }

        fn run_alone(&self) -> Result<Vec<Hit>> {
            Ok(self.run_planned()?.0)
        }
    }
}

/// A [`Search`](crate::Search), [`Similar`](crate::Similar), [`Matches`](crate::Matches),
/// [`Continuations`](crate::Continuations) or [`Suggestions`](crate::Suggestions) query, as [`run_batch`]
/// takes them. Other crates cannot implement it.
pub trait Query: sealed::Runnable<Self::Hit> {
    /// What the query finds.
    type Hit: Send;
}

/// Runs many queries on all [threads](crate::Threads), embedding their new texts together. Exact searches with no
/// filter also share their scans.
///
/// The results are in the order of the queries, and each is what its `run` would return.
///
/// ```
/// # use episodb::{Database, Episode, Step};
/// # let memory = Database::in_memory()?;
/// # let mut transaction = memory.write()?;
/// # transaction.insert(Episode::new("e").step(Step::new().observation_vector([1.0, 0.0])))?;
/// # transaction.commit()?;
/// let snapshot = memory.snapshot()?;
/// let queries = [snapshot.search(&[1.0, 0.0]), snapshot.search(&[0.0, 0.0])];
/// let results = episodb::run_batch(&queries);
/// assert!(results[0].is_ok() && results[1].is_err());
/// # Ok::<(), episodb::Error>(())
/// ```
pub fn run_batch<Q: Query>(queries: &[Q]) -> Vec<Result<Vec<Q::Hit>>> {
    answer_in_order(queries).map(|answer| Ok(answer?.0)).collect()
}

/// The same with the plans, and lazily: a caller who stops at an embedder's failure does not make it fail for each query.
pub(crate) fn answer_in_order<Q: Query>(queries: &[Q]) -> impl Iterator<Item = Result<(Vec<Q::Hit>, Plan)>> {
    let same_source =
        |a: &Q, b: &Q| Arc::ptr_eq(a.source().catalog, b.source().catalog) && same_embedder(a, b);
    queries.chunk_by(same_source).flat_map(|group| {
        let checked = group.iter().try_for_each(Q::check_limits);
        let (answered, alone): (Vec<_>, _) =
            match (group, checked.and_then(|()| group[0].source().embed(group.iter().flat_map(Q::texts)))) {
                ([only], embeddings) => {
                    (vec![embeddings.and_then(|known| only.run_with(&[], &known))], &[][..])
                }
                (_, Ok(known)) => {
                    (group.chunks(SCANNED_AT_ONCE).flat_map(|part| run_together(part, &known)).collect(), &[])
                }
                // Run them one by one, so that only the queries at fault fail.
                (_, Err(_)) => (Vec::new(), group),
            };
        answered.into_iter().chain(alone.iter().map(Q::run_planned))
    })
}

fn run_together<Q: Query>(queries: &[Q], known: &Embeddings) -> Vec<Result<(Vec<Q::Hit>, Plan)>> {
    let contenders = contenders_of(queries[0].source(), known, queries.iter().map(Q::nearest_to));
    threads::map(queries.iter().zip(contenders), |(query, contenders)| query.run_with(&contenders, known))
}

/// Two embedders of one catalog give the same vectors, so it only matters whether there is one.
fn same_embedder<Q: Query>(a: &Q, b: &Q) -> bool {
    a.source().embedder.is_some() == b.source().embedder.is_some()
}
