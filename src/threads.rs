//! Which threads the library works on. All its parallel work goes through here.

use std::panic::resume_unwind;
use std::sync::{Arc, PoisonError, RwLock};
use std::thread;

use rayon::ThreadPool;
use rayon::prelude::*;

/// Where large scans, batches, embedding, imports and indexing run, for [`set_threads`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Threads {
    /// On the current rayon pool, which is the global one unless the caller is in another. A few short jobs get a
    /// thread of their own.
    #[default]
    Rayon,
    /// On this pool. A thread is started only for upkeep [in the background](crate::Upkeep::Background), and for
    /// each job of factorizing.
    Pool(Arc<ThreadPool>),
    /// On the caller's thread. None is started, and upkeep that would be in the background follows its commit.
    Forbidden,
}

static CHOICE: RwLock<Threads> = RwLock::new(Threads::Rayon);

/// Chooses the threads of every database and model in the process, for the work that begins from now on.
///
/// ```
/// let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
/// episodb::set_threads(episodb::Threads::Pool(pool.into()));
/// ```
pub fn set_threads(threads: Threads) {
    *CHOICE.write().unwrap_or_else(PoisonError::into_inner) = threads;
}

pub(crate) fn chosen() -> Threads {
    CHOICE.read().unwrap_or_else(PoisonError::into_inner).clone()
}

pub(crate) fn are_forbidden() -> bool {
    matches!(chosen(), Threads::Forbidden)
}

pub(crate) fn is_in_a_pool() -> bool {
    rayon::current_thread_index().is_some()
}

pub(crate) fn count() -> usize {
    match chosen() {
        Threads::Rayon => rayon::current_num_threads(),
        Threads::Pool(pool) => pool.current_num_threads(),
        Threads::Forbidden => 1,
    }
}

/// What `work` gives for each item, in order.
pub(crate) fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    map_if(true, items, work)
}

/// The same, and on the caller's thread unless it `is_much` work.
pub(crate) fn map_if<T: Send, R: Send>(
    is_much: bool,
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    // Items may differ much in cost, so few are handed out at a time.
    let share = |items: Vec<T>| {
        let most = items.len() / (64 * rayon::current_num_threads()) + 1;
        items.into_par_iter().with_max_len(most).map(&work).collect()
    };
    match if is_much { chosen() } else { Threads::Forbidden } {
        Threads::Rayon => share(Vec::from_iter(items)),
        Threads::Pool(pool) => {
            let items = Vec::from_iter(items);
            pool.install(|| share(items))
        }
        Threads::Forbidden => items.into_iter().map(&work).collect(),
    }
}

pub(crate) fn try_map<T: Send, R: Send, E: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    map(items, work).into_iter().collect()
}

/// Runs `own` on the caller's thread, and `other` meanwhile on the pool.
#[cfg(feature = "import")]
pub(crate) fn beside<R>(other: impl FnOnce() + Send, own: impl FnOnce() -> R) -> R {
    match chosen() {
        Threads::Rayon => rayon::in_place_scope(|scope| (scope.spawn(|_| other()), own()).1),
        Threads::Pool(pool) => pool.in_place_scope(|scope| (scope.spawn(|_| other()), own()).1),
        Threads::Forbidden => (own(), other()).0,
    }
}

/// Runs both, at once where that may take a plain thread. Unlike the pool, one is safe to use in a forked process.
#[cfg_attr(not(feature = "embed"), expect(dead_code, reason = "only loading a model needs it"))]
pub(crate) fn join<A: Send, B>(other: impl FnOnce() -> A + Send, own: impl FnOnce() -> B) -> (A, B) {
    if !matches!(chosen(), Threads::Rayon) {
        return (other(), own());
    }
    thread::scope(|scope| {
        let (other, own) = (scope.spawn(other), own());
        (other.join().unwrap_or_else(|panic| resume_unwind(panic)), own)
    })
}
