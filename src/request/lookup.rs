//! What can be read without a query: the episodes themselves, and counts of them.

use serde::{Deserialize, Serialize};

use super::episode::Episode;
use super::fields::Request;
use super::rewards::{Curve, Scored};
use crate::diagnose::Diagnosis;
use crate::error::Result;
use crate::{Filter, Info, Order, Snapshot, Stats};

/// The episodes on a page, unless a [`Lookup`] says.
const PAGE: usize = 100;

/// Something to read. In JSON it is `"info"`, or an object with one key such as `{"list": {"limit": 10}}`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are the arguments of the methods that are named")]
pub enum Lookup {
    /// [`Snapshot::info`].
    Info,
    /// The whole episode that has this id.
    Show(String),
    /// A [page](crate::Episodes::page) of episodes, without their steps.
    List {
        #[serde(default)]
        filter: Filter,
        order: Option<Order>,
        #[serde(default)]
        reverse: bool,
        limit: Option<usize>,
        cursor: Option<String>,
    },
    /// [`Snapshot::stats`].
    Stats {
        by: Option<String>,
        #[serde(default)]
        filter: Filter,
    },
    /// [`Snapshot::diagnose`].
    Diagnose {
        #[serde(default)]
        task_keys: Vec<String>,
        #[serde(default)]
        filter: Filter,
    },
    /// The reward of the request's `state` or, if it has none, of the stored ones.
    Reward(Box<Request>),
}

/// What a [`Lookup`] gives.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the variants are those of a lookup")]
pub enum Looked {
    Info(Box<Info>),
    Show(Box<Episode>),
    List { episodes: Vec<Episode>, cursor: Option<String> },
    Stats(Vec<Stats>),
    Diagnosis(Box<Diagnosis>),
    Scored(Box<Scored>),
    Curves(Vec<Curve>),
}

impl Snapshot {
    /// Reads what `lookup` asks for, and copies it out.
    pub fn look_up(&self, lookup: &Lookup) -> Result<Looked> {
        Ok(match lookup {
            Lookup::Info => Looked::Info(self.info().into()),
            Lookup::Show(id) => Looked::Show(Episode::whole(&self.require(id)?)?.into()),
            Lookup::List { filter, order, reverse, limit, cursor } => {
                let listing = self.episodes_where(filter).ordered_by(order.unwrap_or(Order::Added));
                let page = listing.reversed(*reverse).page(limit.unwrap_or(PAGE), cursor.as_deref())?;
                let episodes = page.episodes.iter().map(Episode::summary).collect::<Result<_>>()?;
                Looked::List { episodes, cursor: page.cursor }
            }
            Lookup::Stats { by, filter } => Looked::Stats(self.stats(by.as_deref(), filter)?),
            Lookup::Diagnose { task_keys, filter } => {
                Looked::Diagnosis(self.diagnose(task_keys, filter)?.into())
            }
            Lookup::Reward(request) if request.state.is_some() => {
                Looked::Scored(self.score_all(std::slice::from_ref(request)).swap_remove(0)?.into())
            }
            Lookup::Reward(request) => Looked::Curves(self.curves(request)?.collect::<Result<_>>()?),
        })
    }
}
