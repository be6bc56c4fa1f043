//! Where the value of an argument may come from.

use std::sync::Arc;

use crate::query::suggest::terms::Key;

/// A place that the same tools and the same users fill with a value in every conversation.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    /// A path in a tool's JSON result.
    Result { tool: Arc<str>, path: String },
    /// An argument of an earlier call.
    Argument { tool: Arc<str>, name: String },
    /// A word of some shape, from the user or in a tool's text.
    Word { tool: Option<Arc<str>>, shape: Key },
    /// Words with capitals that the user wrote after this one.
    NameAfter(String),
    /// All that the user wrote in a turn.
    Message,
}

/// Which of an origin's values is taken. Of two that do equally well, the later is preferred.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Pick {
    /// The first of all.
    Earliest,
    /// In the latest turn that has any: the last, the first, and the first that this argument has not had.
    Last,
    First,
    Unused,
}

pub(super) const PICKS: [Pick; 4] = [Pick::Earliest, Pick::Last, Pick::First, Pick::Unused];

impl Origin {
    /// Where a value is from, for people. `count` is how many its turn has.
    pub(super) fn describe(&self, pick: Pick, count: usize) -> String {
        let is_list = count > 1 || matches!(self, Self::Result { path, .. } if path.ends_with("[]"));
        let which = match pick {
            Pick::Earliest => "the earliest",
            _ if !is_list => "the latest",
            Pick::Last => "the last",
            Pick::First | Pick::Unused => "the first",
        };
        let what = match self {
            Self::Result { tool, path } => match path.strip_suffix("*~") {
                _ if path.is_empty() => format!("result of `{tool}`"),
                Some(map) => {
                    format!("key of `{}` in the result of `{tool}`", map.strip_suffix('.').unwrap_or("."))
                }
                None if !is_list => format!("`{}` in the result of `{tool}`", path.trim_end_matches("[]")),
                None => format!("of `{}` in the result of `{tool}`", path.trim_end_matches("[]")),
            },
            Self::Argument { tool, name } => format!("`{name}` that you gave `{tool}`"),
            Self::Word { tool: Some(tool), .. } => format!("word of its shape in the result of `{tool}`"),
            Self::Word { tool: None, .. } => "word of its shape from the user".into(),
            Self::NameAfter(word) => format!("name that the user wrote after `{word}`"),
            Self::Message => "message of the user".into(),
        };
        format!(
            "{which} {what}{}",
            if pick == Pick::Unused && is_list { " that you have not given this tool" } else { "" }
        )
    }
}
