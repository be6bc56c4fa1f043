//! BlocksWorld: a hand that moves one block at a time.

use episodb::{Object, State};
use fastrand::Rng;

const NAMES: [&str; 6] =
    ["red block", "blue block", "green block", "yellow block", "white block", "orange block"];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Table,
    Hand,
    On(usize),
    /// Not in this world.
    Away,
}

/// Where each block is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct World([Place; NAMES.len()]);

impl World {
    /// Random towers of `count` blocks, and an empty hand.
    fn random(rng: &mut Rng, count: usize) -> Self {
        let mut blocks: Vec<_> = (0..count).collect();
        rng.shuffle(&mut blocks);
        let mut places = [Place::Away; NAMES.len()];
        places[..count].fill(Place::Table);
        for pair in blocks.windows(2).filter(|_| rng.f32() < 0.6) {
            places[pair[1]] = Place::On(pair[0]);
        }
        Self(places)
    }

    fn places(&self) -> impl Iterator<Item = (usize, Place)> {
        self.0.into_iter().enumerate().filter(|&(_, place)| place != Place::Away)
    }

    fn is_clear(&self, block: usize) -> bool {
        !matches!(self.0[block], Place::Hand | Place::Away) && !self.0.contains(&Place::On(block))
    }

    /// Each legal action, and the world after it.
    pub fn moves(&self) -> Vec<(String, World)> {
        let with = |block: usize, place| {
            let mut next = *self;
            next.0[block] = place;
            next
        };
        let clear = (0..NAMES.len()).filter(|&block| self.is_clear(block));
        let Some(held) = self.0.iter().position(|&place| place == Place::Hand) else {
            return clear
                .map(|block| (format!("pick up the {}", NAMES[block]), with(block, Place::Hand)))
                .collect();
        };
        let stack = |base| (format!("stack it on the {}", NAMES[base]), with(held, Place::On(base)));
        clear.map(stack).chain([("put it down".to_owned(), with(held, Place::Table))]).collect()
    }

    pub fn describe(&self) -> State {
        let object = |(block, place)| {
            let clear = if self.is_clear(block) { "clear" } else { "not clear" };
            located(block, place).attribute("clearance", format!("The {} is {clear}.", NAMES[block]))
        };
        self.places().map(object).collect()
    }

    /// What a player sees.
    pub fn text(&self) -> String {
        sentences(self.places())
    }
}

fn located(block: usize, place: Place) -> Object {
    Object::new(NAMES[block]).attribute("location", sentence(block, place))
}

fn sentences(places: impl Iterator<Item = (usize, Place)>) -> String {
    places.map(|(block, place)| sentence(block, place)).collect::<Vec<_>>().join(" ")
}

fn sentence(block: usize, place: Place) -> String {
    let place = match place {
        Place::Table => "on the table".to_owned(),
        Place::Away => "nowhere".to_owned(),
        Place::Hand => "held in the hand".to_owned(),
        Place::On(base) => format!("on top of the {}", NAMES[base]),
    };
    format!("The {} is {place}.", NAMES[block])
}

/// A start, and which blocks must end on which.
pub struct Task {
    pub start: World,
    wanted: Vec<(usize, Place)>,
}

impl Task {
    /// It wants at least two blocks placed, and is not solved from the start.
    pub fn random(rng: &mut Rng, blocks: usize) -> Self {
        loop {
            let (start, end) = (World::random(rng, blocks), World::random(rng, blocks));
            let wanted = end.places().filter(|&(_, place)| place != Place::Table).collect();
            let task = Self { start, wanted };
            if task.wanted.len() >= 2 && !task.is_solved(&start) {
                return task;
            }
        }
    }

    /// The simulator judges, so that every heuristic is held to one test.
    pub fn is_solved(&self, world: &World) -> bool {
        self.wanted.iter().all(|&(block, place)| world.0[block] == place)
    }

    /// Whether each action of `plan` is legal in turn, and the last leaves the task solved.
    pub fn is_solved_by(&self, plan: &[String]) -> bool {
        let play =
            |world: World, action| Some(world.moves().into_iter().find(|(legal, _)| legal == action)?.1);
        plan.iter().try_fold(self.start, play).is_some_and(|end| self.is_solved(&end))
    }

    /// What a player is told.
    pub fn text(&self) -> String {
        format!("Make this true: {}", sentences(self.wanted.iter().copied()))
    }

    pub fn goal(&self) -> State {
        self.wanted.iter().map(|&(block, place)| located(block, place)).collect()
    }
}
