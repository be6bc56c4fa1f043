//! A goal's value, with its conditions read and its parts counted.

use super::super::overlay::Overlay;
use super::condition::Condition;
use crate::error::Result;
use crate::format::dictionary::{ABSENT, ObjectId, TextId};
use crate::format::object::Node;
use crate::format::states::Content;
use crate::limits;
use crate::types::JsonValue;

pub(in crate::reward) enum Goal {
    Scalar(Node),
    Condition(Condition, Node),
    List(Vec<Member>),
    Map(Vec<Member>),
}

/// A field of a map, an item of a list, or an object of the goal.
pub(in crate::reward) struct Member {
    pub key: Content,
    pub goal: Goal,
    /// How many scalars, conditions and empty lists or maps it holds. Each scores from 0 to 1.
    pub parts: f32,
    /// The value as Python prints it, which is how files without typed values hold a list or a map.
    pub printed: TextId,
    /// For an object whose list may be one of attributes, the map of those.
    pub as_attributes: Option<Goal>,
    /// Whether it is an item of a list.
    pub is_listed: bool,
}

impl Member {
    /// The goal's object `id`, whose list items get the key `keyless`.
    pub fn of_object(overlay: &Overlay, id: ObjectId, keyless: Content) -> Result<Self> {
        let object = overlay.object(id)?;
        let value = overlay.value(id)?;
        let attributes = if let Node::List(items) = &value { as_attributes(items, keyless) } else { None };
        let attributes = attributes
            .map(|all| Node::Map(all.into_iter().map(|(key, value)| (key, value.clone())).collect()));
        let mut member = Self::new(overlay, object.name(), value, keyless)?;
        let attributes = attributes.map(|map| Self::new(overlay, object.name(), map, keyless)).transpose()?;
        member.as_attributes = attributes
            .filter(|map| map.parts == member.parts)
            .map(|map| map.goal)
            .filter(|goal| matches!(goal, Goal::Map(_)));
        member.is_listed = object.is_item();
        if let Goal::Map(members) = &mut member.goal {
            members
                .iter_mut()
                .zip(object.attributes())
                .for_each(|(member, [_, value])| member.printed = value.text);
        }
        Ok(member)
    }

    /// A whole goal, as the fields of one record.
    pub fn record(members: Vec<Self>, keyless: Content) -> Self {
        Self::with_goal(keyless, Goal::Map(members))
    }

    fn new(overlay: &Overlay, key: Content, value: Node, keyless: Content) -> Result<Self> {
        if let Some(condition) = condition(overlay, &value)? {
            return Ok(Self::with_goal(key, Goal::Condition(condition, value)));
        }
        let member = |(key, value)| Self::new(overlay, key, value, keyless);
        let goal = match value {
            Node::List(items) => Goal::List(
                items
                    .into_iter()
                    .map(|item| Ok(Self { is_listed: true, ..member((keyless, item))? }))
                    .collect::<Result<_>>()?,
            ),
            Node::Map(fields) => Goal::Map(fields.into_iter().map(member).collect::<Result<_>>()?),
            scalar => Goal::Scalar(scalar),
        };
        limits::check(
            "the goal",
            goal.members().len(),
            "values in one list or map",
            limits::ASSIGNED_OBJECTS,
        )?;
        Ok(Self::with_goal(key, goal))
    }

    fn with_goal(key: Content, goal: Goal) -> Self {
        let parts = goal.members().iter().map(|member| member.parts).sum::<f32>().max(1.0);
        Self { key, goal, parts, printed: ABSENT, as_attributes: None, is_listed: false }
    }

    pub fn is_absence(&self) -> bool {
        matches!(&self.goal, Goal::Condition(condition, _) if condition.is_absence())
    }
}

/// The keys and values of a list in which StateFactory writes attributes: maps of one field each, and perhaps
/// sentences.
pub(super) fn as_attributes(items: &[Node], keyless: Content) -> Option<Vec<(Content, &Node)>> {
    let attributes = items.iter().map(|item| match item {
        Node::Map(fields) if fields.len() == 1 => Some((fields[0].0, &fields[0].1)),
        Node::Text(_) => Some((keyless, item)),
        _ => None,
    });
    attributes.collect::<Option<_>>().filter(|_| items.iter().any(|item| matches!(item, Node::Map(_))))
}

fn condition(overlay: &Overlay, value: &Node) -> Result<Option<Condition>> {
    let Node::Map(fields) = value else { return Ok(None) };
    let Some((first, _)) = fields.first() else { return Ok(None) };
    if !overlay.text(first.text)?.starts_with('$') {
        return Ok(None);
    }
    let JsonValue::Map(fields) = overlay.json(value)? else { return Ok(None) };
    // What is malformed here is a situation's state, and so is data. A goal has been checked.
    Ok(Condition::read(fields.iter().map(|(key, value)| (key.as_str(), value))).unwrap_or(None))
}

impl Goal {
    pub fn members(&self) -> &[Member] {
        match self {
            Self::List(members) | Self::Map(members) => members,
            _ => &[],
        }
    }

    /// The value that it was made from.
    pub fn node(&self) -> Node {
        match self {
            Self::Scalar(node) | Self::Condition(_, node) => node.clone(),
            Self::List(items) => Node::List(items.iter().map(|item| item.goal.node()).collect()),
            Self::Map(fields) => {
                Node::Map(fields.iter().map(|field| (field.key, field.goal.node())).collect())
            }
        }
    }
}
