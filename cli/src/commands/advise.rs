use anyhow::Result;
use clap::Args;
use episodb::request::{Kind, Request};

use crate::query::SituationArgs;
use crate::terminal::Output;

/// Brief a language model: what worked in situations like yours, and what to avoid. It prints nothing if nothing is relevant
#[derive(Args)]
pub struct Advise {
    /// The most bytes that the briefing may have [default: 1400]
    #[arg(long, value_name = "BYTES")]
    budget: Option<usize>,
    /// How many precedents to show, at most [default: 5]
    #[arg(short, value_name = "N")]
    k: Option<usize>,
    /// Show other conversations' ids, names and addresses as they are, as a coding agent wants
    #[arg(long)]
    no_placeholders: bool,
    #[command(flatten)]
    situation: SituationArgs,
}

impl Advise {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let Self { budget, k, no_placeholders, situation } = self;
        let request = Request { budget, k, placeholders: Some(!no_placeholders), ..Request::default() };
        situation.answer(Kind::Advise, request, out)
    }
}
