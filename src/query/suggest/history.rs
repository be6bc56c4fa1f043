//! What an agent has seen and done so far in an episode, and how an action stands to that.

use super::terms::{Action, Key, Term, join, join_all};
use crate::words::KeyMap;

/// How many of an action's instances have their last use compared.
const COMPARED_USES: usize = 3;
/// How many terms at the start of an observation tell what sort it is.
const OPENING: usize = 3;
/// How many of the instances last seen are at hand.
const AT_HAND: usize = 512;

#[derive(Default)]
pub(super) struct History {
    /// The key and the stem of everything in the task and the observations.
    seen: KeyMap<Key, ()>,
    /// The instances among them in order, each with the step that first showed it.
    pub instances: Vec<(Term, usize)>,
    /// The verb that last named each term.
    last_uses: KeyMap<Key, Key>,
    /// How often each action was taken, and how often each term with each verb.
    counts: KeyMap<Key, u32>,
    /// The verbs in order of first use, each with the instances that it last named.
    verbs: Vec<(Key, Vec<Term>)>,
    /// How many times running the last verb was used.
    streak: u32,
    /// The last three verbs, the latest first, with a run of one counted once.
    recent: [Key; 3],
    last_arguments: Vec<Term>,
    pub steps: usize,
    /// Whether the actions came with no word of what was seen before them.
    pub has_gaps: bool,
}

/// How an action stands to what came before it.
#[derive(Clone, Copy, Default)]
pub(super) struct Standing {
    /// How often it was taken before.
    pub times: u32,
    /// For its first instances, the verb that last named each, if any has.
    pub last_uses: [Option<Option<Key>>; COMPARED_USES],
    /// The shares of its arguments that the task, the observation and the last action name.
    pub in_task: f32,
    pub in_sight: f32,
    pub in_last_action: f32,
    /// How many of its arguments nothing has named.
    pub unseen: f32,
    /// Whether its verb is new to the episode.
    pub is_first_of_verb: bool,
    /// The shapes of its identifiers that had been seen and that its verb had not been used on, a bit for each.
    pub needs: u64,
    /// The shapes of all such identifiers.
    pub at_hand: u64,
    /// Whether its verb was last used on one of a list that has more.
    pub continues_list: bool,
}

/// What a moment has in common with the same moment of another episode.
#[derive(Clone, Copy, Default)]
pub(super) struct Signature {
    pub streak: u32,
    pub recent: [Key; 3],
    /// The first terms of the observation, apart from those that echo the last action.
    pub opening: Key,
    /// The shapes of the identifiers in sight that no action has used.
    pub fresh: Key,
    pub continues_list: bool,
    /// A bit for each class of term in the observation, and for each verb so far.
    pub words: [u64; 4],
    pub verbs: u64,
}

impl History {
    pub fn see(&mut self, terms: &[Term]) {
        for term in terms {
            if self.seen.insert(term.key, ()).is_none() && term.is_instance() {
                self.seen.insert(term.stem, ());
                self.instances.push((*term, self.steps));
            }
        }
    }

    pub fn take(&mut self, action: &Action) {
        let verb = action.verb();
        *self.counts.entry(action.key).or_default() += 1;
        for term in action.operands() {
            self.last_uses.insert(term.key, verb);
            *self.counts.entry(join(verb, term.key)).or_default() += 1;
        }
        let instances = action.operands().iter().filter(|term| term.is_instance()).copied().collect();
        match self.verbs.iter_mut().find(|(known, _)| *known == verb) {
            Some((_, last)) => *last = instances,
            None => self.verbs.push((verb, instances)),
        }
        (self.streak, self.recent) = match self.recent {
            [last, ..] if last == verb => (self.streak + 1, self.recent),
            [last, second, _] => (1, [verb, last, second]),
        };
        self.steps += 1;
        self.last_arguments = action.arguments().to_vec();
    }

    fn has_seen(&self, term: &Term) -> bool {
        self.seen.contains_key(&term.key)
    }

    pub fn has_used(&self, term: &Term) -> bool {
        self.last_uses.contains_key(&term.key)
    }

    /// Whether `verb` was last used on one of several instances that were shown side by side, and not yet on one
    /// beside that.
    fn continues_list(&self, verb: Key) -> bool {
        let has_more = |used: &Term| {
            let Some(at) = self.instances.iter().position(|(term, _)| term.key == used.key) else {
                return false;
            };
            let beside = [at.wrapping_sub(1), at + 1].into_iter().filter_map(|at| self.instances.get(at));
            let mut items =
                beside.filter(|(other, step)| other.class == used.class && *step == self.instances[at].1);
            items.any(|(other, _)| !self.counts.contains_key(&join(verb, other.key)))
        };
        self.verbs.iter().any(|(known, last)| *known == verb && last.iter().take(2).any(has_more))
    }

    pub fn standing(&self, action: &Action, task: &[Term], observation: &[Term]) -> Standing {
        let arguments = action.arguments();
        let count = |is: &dyn Fn(&Term) -> bool| arguments.iter().filter(|term| is(term)).count() as f32;
        let share = |is: &dyn Fn(&Term) -> bool| count(is) / arguments.len().max(1) as f32;
        let (mut instances, verb) = (arguments.iter().filter(|term| term.is_instance()), action.verb());
        let is_untried =
            |term: &&Term| term.is_identifier() && !self.counts.contains_key(&join(verb, term.key));
        let add_shape = |shapes: u64, term: &Term| shapes | 1 << (term.class % 64);

        Standing {
            // Calls of one tool differ in their arguments, which are bound afresh.
            times: if action.is_call { 0 } else { self.counts.get(&action.key).copied().unwrap_or(0) },
            last_uses: std::array::from_fn(|_| Some(self.last_uses.get(&instances.next()?.key).copied())),
            in_task: share(&|term| term.is_named_by(task)),
            in_sight: share(&|term| term.is_named_in(observation)),
            in_last_action: share(&|term| term.is_in(&self.last_arguments)),
            unseen: count(&|term| !self.has_seen(term) && !self.has_used(term)),
            is_first_of_verb: self.verbs.iter().all(|(known, _)| *known != verb),
            needs: action
                .operands()
                .iter()
                .filter(is_untried)
                .filter(|term| self.has_seen(term))
                .fold(0, add_shape),
            at_hand: self
                .instances
                .iter()
                .rev()
                .take(AT_HAND)
                .map(|(term, _)| term)
                .filter(is_untried)
                .fold(0, add_shape),
            continues_list: self.continues_list(verb),
        }
    }

    pub fn signature(&self, observation: &[Term]) -> Signature {
        let unless_echo =
            |term: &Term| if term.is_instance() && term.is_in(&self.last_arguments) { 0 } else { term.class };
        let is_fresh = |term: &&Term| term.is_identifier() && !self.has_used(term);
        let mut words = [0; 4];
        observation.iter().for_each(|term| words[term.class as usize / 64 % 4] |= 1 << (term.class % 64));
        Signature {
            streak: self.streak,
            recent: self.recent,
            opening: join_all(observation.iter().take(OPENING).map(unless_echo)),
            fresh: observation.iter().filter(is_fresh).fold(0, |bits, term| bits | 1 << (term.class % 32)),
            continues_list: self.continues_list(self.recent[0]),
            words,
            verbs: self.verbs.iter().fold(0, |bits, (verb, _)| bits | 1 << (verb % 64)),
        }
    }
}
