use std::io::Write;

use anyhow::Result;
use clap::Args;
use episodb::import::QueryLine;
use episodb::{Continuation, Continuations, FacetScores, Filter, Gain, Snapshot, render_prompt};
use serde::Serialize;

use crate::json;
use crate::query::{self, Planned, Question, Setting, SituationArgs, write_hit_heading};
use crate::terminal::{Output, brief, count, label};

/// Find what happened next in the stored situations most like yours
#[derive(Args)]
pub struct Next {
    /// With a goal, how many of the most similar episodes to choose among [default: 10]
    #[arg(long, value_name = "N")]
    pool: Option<usize>,
    /// How many episodes to show
    #[arg(short, value_name = "N", default_value_t = 3)]
    k: usize,
    /// How many steps to follow each for
    #[arg(long, value_name = "N", default_value_t = 5)]
    horizon: usize,
    /// How many steps to show from before each match
    #[arg(long, value_name = "N", default_value_t = 1)]
    preceding: usize,
    /// Print the hits for a language model's prompt, in at most this many bytes [default: 2000]
    #[arg(long, value_name = "BYTES", num_args = 0..=1, default_missing_value = "2000")]
    prompt: Option<usize>,
    #[command(flatten)]
    situation: SituationArgs,
}

impl Next {
    pub fn run(self, out: &mut Output) -> Result<()> {
        query::answer(&self.situation.common, self.situation.typed()?, out, |_| {
            Ok(Prepared { args: &self, setting: self.situation.prepare()? })
        })
    }
}

struct Prepared<'a> {
    args: &'a Next,
    setting: Setting,
}

impl Question for Prepared<'_> {
    type Hit<'s> = Continuation<'s>;

    fn query<'s, 'q>(
        &'q self,
        snapshot: &'s Snapshot,
        line: &'q QueryLine,
        filter: &'q Filter,
    ) -> Result<impl Planned<'s, Hit = Continuation<'s>>> {
        let Self { args, setting } = self;
        let query = snapshot.continuations(&setting.situation(line));
        let query = setting.goal(line).into_iter().fold(query, Continuations::toward);
        let query = args.pool.into_iter().fold(query, Continuations::pool);
        Ok(query
            .rule(args.situation.rule.to_rule())
            .weights(setting.weights)
            .limit(args.k)
            .horizon(args.horizon)
            .preceding(args.preceding)
            .include_failed(args.situation.include_failed)
            .filter(filter))
    }

    fn write_json(
        &self,
        out: &mut Output,
        about: json::About,
        _: &QueryLine,
        hits: &[Continuation],
    ) -> Result<()> {
        let prompt = self.args.prompt.map(|budget| render_prompt(hits, budget));
        let extras = Extras { prompt };
        let hits =
            hits.iter().map(|hit| json::Hit::new(hit.episode(), hit.score(), Details::of(hit))).collect();
        out.json_line(&json::Answer { about, hits, extras })
    }

    fn write_text(&self, out: &mut Output, _: &QueryLine, hits: &[Continuation]) -> Result<()> {
        match self.args.prompt {
            Some(budget) => Ok(write!(out, "{}", render_prompt(hits, budget))?),
            None => query::write_hits(out, hits, write_hit),
        }
    }
}

fn write_hit(out: &mut Output, rank: usize, hit: &Continuation) -> Result<()> {
    let FacetScores { task, observation, history, state, recency, .. } = hit.facets();
    let facets = [
        ("task", task),
        ("observation", observation),
        ("history", history),
        ("state", state),
        ("recency", recency),
    ];
    let facets: Vec<_> =
        facets.iter().filter_map(|&(name, score)| Some(format!("{name} {:.2}", score?))).collect();
    let score = format!("{:.3} ({})", hit.score(), facets.join(", "));
    write_hit_heading(out, rank, hit.episode(), Some(hit.step().position()), &score)?;
    if let Some(Gain { gain, reward, actions, .. }) = hit.gain() {
        let actions = count(actions as u64, "action");
        writeln!(out, "{}{gain:+.3}, to a reward of {reward:.3} after {actions}", label("gain"))?;
    }
    for action in hit.preceding().iter().filter_map(|step| step.action()) {
        writeln!(out, "{}{}", label("after"), brief(action))?;
    }
    if let Some(observation) = hit.step().observation() {
        writeln!(out, "{}{}", label("saw"), brief(observation))?;
    }
    query::write_actions(out, "then", hit.actions())
}

#[derive(Serialize)]
struct Details<'s> {
    step: usize,
    actions: Vec<&'s str>,
    facets: Facets,
    #[serde(flatten)]
    gain: Option<Gained>,
    preceding: Vec<json::Step<'s>>,
    steps: Vec<json::Step<'s>>,
}

#[derive(Serialize)]
struct Facets {
    task: Option<f32>,
    observation: Option<f32>,
    history: Option<f32>,
    state: Option<f32>,
    recency: Option<f32>,
}

#[derive(Serialize)]
struct Gained {
    gain: f32,
    reward: f32,
    actions_to_gain: usize,
}

#[derive(Serialize)]
struct Extras {
    #[serde(skip_serializing_if = "Option::is_none")]
    prompt: Option<String>,
}

impl<'s> Details<'s> {
    fn of(hit: &Continuation<'s>) -> Self {
        let FacetScores { task, observation, history, state, recency, .. } = hit.facets();
        Self {
            step: hit.step().position(),
            actions: hit.actions().collect(),
            facets: Facets { task, observation, history, state, recency },
            gain: hit.gain().map(|Gain { gain, reward, actions, .. }| Gained {
                gain,
                reward,
                actions_to_gain: actions,
            }),
            preceding: json::steps(hit.preceding()),
            steps: json::steps(hit.steps()),
        }
    }
}
