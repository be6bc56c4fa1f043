//! How far a sweep goes. `cargo test` takes a sample, and `.ci/long` sets `EPISODB_LONG` for more.

fn is_long() -> bool {
    std::env::var_os("EPISODB_LONG").is_some()
}

/// The distance between the places that a sweep tries: `quick`, or in the long tier 1.
pub fn stride(quick: usize) -> usize {
    if is_long() { 1 } else { quick }
}

/// The number of random cases: `quick`, or in the long tier twenty times that.
pub fn rounds<T: From<u8> + std::ops::Mul<Output = T>>(quick: T) -> T {
    quick * T::from(if is_long() { 20 } else { 1 })
}
