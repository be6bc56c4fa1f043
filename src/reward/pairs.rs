//! Scoring one object of the goal against one of a state, by whichever rule is in force.

use std::sync::Arc;

use super::overlay::Overlay;
use super::paper;
use super::phrases::{Memos, Phrases};
use super::rule::Rule;
use super::sound::{Constants, Goal, Matcher, Member, alternatives, check_conditions, link};
use crate::catalog::{Catalog, Embeddings};
use crate::error::Result;
use crate::format::dictionary::ObjectId;
use crate::format::states::{Content, TYPED_OBJECTS};
use crate::types::{State, embedder_required};

pub(super) struct Pairs {
    pub overlay: Overlay,
    pub memos: Memos,
    pub rule: Rule,
    /// Whether the states are a caller's, whose names the file may lack.
    pub scores_given_states: bool,
    constants: Constants,
    /// Records have no ids in the dictionary, so they get two each from the top down: for scores and links.
    last_record: ObjectId,
}

/// One object of the goal, or all of them as the fields of one record.
pub(super) struct Target {
    pub id: ObjectId,
    pub name: Content,
    /// The most that it can score.
    pub parts: f32,
    pub is_record: bool,
    /// The paper's rule has none, and reads the attributes in place.
    pub member: Option<Member>,
}

impl Target {
    #[inline]
    pub fn is_absence(&self) -> bool {
        self.member.as_ref().is_some_and(Member::is_absence)
    }
}

impl Rule {
    /// Refuses a caller's goal before anything is embedded for it.
    pub(crate) fn check_goal(self, goal: &State) -> Result<()> {
        goal.check_limits("the goal")?;
        self.check_size(goal.objects().len())?;
        if self.is_sound() { check_conditions(goal, "the goal") } else { Ok(()) }
    }
}

impl Pairs {
    pub fn new(catalog: &Arc<Catalog>, rule: Rule) -> Result<Self> {
        let mut overlay = Overlay::new(catalog);
        let constants = if rule.is_sound() { Constants::new(&mut overlay)? } else { Constants::default() };
        Ok(Self {
            overlay,
            memos: Memos::default(),
            rule,
            scores_given_states: false,
            constants,
            last_record: ObjectId::MAX,
        })
    }

    /// The texts of a caller's `state` that still need their embeddings.
    pub fn new_phrases<'s>(&self, state: &'s State) -> impl Iterator<Item = &'s str> {
        let objects = state.objects().iter().filter(|object| !self.overlay.knows(object));
        objects
            .flat_map(|object| self.rule.phrases_of(object))
            .filter(|text| !self.overlay.has_embedded(text))
    }

    /// The ids of the objects of a caller's `state`.
    pub fn add(&mut self, state: &State, embeddings: &Embeddings) -> Result<Vec<ObjectId>> {
        if self.new_phrases(state).any(|text| embeddings.get(text).is_none()) {
            return Err(embedder_required(None));
        }
        self.overlay.add(state, embeddings)
    }

    #[inline]
    pub fn phrases(&mut self) -> Phrases<'_> {
        Phrases { overlay: &self.overlay, memos: &mut self.memos }
    }

    #[inline]
    pub fn matcher(&mut self) -> Matcher<'_> {
        Matcher { constants: self.constants, phrases: self.phrases() }
    }

    fn member(&self, id: ObjectId) -> Result<Member> {
        Member::of_object(&self.overlay, id, self.constants.keyless)
    }

    pub fn target(&self, id: ObjectId) -> Result<Target> {
        let member = self.rule.is_sound().then(|| self.member(id)).transpose()?;
        let parts = member.as_ref().map_or(1.0, |member| member.parts);
        Ok(Target { id, name: self.overlay.object(id)?.name(), parts, is_record: false, member })
    }

    /// A goal's `objects` as the fields of one record, if they may be those.
    pub fn record(&mut self, objects: &[Target]) -> Result<Option<Target>> {
        let members = || objects.iter().filter_map(|object| object.member.as_ref());
        let mut may_be_fields = members().any(|member| !matches!(member.goal, Goal::Map(_)));
        let only_maps = !may_be_fields && members().next().is_some();
        // Maps are most often objects. They are surely so if the database has one, and only a typed value can hold them.
        let segments = &self.overlay.catalog.segments;
        if only_maps
            && (self.scores_given_states || segments.iter().any(|it| it.section.has_column(TYPED_OBJECTS)))
        {
            may_be_fields = true;
            for object in objects {
                may_be_fields = may_be_fields && !self.is_stored(object.name)?;
            }
        }
        if !may_be_fields {
            return Ok(None);
        }
        let members = objects.iter().map(|object| self.member(object.id)).collect::<Result<_>>()?;
        let record = Member::record(members, self.constants.keyless);
        self.last_record -= 2;
        Ok(Some(Target {
            id: self.last_record,
            name: record.key,
            parts: record.parts,
            is_record: true,
            member: Some(record),
        }))
    }

    /// How a name of the goal relates to one of the state. Its [weight](link::weight) times the goal's parts is
    /// an upper bound on their objects' score. By the paper's rule it is their cosine.
    pub fn link(&mut self, wanted: Content, found: Content) -> Result<f32> {
        if !self.rule.is_sound() {
            return self.phrases().similarity(wanted.vector, found.vector);
        }
        if let Some(link) = link::equal_names(&mut self.phrases(), wanted, found)? {
            return Ok(link);
        }
        // Where the database has both, the red mug is not nearly the blue one.
        let is_other = self.is_stored(wanted)? && (!self.scores_given_states || self.is_stored(found)?);
        if is_other { Ok(0.0) } else { link::similar_names(&mut self.phrases(), wanted, found) }
    }

    /// The link from a goal's `record` to object `id`, which is that of an equal name if they share a key.
    pub fn record_link(&mut self, record: &Target, id: ObjectId) -> Result<f32> {
        let (constants, fields) =
            (self.constants, record.member.as_ref().map_or(&[][..], |member| member.goal.members()));
        let only_maps = fields.iter().all(|field| matches!(field.goal, Goal::Map(_)));
        if only_maps && !self.overlay.object(id)?.is_typed() {
            return Ok(0.0);
        }
        self.phrases().remembered(
            |memos| &mut memos.objects,
            [record.id + 1, id],
            |phrases| {
                let mut matcher = Matcher {
                    phrases: Phrases { overlay: phrases.overlay, memos: phrases.memos },
                    constants,
                };
                let shares_a_key = matcher.shares_a_key(fields, &phrases.overlay.value(id)?)?;
                Ok(if shares_a_key { link::EQUAL } else { f32::from(!only_maps) })
            },
        )
    }

    pub fn is_stored(&mut self, name: Content) -> Result<bool> {
        alternatives::has_name(&mut self.phrases(), name)
    }

    /// The score of `target` against object `id`, whose names have `link`.
    #[inline]
    pub fn score(&mut self, target: &Target, id: ObjectId, link: f32) -> Result<f32> {
        let (constants, strict) = (self.constants, self.rule.strict);
        let mut phrases = self.phrases();
        let (overlay, Some(member)) = (phrases.overlay, &target.member) else {
            let (wanted, object) = (phrases.overlay.object(target.id)?, phrases.overlay.object(id)?);
            return paper::pair(&mut phrases, wanted.attributes(), object, link, strict);
        };
        phrases.remembered(
            |memos| &mut memos.objects,
            [target.id, id],
            |phrases| {
                let mut matcher = Matcher { phrases: Phrases { overlay, memos: phrases.memos }, constants };
                if target.is_record { matcher.record(member, id) } else { matcher.object(member, id, link) }
            },
        )
    }
}
