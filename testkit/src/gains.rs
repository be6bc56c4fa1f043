//! Holding the gains of goal-directed continuations against the judge.

use std::fmt::Debug;

use episodb::{Continuation, Continuations, State};

use crate::answers::{Hit, Merit, assert_close, may_precede};
use crate::{Judge, Model};

pub(crate) struct Aim<'a> {
    pub judge: &'a Judge,
    pub goal: &'a State,
    /// The state of the situation.
    pub own: Option<&'a State>,
    pub horizon: usize,
    pub include_failed: bool,
}

impl Aim<'_> {
    /// Checks the gains of the `pool` that `query` chooses its `limit` from, and returns it, in the order
    /// that it has without a goal.
    pub fn whole_pool(
        &self,
        query: Continuations,
        limit: usize,
        pool: usize,
        model: &Model,
        context: &dyn Debug,
    ) -> episodb::Result<Vec<Continuation>> {
        let (chosen, mut all) = (query.run()?, query.limit(pool).run()?);
        self.check(&all, model, context);
        let brief = |hit: &Continuation| (hit.episode().cursor(), hit.step().position(), hit.gain());
        assert!(chosen.iter().map(brief).eq(all.iter().take(limit).map(brief)), "{context:?}");
        let place = |found: &Continuation| {
            let (hit, merit) = self.placed(found, model);
            (merit.handicap - f64::from(hit.score), -merit.grade, hit.id)
        };
        all.sort_by(|a, b| place(a).partial_cmp(&place(b)).unwrap());
        Ok(all)
    }

    fn placed(&self, found: &Continuation, model: &Model) -> (Hit, Merit) {
        let id = found.episode().id();
        let hit = Hit { id: id.to_owned(), position: found.step().position(), score: found.score() };
        (hit, Merit::of(model.find(id), model, self.include_failed))
    }

    /// Panics unless each of `found` has the right gain, and they are in the order of those.
    fn check(&self, found: &[Continuation], model: &Model, context: &dyn Debug) {
        let in_order = |a: &Continuation, b: &Continuation| {
            let [(a_gain, a), (b_gain, b)] =
                [a, b].map(|hit| (hit.gain().unwrap().gain, self.placed(hit, model)));
            a_gain > b_gain || a_gain == b_gain && may_precede((&a.0, a.1), (&b.0, b.1))
        };
        assert!(found.is_sorted_by(in_order), "{found:?} are out of order for {context:?}");

        let own = self.own.map_or(0.0, |own| self.judge.judge(self.goal, own).reward);
        for hit in found {
            let (gain, context) = (hit.gain().unwrap(), &(hit, context));
            let steps = model.find(hit.episode().id()).steps[hit.step().position()..].iter();
            let rulings: Vec<_> = steps
                .take(self.horizon.max(1).saturating_add(1))
                .map(|step| step.state.as_ref().map(|state| self.judge.judge(self.goal, state)))
                .collect();
            let best = rulings[1..].iter().flatten().map(|ruling| ruling.reward).fold(0.0, f64::max);
            let [start, end] = [0, gain.actions].map(|index| rulings[index].as_ref().unwrap());
            assert_close(gain.gain, best - start.reward.max(own), context);
            assert_close(gain.reward, best, context);
            assert_close(gain.reward, end.reward, context);
            let mut sooner = rulings[1..gain.actions].iter().flatten();
            assert!(sooner.all(|ruling| ruling.inputs != end.inputs), "a longer way won in {context:?}");
        }
    }
}
