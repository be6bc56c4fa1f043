//! Agents that replay tau-bench's conversations, and ask one handle at each turn.

use std::thread;

use episodb::{Database, Episode, Situation};

use crate::{Model, Outcome, TAU, episodes, in_memory, quantile, seconds, text};

const CONVERSATIONS: usize = 12;

pub fn run(models: &[Model]) -> Outcome {
    let episodes = episodes(TAU)?;
    let (played, stored) = episodes.split_at(CONVERSATIONS);
    for model in models {
        let memory = in_memory(model)?;
        memory.insert(stored.iter().take(CONVERSATIONS).cloned())?;
        for agents in [1, 2, 6] {
            let (memory, mut turns) = (memory.clone().with_cache_bytes(32 << 20), Vec::new());
            let total = seconds(|| {
                thread::scope(|scope| {
                    let memory = &memory;
                    let start = |share| scope.spawn(move || play(memory, share));
                    for agent in Vec::from_iter(played.chunks(CONVERSATIONS / agents).map(start)) {
                        turns.extend(agent.join().map_err(|_| "an agent panicked")??);
                    }
                    Ok(())
                })
            })?;
            let [median, slow] = [0.5, 0.95].map(|share| quantile(turns.clone(), share) * 1e3);
            let (name, rate) = (model.id(), turns.len() as f64 / total);
            println!(
                "{}, {agents} at once: {rate:.0} turns a second, median {median:.2} ms, 95th percentile {slow:.2} ms",
                name.name()
            );
        }
    }
    Ok(())
}

/// Returns the seconds of each turn.
fn play(memory: &Database, episodes: &[Episode]) -> Outcome<Vec<f64>> {
    let mut turns = Vec::new();
    for episode in episodes {
        let mut so_far = Situation::new().task(text(&episode.task));
        for step in &episode.steps {
            let situation = so_far.clone().observing(text(&step.observation));
            turns.push(seconds(|| {
                Ok(memory.snapshot()?.continuations(&situation).include_failed(true).run()?)
            })?);
            so_far = so_far.after([text(&step.action)]);
        }
    }
    Ok(turns)
}
