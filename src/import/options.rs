//! What a caller can say about files that their content does not.

use std::collections::BTreeMap;

use crate::named::named;

named! {
    /// A layout of episodes. It does not depend on the container: JSON, CSV, Parquet or text.
    Format {
        /// episodb's own.
        Native = "native",
        /// OpenAI messages, Anthropic content blocks or ShareGPT conversations.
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
        /// One step a row.
        Table = "table" | "csv",
        /// One episode a record, with a list of steps that are read as a table's rows.
        Nested = "nested",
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

#[derive(Debug, Default)]
pub(super) struct Options {
    pub format: Option<Format>,
    pub fields: BTreeMap<Field, String>,
    pub on_conflict: Option<OnConflict>,
    pub skip_invalid: bool,
    pub states_from_results: bool,
}

impl Options {
    pub fn name_of(&self, field: Field) -> Option<&str> {
        self.fields.get(&field).map(String::as_str)
    }
}
