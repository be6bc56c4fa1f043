//! What the golden files hold, and the commits that put it there.

use episodb::{Database, Episode, Object, State, Step};
use episodb_testkit::WordEmbedder;

use crate::store;

pub const EMBEDDER: WordEmbedder = WordEmbedder(70);

fn step(observation: &str, action: &str) -> Step {
    Step::new().observation(observation).action(action)
}

pub fn axis(index: usize) -> Vec<f32> {
    (0..EMBEDDER.0).map(|i| f32::from(i == index)).collect()
}

pub fn kettle(key: &str, value: &str) -> State {
    State::new().object(Object::new("kettle").attribute(key, value))
}

fn tea() -> Episode {
    let episode = Episode::new("tea").task("make tea").outcome(1.0).start_time(1_700_000_000.5);
    let episode = episode.metadata("room", "kitchen").metadata("cups", -2).metadata("litres", 0.5);
    let full = kettle("water", "cold").object(Object::new("cup"));
    episode.metadata("milk", true).goal(kettle("goal_water", "hot")).steps([
        step("the kettle is empty", "fill kettle")
            .thought("water first")
            .time(1_700_000_001.0)
            .state(State::new()),
        step("the kettle is full", "switch on kettle").progress(0.5).state(full),
        Step::new().observation("the water boils").reward(1.0).state(kettle("water", "hot")),
    ])
}

fn supplied() -> Episode {
    let steps = [Step::new().observation_vector(axis(69)).action_vector(axis(1)), step("", "")];
    Episode::new("crème 机器人").task_vector(axis(0)).outcome(-1.0).steps(steps)
}

fn walk_step(number: usize) -> Step {
    let door = State::new().object(Object::new(format!("door {number}")).attribute("", "shut"));
    let step = step(&format!("room {number}"), &format!("open door {number}"));
    match number {
        3 => step.goal(door),
        9 => step.goal(State::new()).state(door),
        _ => step.state(door),
    }
}

/// Enough distinct words for an index.
pub const SHELVES: usize = 256;

pub fn shelf_word(number: usize) -> String {
    format!("shelf{}", number % SHELVES)
}

/// Each facet takes the words in another order, so that no index could stand in for another.
fn shelf(number: usize) -> Episode {
    let [task, observation, action, name] = [0, 1, 2, 3].map(|shift| shelf_word(number + shift));
    let state = State::new().object(Object::new(name));
    Episode::new(&task).task(task).step(step(&observation, &action).state(state)).step(step("", "leave"))
}

/// What the file holds in the end.
pub fn episodes() -> Vec<Episode> {
    let walk = Episode::new("walk").task("walk on").metadata("doors", 12).steps((0..12).map(walk_step));
    [tea(), supplied(), Episode::new("replaced")]
        .into_iter()
        .chain((0..SHELVES).map(shelf))
        .chain([walk.unfinished()])
        .collect()
}

/// Has merged and dead sections, codes, every kind of index, an episode in two extents, changing goals, a replacement
/// and a tombstone.
pub fn build(database: &Database) {
    let old = Episode::new("replaced").task("old").step(step("old", "old"));
    let first = [tea(), supplied(), Episode::new("deleted").task("secret"), old];
    store(database, first.into_iter().chain((0..SHELVES).map(shelf)));
    database.index().unwrap();
    store(database, [Episode::new("walk").task("walk on").unfinished()]);
    for number in 0..12 {
        let mut transaction = database.write().unwrap();
        transaction.append("walk", walk_step(number)).unwrap();
        if number == 11 {
            transaction.delete("deleted").unwrap();
            transaction.replace(Episode::new("replaced")).unwrap();
            transaction.set_metadata("walk", "doors", 12).unwrap();
        }
        transaction.commit().unwrap();
    }
}
