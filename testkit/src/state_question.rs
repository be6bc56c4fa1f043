//! The queries about states, asked of a snapshot and worked out by the judge.

use std::collections::HashMap;

use episodb::{Error, Explanation, Snapshot, State};

use crate::answers::{self, Hit, Merit, Row, TOLERANCE, assert_close};
use crate::conditions::Conditions;
use crate::model::with;
use crate::{Dice, Judge, Model, ModelEpisode, World};

#[derive(Clone, Debug)]
pub struct StateQuestion {
    goal: State,
    one_to_one: bool,
    limit: usize,
    /// Whether the stored states are scored against `goal`, and not their own.
    overrides: bool,
    progress: bool,
    /// For the scorer: the present state, and then the predicted ones.
    states: Vec<State>,
    conditions: Conditions,
}

impl StateQuestion {
    pub fn draw(world: &World, dice: &mut Dice) -> Self {
        let present = world.scenery.state(dice, None);
        let predicted = dice.several(4, |dice| world.scenery.state(dice, Some(&present)));
        Self {
            goal: world.scenery.goal(dice),
            one_to_one: dice.one_in(3),
            limit: dice.pick(&[3, 1, 2, 10, 1000, 0]),
            overrides: dice.one_in(3),
            progress: dice.one_in(2),
            states: [vec![present], predicted].concat(),
            conditions: Conditions::draw(world, dice),
        }
    }

    /// Panics at a wrong answer. An error is a fault in the storage.
    pub fn check(&self, world: &World, model: &Model, snapshot: &Snapshot) -> episodb::Result<()> {
        let Some(embedder) = world.embedder else { return check_refusal(model, snapshot) };
        let judge = Judge::new(embedder, self.one_to_one);
        self.check_matches(&judge, model, snapshot)?;
        self.check_rewards(&judge, model, snapshot)?;
        self.check_scorer(&judge, snapshot)?;
        self.check_default_rule(model, snapshot)
    }

    /// A new scorer prunes nothing by the file's index and remembers no earlier state, so the queries must agree
    /// with it.
    #[allow(clippy::mutable_key_type, reason = "a state only caches the paths of its values")]
    fn check_default_rule(&self, model: &Model, snapshot: &Snapshot) -> episodb::Result<()> {
        let (filter, mut rows) = (self.conditions.to_filter(), Vec::new());
        let query = snapshot.rewards().goal(&self.goal).filter(&filter);
        let (curves, progress) = (query.run()?, query.progress(true).run()?);
        let mut known = HashMap::new();
        for (curve, progress) in curves.iter().zip(&progress) {
            let episode = model.find(curve.episode().id());
            for (index, (position, state)) in self.states_of(episode).enumerate() {
                if !known.contains_key(state) {
                    known.insert(state, (known.len(), snapshot.scorer(&self.goal).explain(state)?));
                }
                let (number, explanation) = &known[state];
                let (is_met, context) = (explanation.reward == 1.0, (state, explanation, self));
                assert_close(curve.rewards()[index], explanation.reward.into(), &context);
                assert_eq!(
                    (curve.met().unwrap()[index], explanation.met),
                    (is_met, Some(is_met)),
                    "{context:?}"
                );
                assert!(self.goal.is_empty() || explanation.left.is_empty() == is_met, "{context:?}");
                let progress = progress.rewards()[index];
                assert!(
                    (0.0..1.0).contains(&progress) || progress == 1.0 && is_met,
                    "{progress} in {context:?}"
                );
                let (id, score, inputs) =
                    (episode.id.clone(), explanation.reward.into(), vec![vec![*number as f64]]);
                rows.push(Row { id, position, score, inputs, merit: Merit::default() });
            }
        }
        if !self.goal.is_empty() {
            let hits = snapshot.matches(&self.goal).limit(self.limit).filter(&filter).run()?;
            answers::check(
                &Vec::from_iter(hits.iter().map(Hit::from)),
                &rows,
                self.limit,
                false,
                &("by default", self),
            );
        }
        Ok(())
    }

    fn states_of<'m>(&self, episode: &'m ModelEpisode) -> impl Iterator<Item = (usize, &'m State)> {
        episode.states().filter(|&(position, _)| self.conditions.passes_step(episode, position))
    }

    fn check_matches(&self, judge: &Judge, model: &Model, snapshot: &Snapshot) -> episodb::Result<()> {
        let filter = self.conditions.to_filter();
        let found = snapshot.matches(&self.goal).rule(judge.rule()).limit(self.limit).filter(&filter).run();
        if self.goal.is_empty() {
            assert!(matches!(found, Err(Error::Invalid { .. })), "{found:?}");
            return Ok(());
        }
        let hits: Vec<Hit> = found?.iter().map(Hit::from).collect();
        let rows = model.0.iter().flat_map(|episode| {
            self.states_of(episode).map(|(position, state)| {
                let ruling = judge.judge(&self.goal, state);
                Row {
                    id: episode.id.clone(),
                    position,
                    score: ruling.reward,
                    inputs: ruling.inputs,
                    merit: Merit::default(),
                }
            })
        });
        answers::check(&hits, &rows.collect::<Vec<_>>(), self.limit, false, &("matches", self));
        Ok(())
    }

    fn check_rewards(&self, judge: &Judge, model: &Model, snapshot: &Snapshot) -> episodb::Result<()> {
        let (filter, given) = (self.conditions.to_filter(), self.overrides.then_some(&self.goal));
        let query = snapshot.rewards().rule(judge.rule()).progress(self.progress).filter(&filter);
        let curves = with(query, given, episodb::Rewards::goal).run()?;
        let selected: Vec<_> = model.0.iter().filter(|episode| self.conditions.selects(episode)).collect();
        let ids = curves.iter().map(|curve| curve.episode().id());
        assert!(ids.eq(selected.iter().map(|episode| &episode.id)), "the curves of {self:?}");
        for (curve, episode) in curves.iter().zip(selected) {
            let context = (curve, self);
            assert!(curve.positions().eq(self.states_of(episode).map(|(at, _)| at)), "{context:?}");
            assert_eq!(curve.rewards().len(), curve.positions().len());
            for (&found, (position, state)) in curve.rewards().iter().zip(self.states_of(episode)) {
                let goal = given.or(episode.goal_at(position));
                let reward = |state| goal.map_or(0.0, |goal| judge.judge(goal, state).reward);
                match episode.states().next().filter(|_| self.progress) {
                    Some((_, first)) => assert_progress(found, reward(state), reward(first), &context),
                    None => assert_close(found, reward(state), &context),
                }
            }
        }
        Ok(())
    }

    fn check_scorer(&self, judge: &Judge, snapshot: &Snapshot) -> episodb::Result<()> {
        let mut scorer = snapshot.scorer(&self.goal).rule(judge.rule());
        let expected: Vec<f64> =
            self.states.iter().map(|state| judge.judge(&self.goal, state).reward).collect();
        let mut ranked = scorer.rank(&self.states[0], self.states.iter().enumerate())?;
        assert!(ranked.is_sorted_by(|a, b| (a.reward, b.action) > (b.reward, a.action)), "{ranked:?}");
        assert_eq!(ranked.len(), self.states.len());
        ranked.sort_by_key(|candidate| candidate.action);
        for ((candidate, state), &reward) in ranked.iter().zip(&self.states).zip(&expected) {
            assert_close(candidate.reward, reward, self);
            assert_close(candidate.gain, reward - expected[0], self);
            assert_progress(scorer.progress(&self.states[0], state)?, reward, expected[0], self);
            let explanation = scorer.explain(state)?;
            assert_eq!([scorer.reward(state)?, explanation.reward], [candidate.reward; 2], "{self:?}");
            self.check_explanation(judge, state, &explanation);
        }
        Ok(())
    }

    /// Routes that are true and add up to the right reward are the best ones.
    fn check_explanation(&self, judge: &Judge, state: &State, explanation: &Explanation) {
        let (routes, context) = (&explanation.objects, &(explanation, state, self));
        let total: f64 = routes.iter().map(|route| f64::from(route.score)).sum();
        assert_close(explanation.reward, total / routes.len().max(1) as f64, context);
        assert_eq!(routes.len(), self.goal.objects().len());
        for (route, wanted) in routes.iter().zip(self.goal.objects()) {
            let found = route.found_index.map(|index| &state.objects()[index]);
            let users = routes.iter().filter(|other| other.found_index == route.found_index).count();
            assert!(!self.one_to_one || found.is_none() || users == 1, "{context:?}");
            assert_eq!(
                (&*route.name, route.found.as_deref()),
                (wanted.name(), found.map(|found| found.name()))
            );
            assert_eq!(found.is_some(), route.score > 0.0, "{context:?}");

            let pairing = found.map(|found| judge.pair(wanted, found));
            let similarity =
                |index: usize| pairing.as_ref().map_or(0.0, |pairing| pairing.similarities[index]);
            assert_close(route.score, pairing.as_ref().map_or(0.0, |pairing| pairing.score), context);
            assert_close(route.name_similarity, similarity(0), context);
            assert!(
                route.attributes.iter().map(|asked| (&*asked.key, &*asked.value)).eq(wanted.attributes())
            );
            for (attribute, index) in route.attributes.iter().zip(1..) {
                let routed = found.and_then(|found| judge.route(&attribute.key, found));
                let texts = attribute.found.as_ref().map(|(key, value)| (&**key, &**value));
                assert_eq!(texts, routed.map(|(texts, _)| texts), "{context:?}");
                assert_close(attribute.key_similarity, routed.map_or(0.0, |(_, keys)| keys), context);
                assert_close(attribute.score, similarity(index), context);
            }
        }
    }
}

/// Dividing by what the `first` state lacked magnifies the rounding as much.
#[track_caller]
fn assert_progress(found: f32, reward: f64, first: f64, context: &dyn std::fmt::Debug) {
    let lacking = 1.0 - first;
    let error = f64::from(found) * lacking - (reward - first).max(0.0);
    let is_possible = (0.0..=1.0).contains(&found) && (lacking > 1e-9 || found == 0.0);
    assert!(is_possible && error.abs() <= TOLERANCE, "{found} from {first} to {reward} in {context:?}");
}

/// Without an embedder, states are only stored, and are never scored as if they were empty.
fn check_refusal(model: &Model, snapshot: &Snapshot) -> episodb::Result<()> {
    match snapshot.rewards().run() {
        Err(Error::EmbedderRequired { .. }) => {}
        curves => {
            assert_eq!(curves?.len(), model.0.len());
            assert!(model.0.iter().all(|episode| episode.states().next().is_none()));
        }
    }
    Ok(())
}
