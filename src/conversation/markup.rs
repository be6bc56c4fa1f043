//! Actions that a model writes into its text, because it is not given tool calls.

use std::collections::BTreeMap;

use regex::Regex;

use super::{Call, Reply, Turn, after, joined};

const FENCE: &str = "```";
/// The elements that hold code to run.
const EXECUTED: &[&str] =
    &["execute", "execute_bash", "execute_ipython", "execute_browse", "mswea_bash_command", "bash_code"];
/// How an environment begins its answer to a command. No person writes so.
const ANSWERS: &[&str] =
    &["<returncode>", "observation:", "execution result", "exitcode:", "<tool_response>"];
/// How a tool's result often begins, and a person's reply seldom does.
const OUTPUTS: &[&str] = &[
    "{",
    "[",
    "<",
    "$ ",
    "```",
    "traceback",
    "error:",
    "output",
    "result",
    "stdout",
    "exit code",
    "exit status",
    "tool ",
    "command ",
    "function ",
];
/// What Cline adds to each user turn: the open files, the time and the cost so far.
const DETAILS: [&str; 2] = ["<environment_details>", "</environment_details>"];

pub(crate) fn looks_like_result(text: &str) -> bool {
    let first_line = text.trim_start().lines().next().unwrap_or_default();
    is_answer(text)
        || OUTPUTS.iter().any(|start| after(first_line, start).is_some())
        || first_line.ends_with("Result:")
}

fn is_answer(text: &str) -> bool {
    ANSWERS.iter().any(|start| after(text.trim_start(), start).is_some())
        || text.trim_end().ends_with("bash-$")
}

/// Finds the actions in a notation that ordinary replies use too, if the conversation shows that they were run.
pub(super) fn read_executed(turns: &mut [Turn]) {
    let heard = |turn: &Turn, test: fn(&str) -> bool| turn.heard().is_some_and(test);
    let is_cline = |text: &str| {
        text.trim_end().ends_with(DETAILS[1])
            || text.starts_with('[') && text.lines().next().is_some_and(|line| line.ends_with("] Result:"))
    };
    let runs_elements = turns.iter().any(|turn| heard(turn, is_cline));
    let runs_code = turns.windows(2).any(|pair| {
        let has_code =
            |reply: &Reply| !reply.acts() && reply.texts.iter().any(|text| code_block(text).is_some());
        matches!(&pair[0], Turn::Agent(reply) if has_code(reply)) && heard(&pair[1], is_answer)
    });
    for turn in turns {
        match turn {
            Turn::Agent(reply) if reply.acts() => {}
            Turn::Agent(reply) if runs_elements => {
                reply.calls = reply.texts.iter_mut().filter_map(tool_element).collect()
            }
            Turn::Agent(reply) if runs_code => reply.command = reply.texts.iter_mut().find_map(take_code),
            Turn::User(text) if runs_elements && text.trim_end().ends_with(DETAILS[1]) => {
                text.truncate(text[..text.rfind(DETAILS[0]).unwrap_or(text.len())].trim_end().len());
            }
            _ => {}
        }
    }
}

impl Reply {
    /// Finds the actions in a notation that can mean nothing else.
    pub(super) fn read_markup(&mut self) {
        for text in &mut self.texts {
            self.calls.extend(functions(text));
            let is_fenced = text.contains("```mswea_bash_command");
            let marked = || joined(EXECUTED.iter().flat_map(|tag| take_elements(text, tag)));
            if self.calls.is_empty() && self.command.is_none() {
                self.command = { marked }().or_else(|| is_fenced.then(|| take_code(text))?);
            }
        }
    }

    /// Each match is a line of the action: its first group, or all of it if the pattern has none.
    pub(super) fn read_pattern(&mut self, pattern: &Regex) {
        if self.acts() {
            return;
        }
        let all = self.texts.join("\n");
        self.command = joined(matches(pattern, &all).map(str::to_owned));
        if self.acts() {
            self.texts = vec![pattern.replace_all(&all, "").into_owned()];
        }
    }
}

pub(super) fn matches<'t>(pattern: &Regex, text: &'t str) -> impl Iterator<Item = &'t str> {
    crate::pattern::matches(pattern, text).map(|found| found.as_str().trim()).filter(|text| !text.is_empty())
}

/// Takes out what lies between each `open` and `close`. A stop sequence may have cut the last `close` off.
fn take_between(text: &mut String, open: &str, close: &str) -> Vec<String> {
    if !text.contains(open) {
        return Vec::new();
    }
    let (mut found, mut kept) = (Vec::new(), String::new());
    for piece in text.split_inclusive(close) {
        let inside = piece.strip_suffix(close);
        let starts = || piece.match_indices(open).map(|(start, _)| start);
        let begins_line = |&start: &usize| {
            piece[..start].trim_end_matches(' ').chars().last().is_none_or(|last| last == '\n')
        };
        // A tag in the midst of a sentence, or between backticks, is only spoken of.
        let is_used = |&start: &usize| inside.is_some() && !piece[..start].ends_with('`');
        match starts().find(begins_line).or_else(|| starts().last().filter(is_used)) {
            Some(start) => {
                kept.push_str(&piece[..start]);
                found.extend(inside.unwrap_or(piece).get(start + open.len()..).map(str::to_owned));
            }
            None => kept.push_str(piece),
        }
    }
    *text = kept;
    found
}

fn take_elements(text: &mut String, tag: &str) -> Vec<String> {
    let inside = take_between(text, &format!("<{tag}>"), &format!("</{tag}>"));
    inside.iter().map(|inside| inside.trim().to_owned()).collect()
}

/// `<function=name>`, with JSON or with `<parameter=key>` elements inside.
fn functions(text: &mut String) -> Vec<Call> {
    let call = |inside: String| {
        let (name, body) = inside.split_once('>').unwrap_or((&inside, ""));
        let written = take_between(&mut body.to_owned(), "<parameter=", "</parameter>");
        let pairs = written.iter().filter_map(|pair| pair.split_once('>'));
        if written.is_empty() {
            Call::written(None, name.trim(), body.trim())
        } else {
            with_texts(name, pairs)
        }
    };
    let calls: Vec<_> = take_between(text, "<function=", "</function>").into_iter().map(call).collect();
    if !calls.is_empty() {
        *text = text.replace("<tool_call>", "").replace("</tool_call>", "");
    }
    calls
}

fn with_texts<'t>(name: &str, arguments: impl Iterator<Item = (&'t str, &'t str)>) -> Call {
    let arguments: BTreeMap<_, _> =
        arguments.map(|(key, value)| (key.trim(), value.trim_matches(['\r', '\n']))).collect();
    Call::written(None, name.trim(), &serde_json::json!(arguments).to_string())
}

/// Takes out the text's last element, if its children are its arguments.
fn tool_element(text: &mut String) -> Option<Call> {
    let (before, last) = text.rsplit_once("</")?;
    let (name, remark) = last.split_once('>')?;
    let (before, mut rest) = before.split_once(&format!("<{name}>"))?;
    let mut arguments = Vec::new();
    while let Some(child) = rest.trim_start().strip_prefix('<') {
        let (key, child) = child.split_once('>')?;
        let value;
        (value, rest) = child.split_once(&format!("</{key}>"))?;
        arguments.push((key, value));
    }
    let remark = if remark.trim_start().starts_with("[Response interrupted") { "" } else { remark };
    let (call, kept) = (with_texts(name, arguments.into_iter()), [before, remark].concat());
    rest.trim().is_empty().then_some(call).inspect(|_| *text = kept)
}

/// The text before the last code block, the code, and the text after it.
fn code_block(text: &str) -> Option<(&str, &str, &str)> {
    if let Some((before, code)) =
        text.trim_end().strip_suffix("</code>").and_then(|text| text.split_once("<code>"))
    {
        return Some((before, code.trim(), ""));
    }
    // The code may write a file that has fences of its own, so a fence that names a shell is looked for first.
    let shell = ["```mswea_bash_command", "```bash", "```sh"].iter().find_map(|fence| text.find(fence));
    let (before, block) = text.split_at(shell.or_else(|| text[..text.rfind(FENCE)?].rfind(FENCE))?);
    let (code, rest) = block.split_once('\n')?.1.rsplit_once(FENCE)?;
    Some((before, code.trim(), rest)).filter(|_| !code.trim().is_empty())
}

fn take_code(text: &mut String) -> Option<String> {
    let (before, code, rest) = code_block(text)?;
    let code = code.to_owned();
    *text = [before, rest].concat();
    Some(code)
}
