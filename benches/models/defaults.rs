//! The default weights of a suggestion's features, fitted again to as many steps of each file with each model.
//!
//! The fit starts from the present defaults, which also choose the votes, so a second round may move them further.

use episodb::eval::fit_defaults;

use crate::{Model, Outcome, TRAJECTORIES, import, in_memory};

const STEPS: usize = 1500;

pub fn run(models: &[Model]) -> Outcome {
    let pairs = models.iter().flat_map(|model| TRAJECTORIES.map(|name| (model, name)));
    let snapshots = pairs.map(|(model, name)| Ok(import(name, in_memory(model)?)?.snapshot()?));
    for (feature, weight) in fit_defaults(&snapshots.collect::<Outcome<Vec<_>>>()?, STEPS)? {
        println!("{feature} = {weight:.1}");
    }
    Ok(())
}
