//! The flags that choose episodes and steps.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use clap::Args;
use episodb::Filter;
use episodb::import::parse_time;

use crate::numbers;

#[derive(Args)]
#[command(next_help_heading = "Filters")]
pub struct FilterArgs {
    /// Only episodes whose outcome is at least this
    #[arg(long, value_name = "NUMBER", value_parser = numbers::finite)]
    min_outcome: Option<f64>,
    /// Only episodes whose outcome is at most this
    #[arg(long, value_name = "NUMBER", value_parser = numbers::finite)]
    max_outcome: Option<f64>,
    /// Only failed episodes, whose outcome is zero or less
    #[arg(long)]
    failed: bool,
    /// Only episodes whose outcome is above zero or unset
    #[arg(long, conflicts_with = "failed")]
    not_failed: bool,
    /// Only episodes with this metadata. Repeat a key to allow several values
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    meta: Vec<(String, String)>,
    /// Only episodes whose metadata has a number of at least this
    #[arg(long, value_name = "KEY=NUMBER", value_parser = bound)]
    min_meta: Vec<(String, f64)>,
    /// Only episodes whose metadata has a number of at most this
    #[arg(long, value_name = "KEY=NUMBER", value_parser = bound)]
    max_meta: Vec<(String, f64)>,
    /// Only steps from this time on: Unix seconds, a UTC date or an RFC 3339 time
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<f64>,
    /// Only steps before this time
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    until: Option<f64>,
    /// Only steps at this position or later, counting from 0
    #[arg(long, value_name = "N")]
    min_step: Option<usize>,
    /// Only steps at this position or earlier
    #[arg(long, value_name = "N")]
    max_step: Option<usize>,
    /// Only this episode. May be repeated
    #[arg(long, value_name = "ID")]
    episode: Vec<String>,
    /// Not this episode. May be repeated
    #[arg(long, value_name = "ID")]
    exclude: Vec<String>,
}

impl FilterArgs {
    /// The name by which other arguments can conflict with these, or stand in for them.
    pub const GROUP: &str = "FilterArgs";

    pub fn to_filter(&self) -> Filter {
        let mut allowed = BTreeMap::<&str, Vec<&str>>::new();
        for (key, value) in &self.meta {
            allowed.entry(key).or_default().push(value);
        }
        let mut filter = Filter::new().excluding(&self.exclude);
        filter = self.min_outcome.iter().fold(filter, |filter, &least| filter.outcome(least..));
        filter = self.max_outcome.iter().fold(filter, |filter, &most| filter.outcome(..=most));
        filter = allowed.into_iter().fold(filter, |filter, (key, values)| filter.metadata_in(key, values));
        filter =
            self.min_meta.iter().fold(filter, |filter, (key, least)| filter.metadata_within(key, *least..));
        filter =
            self.max_meta.iter().fold(filter, |filter, (key, most)| filter.metadata_within(key, ..=*most));
        filter = self.since.iter().fold(filter, |filter, &start| filter.time(start..));
        filter = self.until.iter().fold(filter, |filter, &end| filter.time(..end));
        filter = self.min_step.iter().fold(filter, |filter, &first| filter.position(first..));
        filter = self.max_step.iter().fold(filter, |filter, &last| filter.position(..=last));
        if self.failed || self.not_failed {
            filter = filter.failed(self.failed);
        }
        if self.episode.is_empty() { filter } else { filter.episodes(&self.episode) }
    }
}

pub fn pair(text: &str) -> Result<(String, String)> {
    let (key, value) = text.split_once('=').context("expected a key, then =, then a value")?;
    Ok((key.to_owned(), value.to_owned()))
}

fn bound(text: &str) -> Result<(String, f64)> {
    let (key, number) = pair(text)?;
    Ok((key, numbers::finite(&number)?))
}
