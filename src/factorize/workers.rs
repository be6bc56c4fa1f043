//! The threads that wait on the language model. They hold no database, and are never joined, so that a run
//! can stop without waiting for the requests under way.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use super::summary::FactorizeError;
use crate::Episode;
use crate::interrupt::Interrupt;
use crate::llm::{Factorization, Factorizer, LlmError, Scene, StepError};

/// How often a wait looks for an interrupt.
const POLL: Duration = Duration::from_millis(20);

/// An episode as it is stored, and what the language model made of it.
pub(super) struct Outcome {
    pub before: Episode,
    pub after: Result<Episode, StepError<LlmError>>,
}

/// What a thread sends: its panic is the caller's factorizer's, and goes on in the caller's thread.
type Message = thread::Result<Result<Outcome, FactorizeError>>;

pub(super) struct Workers {
    factorizer: Arc<Stoppable>,
    sender: Sender<Message>,
    receiver: Receiver<Message>,
    pub busy: usize,
}

impl Workers {
    pub fn new(factorizer: impl Factorizer<Error = LlmError> + Send + Sync + 'static) -> Self {
        let (sender, receiver) = mpsc::channel();
        let factorizer =
            Arc::new(Stoppable { inner: Box::new(factorizer), is_stopped: AtomicBool::new(false) });
        Self { factorizer, sender, receiver, busy: 0 }
    }

    /// Begins to fill in `episode`, which is stored as `before`.
    pub fn start(&mut self, before: Episode, episode: Episode) -> Result<(), FactorizeError> {
        let (factorizer, sender) = (self.factorizer.clone(), self.sender.clone());
        let work = AssertUnwindSafe(move || factorizer.work(before, episode));
        let job = move || drop(sender.send(catch_unwind(work)));
        match crate::threads::are_forbidden() {
            true => job(),
            false => drop(thread::Builder::new().spawn(job).map_err(FactorizeError::Thread)?),
        }
        self.busy += 1;
        Ok(())
    }

    /// Waits for whichever episode is done next.
    pub fn wait(&mut self, interrupt: &Interrupt) -> Result<Outcome, FactorizeError> {
        loop {
            interrupt.check()?;
            if let Ok(message) = self.receiver.recv_timeout(POLL) {
                self.busy -= 1;
                return message.unwrap_or_else(|panic| resume_unwind(panic));
            }
        }
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.factorizer.is_stopped.store(true, Ordering::Relaxed);
    }
}

/// A factorizer that asks nothing more once the run has ended.
struct Stoppable {
    inner: Box<dyn Factorizer<Error = LlmError> + Send + Sync>,
    is_stopped: AtomicBool,
}

impl Factorizer for Stoppable {
    type Error = LlmError;

    fn factorize(&self, scene: &Scene) -> Result<Factorization, LlmError> {
        if self.is_stopped.load(Ordering::Relaxed) {
            return Err(LlmError::Cancelled { source: "the run has ended".into() });
        }
        self.inner.factorize(scene)
    }
}

impl Stoppable {
    fn work(&self, before: Episode, episode: Episode) -> Result<Outcome, FactorizeError> {
        let failure = match self.fill_in(episode) {
            Ok(after) => return Ok(Outcome { before, after: Ok(after) }),
            Err(failure) => failure,
        };
        if is_about_the_server(&failure.cause) {
            return Err(FactorizeError::Server(failure.cause));
        }
        // A time-out or an error status may be the fault of one episode, or of the server. A trivial request tells.
        if !is_about_the_text(&failure.cause)
            && let Err(cause) = self.factorize(&Scene::new("Open the door."))
            && !is_about_the_text(&cause)
        {
            return Err(FactorizeError::Unwell(cause));
        }
        Ok(Outcome { before, after: Err(failure) })
    }
}

fn is_about_the_server(error: &LlmError) -> bool {
    use LlmError::{Cancelled, NotFound, Redirected, Unauthorized, Unreachable};
    matches!(
        error,
        Unauthorized { .. } | Unreachable { .. } | NotFound { .. } | Redirected { .. } | Cancelled { .. }
    )
}

fn is_about_the_text(error: &LlmError) -> bool {
    matches!(error, LlmError::Unusable { .. } | LlmError::CutOff { .. } | LlmError::TooLarge { .. })
}
