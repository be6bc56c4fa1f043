//! Monte Carlo tree search, with and without the reward as its heuristic.

use episodb::{Result, Rule, Scorer, Snapshot};
use fastrand::Rng;

use crate::Verdict;
use crate::search::{Move, search};
use crate::world::{Task, World};

const BLOCKS: usize = 6;
const TASKS: u64 = 100;
const EXPANSIONS: usize = 200;

pub fn compare(snapshot: &Snapshot) -> Verdict {
    println!("Tasks solved of {TASKS}, within {EXPANSIONS} expansions each:");
    let blind = solved(snapshot, None)?;
    println!("{blind:>5} with no heuristic");
    let rule = Rule::new();
    for (name, rule) in [("default", rule), ("paper's", rule.paper(true)), ("strict", rule.strict(true))] {
        let guided = solved(snapshot, Some(rule))?;
        println!("{guided:>5} with the {name} reward");
        if guided <= blind {
            return Err(format!("the {name} reward did not help").into());
        }
    }
    Ok(())
}

/// With no `rule` every move gains 0, and the same search spreads its expansions evenly.
fn solved(snapshot: &Snapshot, rule: Option<Rule>) -> Result<u64> {
    let mut solved = 0;
    for seed in 0..TASKS {
        let mut rng = Rng::with_seed(seed);
        let task = Task::random(&mut rng, BLOCKS);
        let mut scorer = rule.map(|rule| snapshot.scorer(&task.goal()).rule(rule));
        let plan = search(&task, EXPANSIONS, &mut rng, |world, moves| match &mut scorer {
            Some(scorer) => gains(scorer, world, moves),
            None => Ok(vec![0.0; moves.len()]),
        })?;
        solved += u64::from(plan.is_some_and(|plan| task.is_solved_by(&plan)));
    }
    Ok(solved)
}

fn gains(scorer: &mut Scorer, world: &World, moves: &[Move]) -> Result<Vec<f32>> {
    let predicted: Vec<_> = moves.iter().map(|(_, next)| next.describe()).collect();
    let mut gains = vec![0.0; moves.len()];
    for candidate in scorer.rank(&world.describe(), predicted.iter().enumerate())? {
        gains[candidate.action] = candidate.gain;
    }
    Ok(gains)
}
