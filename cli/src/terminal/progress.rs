//! Progress on standard error. A bar shows only on a terminal, and is cleared when dropped.

use std::time::Duration;

use console::Term;
use episodb::llm::Wait;
use indicatif::{ProgressBar, ProgressStyle};

use super::note;

const TICK: Duration = Duration::from_millis(100);

fn start(name: &'static str, length: Option<u64>, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates are fixed, and valid");
    let bar = ProgressBar::no_length().with_style(style).with_prefix(name);
    length.inspect(|&length| bar.set_length(length));
    if !bar.is_hidden() {
        bar.enable_steady_tick(TICK);
    }
    bar
}

pub fn items(name: &'static str, length: u64) -> ProgressBar {
    start(name, Some(length), "{spinner} {prefix} {bar:30} {human_pos}/{human_len} {elapsed} {msg}")
}

pub fn bytes(name: &'static str, length: Option<u64>) -> ProgressBar {
    start(name, length, "{spinner} {prefix} {bar:30} {bytes}/{total_bytes} {msg}")
}

/// Shows a spinner while `work` runs.
pub fn during<T>(name: &'static str, work: impl FnOnce() -> T) -> T {
    let _spinner = start(name, None, "{spinner} {prefix} {elapsed}");
    work()
}

/// Says why nothing moves, on a terminal or not. A bar that was on the line draws itself again below.
pub fn waiting(wait: Wait) {
    let terminal = Term::stderr();
    // The request is worth its retry even if this cannot be shown.
    if terminal.is_term() {
        let _ = terminal.clear_line();
    }
    let _ = note(format_args!("note: {wait}"));
}
