//! Locking a mutex whether or not a thread has panicked with it.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Every mutex here guards a value that is whole between any two statements, so poisoning means nothing.
pub(crate) fn hold<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
