//! What a caller can say about files that their content does not.

use std::collections::BTreeMap;

use regex::Regex;

use crate::Secrets;
use crate::named::named;

named! {
    /// A layout of episodes. It does not depend on the container: JSON, CSV, Parquet or text.
    Format {
        /// episodb's own.
        Native = "native",
        /// Messages, as a provider or an agent framework writes them.
        Chat = "chat" | "openai" | "anthropic" | "sharegpt",
        /// ReAct text, with `> action` lines or with `Action:` and `Observation:`.
        React = "react",
        /// SWE-agent's `.traj`.
        SweAgent = "swe-agent",
        /// Harbor's Agent Trajectory Interchange Format.
        Atif = "atif",
        /// ScienceWorld's gold paths.
        ScienceWorld = "scienceworld",
        /// AgentInstruct's pairs of state and action.
        AgentInstruct = "agentinstruct",
        /// The RewardPrediction benchmark.
        RewardPrediction = "rewardprediction",
        /// StateFactory's output.
        StateFactory = "statefactory",
        /// Claude Code's transcripts.
        ClaudeCode = "claude-code",
        /// Codex CLI's rollouts.
        Codex = "codex",
        /// Gemini CLI's chats.
        GeminiCli = "gemini-cli",
        /// OpenTelemetry's spans, under the GenAI conventions, OpenInference or OpenLLMetry.
        Otel = "otel",
        /// LangSmith's runs.
        LangSmith = "langsmith",
        /// Langfuse's traces.
        Langfuse = "langfuse",
        /// Inspect AI's logs.
        Inspect = "inspect",
        /// One step a row.
        Table = "table" | "csv",
        /// One episode a record, with a list of steps that are read as a table's rows.
        Nested = "nested",
    }
}

impl Format {
    /// Whether it is a coding agent's log, which shows its episodes and their ids with no other file's help.
    pub(super) fn is_of_coding_agent(self) -> bool {
        matches!(self, Self::ClaudeCode | Self::Codex | Self::GeminiCli)
    }
}

named! {
    /// A part of an episode that a file may keep under a name of its own.
    Field {
        /// The episode's id.
        Id = "id",
        /// Which attempt at its task the episode is. It is added to the id.
        Trial = "trial",
        /// The task.
        Task = "task",
        /// The outcome.
        Outcome = "outcome",
        /// The list of steps or messages, or the ReAct text.
        Steps = "steps",
        /// A step's number, by which rows are put in order.
        Step = "step",
        /// What was seen before the row's action.
        Observation = "observation",
        /// What was seen after it.
        NextObservation = "next_observation",
        /// The action.
        Action = "action",
        /// The reasoning behind it.
        Thought = "thought",
        /// The environment's reward.
        Reward = "reward",
        /// The progress label.
        Progress = "progress",
        /// The step's time.
        Time = "time",
        /// The factorized world state.
        State = "state",
        /// The factorized goal.
        Goal = "goal",
        /// Whether the row ends its episode.
        Done = "done",
    }
}

named! {
    /// What becomes of an episode whose id is taken by a different one.
    OnConflict {
        /// The import fails.
        Fail = "fail",
        /// The one that has the id stays, and the newcomer is left out.
        Keep = "keep",
        /// The newcomer takes its place.
        Replace = "replace",
        /// Both are kept: the newcomer's id gets an ending that comes from its content.
        Rename = "rename",
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Options {
    pub format: Option<Format>,
    pub fields: BTreeMap<Field, String>,
    pub on_conflict: Option<OnConflict>,
    pub skip_invalid: bool,
    pub states_from_results: bool,
    pub keeps_prompts: bool,
    /// Whether files are watched, so that any of them may be empty or half written.
    pub is_watching: bool,
    pub secrets: Secrets,
    pub task_pattern: Option<Regex>,
    pub action_pattern: Option<Regex>,
}

impl Options {
    pub fn name_of(&self, field: Field) -> Option<&str> {
        self.fields.get(&field).map(String::as_str)
    }
}
