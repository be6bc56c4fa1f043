//! Embedding, importing and asking, on one thread.

use std::collections::BTreeSet;

use episodb::{Database, Episode, Probe, Situation};

use crate::{ALFWORLD, Model, Outcome, TAU, episodes, import, in_memory, quantile, seconds, text};

const SAMPLED_TEXTS: usize = 40;
const ROUNDS: usize = 5;

pub fn run(models: &[Model; 2]) -> Outcome {
    let (alfworld, tau) = (episodes(ALFWORLD)?, episodes(TAU)?);
    let log = std::fs::read_to_string(crate::data("public/webshop-react/webshop_react.log"))?;
    let pages = (0..4).map(|page| {
        &log[log.floor_char_boundary(page * 28_000)..log.floor_char_boundary((page + 1) * 28_000)]
    });
    embedding("ALFWorld's observations", &observations(&alfworld, 1), models)?;
    embedding("tau-bench's results of over 2,000 bytes", &observations(&tau, 2000), models)?;
    embedding("28 KB of a WebShop log", &Vec::from_iter(pages), models)?;

    let importing = |model: &Model, rounds| {
        best_of(rounds, || {
            let folder = tempfile::tempdir()?;
            seconds(|| {
                import(TAU, Database::options().embedder(model.clone()).create(folder.path().join("db"))?)
            })
        })
    };
    let [slow, fast] = [importing(&models[0], 1)?, importing(&models[1], ROUNDS)?];
    println!("Importing tau-bench: MiniLM {slow:.1} s, builtin {fast:.3} s, {:.0}x", slow / fast);

    next("ALFWorld", &alfworld, &models[1])?;
    next("tau-bench", &tau, &models[1])
}

fn best_of(rounds: usize, mut time: impl FnMut() -> Outcome<f64>) -> Outcome<f64> {
    (0..rounds).try_fold(f64::MAX, |best, _| Ok(best.min(time()?)))
}

/// An even sample of the distinct ones with at least so many bytes.
fn observations(episodes: &[Episode], least_bytes: usize) -> Vec<&str> {
    let all = episodes.iter().flat_map(|episode| &episode.steps).map(|step| text(&step.observation));
    let distinct: BTreeSet<&str> = all.filter(|text| text.len() >= least_bytes).collect();
    distinct.iter().copied().step_by(distinct.len().div_ceil(SAMPLED_TEXTS)).collect()
}

/// One text a call, as a query embeds.
fn embedding(name: &str, texts: &[&str], models: &[Model; 2]) -> Outcome {
    let micros = |model: &Model| {
        let each = texts.iter().map(|text| best_of(ROUNDS, || seconds(|| model.embed(&[text]))));
        Outcome::Ok(each.sum::<Outcome<f64>>()? * 1e6 / texts.len() as f64)
    };
    let (slow, fast, bytes) = (micros(&models[0])?, micros(&models[1])?, texts.concat().len() / texts.len());
    println!(
        "Embedding {name}, of {bytes} bytes: MiniLM {slow:.0} us, builtin {fast:.1} us, {:.0}x",
        slow / fast
    );
    Ok(())
}

/// Asks about each step of every tenth episode, of a file of the others. Each text gets an ending that makes it
/// new to the file, and there is no cache, so the task, the observation and the history are all embedded each time.
fn next(name: &str, episodes: &[Episode], model: &Model) -> Outcome {
    let memory = in_memory(model)?.with_cache_bytes(0);
    let numbered = || episodes.iter().enumerate();
    memory.insert(numbered().filter(|(number, _)| number % 10 != 0).map(|(_, episode)| episode.clone()))?;
    let (snapshot, mut times) = (memory.snapshot()?, [Vec::new(), Vec::new()]);
    for episode in episodes.iter().step_by(10) {
        let inputs = episode.steps.iter().flat_map(|step| [&step.observation, &step.action]);
        let texts =
            Vec::from_iter([&episode.task].into_iter().chain(inputs).map(|it| format!("{}  ", text(it))));
        let vectors = model.embed(&Vec::from_iter(texts.iter().map(String::as_str)))?;
        let forms =
            [Vec::from_iter(texts.iter().map(Probe::from)), vectors.iter().map(Probe::from).collect()];
        for position in 0..episode.steps.len() {
            for (probes, times) in forms.iter().zip(&mut times) {
                let history = probes[2..].iter().step_by(2).take(position).copied();
                let situation =
                    Situation::new().task(probes[0]).observing(probes[1 + 2 * position]).after(history);
                times.push(best_of(ROUNDS, || seconds(|| Ok(snapshot.continuations(&situation).run()?)))?);
            }
        }
    }
    let [texts, vectors] = times.map(|times| quantile(times, 0.5) * 1e6);
    println!(
        "next on {name} with builtin: from new texts {texts:.0} us, from vectors {vectors:.0} us, {:.2}x",
        texts / vectors
    );
    Ok(())
}
