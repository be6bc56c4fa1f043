//! Leaving no unfinished file behind when the user stops the command.

use std::io;

#[cfg(unix)]
pub fn tidy_up_on_exit() -> io::Result<()> {
    use signal_hook::consts::{SIGINT, SIGTERM};

    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
    let watch = move || {
        for signal in &mut signals {
            episodb::remove_partial_files();
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    };
    std::thread::Builder::new().spawn(watch).map(drop)
}

#[cfg(not(unix))]
pub fn tidy_up_on_exit() -> io::Result<()> {
    Ok(())
}
