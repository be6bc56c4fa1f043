//! Progress by the default rule.

use episodb::{Database, Episode, Filter, Step};
use serde_json::json;

use crate::{state, store, with_words};

fn shipping(id: &str, stages: &[u32]) -> Episode {
    let steps = stages.iter().map(|stage| Step::new().state(state(json!({"parcel": {"stage": stage}}))));
    Episode::new(id).goal(state(json!({"parcel": {"stage": 4}}))).steps(steps)
}

fn progress(database: &Database, id: &str) -> Vec<f32> {
    let (snapshot, only) = (database.snapshot().unwrap(), Filter::new().episodes([id]));
    snapshot.rewards().progress(true).filter(&only).run().unwrap()[0].rewards().to_vec()
}

#[test]
fn it_is_the_share_made_up_of_what_either_state_lacks() {
    let mut scorer =
        with_words().snapshot().unwrap().scorer(&state(json!({"a": 1, "b": {"c": 1, "d": 1}, "e": 1})));
    let at = |[a, c, d, e]: [u8; 4]| state(json!({"a": a, "b": {"c": c, "d": d}, "e": e}));
    let found = [[0, 0, 0, 1], [1, 0, 0, 1], [1, 1, 1, 0], [1; 4]]
        .map(|now| scorer.progress(&at([0, 0, 0, 1]), &at(now)).unwrap());
    assert_eq!(found, [0.0, 1.0 / 3.0, 0.75, 1.0]);
    assert_eq!(scorer.progress(&at([1; 4]), &at([1; 4])).unwrap(), 0.0);
}

#[test]
fn it_counts_the_changes_that_other_live_episodes_show_to_lead_to_the_goal() {
    let database = with_words();
    store(&database, [shipping("mine", &[0, 9, 0, 1, 2, 3, 4])]);
    let alone = [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0];
    assert_eq!(progress(&database, "mine"), alone);

    store(&database, [shipping("early", &[9, 0, 1, 2]).unfinished(), shipping("late", &[3, 4])]);
    let mut transaction = database.write().unwrap();
    transaction.append("early", shipping("", &[3]).steps.remove(0)).unwrap();
    transaction.commit().unwrap();
    assert_eq!(progress(&database, "mine"), [0.0, 0.0, 0.0, 0.25, 0.5, 0.75, 1.0]);
    let given = shipping("", &[0, 2]);
    let [first, now] = [0, 1].map(|at| given.steps[at].state.as_ref().unwrap());
    assert_eq!(
        database.snapshot().unwrap().scorer(given.goal.as_ref().unwrap()).progress(first, now).unwrap(),
        0.5
    );

    database.delete_where(&Filter::new().episodes(["late"])).unwrap();
    assert_eq!(progress(&database, "mine"), alone);
}
