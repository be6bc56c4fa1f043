//! ReAct text: one episode, or a log of many.

mod boundary;
mod chains;
pub(super) mod splitter;
pub(super) mod transcript;
