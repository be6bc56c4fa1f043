//! Progress on standard error. A bar shows only on a terminal, and is cleared when dropped.

use std::fmt::Display;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use episodb::llm::Wait;
use episodb::{Models, OpenOptions, Progress};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::note;

const TICK: Duration = Duration::from_millis(100);

/// A download may begin in the middle of other work.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

fn start(name: &'static str, length: Option<u64>, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates are fixed, and valid");
    let bar = BARS.add(ProgressBar::no_length().with_style(style).with_prefix(name));
    length.inspect(|&length| bar.set_length(length));
    if !bar.is_hidden() {
        bar.enable_steady_tick(TICK);
    }
    bar
}

pub fn items(name: &'static str, length: u64) -> ProgressBar {
    start(name, Some(length), "{spinner} {prefix} {bar:30} {human_pos}/{human_len} {elapsed} {msg}")
}

/// Shows a spinner while `work` runs.
pub fn during<T>(name: &'static str, work: impl FnOnce() -> T) -> T {
    let _spinner = start(name, None, "{spinner} {prefix} {elapsed}");
    work()
}

/// Shows a bar for each stage of the library's long work.
pub fn stages(options: OpenOptions) -> OpenOptions {
    let shown = Mutex::new(None);
    options.on_progress(move |Progress { stage, done, total, .. }| {
        let mut shown = shown.lock().unwrap_or_else(PoisonError::into_inner);
        let bar = shown
            .take()
            .unwrap_or_else(|| start(stage.name(), Some(total), "  {prefix} {bar:30} {percent}%"));
        bar.set_position(done);
        *shown = (done < total).then_some(bar);
    })
}

/// Writes a line above the bars. The work is worth going on with even if it cannot be shown.
pub fn remark(line: impl Display) {
    let _ = BARS.suspend(|| note(line));
}

/// Says why nothing moves, on a terminal or not.
pub fn waiting(wait: Wait) -> Result<(), episodb::EmbedError> {
    remark(format_args!("note: {wait}"));
    Ok(())
}

/// The environment's models, with a bar for each file that is downloaded.
pub fn models() -> Models {
    let shown = Mutex::new(None);
    Models::from_env().on_wait(waiting).on_download(move |download| {
        let mut shown = shown.lock().unwrap_or_else(PoisonError::into_inner);
        let template = "{spinner} {prefix} {bar:30} {bytes}/{total_bytes} {msg}";
        let bar = shown.take().filter(|_| download.received > 0);
        let bar =
            bar.unwrap_or_else(|| start("Downloading", download.total, template).with_message(download.file));
        bar.set_position(download.received);
        *shown = (Some(download.received) != download.total).then_some(bar);
    })
}
