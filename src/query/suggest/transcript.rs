//! An episode as terms: a remembered one, or the present one so far.

use std::ops::Range;

use super::history::{History, Signature, Standing};
use super::terms::{Action, Key, OBSERVATION_TERMS, TASK_TERMS, Term, join_all, roots, split_call, terms};

/// What was seen, and then what was done. Either may be empty.
pub(super) struct Turn {
    pub observation: Vec<Term>,
    pub action: Action,
    pub kind: Key,
    /// Where the action's text is. Of a call, only the name is kept.
    pub span: Range<usize>,
    pub signature: Signature,
    pub standing: Standing,
}

#[derive(Default)]
pub(super) struct Transcript {
    /// The texts that all its terms point into.
    text: String,
    pub task: Vec<Term>,
    pub task_key: Key,
    pub turns: Vec<Turn>,
    /// Each verb that it uses, and how often.
    pub verbs: Vec<(Key, u32)>,
    /// Each verb with each stem that it is used on, and how often.
    pub uses: Vec<((Key, Key), u32)>,
    /// The terms that its actions name, without repeats.
    pub arguments: Vec<Term>,
}

impl Transcript {
    /// `steps` are pairs of an observation and an action.
    pub fn new<'a>(task: &str, steps: impl IntoIterator<Item = [&'a str; 2]>) -> Self {
        let (mut transcript, mut history) = Self::begin(task);
        for [observation, action] in steps {
            let mut turn = transcript.read(observation, action, &mut history);
            turn.signature = history.signature(&turn.observation);
            turn.standing = history.standing(&turn.action, &transcript.task, &turn.observation);
            history.take(&turn.action);
            transcript.turns.push(turn);
        }
        let actions =
            || transcript.turns.iter().filter(|turn| !turn.span.is_empty()).map(|turn| &turn.action);
        let uses =
            actions().flat_map(|action| action.arguments().iter().map(|term| (action.verb(), term.stem)));
        let mut arguments: Vec<Term> = actions().flat_map(Action::arguments).copied().collect();
        arguments.sort_by_key(|term| term.key);
        arguments.dedup_by_key(|term| term.key);
        Self { verbs: counted(actions().map(Action::verb)), uses: counted(uses), arguments, ..transcript }
    }

    fn begin(task: &str) -> (Self, History) {
        let (mut transcript, mut history) = (Self::default(), History::default());
        transcript.task = transcript.keep(task, TASK_TERMS);
        transcript.task_key = join_all(transcript.task.iter().map(|term| term.key));
        history.see(&transcript.task);
        (transcript, history)
    }

    fn keep(&mut self, text: &str, most: usize) -> Vec<Term> {
        let start = self.text.len();
        let terms = terms(text, start, most);
        self.text.push_str(&text[..terms.last().map_or(0, |last| last.span().end - start)]);
        terms
    }

    fn read(&mut self, observation: &str, text: &str, history: &mut History) -> Turn {
        let observation = self.keep(observation, OBSERVATION_TERMS);
        history.see(&observation);
        let (start, action) = (self.text.len(), Action::new(text, self.text.len()));
        self.text.push_str(if action.is_call { &text[..action.terms[0].span().len()] } else { text });
        let span = start..self.text.len();
        Turn {
            observation,
            kind: action.kind(),
            action,
            span,
            signature: Signature::default(),
            standing: Standing::default(),
        }
    }

    pub fn text(&self, span: Range<usize>) -> &str {
        &self.text[span]
    }

    pub fn spell(&self, term: &Term) -> &str {
        self.text(term.span())
    }

    pub fn acts_on(&self, term: &Term) -> bool {
        term.is_named_in(&self.arguments)
    }

    /// Roughly the memory that it takes.
    pub fn bytes(&self) -> usize {
        let turn = |turn: &Turn| {
            size_of::<Turn>()
                + size_of::<Term>() * (turn.observation.capacity() + turn.action.operands().len())
        };
        self.text.len() + self.turns.iter().map(turn).sum::<usize>()
    }
}

fn counted<T: Copy + Ord>(items: impl Iterator<Item = T>) -> Vec<(T, u32)> {
    let mut items: Vec<T> = items.collect();
    items.sort_unstable();
    items.chunk_by(T::eq).map(|same| (same[0], same.len() as u32)).collect()
}

/// The texts of the situation. What it gives as vectors is empty here.
pub(super) struct Present<'a> {
    /// Its turns are those that are over.
    pub transcript: Transcript,
    pub observation: Vec<Term>,
    pub history: History,
    /// Whether it is known to be all of its episode so far.
    pub is_whole: bool,
    pub signature: Signature,
    /// How the words of the task, the observation and the last action begin. Only tools are looked for there.
    roots: [Vec<Key>; 3],
    pub admissible: Option<Vec<(&'a str, Action)>>,
}

impl<'a> Present<'a> {
    pub fn new<'p>(
        task: &str,
        past: impl IntoIterator<Item = [&'p str; 2]>,
        observation: &str,
        admissible: Option<&[&'a str]>,
    ) -> Self {
        let (mut transcript, mut history) = Transcript::begin(task);
        let mut last = "";
        for [observation, action] in past {
            last = split_call(action).map_or(action, |(_, arguments)| arguments);

            let turn = transcript.read(observation, action, &mut history);
            history.take(&turn.action);
            transcript.turns.push(turn);
        }
        history.has_gaps =
            history.steps > 0 && transcript.turns.iter().all(|turn| turn.observation.is_empty());
        let roots = [task, observation, last].map(|text| roots(text).take(OBSERVATION_TERMS).collect());
        let observation = transcript.keep(observation, OBSERVATION_TERMS);
        history.see(&observation);
        let admissible = admissible.map(|all| all.iter().map(|&text| (text, Action::new(text, 0))).collect());
        Self {
            is_whole: false,
            signature: history.signature(&observation),
            transcript,
            observation,
            history,
            roots,
            admissible,
        }
    }

    pub fn task(&self) -> &[Term] {
        &self.transcript.task
    }

    /// The actions so far, oldest first.
    pub fn actions(&self) -> impl DoubleEndedIterator<Item = &Action> {
        self.transcript.turns.iter().map(|turn| &turn.action)
    }

    pub fn sees(&self, term: &Term) -> bool {
        term.is_named_in(&self.observation)
    }

    /// Whether anything but the task speaks of `term`.
    pub fn has_met(&self, term: &Term) -> bool {
        let admissible = self.admissible.iter().flatten().map(|(_, action)| action);
        self.sees(term) || self.actions().chain(admissible).any(|action| action.mentions(term))
    }

    pub fn standing(&self, action: &Action) -> Standing {
        self.history.standing(action, self.task(), &self.observation)
    }

    /// The share of the words of a tool's name that the task, the observation and the last action have.
    pub fn speaks_of(&self, text: &str, action: &Action) -> [f32; 3] {
        let name: Vec<Key> = roots(if action.is_call { &text[action.terms[0].span()] } else { "" }).collect();
        let share = |said: &Vec<Key>| name.iter().filter(|root| said.contains(root)).count() as f32;
        self.roots.each_ref().map(|said| share(said) / name.len().max(1) as f32)
    }
}
