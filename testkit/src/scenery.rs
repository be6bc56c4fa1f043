//! The stock of objects that a world's states and goals are made of.

use episodb::{JsonValue, Object, State};

use crate::Dice;

const NAMES: [&str; 7] = ["mug", "red mug", "door", "mug red", "", "机器人", "Mug 2"];
/// Some are the same once their prefixes are gone, some embed alike, and two are compared as empty.
const KEYS: [&str; 10] = [
    "place",
    "colour",
    "goal_place",
    "place colour",
    "colour place",
    "intermediate_colour",
    "intermediate_goal_place",
    "my_goal_place",
    "goal_",
    "",
];
const VALUES: [&str; 8] = ["red", "blue", "to door", "door to", "go", "", "a\"b\n", "red blue"];

fn json(dice: &mut Dice, depth: usize) -> JsonValue {
    let condition = |operator, operand| JsonValue::from_iter([(operator, operand)]);
    match dice.below(if depth == 0 { 6 } else { 9 }) {
        0 | 1 => dice.pick(&VALUES).into(),
        2 => JsonValue::Number(dice.pick(&["2", "2.0", "-0.5"]).into()),
        3 => dice.pick(&[true.into(), false.into(), JsonValue::Null]),
        4 => condition("$exists", dice.one_in(2).into()),
        5 => condition("$gte", 1.into()),
        6 => dice.several(4, |dice| json(dice, depth - 1)).into(),
        _ => dice.several(3, |dice| (dice.pick(&KEYS), json(dice, depth - 1))).into_iter().collect(),
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Scenery {
    /// One step in this many has no state, and one episode no goal.
    pub gaps: usize,
    pub names: usize,
    /// A state begins with fewer objects than this.
    pub crowd: usize,
}

impl Scenery {
    pub(crate) fn draw(dice: &mut Dice) -> Self {
        Self { gaps: dice.pick(&[8, 1, 2, 1]), names: dice.pick(&[3, 6, 30]), crowd: dice.pick(&[3, 6]) }
    }

    pub fn object(&self, dice: &mut Dice) -> Object {
        let number = dice.below(self.names);
        let name = NAMES.get(number).map_or_else(|| format!("thing{number}"), |name| name.to_string());
        let attributes = (0..dice.pick(&[1, 0, 2, 1, 3])).map(|_| (dice.pick(&KEYS), dice.pick(&VALUES)));
        let object = attributes.fold(Object::new(&name), |object, (key, value)| object.attribute(key, value));
        match dice.below(8) {
            6 => object.typed_attribute(dice.pick(&KEYS), json(dice, 2)),
            7 => Object::with_value(dice.pick(&[name.as_str(), "place", "colour"]), json(dice, 2)),
            _ => object,
        }
    }

    /// A goal, which may be empty or ask for one thing twice.
    pub fn goal(&self, dice: &mut Dice) -> State {
        let mut objects: Vec<_> = (0..dice.pick(&[1, 2, 1, 2, 0])).map(|_| self.object(dice)).collect();
        objects.extend(objects.first().filter(|_| dice.one_in(4)).cloned());
        objects.into_iter().collect()
    }

    /// A state that mostly differs from the one `before` by an object or their order, if at all.
    pub fn state(&self, dice: &mut Dice, before: Option<&State>) -> State {
        let mut objects = before.map_or(&[][..], State::objects).to_vec();
        let slot = dice.below(objects.len());
        match if objects.is_empty() { 0 } else { dice.below(12) } {
            0 => objects = dice.several(self.crowd, |dice| self.object(dice)),
            1 => objects.insert(slot, self.object(dice)),
            2 => drop(objects.remove(slot)),
            3 => objects.rotate_left(slot),
            4 => objects.push(objects[slot].clone()),
            5 | 6 => objects[slot] = self.object(dice),
            7..=9 => {
                objects[slot] =
                    Object::new(objects[slot].name()).attribute(dice.pick(&KEYS), dice.pick(&VALUES))
            }
            _ => {}
        }
        objects.into_iter().collect()
    }
}
