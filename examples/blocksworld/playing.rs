//! Agents that follow suggestions, with and without reranking them by their gain in reward.
//!
//! The reranking agent is shown the simulator's true state after each move. The others see only text.

use std::collections::{HashSet, VecDeque};

use episodb::{Candidate, Database, Episode, Recorder, Result, Rule, Suggestion};
use fastrand::Rng;

use crate::Verdict;
use crate::world::{Task, World};

const BLOCKS: usize = 4;
const REMEMBERED: std::ops::Range<u64> = 1000..1100;
const TESTED: std::ops::Range<u64> = 0..200;
const MOST_STEPS: usize = 24;
/// How many suggestions are reranked.
const SHORTLIST: usize = 3;
/// What a gain of 1 adds to the logarithm of a score. By gain alone, the agent does worse than by score alone.
const GAIN_WEIGHT: f32 = 5.0;

pub fn compare(memory: &Database) -> Verdict {
    for seed in REMEMBERED {
        let task = Task::random(&mut Rng::with_seed(seed), BLOCKS);
        let mut plan = shortest_plan(&task).into_iter();
        let (mut episode, won) = play(memory, seed, |_, _, _| Ok(plan.next()))?;
        episode.finish(f64::from(u8::from(won)))?;
    }
    println!(
        "Tasks won of {}, within {MOST_STEPS} steps, after {} solved ones:",
        TESTED.count(),
        REMEMBERED.count()
    );
    let guessing = won(memory, |_, _, _| Ok(None))?;
    println!("{guessing:>5} at random");
    let following = won(memory, |episode, _, world| episode.best_action(actions(world)))?;
    println!("{following:>5} by the best suggestion");
    let reranking = won(memory, most_gainful)?;
    println!("{reranking:>5} by the suggestions reranked by gain, from the simulator's true states");
    if following <= guessing {
        return Err("the memory did not help".into());
    }
    if reranking <= following {
        return Err("reranking did not help".into());
    }
    Ok(())
}

fn won(
    memory: &Database,
    choose: impl Fn(&Recorder, &Task, &World) -> Result<Option<String>>,
) -> Result<usize> {
    TESTED.map(|seed| Ok(usize::from(play(memory, seed, &choose)?.1))).sum()
}

/// Plays a task through a recorder, and says whether it was won. With no choice made, the move is random.
fn play(
    memory: &Database,
    seed: u64,
    mut choose: impl FnMut(&Recorder, &Task, &World) -> Result<Option<String>>,
) -> Result<(Recorder, bool)> {
    let mut rng = Rng::with_seed(seed);
    let task = Task::random(&mut rng, BLOCKS);
    let (mut episode, mut world) =
        (memory.record(Episode::new(seed.to_string()).task(task.text()))?, task.start);
    for _ in 0..MOST_STEPS {
        let (chosen, mut moves) = (choose(episode.observe(world.text())?, &task, &world)?, world.moves());
        let at = moves.iter().position(|(action, _)| Some(action) == chosen.as_ref());
        let (action, next) = moves.swap_remove(at.unwrap_or_else(|| rng.usize(..moves.len())));
        episode.act(action)?;
        world = next;
        if task.is_solved(&world) {
            break;
        }
    }
    episode.observe(world.text())?;
    Ok((episode, task.is_solved(&world)))
}

fn actions(world: &World) -> Vec<String> {
    world.moves().into_iter().map(|(action, _)| action).collect()
}

fn most_gainful(episode: &Recorder, task: &Task, world: &World) -> Result<Option<String>> {
    let (admissible, moves) = (actions(world), world.moves());
    let suggestions = episode.suggestions().admissible(&admissible).limit(SHORTLIST).run()?;
    let mut scorer = episode.memory().scorer(&task.goal()).rule(Rule::new().strict(true));
    let outcome = |action| moves.iter().find(|(legal, _)| legal == action).map(|(_, next)| next.describe());
    let outcomes: Vec<_> = suggestions.iter().filter_map(|one| Some((one, outcome(one.action())?))).collect();
    let ranked = scorer.rank(&world.describe(), outcomes.iter().map(|(one, state)| (*one, state)))?;
    let merit =
        |candidate: &Candidate<&Suggestion>| candidate.action.score().ln() + GAIN_WEIGHT * candidate.gain;
    Ok(ranked.iter().max_by(|a, b| merit(a).total_cmp(&merit(b))).map(|best| best.action.action().to_owned()))
}

fn shortest_plan(task: &Task) -> Vec<String> {
    let (mut frontier, mut seen) = (VecDeque::from([(task.start, Vec::new())]), HashSet::from([task.start]));
    while let Some((world, plan)) = frontier.pop_front() {
        if task.is_solved(&world) {
            return plan;
        }
        let new = world.moves().into_iter().filter(|&(_, next)| seen.insert(next));
        frontier.extend(new.map(|(action, next)| (next, [&plan[..], &[action]].concat())));
    }
    Vec::new()
}
