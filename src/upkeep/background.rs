//! A thread that lives only while there is work for it.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{process, thread};

use rayon::ThreadPoolBuilder;

use crate::error::Result;
use crate::interrupt::Interrupt;
use crate::mutex::hold;
use crate::threads::{self, Threads};

const POLL: Duration = Duration::from_millis(1);
/// A thread that takes longer to stop is computing or syncing, and holds no mutex for that.
const PATIENCE: Duration = Duration::from_millis(250);

/// The threads of this process that are doing upkeep and have not paused.
static WORKING: AtomicUsize = AtomicUsize::new(0);
static PAUSES: AtomicUsize = AtomicUsize::new(0);

/// Holds up all of the process's [upkeep in the background](crate::Upkeep::Background) for as long as it lives.
///
/// Make one before a `fork` whose child does not `exec`, and drop it on both sides. The child could otherwise
/// inherit a mutex from a thread that it does not have.
#[derive(Debug)]
#[must_use]
pub struct UpkeepPause {
    process: u32,
}

impl UpkeepPause {
    /// Waits up to a quarter of a second for the work to stop.
    pub fn begin() -> Self {
        PAUSES.fetch_add(1, SeqCst);
        let start = Instant::now();
        while WORKING.load(SeqCst) > 0 && start.elapsed() < PATIENCE {
            thread::sleep(POLL);
        }
        Self { process: process::id() }
    }
}

impl Drop for UpkeepPause {
    fn drop(&mut self) {
        if self.process == process::id() {
            PAUSES.fetch_sub(1, SeqCst);
        } else {
            [&PAUSES, &WORKING].iter().for_each(|count| count.store(0, SeqCst));
        }
    }
}

/// Called by a thread that counts as working, where it holds no mutex.
fn honour_pauses() {
    while PAUSES.load(SeqCst) > 0 {
        WORKING.fetch_sub(1, SeqCst);
        while PAUSES.load(SeqCst) > 0 {
            thread::sleep(POLL);
        }
        WORKING.fetch_add(1, SeqCst);
    }
}

type Turn = Box<dyn FnOnce(Interrupt) + Send>;

#[derive(Default)]
pub(super) struct Background {
    state: Arc<Mutex<State>>,
    should_stop: Arc<AtomicBool>,
}

#[derive(Default)]
struct State {
    /// The process that has the thread. A forked child has none.
    running_in: Option<u32>,
    next: Option<Turn>,
}

/// Marks the thread as gone, even if it panics or never starts.
struct Running(Option<Arc<Mutex<State>>>);

impl Running {
    fn next(&mut self) -> Option<Turn> {
        let state = self.0.take()?;
        let mut held = hold(&state);
        let next = held.next.take();
        held.running_in = held.running_in.filter(|_| next.is_some());
        self.0 = next.is_some().then(|| state.clone());
        next
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _dropped = self.0.as_ref().map(|state| std::mem::take(&mut *hold(state)));
        WORKING.fetch_sub(1, SeqCst);
    }
}

impl Background {
    /// Runs `turn` once the present one has ended, in place of any other that is waiting. If the system has no
    /// thread to give, it is not run.
    pub fn start(&self, turn: impl FnOnce(Interrupt) + Send + 'static) {
        let mut state = hold(&self.state);
        state.next = Some(Box::new(turn));
        if state.running_in.replace(process::id()) == Some(process::id()) {
            return;
        }
        drop(state);
        WORKING.fetch_add(1, SeqCst);
        let (mut running, should_stop) = (Running(Some(self.state.clone())), self.should_stop.clone());
        should_stop.store(false, SeqCst);
        let check = move || {
            honour_pauses();
            should_stop.load(SeqCst)
        };
        let interrupt = Interrupt { should_stop: Some(Arc::new(check)), on_progress: None };
        let _ = thread::Builder::new().name("episodb-upkeep".into()).spawn(move || {
            honour_pauses();
            // With a pool of its own, on half the cores, it keeps no query waiting.
            let half = thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2));
            let build = || ThreadPoolBuilder::new().num_threads(half).build();
            let Ok(pool) = matches!(threads::chosen(), Threads::Rayon).then(build).transpose() else {
                return;
            };
            while let Some(turn) = running.next() {
                let work = || turn(interrupt.clone());
                if let Some(pool) = &pool { pool.install(work) } else { work() }
            }
        });
    }

    pub fn wait(&self, interrupt: &Interrupt) -> Result<()> {
        let mut outcome = Ok(());
        while hold(&self.state).running_in == Some(process::id()) {
            outcome = outcome.and_then(|()| interrupt.check());
            self.should_stop.fetch_or(outcome.is_err(), SeqCst);
            thread::sleep(POLL);
        }
        outcome
    }
}
