//! Results as bytes, which another process can read without the database.
//!
//! The bytes are a line of JSON that says what the result is, and then a database of the episodes that it refers
//! to. So a result that is read back has every method of the original, vectors included.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::found::Found;
use crate::catalog::Catalog;
use crate::error::{Error, Result};
use crate::json::Json;
use crate::storage::Writer;
use crate::write::{Changes, Copier, Indexing};
use crate::{
    Argument, Briefing, Continuation, Database, EpisodeHit, EpisodeView, FacetScores, Gain, Snapshot,
    StepHit, StepView, Suggestion, TextField, TextHit, ToolCall,
};

#[derive(Serialize, Deserialize)]
enum Saved {
    Continuation {
        at: Mark,
        penalty: f32,
        /// As bits, since they may be infinite.
        outcomes: [u64; 2],
        facets: FacetScores,
        gain: Option<Gain>,
        preceding: usize,
        following: usize,
        horizon: usize,
    },
    Suggestion {
        action: String,
        score: f32,
        confidence: Option<f32>,
        call: Option<SavedCall>,
        evidence: Vec<Mark>,
    },
    Episode {
        episode: String,
        score: f32,
    },
    Briefing(Briefing),
    Step(Mark),
    Text(Mark, TextField, (String, Vec<f32>)),
    Match(Mark, Option<bool>),
}

/// The tool, what is missing, and each argument's name, JSON and source with its agreement.
#[derive(Serialize, Deserialize)]
struct SavedCall(String, Vec<String>, Vec<([String; 3], f32)>);

impl SavedCall {
    fn of(ToolCall { tool, arguments, missing }: &ToolCall) -> Self {
        let saved =
            |it: &Argument| ([it.name.clone(), it.value.to_string(), it.source.clone()], it.agreement);
        Self(tool.clone(), missing.clone(), arguments.iter().map(saved).collect())
    }

    fn read(self) -> Result<ToolCall> {
        let argument = |([name, json, source], agreement): ([String; 3], f32)| {
            Some(Argument {
                value: Json(serde_json::from_str(&json).ok()?).value().ok()?,
                name,
                source,
                agreement,
            })
        };
        let arguments = self.2.into_iter().map(argument).collect::<Option<_>>().ok_or_else(unreadable)?;
        Ok(ToolCall { tool: self.0, missing: self.1, arguments })
    }
}

#[derive(Serialize, Deserialize)]
struct Mark {
    episode: String,
    position: usize,
    score: f32,
}

impl Found {
    /// The result and the whole of its episodes, for [`from_bytes`](Self::from_bytes) of this release.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut episodes = BTreeMap::new();
        let mut mark = |episode: &EpisodeView, position, score| {
            episodes.insert(episode.cursor(), episode.clone());
            Mark { episode: episode.id().into(), position, score }
        };
        let mut mark_step = |hit: &StepHit| mark(&hit.episode, hit.step.position(), hit.score);
        let saved = match self {
            Self::Continuation(hit) => Saved::Continuation {
                at: mark(&hit.episode, hit.step().position(), hit.score),
                penalty: hit.penalty,
                outcomes: [hit.counted_outcome, hit.full_outcome].map(f64::to_bits),
                facets: hit.facets,
                gain: hit.gain,
                preceding: hit.matched,
                following: hit.window.len() - hit.matched,
                horizon: hit.horizon,
            },
            Self::Suggestion(Suggestion { action, score, confidence, call, evidence }) => Saved::Suggestion {
                action: action.clone(),
                score: *score,
                confidence: *confidence,
                call: call.as_ref().map(SavedCall::of),
                evidence: evidence.iter().map(mark_step).collect(),
            },
            Self::Episode(hit) => {
                Saved::Episode { episode: mark(&hit.episode, 0, hit.score).episode, score: hit.score }
            }
            Self::Briefing(briefing) => Saved::Briefing(briefing.clone()),
            Self::Step(hit) => Saved::Step(mark_step(hit)),
            Self::Text(hit) => {
                let at = mark(hit.episode(), hit.step().map_or(0, StepView::position), hit.score());
                Saved::Text(at, hit.field(), (*hit.query).clone())
            }
            Self::Match(hit) => Saved::Match(mark_step(hit), hit.met),
        };
        let line = serde_json::to_vec(&saved).map_err(|cause| Error::Write { source: cause.into() })?;
        Ok([line, vec![b'\n'], database_of(&Vec::from_iter(episodes.into_values()))?].concat())
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut parts = bytes.splitn(2, |&byte| byte == b'\n');
        let saved = serde_json::from_slice(parts.next().unwrap_or_default()).map_err(|_| unreadable())?;
        let snapshot = Database::from_bytes(parts.next().unwrap_or_default().to_vec())?.snapshot()?;
        Ok(match saved {
            Saved::Continuation { at, penalty, outcomes, facets, gain, preceding, following, horizon } => {
                let episode = snapshot.require(&at.episode)?;
                let first = at.position.checked_sub(preceding).ok_or_else(unreadable)?;
                let window =
                    episode.found_steps(first..at.position.saturating_add(following), at.position)?;
                let ([counted_outcome, full_outcome], score, matched) =
                    (outcomes.map(f64::from_bits), at.score, preceding);
                window.get(matched).ok_or_else(unreadable)?;
                Self::Continuation(Continuation {
                    episode,
                    score,
                    penalty,
                    counted_outcome,
                    full_outcome,
                    facets,
                    gain,
                    window,
                    matched,
                    horizon,
                })
            }
            Saved::Suggestion { action, score, confidence, call, evidence } => {
                let evidence =
                    evidence.into_iter().map(|mark| mark.find(&snapshot)).collect::<Result<_>>()?;
                Self::Suggestion(Suggestion {
                    action,
                    score,
                    confidence,
                    call: call.map(SavedCall::read).transpose()?,
                    evidence,
                })
            }
            Saved::Episode { episode, score } => {
                Self::Episode(EpisodeHit { episode: snapshot.require(&episode)?, score })
            }
            Saved::Briefing(briefing) => Self::Briefing(briefing),
            Saved::Step(mark) => Self::Step(mark.find(&snapshot)?),
            Saved::Text(at, field, query) => Self::Text(TextHit::new(
                snapshot.require(&at.episode)?,
                at.position,
                at.score,
                field,
                query.into(),
            )?),
            Saved::Match(mark, met) => Self::Match(StepHit { met, ..mark.find(&snapshot)? }),
        })
    }
}

impl EpisodeView {
    /// A database of this episode alone, embeddings included, for [`Database::from_bytes`].
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        database_of(std::slice::from_ref(self))
    }
}

impl Mark {
    fn find(self, snapshot: &Snapshot) -> Result<StepHit> {
        let episode = snapshot.require(&self.episode)?;
        let step =
            episode.steps_in(self.position..self.position.saturating_add(1))?.pop().ok_or_else(unreadable)?;
        Ok(StepHit { episode, step, score: self.score, met: None })
    }
}

fn unreadable() -> Error {
    Error::invalid("the bytes", "they are no result that this release wrote")
}

/// The episodes are those of one commit.
fn database_of(episodes: &[EpisodeView]) -> Result<Vec<u8>> {
    let nothing = Catalog::default();
    let source = episodes.first().map_or(&nothing, EpisodeView::catalog);
    // Rounded vectors must not come to pass for exact ones.
    let empty = if source.dictionary.is_reduced { Catalog::reduced() } else { Catalog::default() };
    let mut changes = Changes::new(Writer::in_memory()?, empty, None)?;
    Copier::extract(source, &Vec::from_iter(episodes.iter().map(EpisodeView::head)), &mut changes)?;
    let commit = changes.commit_indexed(Indexing::Off)?.commit.clone();
    let mut bytes = vec![0; commit.end() as usize];
    commit.file.read_at(0, &mut bytes).map(|_| bytes)
}
