//! A reply whose text is cut up by labels such as `Thought:` and `Action:`.

use std::mem::replace;

use super::joined;
use super::label::{Label, labelled};
use super::reply::{Call, Reply, respond};

const FENCE: &str = "```";
/// Actions that only announce the `Final Answer:` after them.
const ANSWERING: &[&str] = &["answer", "final answer"];

impl Reply {
    /// The labels that lines of the text begin with, and the number of each such line.
    pub(super) fn labels(&self) -> impl Iterator<Item = (usize, Label)> {
        let lines = self.texts.iter().flat_map(|text| text.trim().lines()).enumerate();
        lines.filter_map(|(number, line)| Some((number, labelled(line.trim_start())?.label)))
    }

    /// Splits `Thought:` from `Action:`. A text that names no action stays a plain reply, unless it `is_aside`.
    pub(super) fn read_labels(&mut self, is_aside: bool) {
        if self.acts() || self.labels().all(|(_, label)| matches!(label, Label::Input | Label::Observation)) {
            return;
        }
        let mut text = self.texts.join("\n");
        let has_action = self.labels().any(|(_, label)| label == Label::Action);
        if let Some(space) = text.rfind(" Action:").or_else(|| text.rfind(" ACTION:")).filter(|_| !has_action)
        {
            text.replace_range(space..=space, "\n");
        }
        let (mut thoughts, mut actions) = (Vec::new(), Vec::<(String, String)>::new());
        for (label, text) in sections(&text) {
            match (label, actions.last_mut()) {
                (Label::Action, _) => actions.push((text, String::new())),
                (Label::Input, Some((_, input))) if input.is_empty() => *input = text,
                (Label::Input, Some((name, _))) => {
                    let name = name.clone();
                    actions.push((name, text));
                }
                (Label::Answer, _) if !text.is_empty() => {
                    let announces = |name: &str| ANSWERING.iter().any(|word| word.eq_ignore_ascii_case(name));
                    actions.pop_if(|(name, input)| input.is_empty() && announces(name));
                    actions.push((respond(&text), String::new()));
                }
                // An observation in the agent's own turn is one that it imagined.
                _ => thoughts.push(text),
            }
        }
        actions.retain(|(name, _)| !name.is_empty());
        let mut thought = joined(thoughts).unwrap_or_default();
        if actions.is_empty() && !is_aside {
            let Some((before, code)) = closing_code(&thought) else { return };
            actions.push((code.to_owned(), String::new()));
            thought = before.to_owned();
        }
        self.texts.clear();
        self.thoughts.push(thought);
        if actions.iter().all(|(_, input)| !input.is_empty()) {
            self.calls.extend(actions.iter().map(|(name, input)| Call::written(None, name, input)));
        } else {
            let line = |(name, input): (String, String)| {
                if input.is_empty() { name } else { Call::written(None, &name, &input).action }
            };
            self.command = joined(actions.into_iter().map(line));
        }
    }
}

/// What comes before the first label is a thought.
fn sections(text: &str) -> impl Iterator<Item = (Label, String)> {
    let (mut sections, mut open) = (Vec::new(), (Label::Thought, Vec::new()));
    // The label under which the open code block began.
    let mut fence = None;
    for line in text.lines() {
        let found = labelled(line.trim_start()).filter(|found| match open.0 {
            Label::Thought => !matches!(found.label, Label::Input | Label::Observation),
            Label::Action | Label::Input => !matches!(fence, Some(Label::Action | Label::Input)),
            Label::Observation | Label::Answer => false,
        });
        match found {
            Some(found) => sections.push(replace(&mut open, (found.label, vec![found.rest]))),
            None => open.1.push(line),
        }
        if line.matches(FENCE).count() % 2 == 1 {
            fence = fence.xor(Some(open.0));
        }
    }
    sections.into_iter().chain([open]).map(|(label, lines)| (label, lines.join("\n").trim().to_owned()))
}

/// The text before the only code block, which ends it, and the code.
fn closing_code(text: &str) -> Option<(&str, &str)> {
    let (before, block) = text.strip_suffix(FENCE)?.split_once(FENCE)?;
    let code = block.split_once('\n')?.1.trim();
    (!code.is_empty() && !code.lines().any(|line| line.starts_with(FENCE))).then_some((before, code))
}
