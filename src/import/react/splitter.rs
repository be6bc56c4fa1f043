//! Cutting a log of many ReAct episodes apart, a line at a time.
//!
//! An episode ends only when the next one shows itself, which is judged at each label or prompt.

use std::mem::{replace, take};

use super::boundary::{Course, Marker, Opening, heading_number, is_rule};
use super::chains::Chains;
use super::transcript::{self, END_OF_EXAMPLES, is_reset};
use crate::Episode;
use crate::conversation::label::{Label, labelled, prompted};
use crate::conversation::task::task_line;

/// An episode of the log.
pub(in crate::import) struct Piece {
    /// The line that it begins on.
    pub line: u64,
    /// The number in its heading.
    pub number: Option<String>,
    pub episode: Episode,
    /// What was assumed about where it ends.
    pub notes: Vec<&'static str>,
}

#[derive(Default)]
pub(in crate::import) struct Splitter {
    lines: Vec<String>,
    lines_before: u64,
    /// Where the lines since the last label or prompt begin.
    gap: usize,
    course: Course,
    chains: Chains,
    has_acted: bool,
    in_examples: bool,
    /// Whether the episode's first label began with a capital.
    has_capitals: Option<bool>,
    splits_at_rules: bool,
}

impl Splitter {
    /// Takes the next line. If it begins a new episode, returns the previous one.
    pub fn push(&mut self, line: &str) -> Option<Piece> {
        let (line, begins_run) = self.chains.read(line.trim_end());
        let Some(marker) = self.marker(line) else {
            self.add_text(line.to_owned());
            return None;
        };
        let piece = self.end(Some(&marker), begins_run).and_then(|end| self.cut(end));
        self.add_marker(line, &marker);
        piece
    }

    pub fn lines_held(&self) -> usize {
        self.lines.len()
    }

    /// The last episode.
    pub fn finish(mut self) -> Option<Piece> {
        let rule = self.lines[self.gap..].iter().position(|line| is_rule(line));
        let rule = rule.filter(|_| self.splits_at_rules).map(|rule| self.gap + rule);
        let end = self.end(None, false).or(rule).unwrap_or(self.lines.len());
        self.cut(end)
    }

    fn marker<'l>(&self, line: &'l str) -> Option<Marker<'l>> {
        let Some(found) = labelled(line) else {
            return prompted(line).map(|rest| Marker { label: None, number: None, rest });
        };
        let is_quoted =
            !found.is_capital && self.has_capitals == Some(true) && self.course.observed.is_some();
        let number = found.number.filter(|_| matches!(found.label, Label::Thought | Label::Action));
        (!is_quoted).then_some(Marker { label: Some(found.label), number, rest: found.rest })
    }

    fn end(&mut self, next: Option<&Marker>, begins_run: bool) -> Option<usize> {
        if !self.has_acted || self.in_examples {
            return None;
        }
        Some(self.gap + self.course.end(&self.lines[self.gap..], next, begins_run)?)
    }

    fn add_marker(&mut self, line: &str, marker: &Marker) {
        let course = &mut self.course;
        if !self.has_acted && is_reset(marker.rest) {
            course.opening = Some(Opening::Reset);
        } else if !self.has_acted {
            course.opening = course.opening.take().or_else(|| Opening::stated_in(&self.lines[self.gap..]));
            self.has_acted = matches!(marker.label, None | Some(Label::Action | Label::Answer));
        }
        if marker.label == Some(Label::Action) {
            course.number = marker.number;
        }
        course.observed = match marker.label {
            None => Some(String::new()),
            Some(Label::Observation) => Some(marker.rest.to_owned()),
            Some(_) => None,
        };
        self.has_capitals = self.has_capitals.or_else(|| labelled(line).map(|found| found.is_capital));
        self.lines.push(line.to_owned());
        self.gap = self.lines.len();
    }

    fn add_text(&mut self, line: String) {
        if is_rule(&line) {
            self.splits_at_rules |= !self.has_acted;
            self.in_examples = false;
        } else if (!self.has_acted || self.in_examples) && task_line(&line).is_none() {
            let words = line.to_ascii_lowercase();
            if words.contains(END_OF_EXAMPLES) {
                self.course = Course { announcement: self.course.announcement.take(), ..Course::default() };
                (self.in_examples, self.has_acted, self.gap) = (false, false, self.lines.len() + 1);
            } else if (words.contains("here are ") || words.contains("here is "))
                && words.contains(" example")
            {
                self.in_examples = true;
                self.course.announcement.get_or_insert_with(|| line.clone());
            }
        }
        self.lines.push(line);
    }

    /// Ends the episode before line `end` of those held.
    fn cut(&mut self, end: usize) -> Option<Piece> {
        let rest = self.lines.split_off(end);
        let next = Self {
            lines_before: self.lines_before + end as u64,
            chains: take(&mut self.chains),
            splits_at_rules: self.splits_at_rules,
            ..Self::default()
        };
        let Self { lines, lines_before, course, .. } = replace(self, next);
        // In a log that has had no demonstrations, "Here is an example" may just be an observation's last line.
        let may_announce =
            course.announcement.is_some() || rest.iter().any(|line| heading_number(line).is_some());
        rest.into_iter().for_each(|line| self.add_text(line));
        if !may_announce {
            (self.in_examples, self.course.announcement) = (false, None);
        }
        let lines: Vec<_> = lines.iter().map(String::as_str).collect();

        let lead =
            lines.iter().take_while(|line| labelled(line).is_none() && prompted(line).is_none()).count();
        let number = lines[..lead].iter().find_map(|line| heading_number(line));
        // Skip the text above the last rule: it is the program's report on the previous episode.
        let last_rule = lines[..lead].iter().rposition(|line| is_rule(line)).map_or(0, |rule| rule + 1);
        let start = lines[..last_rule].iter().position(|line| task_line(line).is_some()).unwrap_or(last_rule);
        let is_decoration = |line: &str| is_rule(line) || heading_number(line).is_some();
        let start = start + lines[start..lead].iter().take_while(|line| line.is_empty()).count();
        let lead_text = lines[start..lead].iter().filter(|line| !is_decoration(line));
        let text: Vec<_> = lead_text.chain(without_tallies(&lines[lead..])).copied().collect();
        let episode = transcript::episode(&text)?;
        let (line, number) = (lines_before + start as u64 + 1, number.map(str::to_owned));
        Some(Piece { line, number, episode, notes: course.notes })
    }
}

/// Drops the running averages that are printed, in a paragraph of their own, after an episode.
fn without_tallies<'l>(lines: &'l [&'l str]) -> &'l [&'l str] {
    let is_tally =
        |line: &str| line.contains(' ') && line.split_whitespace().all(|word| word.parse::<f64>().is_ok());
    let tail =
        lines.iter().rev().take_while(|line| line.is_empty() || is_rule(line) || is_tally(line)).count();
    let text = lines.len() - tail;
    &lines[..text + lines[text..].iter().take_while(|line| is_tally(line)).count()]
}
