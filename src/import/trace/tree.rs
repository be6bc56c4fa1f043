//! Which spans of a trace enclose which.

use std::collections::HashMap;

use super::span::{Role, Span};

/// How far up a span's ancestors are followed. It also ends a loop among them.
const DEPTH: usize = 256;

pub(super) struct Tree<'a> {
    pub spans: &'a [Span],
    /// The first span that has no parent. A trace that is still under way has none.
    pub root: Option<&'a Span>,
    parents: Vec<Option<usize>>,
}

impl<'a> Tree<'a> {
    pub fn new(spans: &'a [Span]) -> Self {
        let by_id: HashMap<_, _> = spans.iter().zip(0..).map(|(span, index)| (&span.id, index)).collect();
        Self {
            spans,
            root: spans.iter().find(|span| span.parent.is_none()),
            parents: spans.iter().map(|span| by_id.get(span.parent.as_ref()?).copied()).collect(),
        }
    }

    pub fn ancestors(&self, span: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.parents[span], |&above| self.parents[above]).take(DEPTH)
    }

    pub fn nearest(&self, span: usize, role: Role) -> Option<usize> {
        self.ancestors(span).find(|&above| self.spans[above].role == role)
    }

    /// Those ancestors that record the same call again, as a framework does around its SDK.
    pub fn wrappers(&self, span: usize) -> impl Iterator<Item = usize> {
        let within_tool = self.ancestors(span).take_while(|&above| self.spans[above].role != Role::Tool);
        within_tool.filter(|&above| self.spans[above].role == Role::Model)
    }
}
