//! Which of a remembered episode's words stand for which of the present ones.

use super::alignment::{Difference, differences};
use super::terms::{Action, Key, Term, number};
use super::transcript::{Present, Transcript};
use super::usage::Usage;

/// Texts that differ in more terms at a stretch are taken to say different things.
const LONGEST_PHRASE: usize = 4;

/// From one to four terms.
#[derive(Clone, Copy, Debug)]
pub(super) struct Phrase {
    terms: [Term; LONGEST_PHRASE],
    length: usize,
}

impl Phrase {
    pub fn new(terms: &[Term]) -> Self {
        let length = terms.len().min(LONGEST_PHRASE);
        Self { terms: std::array::from_fn(|at| terms[at.min(length - 1)]), length }
    }
}

impl std::ops::Deref for Phrase {
    type Target = [Term];

    fn deref(&self) -> &[Term] {
        &self.terms[..self.length]
    }
}

/// What they called `theirs` is `mine` here.
#[derive(Clone, Copy, Debug)]
pub(super) struct Counterpart {
    pub theirs: Phrase,
    pub mine: Phrase,
}

impl Counterpart {
    /// Term by term if they are as many, and otherwise as whole phrases of like length.
    fn between(theirs: &[Term], mine: &[Term]) -> impl Iterator<Item = Self> {
        let (shorter, longer) = (theirs.len().min(mine.len()), theirs.len().max(mine.len()));
        let size = if shorter == longer { 1 } else { LONGEST_PHRASE };
        let count = if shorter == longer { longer } else { (longer <= size.min(3 * shorter)).into() };
        let pairs = theirs.chunks(size).zip(mine.chunks(size)).take(count);
        pairs.map(|(theirs, mine)| Self { theirs: Phrase::new(theirs), mine: Phrase::new(mine) })
    }

    /// How many of the first `terms` it replaces. Half of a phrase stands for the whole.
    pub fn covers(&self, terms: &[Term]) -> Option<usize> {
        let is_theirs = |term: &&Term| term.is_named_by(&self.theirs);
        let run = terms.iter().take(self.theirs.len()).take_while(is_theirs).count();
        (run * 2 >= self.theirs.len()).then_some(run)
    }
}

/// How a remembered task relates to the present one.
pub(super) struct Analogy<'a> {
    /// The things that the tasks name, those that both name included.
    pub things: Vec<Counterpart>,
    /// The numbers of their task, and those in their places in mine.
    pub numbers: Vec<[&'a str; 2]>,
    /// The share of the two tasks' terms that neither the other task nor an exchange of things explains.
    pub unexplained: f32,
    /// The same, with each term weighed by how much it says of what will be done.
    pub telling: f32,
}

impl<'a> Analogy<'a> {
    pub fn between(voter: &'a Transcript, present: &'a Present, usage: &Usage) -> Self {
        let task = present.task();
        let (mut things, mut numbers) = (Vec::with_capacity(4), Vec::new());
        let (mut theirs_left, mut mine_left) = (Vec::new(), Vec::new());
        for Difference { theirs, mine } in differences(&voter.task, task) {
            let pairs =
                theirs.iter().zip(mine).filter(|(term, _)| term.is_instance() && theirs.len() == mine.len());
            numbers.extend(pairs.filter_map(|(theirs, mine)| {
                Some([number(voter.spell(theirs))?, number(present.transcript.spell(mine))?])
            }));
            // A word that both tasks have is the same thing in both, unless one plainly stands for another.
            let is_swap = theirs.len() == 1 && mine.len() == 1;
            let is_own = |term: &Term, other| usage.may_be_thing(term) && (is_swap || !term.is_in(other));
            let (their_start, my_start) = (theirs_left.len(), mine_left.len());
            theirs_left.extend(theirs.iter().filter(|term| is_own(term, task)));
            mine_left.extend(mine.iter().filter(|term| is_own(term, &voter.task)));
            if pair(&theirs_left[their_start..], &mine_left[my_start..], voter, present, usage, &mut things) {
                theirs_left.truncate(their_start);
                mine_left.truncate(my_start);
            }
        }
        // Tasks worded differently leave their things on different sides of the words that they share.
        theirs_left.retain(|term| !term.is_in(task));
        mine_left.retain(|term| !term.is_in(&voter.task));
        pair(&theirs_left, &mine_left, voter, present, usage, &mut things);

        let theirs = voter.task.iter().filter(|term| !term.is_in(task));
        let theirs = theirs.filter(|term| !things.iter().any(|thing| term.is_in(&thing.theirs)));
        let mine = task.iter().filter(|term| !term.is_in(&voter.task));
        let mine = mine.filter(|term| !things.iter().any(|thing| term.is_in(&thing.mine)));
        let each = if task.is_empty() { 0.0 } else { 1.0 / (voter.task.len() + task.len()) as f32 };
        let add = |(all, telling), term| (all + each, telling + each * usage.bearing(term).powi(2));
        let (unexplained, telling) = theirs.chain(mine).fold((0.0, 0.0), add);

        for shared in task.iter().filter(|term| term.is_in(&voter.task) && usage.may_be_thing(term)) {
            things.push(Counterpart { theirs: Phrase::new(&[*shared]), mine: Phrase::new(&[*shared]) });
        }
        Self { things, numbers, unexplained, telling }
    }

    /// The stem that a remembered `term` of an action with this `verb` has here.
    pub fn stem_of(&self, verb: Key, term: &Term, usage: &Usage) -> Key {
        let thing = self.things.iter().find(|thing| term.is_named_by(&thing.theirs));
        thing.filter(|_| !usage.is_fixed(verb, term)).map_or(term.stem, |thing| thing.mine[0].stem)
    }
}

/// Adds the counterparts to `things`, and says whether there were any. Where the sides differ in number, the terms
/// that are known to be acted on come first.
fn pair(
    theirs: &[Term],
    mine: &[Term],
    voter: &Transcript,
    present: &Present,
    usage: &Usage,
    things: &mut Vec<Counterpart>,
) -> bool {
    if theirs.is_empty() || mine.is_empty() || theirs.len().max(mine.len()) > LONGEST_PHRASE {
        return false;
    }
    let before = things.len();
    if theirs.len() != mine.len() {
        let acted: Vec<_> = theirs.iter().filter(|term| voter.acts_on(term)).copied().collect();
        let met: Vec<_> =
            mine.iter().filter(|term| usage.is_argument(term) || present.has_met(term)).copied().collect();
        let as_many = [mine, &met].into_iter().find(|mine| mine.len() == acted.len());
        things.extend(Counterpart::between(&acted, as_many.unwrap_or_default()));
    }
    if things.len() == before {
        things.extend(Counterpart::between(theirs, mine));
    }
    things.len() > before
}

/// What an earlier action of theirs named, and what mine named in its place.
pub(super) fn from_actions<'a>(theirs: &'a Action, mine: &'a Action) -> impl Iterator<Item = Counterpart> {
    let found = differences(theirs.arguments(), mine.arguments()).into_iter();
    found.flat_map(|Difference { theirs, mine }| Counterpart::between(theirs, mine))
}
