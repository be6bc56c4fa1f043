//! What the queries share, and running many at once.

use rayon::prelude::*;

use crate::error::Result;

pub(super) mod sealed {
    use crate::catalog::{Embeddings, Source};
    use crate::error::Result;
    use crate::query::Plan;

    pub trait Runnable<'s, Hit>: Sync {
        fn source(&self) -> Source<'s>;

        /// Refuses input that is too large to be worth embedding.
        fn check_limits(&self) -> Result<()> {
            Ok(())
        }

        /// The texts that have to be embedded.
        fn texts(&self) -> impl Iterator<Item = &str>;

        fn answer(&self, embeddings: &Embeddings, plan: &mut Plan) -> Result<Vec<Hit>>;

        fn run_with(&self, embeddings: &Embeddings) -> Result<Vec<Hit>> {
            self.answer(embeddings, &mut Plan::default())
        }

        fn run_planned(&self) -> Result<(Vec<Hit>, Plan)> {
            self.check_limits()?;
            let mut plan = Plan::default();
            Ok((self.answer(&self.source().embed(self.texts())?, &mut plan)?, plan))
        }

        fn run_alone(&self) -> Result<Vec<Hit>> {
            self.check_limits()?;
            self.run_with(&self.source().embed(self.texts())?)
        }
    }
}

/// A [`Search`](crate::Search), [`Similar`](crate::Similar), [`Matches`](crate::Matches),
/// [`Continuations`](crate::Continuations) or [`Suggestions`](crate::Suggestions) query, as [`run_batch`]
/// takes them. Other crates cannot implement it.
pub trait Query<'s>: sealed::Runnable<'s, Self::Hit> {
    /// What the query finds.
    type Hit: Send;
}

/// Runs many queries on the current rayon pool, embedding their new texts together.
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
pub fn run_batch<'s, Q: Query<'s>>(queries: &[Q]) -> Vec<Result<Vec<Q::Hit>>> {
    let mut results = Vec::with_capacity(queries.len());
    for group in
        queries.chunk_by(|a, b| std::ptr::eq(a.source().catalog, b.source().catalog) && same_embedder(a, b))
    {
        let checked = group.iter().try_for_each(Q::check_limits);
        match (group, checked.and_then(|()| group[0].source().embed(group.iter().flat_map(Q::texts)))) {
            ([only], embeddings) => {
                results.push(embeddings.and_then(|embeddings| only.run_with(&embeddings)))
            }
            (_, Ok(embeddings)) => {
                results.par_extend(group.par_iter().map(|query| query.run_with(&embeddings)))
            }
            // Run them one by one, so that only the queries at fault fail.
            (_, Err(_)) => results.extend(group.iter().map(Q::run_alone)),
        }
    }
    results
}

/// Two embedders of one catalog give the same vectors, so it only matters whether there is one.
fn same_embedder<'s, Q: Query<'s>>(a: &Q, b: &Q) -> bool {
    a.source().embedder.is_some() == b.source().embedder.is_some()
}
