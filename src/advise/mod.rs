//! Briefings: what worked and what to avoid, as a few lines of a language model's prompt.

// Each group uses only those above it.
mod likeness;
mod personal;
mod relevance;

mod placeholders;
mod run;

mod gist;

// What a briefing may say.
mod lesson;

mod chains;
mod divergence;
mod rejections;

mod briefing;
mod pages;

mod query;

pub use briefing::{Briefing, Precedent};
pub use lesson::PrecedentKind;
pub use pages::{render_episode, render_hits};
pub use query::Advise;
