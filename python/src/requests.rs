//! A query's keywords as the library's request.

use episodb::request::{Findings, Request};
use pyo3::prelude::*;

use crate::bytecode::run;
use crate::convert::{Chat, Dict, Input, Many, Named, Object, Time, World, result};
use crate::errors::InputError;
use crate::hits::objects;
use crate::options::Keywords;

/// Some of the keywords that a query may have.
pub type Group = fn(&mut Keywords, &mut Request) -> PyResult<()>;

/// Declares a [`Group`]. A keyword is followed by what unwraps its value, if that is not the field's type.
macro_rules! group {
    ($name:ident: $($field:ident $(= $unwrap:expr)?),* $(; $($object:ident),*)?) => {
        pub const $name: Group = |given, request| {
            $(request.$field = given.take(stringify!($field))?$(.map($unwrap))?;)*
            $($(request.$object = given.$object()?;)*)?
            Ok(())
        };
    };
}

group!(COMMON: k, min_score, recall, exact, exclude = |Many(ids)| ids; filter);
group!(
    SITUATION: messages = |Chat(messages)| messages,
    task = |Input(task)| task,
    observation = |Input(seen)| seen,
    history = |Many(actions)| actions.into_iter().map(|Input(action)| action).collect(),
    state = |World(state)| state
);
group!(RANKING: horizon, include_failed, goal = |World(goal)| goal, half_life, now = |Time(now)| now; weights, rule);
group!(ADVICE: budget, placeholders; weights);
group!(NEXT: preceding, pool);
group!(VOTING: voters, min_confidence);
group!(ADMISSIBLE: admissible = |Many(actions)| actions);
group!(RULE: ; rule);
group!(WORDS: words, fields = |Many(fields)| fields.into_iter().map(|Named(field)| field).collect());

pub struct Asked {
    pub request: Request,
    on_plan: Option<Object>,
}

impl Asked {
    /// Takes the keywords that every query has, and those of `groups`.
    pub fn new(keywords: Option<&Dict>, groups: &[Group]) -> PyResult<Self> {
        Keywords::read(keywords, |given| {
            let mut request = Request::default();
            [COMMON].iter().chain(groups).try_for_each(|take| take(given, &mut request))?;
            Ok(Self { request, on_plan: given.take("on_plan")? })
        })
    }

    /// The requests of a batch, each with these options.
    pub fn for_each(self, own: impl Iterator<Item = Request>) -> PyResult<Vec<Request>> {
        let refusal = self.on_plan.map(|_| InputError::new_err("a batch has no on_plan"));
        refusal.map_or_else(|| Ok(own.map(|request| request.or(&self.request)).collect()), Err)
    }

    /// The hits, once the caller has been shown their plan.
    pub fn hits(&self, py: Python, findings: Findings) -> PyResult<Vec<Object>> {
        if let Some(on_plan) = &self.on_plan {
            run(on_plan.bind(py), (result(py, "Plan", &findings.plan)?,), None)?;
        }
        objects(py, findings.found)
    }
}

pub fn situation(keywords: &Dict) -> PyResult<Request> {
    let mut request = Request::default();
    Keywords::read(Some(keywords), |given| SITUATION(given, &mut request)).map(|()| request)
}
