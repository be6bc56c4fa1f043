//! The page around the contents.

use super::contents::Contents;
use crate::error::{Error, Result};

/// How every report begins.
pub const SIGNATURE: &str = "<!doctype html>\n<!-- A report by episodb. -->\n";

/// Each uses only those above it.
const SCRIPTS: &[&str] = &[
    include_str!("page/elements.js"),
    include_str!("page/contents.js"),
    include_str!("page/address.js"),
    include_str!("page/search.js"),
    include_str!("page/passages.js"),
    include_str!("page/charts.js"),
    include_str!("page/states.js"),
    include_str!("page/acts.js"),
    include_str!("page/findings.js"),
    include_str!("page/tools.js"),
    include_str!("page/overview.js"),
    include_str!("page/timeline.js"),
    include_str!("page/alignment.js"),
    include_str!("page/comparison.js"),
    include_str!("page/list.js"),
    include_str!("page/main.js"),
];

/// Stored text is in the page only as JSON, and its scripts put it nowhere but in text nodes.
pub fn render(contents: &Contents) -> Result<String> {
    // Without `<`, nothing can end the element or begin a comment in it.
    let json = serde_json::to_string(contents).map_err(|cause| Error::Write { source: cause.into() })?;
    let json = json.replace('<', "\\u003c");
    let (style, scripts) = (include_str!("page/style.css"), SCRIPTS.join("\n"));
    Ok(format!(
        include_str!("page/frame.html"),
        signature = SIGNATURE,
        style = style,
        json = json,
        scripts = scripts
    ))
}
