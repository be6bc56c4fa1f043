//! Leaving no unfinished file behind when the user stops the command.

use std::io;

#[cfg(unix)]
pub fn tidy_up_on_exit() -> io::Result<()> {
    use signal_hook::consts::{SIGINT, SIGTERM};

    let ignored = ignored_signals().unwrap_or(0);
    let heeded = [SIGINT, SIGTERM].into_iter().filter(|signal| ignored >> (signal - 1) & 1 == 0);
    let mut signals = signal_hook::iterator::Signals::new(heeded)?;
    let watch = move || {
        for signal in &mut signals {
            episodb::remove_partial_files();
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    };
    std::thread::Builder::new().spawn(watch).map(drop)
}

/// A shell has a background job ignore Ctrl-C, and a handler would undo that. Only Linux tells it safely.
#[cfg(unix)]
fn ignored_signals() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    u64::from_str_radix(status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?.trim(), 16).ok()
}

#[cfg(not(unix))]
pub fn tidy_up_on_exit() -> io::Result<()> {
    Ok(())
}
