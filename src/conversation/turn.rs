//! Who spoke, and what they said.

use std::collections::HashSet;
use std::mem::replace;

use serde::{Deserialize, Serialize};

use super::Reply;

#[derive(Serialize, Deserialize)]
pub(crate) enum Turn {
    System(String),
    User(String),
    Agent(Reply),
    /// What a tool or an environment answered, and the id of the call if it is known.
    Result {
        call: Option<String>,
        text: String,
    },
}

impl Turn {
    /// What the agent was told, by a user or a tool.
    pub fn heard(&self) -> Option<&str> {
        if let Self::User(text) | Self::Result { text, .. } = self { Some(text) } else { None }
    }

    pub fn reply_mut(&mut self) -> Option<&mut Reply> {
        if let Self::Agent(reply) = self { Some(reply) } else { None }
    }
}

/// Joins the messages that are parts of one turn: a thought and what follows it, or parallel calls.
pub(crate) fn gathered(turns: Vec<Turn>) -> Vec<Turn> {
    let mut answered_together = vec![false; turns.len()];
    let (mut answers, mut is_fresh) = (HashSet::new(), false);
    for (index, turn) in turns.iter().enumerate().rev() {
        match turn {
            Turn::Agent(reply) => {
                let ids = reply.calls.iter().filter_map(|call| call.id.as_ref());
                answered_together[index] = ids.filter(|id| answers.remove(id)).count() > 0;
                is_fresh = false;
            }
            other => {
                if !replace(&mut is_fresh, true) {
                    answers = HashSet::new();
                }
                if let Turn::Result { call: Some(id), .. } = other {
                    answers.insert(id);
                }
            }
        }
    }
    let (mut gathered, mut is_waiting, mut last_reply) = (Vec::<Turn>::new(), false, 0);
    for (turn, is_answered) in turns.into_iter().zip(answered_together) {
        let is_adjacent = last_reply + 1 == gathered.len();
        match (gathered.get_mut(last_reply), turn) {
            // A call may be answered before the model has written the next one of the same reply.
            (Some(Turn::Agent(last)), Turn::Agent(next))
                if next.id.is_some() && next.id == last.id
                    || is_adjacent && (next.continues || is_waiting || last.is_silent()) =>
            {
                last.absorb(next);
                is_waiting |= is_answered;
            }
            (_, turn) => {
                if let Turn::Agent(_) = turn {
                    last_reply = gathered.len();
                }
                gathered.push(turn);
                is_waiting = is_answered;
            }
        }
    }
    gathered
}
