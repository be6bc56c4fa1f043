//! A remembered action, as it would be taken here.

use std::borrow::Cow;

use super::analogy::{Analogy, Counterpart, Phrase, from_actions};
use super::terms::{Action, Term, number};
use super::transcript::{Present, Transcript, Turn};
use super::usage::Usage;

/// How many terms on each side of one are its surroundings.
const AROUND: isize = 2;

pub(super) struct Rewriter<'a> {
    pub present: &'a Present<'a>,
    pub voter: &'a Transcript,
    pub analogy: &'a Analogy<'a>,
    pub usage: &'a Usage,
    pub step: usize,
}

impl<'a> Rewriter<'a> {
    fn turn(&self) -> &'a Turn {
        &self.voter.turns[self.step]
    }

    /// The voter's actions before this one, the latest first.
    fn past(&self) -> impl Iterator<Item = &'a Action> + use<'a> {
        self.voter.turns[..self.step].iter().rev().map(|turn| &turn.action)
    }

    fn mine(&self, term: &Term) -> &'a str {
        self.present.transcript.spell(term)
    }

    /// The action of the voter's step or, of a tool call, the name.
    pub fn rewrite(&self) -> String {
        let Turn { action, span, .. } = self.turn();
        let (mut text, mut copied, mut next) = (String::with_capacity(2 * span.len()), span.start, 0);
        while let Some(term) = action.terms.get(next).filter(|_| !action.is_call) {
            let rest = &action.terms[next..];
            let is_free = next > 0 && !self.usage.is_fixed(action.verb(), term);
            let exchanged = is_free.then(|| self.exchange(rest)).flatten();
            let length = exchanged.map_or(1, |(length, _)| length);
            let last = &rest[length - 1];
            text.push_str(self.voter.text(copied..term.span().start));
            match exchanged.as_ref().map(|(_, mine)| &mine[..]) {
                Some([thing]) if thing.stem != last.stem && !thing.is_numbered() => {
                    self.write(thing, self.mine(thing), last, true, &mut text)
                }
                Some(phrase)
                    if phrase.len() > 1 || (phrase[0].is_numbered() && phrase[0].key != term.key) =>
                {
                    text.push_str(&phrase.iter().map(|term| self.mine(term)).collect::<Vec<_>>().join(" "))
                }
                // What stays the same thing keeps the action's spelling.
                _ => self.write(last, self.voter.spell(last), last, next > 0, &mut text),
            }
            (copied, next) = (last.span().end, next + length);
        }
        text + self.voter.text(copied..span.end)
    }

    /// How many of the first terms of `rest` to replace, and by what. The last action decides first, then the
    /// tasks, then earlier actions, then the observations.
    fn exchange(&self, rest: &[Term]) -> Option<(usize, Phrase)> {
        let term = &rest[0];
        let find = |all: &mut dyn Iterator<Item = Counterpart>| {
            all.filter_map(|one| Some((one.covers(rest)?, one.mine))).next()
        };
        let last = self.past().next().zip(self.present.actions().next_back());
        let last = last.filter(|(theirs, mine)| theirs.verb() == mine.verb() && theirs.mentions(term));
        if last.is_some_and(|(_, mine)| mine.mentions(term)) {
            return None;
        }
        last.and_then(|(theirs, mine)| find(&mut from_actions(theirs, mine)))
            .or_else(|| find(&mut self.analogy.things.iter().copied()))
            .or_else(|| {
                self.on_a_thing(term).and_then(|[theirs, mine]| find(&mut from_actions(theirs, mine)))
            })
            .or_else(|| Some((1, Phrase::new(&[self.in_sight(term)?]))))
    }

    /// If they last named `term` when acting on a thing of the task, that action and my latest like it.
    fn on_a_thing(&self, term: &Term) -> Option<[&'a Action; 2]> {
        let theirs = self.past().find(|action| action.mentions(term))?;
        self.analogy.things.iter().find(|thing| theirs.mentions(&thing.theirs[0]))?;
        Some([theirs, self.present.actions().rev().find(|mine| mine.verb() == theirs.verb())?])
    }

    /// What I see where they saw `term`, if I see it nowhere: the term in the same surroundings or, for an
    /// identifier, the one of its shape that has its place among them.
    fn in_sight(&self, term: &Term) -> Option<Term> {
        let (theirs, mine) = (&self.turn().observation, &self.present.observation);
        let there = theirs.iter().position(|seen| seen.key == term.key)?;
        if mine.iter().any(|seen| seen.stem == term.stem) {
            return None;
        }
        let beside = |terms: &[Term], at: usize, by| {
            at.checked_add_signed(by).and_then(|at| Some(terms.get(at)?.stem))
        };
        let place = theirs[..there].iter().filter(|seen| seen.class == term.class).count();
        let was_used = self.past().any(|action| action.mentions(term));
        let mut alike = 0;
        let mut fit = |at: usize| {
            let agrees = |by: &isize| *by != 0 && beside(theirs, there, *by) == beside(mine, at, *by);
            let surroundings = (-AROUND..=AROUND).filter(agrees).count();
            if mine[at].class != term.class {
                return surroundings;
            }
            alike += 1;
            let is_as_new = self.present.history.has_used(&mine[at]) == was_used;
            3 + surroundings + 2 * usize::from(is_as_new) + 2 * usize::from(alike == place + 1)
        };
        let (best, at) = (0..mine.len()).map(|at| (fit(at), std::cmp::Reverse(at))).max()?;
        (best >= 3).then_some(mine[at.0])
    }

    /// Writes `thing`, which is `spelt` so, with the number that stands here for that of `theirs`.
    fn write(&self, thing: &Term, spelt: &str, theirs: &Term, is_argument: bool, text: &mut String) {
        if !theirs.is_instance() {
            return text.push_str(spelt);
        }
        let own = number(self.voter.spell(theirs));
        let asked = self.analogy.numbers.iter().find(|[their, _]| Some(*their) == own).map(|&[_, mine]| mine);
        if !theirs.is_numbered() {
            return text.push_str(asked.filter(|_| thing.key == theirs.key).unwrap_or(spelt));
        }
        let instance = || is_argument.then(|| self.instance(thing, theirs)).flatten();
        let number = asked.map(Cow::from).or_else(instance).unwrap_or(own.unwrap_or_default().into());
        text.extend([spelt.split_once(' ').map_or(spelt, |(word, _)| word), " ", &number]);
    }

    /// The number of the instance of `thing` that stands to me as `theirs` stood to them, unless that is unknown.
    fn instance(&self, thing: &Term, theirs: &Term) -> Option<Cow<'a, str>> {
        let latest = |stem, actions: &mut dyn Iterator<Item = &'a Action>| {
            actions.flat_map(Action::arguments).find(|term| term.stem == stem && term.is_numbered())
        };
        let their_latest = latest(theirs.stem, &mut self.past());
        let my_latest = latest(thing.stem, &mut self.present.actions().rev());
        let spelt = |term: &Term| self.mine(term).rsplit(' ').next().unwrap_or_default();
        if let Some(mine) = my_latest.filter(|_| their_latest.is_some_and(|latest| latest.key == theirs.key))
        {
            return Some(spelt(mine).into());
        }
        let (history, own) = (&self.present.history, number(self.voter.spell(theirs))?);
        let was_used = their_latest.is_some() && self.past().any(|action| action.mentions(theirs));
        let best = |seen: &mut dyn Iterator<Item = &Term>| {
            let instances = seen.filter(|seen| seen.stem == thing.stem && seen.is_numbered());
            let ranked = instances.map(|seen| (history.has_used(seen) != was_used, spelt(seen)));
            ranked.min_by_key(|&(differs, number)| (differs, number != own, number.len(), number))
        };
        let in_sight =
            theirs.is_in(&self.turn().observation).then(|| best(&mut self.present.observation.iter()));
        // A number that nothing had shown them is not one that I have to find.
        let was_shown = self.turn().standing.unseen == 0.0 || was_used;
        let earlier =
            || was_shown.then(|| best(&mut history.instances.iter().map(|(term, _)| term))).flatten();
        let seen = in_sight.flatten().or_else(earlier);
        match seen {
            Some((differs, number)) if !(differs && history.has_gaps) => Some(number.into()),
            // They were going through them in order, so I go on from where I am.
            _ => {
                let value = |number: &str| number.parse::<u64>().ok();
                let (before, mine) =
                    (value(number(self.voter.spell(their_latest?))?)?, value(spelt(my_latest?))?);
                let is_next = before.checked_add(1) == value(own) || was_shown && !was_used;
                is_next.then(|| mine.saturating_add(1).to_string().into())
            }
        }
    }
}
