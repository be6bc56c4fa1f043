//! One entry of a briefing, before it is put into words.

use super::run::Run;
use crate::calls::Call;
use crate::named::named;

named! {
    /// What a [`Precedent`](super::Precedent) shows.
    PrecedentKind {
        /// A chain of calls that were accepted, in an episode that did not fail.
        Worked = "worked",
        /// A call that was rejected, with its error and what then succeeded.
        Rejected = "rejected",
        /// What failed episodes did where successful ones did something else.
        Diverged = "diverged",
    }
}

pub(super) struct Lesson<'r, 'a> {
    pub run: &'r Run<'a>,
    /// The first call that it shows.
    pub call: &'r Call<'a>,
    /// How many of the episodes that were found teach it.
    pub count: usize,
    pub content: Content<'r, 'a>,
}

/// A call of a chain.
pub(super) struct Link<'r, 'a> {
    pub call: &'r Call<'a>,
    /// How many like it came straight after.
    pub repeats: usize,
    /// Whether the agent had turned to the user since the link before, as it does for consent.
    pub follows_reply: bool,
}

pub(super) enum Content<'r, 'a> {
    Chain(Vec<Link<'r, 'a>>),
    /// The accepted calls that followed. If `is_mended`, the last of them is the rejected one, put right.
    Rejection {
        then: Vec<&'r Call<'a>>,
        is_mended: bool,
        /// How many calls before that one are not among them.
        left_out: usize,
    },
    /// What `count` successful episodes did instead, and the call that they all had made last.
    Divergence {
        run: &'r Run<'a>,
        call: &'r Call<'a>,
        count: usize,
        after: Option<&'r Call<'a>>,
    },
}

impl Lesson<'_, '_> {
    pub fn kind(&self) -> PrecedentKind {
        match self.content {
            Content::Chain(_) => PrecedentKind::Worked,
            Content::Rejection { .. } => PrecedentKind::Rejected,
            Content::Divergence { .. } => PrecedentKind::Diverged,
        }
    }
}
