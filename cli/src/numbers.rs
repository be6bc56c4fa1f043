//! Numbers, as people type them.

use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use episodb::request::TextOrVector;

pub fn finite(text: &str) -> Result<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite()).context("expected a finite number")
}

pub fn positive(text: &str) -> Result<f64> {
    finite(text).ok().filter(|&number| number > 0.0).context("expected a number above zero")
}

pub fn score(text: &str) -> Result<f32> {
    Ok(finite(text)? as f32)
}

pub fn weight(text: &str) -> Result<f32> {
    let weight = text.parse::<f32>()?;
    ensure!(weight.is_finite() && weight >= 0.0, "expected a finite number, zero or more");
    Ok(weight)
}

pub fn share(text: &str) -> Result<f32> {
    text.parse().ok().filter(|share| (0.0..=1.0).contains(share)).context("expected a number from 0 to 1")
}

pub fn recall(text: &str) -> Result<f32> {
    share(text).ok().filter(|&recall| recall > 0.0).context("expected a number above 0, and at most 1")
}

pub fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

/// A value that `none` unsets.
#[derive(Clone, Copy)]
pub struct OrNone<T>(pub Option<T>);

fn or_none<T>(text: &str, parse: impl FnOnce(&str) -> Result<T>) -> Result<OrNone<T>> {
    (!text.trim().eq_ignore_ascii_case("none")).then(|| parse(text.trim())).transpose().map(OrNone)
}

pub fn outcome(text: &str) -> Result<OrNone<f64>> {
    or_none(text, finite)
}

/// In seconds.
pub fn age(text: &str) -> Result<OrNone<u64>> {
    // `6m` meant as months would evict nearly everything.
    let is_unclear = |unit: &str| unit.eq_ignore_ascii_case("m");
    ensure!(
        !text.split(|char: char| !char.is_alphabetic()).any(is_unclear),
        "write `min` or `months` for `m`"
    );
    or_none(text, |text| Ok(humantime::parse_duration(text)?.as_secs()))
}

/// In bytes.
pub fn size(text: &str) -> Result<OrNone<u64>> {
    or_none(text, |text| {
        Ok(ByteSize::from_str(text).ok().context("expected a size, such as 500MB or 2GiB")?.0)
    })
}

/// Numbers between commas, with or without JSON's brackets.
pub fn vector(text: &str) -> Result<TextOrVector> {
    let numbers = text.trim().trim_start_matches('[').trim_end_matches(']').split(',');
    let vector = numbers.map(str::trim).map(f32::from_str).collect::<Result<_, _>>();
    vector.map(TextOrVector::Vector).context("expected numbers between commas, such as 0.6,-0.8")
}
