//! What each consideration adds to the natural logarithm of a vote's weight, or takes from it.
//!
//! docs/suggestions.md says how they were chosen.

/// For a continuation score of 1.
pub(super) const SCORE: f32 = 14.0;
/// If no word of the two tasks were explained by the other.
pub(super) const OTHER_TASK: f32 = 6.0;
/// More, if each of those words also decided what is done.
pub(super) const TELLING_WORDS: f32 = 60.0;
/// For a milestone that we have both passed, or that only they have.
pub(super) const MILESTONE: f32 = 4.0;
/// For an episode's first step, if I tell of no actions.
pub(super) const START: f32 = 2.0;
/// If each of the task's things were in sight for only one of us.
pub(super) const SIGHT: f32 = 10.0;

/// For an action that I have taken once more than they had.
pub(super) const REPEAT: f32 = 2.0;
/// For a thing that I have dealt with before, where theirs was new to them.
pub(super) const KNOWN_FOR_NEW: f32 = 2.0;
/// For the reverse.
pub(super) const NEW_FOR_KNOWN: f32 = 1.0;
/// For a thing that we have both dealt with, but last in different ways.
pub(super) const OTHER_USE: f32 = 0.5;

/// For each word in which an admissible action differs from the one voted for.
pub(super) const CHANGED_WORD: f32 = 4.0;
/// For a step that is a milestone.
pub(super) const PROMISE: f32 = 2.0;
/// What is left of that one step earlier.
pub(super) const PROMISE_FADE: f32 = 0.6;
/// For a place that is e times as likely to show what is sought.
pub(super) const PROSPECT: f32 = 2.0;

/// For an action that only worse outcomes speak for, where a better one chose another.
pub(super) const OUTDONE: f32 = 1.0;
/// Two votes that differ by less than this fit the present equally well.
pub(super) const AS_GOOD_A_FIT: f32 = 0.5;
/// A vote that is no further than this below another is still about much the same situation.
pub(super) const RELATED_FIT: f32 = 4.0;

/// A step that is this far below the best vote so far is not heard.
pub(super) const INAUDIBLE: f32 = 7.0;
/// Nor are more steps than this, which bounds the time of a query.
pub(super) const MOST_HEARD: usize = 1000;
