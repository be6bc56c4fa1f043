//! Matching a goal's value with a state's, member by member.

use std::slice;

use super::super::assignment::{BARRED, assign};
use super::super::overlay::Overlay;
use super::super::phrases::Phrases;
use super::condition::Condition;
use super::goal::{Goal, Member, as_attributes};
use super::link::{self, UNPROVEN};
use super::{alternatives, prose};
use crate::error::Result;
use crate::format::dictionary::{ABSENT, ObjectId, TextId};
use crate::format::object::Node;
use crate::format::states::Content;
use crate::types::SENTENCE_KEY;

/// What is left of a number, a boolean or the like under a key that is only similar: "paid" is not "refunded".
const MISPLACED: f32 = 0.4;
/// What is left of a list's record if its id or one of its texts is wrong. Those say which thing it is, and numbers
/// how it is, so two lines whose quantities are swapped still pair up by their products.
const OTHER_RECORD: f32 = 0.25;

/// The texts that stand for what has none.
#[derive(Clone, Copy, Default)]
pub(in crate::reward) struct Constants {
    /// The key of a list's item or of a lone value. It is that of a plain sentence.
    pub keyless: Content,
    null: TextId,
    truths: [TextId; 2],
}

impl Constants {
    pub fn new(overlay: &mut Overlay) -> Result<Self> {
        let keyless = Content { text: overlay.add_text(SENTENCE_KEY)?, vector: ABSENT };
        Ok(Self {
            keyless,
            null: overlay.add_text("null")?,
            truths: [overlay.add_text("false")?, overlay.add_text("true")?],
        })
    }
}

/// The object whose own attributes are being matched, if it has the name that the goal gives it.
#[derive(Clone, Copy)]
pub(in crate::reward) struct Subject {
    name: Content,
    is_stored: bool,
}

/// Where one member of the goal went.
#[derive(Clone, Copy, Default)]
pub(in crate::reward) struct Routed {
    /// Its place among the members of the state's value.
    pub index: Option<usize>,
    pub link: f32,
    pub score: f32,
}

/// A member of a state's value.
type Found<'n> = (Content, &'n Node);

pub(in crate::reward) struct Members<'m, 'n> {
    pub wanted: &'m [Member],
    /// Whether `wanted` is the goal's value itself, taken as the only item of a list.
    pub is_item: bool,
    pub found: Vec<Found<'n>>,
}

pub(in crate::reward) struct Matcher<'a> {
    pub phrases: Phrases<'a>,
    pub constants: Constants,
}

impl Matcher<'_> {
    /// The score of an object of the goal against object `id`, whose names have `link`. For an absence it
    /// is 1 if the object is what should not be there.
    pub fn object(&mut self, wanted: &Member, id: ObjectId, link: f32) -> Result<f32> {
        let found = self.phrases.overlay.value(id)?;
        if wanted.is_absence() {
            return Ok(f32::from(link::tier(link) > 0 && !matches!(found, Node::Null)));
        }
        let score = self.value(wanted, &found, self.subject(wanted, id, link))?;
        if link::tier(link) > 0 { Ok(score) } else { self.misplaced(wanted, link, score) }
    }

    /// The score of a whole goal against the fields of object `id`, or of one record in it.
    pub fn record(&mut self, wanted: &Member, id: ObjectId) -> Result<f32> {
        match self.phrases.overlay.value(id)? {
            found @ (Node::Map(_) | Node::List(_)) => self.value(wanted, &found, None),
            _ => Ok(0.0),
        }
    }

    /// Whether `found`, or a record in it if it is a list, has the key of one of `fields`.
    pub fn shares_a_key(&mut self, fields: &[Member], found: &Node) -> Result<bool> {
        let mut shares = false;
        match found {
            Node::List(items) => {
                for item in items {
                    shares = shares || self.shares_a_key(fields, item)?;
                }
            }
            Node::Map(found) => {
                for (wanted, (key, _)) in
                    fields.iter().flat_map(|wanted| found.iter().map(move |field| (wanted, field)))
                {
                    shares = shares || link::equal_keys(&mut self.phrases, wanted.key, *key)? > 0.0;
                }
            }
            _ => {}
        }
        Ok(shares)
    }

    pub fn subject(&self, wanted: &Member, id: ObjectId, link: f32) -> Option<Subject> {
        (link::tier(link) > 0)
            .then(|| Subject { name: wanted.key, is_stored: self.phrases.overlay.is_stored_object(id) })
    }

    /// From 0 to the parts of `wanted`.
    pub fn value(&mut self, wanted: &Member, found: &Node, subject: Option<Subject>) -> Result<f32> {
        if let Some((wanted, found)) = self.both_scalars(wanted, found) {
            return self.scalars(wanted, (self.constants.keyless, found), subject);
        }
        let holds = match (&wanted.goal, found) {
            (Goal::Condition(condition, _), _) => self.passes(condition, found)?,
            (_, Node::Text(text)) if text.text == wanted.printed => true,
            (Goal::List(items), Node::List(found)) if items.is_empty() => found.is_empty(),
            (Goal::List(items), _) if items.is_empty() => false,
            (Goal::Map(fields), _) if fields.is_empty() => !matches!(found, Node::Null),
            _ => {
                let members = self.members(wanted, found);
                let routes = self.route(&members, subject)?;
                let mut is_other = false;
                for (member, routed) in members.wanted.iter().zip(&routes).filter(|_| wanted.is_listed) {
                    let key = self.phrases.overlay.text(member.key.text)?;
                    let is_id = key == "id" || key.ends_with("_id") || key.ends_with("Id");
                    let is_name = is_id || matches!(member.goal, Goal::Scalar(Node::Text(_)));
                    is_other |= is_name && routed.score < 1.0 && matches!(wanted.goal, Goal::Map(_));
                }
                let total: f32 = routes.iter().map(|routed| routed.score).sum();
                return Ok(if is_other { total * OTHER_RECORD } else { total });
            }
        };
        Ok(if holds { wanted.parts } else { 0.0 })
    }

    /// The members of both values, where one that is less nested than the other is its only item.
    pub fn members<'m, 'n>(&self, wanted: &'m Member, found: &'n Node) -> Members<'m, 'n> {
        let keyless = self.constants.keyless;
        let is_record = |goal: &Goal| match goal {
            Goal::Map(fields) => fields.iter().any(|field| field.key.text != keyless.text),
            _ => false,
        };
        let fields = |fields: &'n [(Content, Node)]| fields.iter().map(|(key, value)| (*key, value));
        let goal =
            wanted.as_attributes.as_ref().filter(|_| matches!(found, Node::Map(_))).unwrap_or(&wanted.goal);
        let wants_records =
            matches!(goal, Goal::List(items) if items.iter().any(|item| is_record(&item.goal)));
        let (is_item, found) = match found {
            Node::Map(all) if !wants_records => (false, fields(all).collect()),
            Node::List(items) => match as_attributes(items, keyless).filter(|_| is_record(goal)) {
                Some(attributes) => (false, attributes),
                None => (is_record(goal), items.iter().map(|item| (keyless, item)).collect()),
            },
            other => (false, vec![(keyless, other)]),
        };
        let is_item = is_item || matches!(goal, Goal::Scalar(_));
        Members { wanted: if is_item { slice::from_ref(wanted) } else { goal.members() }, is_item, found }
    }

    /// Gives each member of the goal one of the state, so that their total is highest.
    pub fn route(&mut self, members: &Members, subject: Option<Subject>) -> Result<Vec<Routed>> {
        let (&Members { wanted: members, is_item, ref found }, mut keyless) =
            (members, self.constants.keyless);
        // Among other fields, `state` is a key like any other, and no item's lack of one.
        if is_item && found.iter().any(|(key, _)| key.text != keyless.text) {
            keyless.text = self.constants.null;
        }
        let (width, key_of) = (found.len(), |wanted: &Member| if is_item { keyless } else { wanted.key });
        let (mut links, mut is_claimed) = (Vec::with_capacity(members.len() * width), vec![false; width]);
        for wanted in members {
            for (&(key, _), is_claimed) in found.iter().zip(&mut is_claimed) {
                links.push(link::equal_keys(&mut self.phrases, key_of(wanted), key)?);
                *is_claimed |= links[links.len() - 1] > 0.0;
            }
        }
        let mut scores = vec![BARRED; links.len()];
        for (wanted, (links, scores)) in
            members.iter().zip(links.chunks_mut(width.max(1)).zip(scores.chunks_mut(width.max(1))))
        {
            let closest = links.iter().copied().fold(0.0, f32::max);
            for column in (0..width).filter(|_| !wanted.is_absence()) {
                if closest > 0.0 && links[column] == closest {
                    scores[column] = self.field(wanted, found[column], subject)?;
                } else if closest == 0.0 && !is_claimed[column] {
                    (links[column], scores[column]) =
                        self.similar_field((key_of(wanted), wanted), found[column], subject)?;
                }
            }
        }
        let assigned = assign(&scores, width);
        let routed = |(row, wanted): (usize, &Member)| {
            let at = |column| row * width + column;
            if wanted.is_absence() {
                let index = (0..width)
                    .find(|&column| links[at(column)] > 0.0 && !matches!(found[column].1, Node::Null));
                return Routed { index, link: 1.0, score: f32::from(index.is_none()) };
            }
            let index = assigned.get(row).copied().flatten();
            index.map_or(Routed::default(), |column| Routed {
                index,
                link: links[at(column)],
                score: scores[at(column)],
            })
        };
        Ok(members.iter().enumerate().map(routed).collect())
    }

    fn field(&mut self, wanted: &Member, (key, found): Found, subject: Option<Subject>) -> Result<f32> {
        match self.both_scalars(wanted, found) {
            Some((wanted, found)) => self.scalars(wanted, (key, found), subject),
            None => self.value(wanted, found, None),
        }
    }

    /// The link to a field with another key, and the score, which is barred if it is 0.
    fn similar_field(
        &mut self,
        (key, wanted): (Content, &Member),
        found: Found,
        subject: Option<Subject>,
    ) -> Result<(f32, f32)> {
        let score = self.field(wanted, found, subject)?;
        if score == 0.0 {
            return Ok((0.0, BARRED));
        }
        let link =
            match key.vector == ABSENT || [key.text, found.0.text].contains(&self.constants.keyless.text) {
                true => UNPROVEN,
                false => link::key_weight(self.phrases.similarity(key.vector, found.0.vector)?),
            };
        // "The mug is hot" says the same under any key.
        if let (Goal::Scalar(Node::Text(sentence)), Some(subject), 1.0) = (&wanted.goal, subject, score) {
            let (sentence, name) =
                (self.phrases.words(sentence.text)?, self.phrases.words(subject.name.text)?);
            let is_about = !name.0.is_empty() && sentence.texts().take(name.0.len()).eq(name.texts());
            if is_about && sentence.0.iter().skip(name.0.len()).filter(|word| !word.is_exact()).count() > 1 {
                return Ok((link, 1.0));
            }
        }
        Ok((link, self.misplaced(wanted, link, score)?))
    }

    /// What is left of `score` under a key or a name that is only similar. All but sentences depend on theirs, and so
    /// count as wrong.
    fn misplaced(&mut self, wanted: &Member, link: f32, score: f32) -> Result<f32> {
        let is_exact = match &wanted.goal {
            Goal::Scalar(Node::Text(text)) => !self.phrases.words(text.text)?.is_prose(),
            goal => matches!(goal, Goal::Scalar(_) | Goal::Condition(..)),
        };
        let score = link * score * if is_exact { MISPLACED } else { 1.0 };
        Ok(if self.has_only_sentences(wanted)? { score } else { score.min(wanted.parts - 0.5) })
    }

    fn has_only_sentences(&mut self, wanted: &Member) -> Result<bool> {
        let mut members = wanted.goal.members().iter();
        match &wanted.goal {
            Goal::Scalar(Node::Text(text)) => {
                let (words, text) = (self.phrases.words(text.text)?, self.phrases.overlay.text(text.text)?);
                Ok(words.is_prose() && (words.0.len() > 2 || text.split_whitespace().nth(2).is_some()))
            }
            Goal::Scalar(_) | Goal::Condition(..) => Ok(false),
            _ => members.try_fold(true, |all, member| Ok(all && self.has_only_sentences(member)?)),
        }
    }

    fn both_scalars(&self, wanted: &Member, found: &Node) -> Option<(Content, Content)> {
        let Goal::Scalar(wanted) = &wanted.goal else { return None };
        self.scalar(wanted).zip(self.scalar(found))
    }

    fn scalar(&self, node: &Node) -> Option<Content> {
        let text = match *node {
            Node::Text(text) => return Some(text),
            Node::Number(text) => text,
            Node::Bool(truth) => self.constants.truths[usize::from(truth)],
            Node::Null => self.constants.null,
            Node::List(_) | Node::Map(_) => return None,
        };
        Some(Content { text, vector: ABSENT })
    }

    #[inline]
    fn scalars(
        &mut self,
        wanted: Content,
        (key, found): (Content, Content),
        subject: Option<Subject>,
    ) -> Result<f32> {
        if wanted.text == found.text {
            return Ok(1.0);
        }
        let score = self.phrases.remembered(
            |memos| &mut memos.values,
            [wanted.text, found.text],
            |phrases| {
                if link::is_same_code(phrases.overlay.text(wanted.text)?, phrases.overlay.text(found.text)?) {
                    return Ok(1.0);
                }
                let (words, others) = (phrases.words(wanted.text)?, phrases.words(found.text)?);
                prose::score(&words, &others, || phrases.similarity(wanted.vector, found.vector))
            },
        )?;
        let Some(Subject { name, is_stored }) = subject.filter(|_| score > 0.0 && score < 1.0) else {
            return Ok(score);
        };
        let mut occurs = |value: Content| alternatives::occurs(&mut self.phrases, name, key.text, value.text);
        Ok(if occurs(wanted)? && (is_stored || occurs(found)?) {
            prose::of_alternative(score)
        } else {
            score
        })
    }

    fn passes(&mut self, condition: &Condition, found: &Node) -> Result<bool> {
        let keyless = self.constants.keyless.text;
        let (items, size): (Vec<_>, _) = match found {
            Node::List(items) => (items.iter().collect(), Some(items.len())),
            Node::Map(fields) => (
                fields.iter().filter(|(key, _)| key.text == keyless).map(|(_, value)| value).collect(),
                Some(fields.len()),
            ),
            scalar => (vec![scalar], None),
        };
        let scalars: Vec<_> = items.into_iter().filter_map(|item| self.scalar(item)).collect();
        let words: Vec<_> =
            scalars.iter().map(|scalar| self.phrases.words(scalar.text)).collect::<Result<_>>()?;
        Ok(condition.passes(&words, size, matches!(found, Node::Null)))
    }
}
