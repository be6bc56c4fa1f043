//! What the tools do.

use anyhow::{Context, Result, bail, ensure};
use episodb::import::Import;
use episodb::request::{Found, Kind, Request};
use episodb::{Briefing, Conversation, Database, Episode, Secrets, render_episode, render_hits};
use serde_json::json;

use super::arguments::{Advise, Record, Search, Show};
use crate::terminal::count;

const HITS: usize = 8;
const MOST_HITS: usize = 50;
const BUDGET: usize = 4000;
const ADVICE_BUDGET: usize = 2000;
const BUDGETS: std::ops::RangeInclusive<usize> = 300..=50_000;

#[derive(Clone)]
pub struct Memory {
    pub database: Database,
    pub secrets: Secrets,
    pub placeholders: bool,
}

fn checked(budget: usize) -> Result<usize> {
    ensure!(
        BUDGETS.contains(&budget),
        "`budget` must be from {} to {} bytes",
        BUDGETS.start(),
        BUDGETS.end()
    );
    Ok(budget)
}

impl Memory {
    pub(super) fn advise(&self, given: Advise) -> Result<String> {
        let Advise { task, observation, history, messages, budget } = given;
        let has_text = task.iter().chain(&observation).chain(&history).any(|text| !text.trim().is_empty());
        ensure!(has_text || messages.is_some(), "give a `task`, an `observation`, or both");
        // These may go to a server that embeds them.
        let masked = |text: String| self.secrets.mask(&text).as_ref().into();
        let mut request = Request {
            messages: messages.map(|messages| self.conversation(&messages)).transpose()?,
            task: task.map(masked),
            observation: observation.map(masked),
            history: Some(history.into_iter().map(masked).collect()),
            placeholders: Some(self.placeholders),
            ..Request::default()
        };
        let (snapshot, budget) = (self.database.snapshot()?, checked(budget.unwrap_or(ADVICE_BUDGET))?);
        let mut brief = |bytes| {
            request.budget = Some(bytes);
            match snapshot.find(Kind::Advise, &request)?.found.pop() {
                Some(Found::Briefing(briefing)) => Ok(briefing),
                _ => bail!("there is no briefing"),
            }
        };
        let mut room = budget;
        loop {
            let Briefing { prompt, precedents, .. } = brief(room)?;
            if precedents.is_empty() {
                ensure!(
                    brief(*BUDGETS.end())?.precedents.is_empty(),
                    "no advice fits in {budget} bytes: give a larger `budget`"
                );
                return Ok("Nothing like this is remembered. `search` finds single words.".into());
            }
            let places = precedents.iter().map(|it| format!("{} step {}", json!(it.episode), it.step));
            let sources = format!("To `show`, in that order: {}\n", Vec::from_iter(places).join(", "));
            if prompt.len() + sources.len() <= budget {
                return Ok(prompt + &sources);
            }
            room = budget.saturating_sub(sources.len());
        }
    }

    pub(super) fn search(&self, Search { query, limit, budget }: Search) -> Result<String> {
        ensure!(!query.trim().is_empty(), "`query` is blank: give words to look for");
        let (limit, budget) = (limit.unwrap_or(HITS), checked(budget.unwrap_or(BUDGET))?);
        ensure!((1..=MOST_HITS).contains(&limit), "`limit` must be from 1 to {MOST_HITS}");
        let hits = self.database.snapshot()?.search_text(&self.secrets.mask(&query)).limit(limit).run()?;
        let page = render_hits(&hits, budget)?;
        ensure!(hits.is_empty() || !page.is_empty(), "no hit fits in {budget} bytes: give a larger `budget`");
        Ok(if hits.is_empty() { "No hits. Try other words, or no quotes.".into() } else { page })
    }

    pub(super) fn show(&self, Show { episode, step, budget }: Show) -> Result<String> {
        let found = self.database.snapshot()?.episode(&episode)?;
        let found = found.with_context(|| {
            format!("there is no episode {episode:?}: take an id from `advise` or `search`")
        })?;
        Ok(render_episode(&found, step, checked(budget.unwrap_or(BUDGET))?)?)
    }

    pub(super) fn record(&self, Record { task, steps, messages, outcome, id }: Record) -> Result<String> {
        // Higher outcomes would make all the others look like part successes.
        ensure!(
            outcome.is_none_or(|outcome| (0.0..=1.0).contains(&outcome)),
            "`outcome` must be from 0 to 1"
        );
        let id = id.unwrap_or_else(Episode::new_id);
        match (task.filter(|task| !task.trim().is_empty()), steps.is_empty(), messages) {
            (None, true, Some(messages)) => {
                let conversation = self.conversation(&messages)?;
                self.database.remember(&id, outcome.into_iter().fold(conversation, Conversation::outcome))?;
            }
            (Some(task), false, None) => {
                let mut episode =
                    self.database.record_with(Episode::new(&id).task(task), self.secrets.clone())?;
                for step in steps {
                    ensure!(!step.action.trim().is_empty(), "each of the `steps` needs an `action`");
                    episode.act(step.action)?;
                    step.result.into_iter().try_for_each(|result| episode.observe(result).map(drop))?;
                }
                episode.finish(outcome)?;
            }
            _ => bail!("give either a `task` with at least one of `steps`, or `messages`"),
        }
        let steps = self.database.snapshot()?.require(&id)?.step_count();
        Ok(format!("Stored episode {} ({}).", json!(id), count(steps as u64, "step")))
    }

    fn conversation(&self, messages: &impl serde::Serialize) -> episodb::Result<Conversation> {
        Import::new().secrets(self.secrets.clone()).conversation(messages)
    }
}
