//! What differs between two states.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;

use super::{Object, State};

/// One difference between an earlier [`State`] and a later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change<'a> {
    /// An object that only the later state has.
    Appeared(&'a Object),
    /// An object that only the earlier state has.
    Vanished(&'a Object),
    /// An attribute of an object that both have.
    #[non_exhaustive]
    Attribute {
        /// The object's name.
        object: &'a str,
        /// The attribute's key, or the [path](Object::leaves) of a value inside it.
        key: &'a str,
        /// The earlier value, unless the attribute is new.
        before: Option<&'a str>,
        /// The later value, unless the attribute is gone.
        after: Option<&'a str>,
    },
}

impl State {
    /// What has changed since `earlier`, in the order of this state, and then what has vanished.
    ///
    /// Texts are compared exactly, and reordering is not a change. Where a name or a key is repeated, those
    /// that are unchanged pair up first, and the rest in order.
    ///
    /// ```
    /// use episodb::{Change, Object, State};
    ///
    /// let door = |value| State::new().object(Object::new("door").attribute("openness", value));
    /// let (earlier, later) = (door("closed"), door("open"));
    /// let changes = later.changes_since(&earlier);
    /// assert!(matches!(changes[..], [Change::Attribute { object: "door", after: Some("open"), .. }]));
    /// ```
    pub fn changes_since<'a>(&'a self, earlier: &'a State) -> Vec<Change<'a>> {
        let mut changes = Vec::new();
        for pair in differing(&earlier.objects, &self.objects, Object::name) {
            match pair {
                (Some(before), Some(after)) => changes.extend(changed_attributes(before, after)),
                (before, after) => {
                    changes.extend(after.map(Change::Appeared).or(before.map(Change::Vanished)))
                }
            }
        }
        changes
    }
}

fn changed_attributes<'a>(before: &'a Object, after: &'a Object) -> impl Iterator<Item = Change<'a>> {
    let value = |attribute: Option<&'a (String, String)>| attribute.map(|(_, value)| value.as_str());
    differing(before.leaves(), after.leaves(), |(key, _)| key).into_iter().filter_map(move |(old, new)| {
        let (key, _) = new.or(old)?;
        Some(Change::Attribute { object: after.name(), key, before: value(old), after: value(new) })
    })
}

/// The items that have no equal on the other side, paired by name.
fn differing<'a, T: Eq + Hash>(
    before: &'a [T],
    after: &'a [T],
    name: fn(&T) -> &str,
) -> Vec<(Option<&'a T>, Option<&'a T>)> {
    let mut unpaired: Vec<_> = before.iter().map(Some).collect();
    let equals = take_partners(&mut unpaired, after, |item| item);
    let changed: Vec<_> =
        after.iter().zip(equals).filter(|(_, equal)| equal.is_none()).map(|(item, _)| item).collect();
    let namesakes = take_partners(&mut unpaired, changed.iter().copied(), name);
    let gone = unpaired.into_iter().flatten().map(|item| (Some(item), None));
    namesakes.into_iter().zip(changed.into_iter().map(Some)).chain(gone).collect()
}

/// For each of `seekers`, takes from `pool` the first item that is left with the same `key`.
fn take_partners<'a, T, Key: Eq + Hash>(
    pool: &mut [Option<&'a T>],
    seekers: impl IntoIterator<Item = &'a T>,
    key: impl Fn(&'a T) -> Key,
) -> Vec<Option<&'a T>> {
    let mut waiting = HashMap::<Key, VecDeque<_>>::new();
    for slot in pool {
        if let Some(item) = *slot {
            waiting.entry(key(item)).or_default().push_back(slot);
        }
    }
    seekers.into_iter().map(|seeker| waiting.get_mut(&key(seeker))?.pop_front()?.take()).collect()
}
