//! Vectors that come as plain arrays, beside the JSON of a request or an episode.

use episodb::Episode;
use episodb::request::Request;

use crate::boundary::{Result, array, refuse};

/// Vectors to compare in place of the embeddings of texts. Any of the pointers may be NULL.
#[repr(C)]
pub struct Vectors {
    /// The numbers in each.
    pub dimension: usize,
    /// The task's.
    pub task: *const f32,
    /// One after another: for a query one, and for an episode one for each step.
    pub observations: *const f32,
    /// How many those are.
    pub observation_count: usize,
    /// One after another: for a query the history, oldest first, and for an episode one for each step up to the last
    /// that has an action.
    pub actions: *const f32,
    /// How many those are.
    pub action_count: usize,
}

impl Vectors {
    /// The task's, the observations' and the actions'.
    ///
    /// # Safety
    ///
    /// The pointers are as the header describes them.
    unsafe fn read(&self) -> Result<[Vec<Vec<f32>>; 3]> {
        if self.dimension == 0 {
            return refuse("dimension", "it is zero");
        }
        let read = |name, pointer, count: usize| -> Result<_> {
            // SAFETY: the caller vouches for the pointer and its count.
            match unsafe { array(name, pointer, count.saturating_mul(self.dimension)) }? {
                Some([]) => refuse(name, "their count is zero"),
                numbers => Ok(numbers.unwrap_or_default().chunks(self.dimension).map(Vec::from).collect()),
            }
        };
        let observations = read("observations", self.observations, self.observation_count)?;
        Ok([read("task", self.task, 1)?, observations, read("actions", self.actions, self.action_count)?])
    }

    /// # Safety
    ///
    /// As for [`read`](Self::read).
    pub unsafe fn add_to_request(&self, request: &mut Request) -> Result<()> {
        // SAFETY: the caller vouches for the pointers.
        let [mut task, mut observations, actions] = unsafe { self.read() }?;
        if observations.len() > 1 {
            return refuse("observations", "a query has at most one");
        }
        request.task_vector = task.pop().or(request.task_vector.take());
        request.vector = observations.pop().or(request.vector.take());
        if !actions.is_empty() {
            request.history = Some(actions.into_iter().map(Into::into).collect());
        }
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`read`](Self::read).
    pub unsafe fn add_to_episode(&self, episode: &mut Episode) -> Result<()> {
        // SAFETY: the caller vouches for the pointers.
        let [mut task, observations, actions] = unsafe { self.read() }?;
        let steps = episode.steps.len();
        if ![0, steps].contains(&observations.len()) || actions.len() > steps {
            return refuse("vectors", format_args!("their counts do not fit the episode's {steps} steps"));
        }
        episode.task.vector = task.pop().or(episode.task.vector.take());
        episode
            .steps
            .iter_mut()
            .zip(observations)
            .for_each(|(step, vector)| step.observation.vector = Some(vector));
        episode.steps.iter_mut().zip(actions).for_each(|(step, vector)| step.action.vector = Some(vector));
        Ok(())
    }
}
