//! How far a sweep goes. `cargo test` takes a sample, and `.ci/long` sets `EPISODB_LONG` for more.

pub fn by_tier<T>(quick: T, long: T) -> T {
    if std::env::var_os("EPISODB_LONG").is_some() { long } else { quick }
}

/// The distance between the places that a sweep tries: `quick`, or in the long tier 1.
pub fn stride(quick: usize) -> usize {
    by_tier(quick, 1)
}

/// The number of random cases: `quick`, or in the long tier twenty times that.
pub fn rounds<T: From<u8> + std::ops::Mul<Output = T>>(quick: T) -> T {
    quick * T::from(by_tier(1, 20))
}
