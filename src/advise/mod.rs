//! Briefings: what worked and what to avoid, as a few lines of a language model's prompt.

// Each group uses only those above it.
mod tokens;

mod present;
mod relevance;

// Showing a stored text.
mod placeholders;

mod gist;

// What a briefing may say.
mod run;

mod lesson;

mod chains;
mod divergence;
mod rejections;

// Saying it.
mod entry;
mod likely;
mod pages;

mod briefing;

mod query;

pub use briefing::{Briefing, Precedent};
pub use lesson::PrecedentKind;
pub use pages::{render_episode, render_hits};
pub use query::Advise;
