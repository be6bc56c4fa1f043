//! From an agent's messages, as JSON, to its briefing, with the built-in model.

use episodb::{BuiltinModel, Conversation, Database, Episode};
use serde_json::Value;

use crate::{Outcome, TAU, data, episodes, quantile, seconds};

const MILLION: usize = 1_000_000;
/// The texts of the large file have this many variants each.
const VARIANTS: usize = 400;

pub fn run() -> Outcome {
    let runs: Vec<Value> = serde_json::from_slice(&std::fs::read(data(TAU))?)?;
    let (mut turns, episodes, folder) = (Vec::new(), episodes(TAU)?, tempfile::tempdir()?);
    for run in &runs {
        let messages = run["traj"].as_array().ok_or("a run has no messages")?;
        for turn in (0..messages.len()).filter(|&turn| messages[turn]["role"] == "assistant") {
            // Other digits make the texts new to the file, as a new customer's are.
            turns.push(serde_json::to_string(&messages[..turn])?.replace("2024", "2031"));
        }
    }
    let steps: usize = episodes.iter().map(|episode| episode.steps.len()).sum();
    for copies in [1, MILLION.div_ceil(steps)] {
        let memory = Database::create(folder.path().join(copies.to_string()))?.with_embedder(BuiltinModel)?;
        let mut transaction = memory.write()?;
        for copy in 0..copies {
            episodes.iter().try_for_each(|episode| transaction.insert(varied(episode, copy)))?;
        }
        transaction.commit()?;
        rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(|| measure(&memory, &turns))?;
    }
    Ok(())
}

/// A copy whose numbers are others, and whose users add a number of their own.
fn varied(original: &Episode, copy: usize) -> Episode {
    let (mut episode, mut random) = (original.clone(), fastrand::Rng::with_seed((copy % VARIANTS) as u64));
    let (mut digits, tag) = (Vec::from_iter('1'..='9'), random.u32(..));
    random.shuffle(&mut digits);
    let steps = episode.steps.iter_mut().flat_map(|step| [&mut step.observation.text, &mut step.action.text]);
    for text in steps.chain([&mut episode.task.text]).flatten().filter(|_| copy > 0) {
        *text = text
            .chars()
            .map(|char| {
                char.to_digit(10)
                    .and_then(|digit| digit.checked_sub(1))
                    .map_or(char, |digit| digits[digit as usize])
            })
            .collect();
        text.extend(text.ends_with(['.', '?', '!']).then(|| format!(" {tag}")));
    }
    episode.id = format!("{}-{copy}", episode.id);
    episode
}

/// The first round warms the file. Nothing is cached of the embedder's work.
fn measure(memory: &Database, turns: &[String]) -> Outcome {
    let memory = memory.clone().with_cache_bytes(0);
    let brief = |json: &String| {
        seconds(|| Ok(memory.snapshot()?.advise(&Conversation::from_json(json)?.situation()).run()?))
    };
    turns.iter().try_for_each(|json| brief(json).map(drop))?;
    let times = turns.iter().map(brief).collect::<Outcome<Vec<_>>>()?;
    let reading =
        turns.iter().map(|json| seconds(|| Ok(Conversation::from_json(json)?))).collect::<Outcome<_>>()?;
    let ([median, slow], info) =
        ([0.5, 0.95].map(|share| quantile(times.clone(), share) * 1e3), memory.snapshot()?.info());
    let (steps, vectors, reading) = (info.steps, info.vectors, quantile(reading, 0.5) * 1e3);
    println!(
        "{steps} steps, {vectors} vectors: median {median:.2} ms, 95th percentile {slow:.2} ms; reading {reading:.2} ms"
    );
    Ok(())
}
