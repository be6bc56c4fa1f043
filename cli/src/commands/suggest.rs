use std::io::Write;

use anyhow::Result;
use clap::Args;
use episodb::import::QueryLine;
use episodb::{Filter, Snapshot, StepHit, Suggestion, Suggestions};
use serde::Serialize;

use crate::json;
use crate::query::{self, Planned, Question, Setting, SituationArgs};
use crate::terminal::{Output, brief, count, escape, heading, label};

/// Suggest your next action, by analogy with what was done in situations like yours
#[derive(Args)]
pub struct Suggest {
    /// An action that you may take. Repeat it for each, and only these are suggested
    #[arg(long, value_name = "ACTION", conflicts_with = "queries")]
    admissible: Vec<String>,
    /// How many actions to show
    #[arg(short, value_name = "N", default_value_t = 3)]
    k: usize,
    /// How many episodes vote [default: 40]
    #[arg(long, value_name = "N")]
    voters: Option<usize>,
    /// How many steps ahead each voter looks
    #[arg(long, value_name = "N", default_value_t = 5)]
    horizon: usize,
    /// How many of each action's votes to show
    #[arg(long, value_name = "N", default_value_t = 3)]
    evidence: usize,
    #[command(flatten)]
    situation: SituationArgs,
}

impl Suggest {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let mut typed = self.situation.typed()?;
        typed.admissible = Some(self.admissible.clone()).filter(|actions| !actions.is_empty());
        query::answer(&self.situation.common, typed, out, |_| {
            Ok(Prepared { args: &self, setting: self.situation.prepare()? })
        })
    }
}

struct Prepared<'a> {
    args: &'a Suggest,
    setting: Setting,
}

impl Question for Prepared<'_> {
    type Hit<'s> = Suggestion<'s>;

    fn query<'s, 'q>(
        &'q self,
        snapshot: &'s Snapshot,
        line: &'q QueryLine,
        filter: &'q Filter,
    ) -> Result<impl Planned<'s, Hit = Suggestion<'s>>> {
        let Self { args, setting } = self;
        let query = snapshot.suggestions(&setting.situation(line)).limit(args.k).horizon(args.horizon);
        let query = line.admissible.iter().fold(query, Suggestions::admissible);
        let query = args.voters.into_iter().fold(query, Suggestions::voters);
        let query = setting.goal(line).into_iter().fold(query, Suggestions::toward);
        let query = query.rule(args.situation.rule.to_rule()).weights(setting.weights);
        Ok(query.include_failed(args.situation.include_failed).filter(filter))
    }

    fn write_json(
        &self,
        out: &mut Output,
        about: json::About,
        _: &QueryLine,
        found: &[Suggestion],
    ) -> Result<()> {
        let actions = found.iter().map(|suggestion| Action::new(suggestion, self.args.evidence)).collect();
        out.json_line(&Answer { about, actions })
    }

    fn write_text(&self, out: &mut Output, _: &QueryLine, found: &[Suggestion]) -> Result<()> {
        query::write_hits(out, found, |out, rank, suggestion| {
            writeln!(out, "{}", heading(format_args!("{rank}. {}", brief(suggestion.action()))))?;
            let votes = count(suggestion.evidence().len() as u64, "vote");
            writeln!(out, "{}{:.3}, from {votes}", label("score"), suggestion.score())?;
            for (index, vote) in suggestion.evidence().iter().take(self.args.evidence).enumerate() {
                let (name, step) = (label(if index == 0 { "as in" } else { "" }), vote.step());
                let action = brief(step.action().unwrap_or_default());
                write!(out, "{name}{}, step {}: {action}", escape(vote.episode().id()), step.position())?;
                query::ending(vote.episode()).map_or(Ok(()), |ending| write!(out, "  [{ending}]"))?;
                writeln!(out)?;
            }
            Ok(())
        })
    }
}

#[derive(Serialize)]
struct Answer<'a> {
    #[serde(flatten)]
    about: json::About<'a>,
    actions: Vec<Action<'a>>,
}

#[derive(Serialize)]
struct Action<'a> {
    action: &'a str,
    score: f32,
    votes: usize,
    evidence: Vec<json::Hit<'a, json::Step<'a>>>,
}

impl<'a> Action<'a> {
    fn new(suggestion: &'a Suggestion, shown: usize) -> Self {
        let vote =
            |vote: &'a StepHit| json::Hit::new(vote.episode(), vote.score(), json::Step::new(vote.step()));
        let (votes, evidence) =
            (suggestion.evidence().len(), suggestion.evidence().iter().take(shown).map(vote).collect());
        Self { action: suggestion.action(), score: suggestion.score(), votes, evidence }
    }
}
