//! What the commands on world states share: the rule's options, and showing states and explanations.

mod changes;
mod explanation;
mod options;

pub use changes::{write_changes, write_found, write_objects};
pub use explanation::write_explanation;
pub use options::{RuleArgs, ScoringArgs};
