//! A random search of the texts, asked of a snapshot and worked out by reading every text of the model.

use std::collections::BTreeSet;

use episodb::{Snapshot, TextField};

use crate::answers::{self, Hit, Merit, Row, dot, unit};
use crate::conditions::Conditions;
use crate::model::Content;
use crate::{Dice, Model, ModelEpisode, World};

#[derive(Clone, Debug)]
pub struct TextQuestion {
    /// One word of a world, or one of its Chinese characters, as it is typed.
    words: Vec<&'static str>,
    is_phrase: bool,
    words_only: bool,
    fields: Vec<TextField>,
    limit: usize,
    conditions: Conditions,
}

/// The words of a world's text.
fn words_of(text: &str) -> Vec<String> {
    let plain = text.to_lowercase().replace('è', "e").replace("机器人", "机 器 人");
    plain.split([' ', '"', '\n']).filter(|word| !word.is_empty()).map(Into::into).collect()
}

impl TextQuestion {
    pub fn draw(world: &World, dice: &mut Dice) -> Self {
        let stock =
            ["go", "TO", "Red", "blue", "mug", "door", "1", "creme", "CRÈME", "器", "a", "b", "absent"];
        let some = |dice: &mut Dice| dice.several(4, |dice| dice.pick(TextField::ALL));
        Self {
            words: (0..=dice.below(3)).map(|_| dice.pick(&stock)).collect(),
            is_phrase: dice.one_in(4),
            words_only: dice.one_in(2),
            fields: dice.maybe(3, some).unwrap_or(TextField::ALL.to_vec()),
            limit: dice.pick(&[3, 1, 2, 10, 1000, 0]),
            conditions: Conditions::draw(world, dice),
        }
    }

    /// Panics at a wrong answer. An error is a fault in the storage.
    pub fn check(&self, world: &World, model: &Model, snapshot: &Snapshot) -> episodb::Result<()> {
        let typed =
            if self.is_phrase { format!("“{}”", self.words.join(" ")) } else { self.words.join(" ") };
        let (wanted, filter) = (words_of(&self.words.join(" ")), self.conditions.to_filter());
        let embedder = world.embedder.filter(|_| !self.words_only && snapshot.info().embedder.is_some());
        let bm25 = Bm25::new(&episodb::unstable::texts(snapshot)?, &wanted);

        let score = |content: &Content, has_vector: bool| {
            let text = content.text.as_deref().unwrap_or_default();
            let (words, is_embedded) = (words_of(text), has_vector && !text.is_empty());
            let cosine = embedder.map(|embedder| {
                let stored = content.vector.clone().or_else(|| is_embedded.then(|| embedder.vector(text)));
                dot(&unit(&embedder.vector(&typed)), &unit(&stored.unwrap_or_default())).max(0.0)
            });
            let (share, has_rare) = bm25.score(&words);
            let score = cosine.map_or(share, |cosine| 0.7 * share + 0.3 * cosine) + f64::from(has_rare);
            let has_phrase = words.windows(wanted.len()).any(|run| run == wanted);
            Some(score).filter(|&score| score > 0.0 && (has_phrase || !self.is_phrase))
        };
        let scores = |episode: &ModelEpisode, position: usize, is_first: bool| {
            let step = episode.steps.get(position).cloned().unwrap_or_default();
            let task = is_first.then(|| score(&episode.task, true)).flatten();
            let thought = score(&Content { text: step.thought, vector: None }, false);
            let all = [task, score(&step.observation, true), score(&step.action, true), thought];
            TextField::ALL
                .iter()
                .zip(all)
                .map(|(field, score)| score.filter(|_| self.fields.contains(field)))
                .collect()
        };
        let mut steps: Vec<(&str, usize, Vec<Option<f64>>)> = Vec::new();
        for episode in model.0.iter().filter(|episode| self.conditions.selects(episode)) {
            let passes = |&at: &usize| episode.steps.is_empty() || self.conditions.passes_step(episode, at);
            let positions = (0..episode.steps.len().max(1)).filter(passes).enumerate();
            steps.extend(positions.map(|(index, at)| (&*episode.id, at, scores(episode, at, index == 0))));
        }
        let row = |(id, position, scores): &(&str, usize, Vec<Option<f64>>)| {
            let score = scores.iter().flatten().copied().reduce(f64::max)?;
            // With vectors, equal scores may come from different ones, and round differently.
            let inputs = vec![vec![if embedder.is_some() { f64::NAN } else { score }]];
            Some(Row { id: (*id).into(), position: *position, score, inputs, merit: Merit::default() })
        };

        let query = snapshot.search_text(&typed).words_only(self.words_only).fields(&self.fields);
        let mut hits = Vec::new();
        for found in query.filter(&filter).limit(self.limit).run()? {
            let (id, position) = (found.episode().id(), found.step().map_or(0, |step| step.position()));
            let step = steps.iter().find(|step| (step.0, step.1) == (id, position));
            let of_field = step.and_then(|step| step.2[found.field() as usize]);
            answers::assert_close(found.score(), of_field.unwrap_or(f64::NAN), &(&found, found.text(), self));
            let snippet = found.snippet();
            let marked = snippet.highlights.iter().flat_map(|range| words_of(&snippet.text[range.clone()]));
            let present = words_of(found.text()).into_iter().filter(|word| wanted.contains(word));
            assert!(marked.eq(present) && snippet.text == found.text(), "{snippet:?} for {self:?}");
            hits.push(Hit { id: id.into(), position, score: found.score() });
        }
        answers::check(&hits, &Vec::from_iter(steps.iter().filter_map(row)), self.limit, false, self);
        Ok(())
    }
}

struct Bm25 {
    /// Each distinct word of the query, with its weight and whether it is rare.
    terms: Vec<(String, f64, bool)>,
    mean_length: f64,
}

impl Bm25 {
    fn new(texts: &BTreeSet<String>, query: &[String]) -> Self {
        let texts = Vec::from_iter(texts.iter().map(|text| words_of_any(text)));
        let term = |word: &String| {
            let having = texts.iter().filter(|words| words.contains(word)).count();
            let most = if query.len() > 3 { 2 } else { (texts.len() / 100).clamp(2, 10) };
            let is_rare = word.chars().count() >= 5 && having <= most;
            (word.clone(), ((texts.len() as f64 + 1.0) / (having as f64 + 0.5)).ln(), is_rare)
        };
        let mean_length = texts.iter().map(Vec::len).sum::<usize>() as f64 / texts.len() as f64;
        Self { terms: BTreeSet::from_iter(query).into_iter().map(term).collect(), mean_length }
    }

    /// The share of the highest possible score, and whether one of `words` is rare.
    fn score(&self, words: &[String]) -> (f64, bool) {
        let (mut sum, mut total, mut has_rare) = (0.0, 0.0, false);
        for (term, weight, is_rare) in &self.terms {
            let count = words.iter().filter(|word| *word == term).count() as f64;
            if count > 0.0 {
                let damping = 1.2 * (0.25 + 0.75 * words.len() as f64 / self.mean_length);
                sum += weight * (0.5 + 0.5 * count / (count + damping));
                has_rare |= is_rare;
            }
            total += weight;
        }
        (sum / total, has_rare)
    }
}

/// The dictionary has the phrases of states too, with their punctuation and escapes.
fn words_of_any(text: &str) -> Vec<String> {
    words_of(&text.replace("\\n", " ").replace(|character: char| character.is_ascii_punctuation(), " "))
}
