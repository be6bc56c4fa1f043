//! A random query, asked of a snapshot and worked out by a plain scan of the model.

use episodb::{Continuation, Probe, Situation, Snapshot, State, Weights};

use crate::answers::{self, Hit, Merit, Row, TOLERANCE, dot, unit};
use crate::conditions::Conditions;
use crate::gains::Aim;
use crate::model::{Content, with};
use crate::{Dice, Judge, Model, ModelEpisode, Ruling, World};

#[derive(Clone, Debug)]
pub struct Question {
    task: Content,
    observation: Content,
    /// Oldest first.
    history: Vec<Content>,
    /// Whether the continuation query is given the task, and the observation.
    gives: [bool; 2],
    state: Option<State>,
    /// The goal that the continuations should lead to, and the pool that they are chosen from.
    toward: Option<(State, usize)>,
    one_to_one: bool,
    /// Task, observation, actions, recency, state.
    weights: [f32; 5],
    now: Option<f64>,
    include_failed: bool,
    horizon: usize,
    preceding: usize,
    limit: usize,
    conditions: Conditions,
}

const HALF_LIFE: f64 = 30.0;

fn probe(content: &Content) -> Probe<'_> {
    content.vector.as_ref().map_or_else(|| content.text.as_deref().unwrap_or_default().into(), Probe::from)
}

/// Empty where there is no vector, which then scores 0.
fn unit_vector(world: &World, content: &Content) -> Vec<f64> {
    let text = content.text.as_ref().filter(|text| !text.is_empty());
    unit(&content.vector.clone().or_else(|| Some(world.embedder?.vector(text?))).unwrap_or_default())
}

fn hit(id: &str, position: usize, score: f32) -> Hit {
    Hit { id: id.to_owned(), position, score }
}

/// The task, observation, actions, recency and state scores of a step, and the step as a row.
struct Scored {
    facets: [Option<f64>; 5],
    row: Row,
}

impl Question {
    pub fn draw(world: &World, dice: &mut Dice) -> Self {
        let content = |dice: &mut Dice| match world.text(dice) {
            text if world.embedder.is_some() && !text.is_empty() => {
                Content { text: Some(text), vector: None }
            }
            _ => {
                let scale = dice.pick(&[1.0, -1.0, 1e-20, 1e20]);
                Content { text: None, vector: Some(world.vector(dice).iter().map(|x| x * scale).collect()) }
            }
        };
        let scores_states = world.embedder.is_some() && dice.one_in(2);
        let mut question = Self {
            task: content(dice),
            observation: content(dice),
            history: dice
                .maybe(2, |dice| {
                    dice.several(6, |dice| {
                        dice.maybe(8, |_| Content::default()).unwrap_or_else(|| content(dice))
                    })
                })
                .unwrap_or_default(),
            gives: dice.pick(&[[true, true], [true, false], [false, true], [false, false]]),
            state: (scores_states && !dice.one_in(3)).then(|| world.scenery.goal(dice)),
            toward: (scores_states && dice.one_in(2))
                .then(|| (world.scenery.goal(dice), dice.pick(&[10, 0, 4]))),
            one_to_one: dice.one_in(3),
            weights: dice.pick(&[
                [0.30, 0.35, 0.35, 0.10, 0.35],
                [1.0, 5.0, 0.01, 3.0, 9.0],
                [2.0, 1.0, 0.0, 0.0, 0.0],
            ]),
            now: dice.maybe(3, |dice| world.time(dice)),
            include_failed: dice.one_in(3),
            horizon: dice.pick(&[5, 0, 1, usize::MAX]),
            preceding: dice.pick(&[1, 0, 3, usize::MAX]),
            limit: dice.pick(&[3, 1, 2, 10, 1000, 0]),
            conditions: Conditions::draw(world, dice),
        };
        question.gives[0] |= !question.has_more_than_task();
        question
    }

    /// Asks every kind of query, and panics at a wrong answer. An error is a fault in the storage.
    pub fn check(&self, world: &World, model: &Model, snapshot: &Snapshot) -> episodb::Result<()> {
        let (filter, conditions) = (self.conditions.to_filter(), &self.conditions);
        let row = |query: &Content, episode: &ModelEpisode, position: usize, stored: &Content| {
            let stored = unit_vector(world, stored);
            Row {
                id: episode.id.clone(),
                position,
                score: dot(&unit_vector(world, query), &stored),
                inputs: vec![stored],
                merit: Merit::default(),
            }
        };

        let selected: Vec<&ModelEpisode> =
            model.0.iter().filter(|episode| conditions.selects(episode)).collect();
        let listed: Vec<String> = snapshot
            .episodes_where(&filter)
            .map(|episode| Ok(episode?.id().into()))
            .collect::<episodb::Result<_>>()?;
        assert_eq!(listed, selected.iter().map(|episode| &*episode.id).collect::<Vec<_>>(), "{conditions:?}");

        let found = snapshot.similar(probe(&self.task)).limit(self.limit).filter(&filter).run()?;
        let hits: Vec<Hit> = found.iter().map(|found| hit(found.episode().id(), 0, found.score())).collect();
        let rows: Vec<Row> =
            selected.iter().map(|episode| row(&self.task, episode, 0, &episode.task)).collect();
        answers::check(&hits, &rows, self.limit, false, &("similar", self));

        let found = snapshot.search(probe(&self.observation)).limit(self.limit).filter(&filter).run()?;
        let hits: Vec<Hit> = found.iter().map(Hit::from).collect();
        let steps = selected
            .iter()
            .flat_map(|episode| (0..episode.steps.len()).map(move |position| (episode, position)));
        let steps = steps.filter(|(episode, position)| conditions.passes_step(episode, *position));
        let rows: Vec<Row> = steps
            .map(|(episode, at)| row(&self.observation, episode, at, &episode.steps[at].observation))
            .collect();
        answers::check(&hits, &rows, self.limit, false, &("search", self));

        self.check_continuations(world, model, snapshot)
    }

    fn check_continuations(&self, world: &World, model: &Model, snapshot: &Snapshot) -> episodb::Result<()> {
        let mut situation = Situation::new().after(self.history.iter().map(probe));
        situation = with(situation, self.gives[0].then(|| probe(&self.task)), Situation::task);
        situation = with(situation, self.gives[1].then(|| probe(&self.observation)), Situation::observing);
        situation = with(situation, self.now, |situation, now| situation.recency(now, HALF_LIFE));
        situation = with(situation, self.state.as_ref(), Situation::state);
        let [task, observation, actions, recency, state] = self.weights;
        let weights = Weights::new().task(task).observation(observation).history(actions).recency(recency);
        let filter = self.conditions.to_filter();
        let judge = &Judge::new(crate::WordEmbedder(world.dimension), self.one_to_one);
        let query = snapshot.continuations(&situation).weights(weights.state(state)).filter(&filter);
        let query = query.include_failed(self.include_failed).horizon(self.horizon).preceding(self.preceding);
        let query = query.rule(judge.rule()).limit(self.limit);
        let takes_failed = self.include_failed || self.conditions.mentions_outcome();
        let left_out = model
            .0
            .iter()
            .filter(|episode| !takes_failed && episode.failed() && self.conditions.selects(episode));
        assert_eq!(query.failed_left_out()?, left_out.count(), "{self:?}");
        let (found, limit) = match &self.toward {
            Some((goal, pool)) => {
                let (query, pool) = (query.toward(goal).pool(*pool), self.limit.max(*pool));
                let aim = Aim {
                    judge,
                    goal,
                    own: self.state.as_ref(),
                    horizon: self.horizon,
                    include_failed: self.include_failed,
                };
                (aim.whole_pool(query, self.limit, pool, model, self)?, pool)
            }
            None => (query.run()?, self.limit),
        };

        let mut rows = Vec::new();
        for episode in model.0.iter().filter(|episode| takes_failed || !episode.failed()) {
            let can_start = |&position: &usize| {
                let has_state = |at: usize| episode.steps.get(at).is_some_and(|step| step.state.is_some());
                episode.steps[position].has_action()
                    && self.conditions.passes_step(episode, position)
                    && (self.toward.is_none() || has_state(position) && has_state(position + 1))
            };
            let starts = if self.has_more_than_task() || self.toward.is_some() { usize::MAX } else { 1 };
            let merit = Merit::of(episode, model, self.include_failed);
            rows.extend(
                (0..episode.steps.len())
                    .filter(can_start)
                    .take(starts)
                    .map(|at| Row { merit, ..self.score(world, judge, episode, at).row }),
            );
        }
        let hits: Vec<Hit> = found
            .iter()
            .map(|found| hit(found.episode().id(), found.step().position(), found.score()))
            .collect();
        answers::check(&hits, &rows, limit, true, &("next", self));
        for found in &found {
            assert_eq!(found.gain().is_some(), self.toward.is_some());
            self.check_details(world, judge, model.find(found.episode().id()), found);
        }
        Ok(())
    }

    fn check_details(&self, world: &World, judge: &Judge, episode: &ModelEpisode, found: &Continuation) {
        let (position, facets) = (found.step().position(), found.facets());
        let reported = [facets.task, facets.observation, facets.history, facets.recency, facets.state];
        for (reported, expected) in
            reported.into_iter().zip(self.score(world, judge, episode, position).facets)
        {
            let close = reported.zip(expected).map(|(a, b)| (f64::from(a) - b).abs() <= TOLERANCE);
            assert!(close.unwrap_or(reported.is_none() && expected.is_none()), "{facets:?} for {self:?}");
        }
        let following = episode.steps[position..].iter().take(self.horizon);
        let actions: Vec<&str> = following
            .filter_map(|step| step.action.text.as_deref())
            .filter(|text| !text.is_empty())
            .collect();
        assert_eq!(found.actions().collect::<Vec<_>>(), actions);
        let preceding = episode.steps[position.saturating_sub(self.preceding)..position].iter();
        assert!(
            found
                .preceding()
                .iter()
                .map(|step| step.observation())
                .eq(preceding.map(|step| step.observation.text.as_deref()))
        );
        assert_eq!(
            (found.episode().task(), found.episode().outcome()),
            (episode.task.text.as_deref(), episode.outcome)
        );
    }

    /// The recent actions that count, each with how many steps back it is.
    fn lags(&self) -> Vec<(usize, &Content)> {
        let recent = (1..=3).zip(self.history.iter().rev());
        recent.filter(|(_, action)| **action != Content::default() && self.weights[2] > 0.0).collect()
    }

    fn counted_state(&self) -> Option<&State> {
        self.state.as_ref().filter(|state| !state.is_empty() && self.weights[4] > 0.0)
    }

    fn has_more_than_task(&self) -> bool {
        self.gives[1] || !self.lags().is_empty() || self.counted_state().is_some()
    }

    fn score(&self, world: &World, judge: &Judge, episode: &ModelEpisode, position: usize) -> Scored {
        let mut inputs = Vec::new();
        let mut cosine = |query: &Content, stored: Option<&Content>| {
            inputs.push(stored.map(|stored| unit_vector(world, stored)).unwrap_or_default());
            dot(&unit_vector(world, query), &inputs[inputs.len() - 1])
        };
        let ignores_task = self.toward.is_some() && self.has_more_than_task();
        let task = (self.gives[0] && !ignores_task).then(|| cosine(&self.task, Some(&episode.task)));
        let observation =
            self.gives[1].then(|| cosine(&self.observation, Some(&episode.steps[position].observation)));
        let (mut sum, mut total) = (0.0, 0.0);
        for (back, action) in self.lags() {
            let weight = 0.5f64.powi(back as i32);
            sum += weight * cosine(action, position.checked_sub(back).map(|at| &episode.steps[at].action));
            total += weight;
        }
        let decay = |now: f64| {
            episode.time_at(position).map_or(0.0, |time| 0.5f64.powf((now - time).max(0.0) / HALF_LIFE))
        };
        let recency = self.now.filter(|_| self.weights[3] > 0.0).map(decay);
        inputs.push(recency.into_iter().collect());
        let state = self.counted_state().map(|wanted| {
            let stored = episode.steps[position].state.as_ref();
            let ruling = stored.map_or_else(Ruling::default, |stored| judge.judge(wanted, stored));
            inputs.extend(ruling.inputs);
            ruling.reward
        });

        let facets = [task, observation, (total > 0.0).then(|| sum / total), recency, state];
        let given = || {
            facets.iter().zip(self.weights).filter_map(|(score, weight)| Some(((*score)?, f64::from(weight))))
        };
        let score = given().map(|(score, weight)| score * weight).sum::<f64>()
            / given().map(|(_, weight)| weight).sum::<f64>();
        Scored {
            facets,
            row: Row { id: episode.id.clone(), position, score, inputs, merit: Merit::default() },
        }
    }
}
