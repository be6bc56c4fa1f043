//! What the tools take. An unknown argument is an error, so that a misspelt one cannot change an answer.

use rmcp::schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

type Messages = Vec<Map<String, Value>>;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(crate = "rmcp::schemars")]
pub struct Advise {
    /// What you are trying to do, in a sentence or two.
    pub task: Option<String>,
    /// What you have just seen. Paste an error message exactly.
    pub observation: Option<String>,
    /// Your latest actions, oldest first: each a command, or a tool's name and then its arguments as JSON.
    #[serde(default)]
    pub history: Vec<String>,
    /// In place of the others: the conversation so far, as chat messages.
    pub messages: Option<Messages>,
    /// The most bytes to answer with. The default is 2000.
    pub budget: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(crate = "rmcp::schemars")]
pub struct Search {
    /// Words, an identifier, a path or a line of an error. Words between "double quotes" must stand together.
    pub query: String,
    /// The most hits to give. The default is 8.
    pub limit: Option<usize>,
    /// The most bytes to answer with. The default is 4000.
    pub budget: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(crate = "rmcp::schemars")]
pub struct Show {
    /// The episode's id, as `advise` or `search` gave it.
    pub episode: String,
    /// The step to begin with, counting from 0.
    #[serde(default)]
    pub step: usize,
    /// The most bytes to answer with. The default is 4000. With more, less of each text is cut.
    pub budget: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(crate = "rmcp::schemars")]
pub struct Record {
    /// What you were asked to do.
    pub task: Option<String>,
    /// What you did, in order. Include the attempts that failed, with their exact errors.
    #[serde(default)]
    pub steps: Vec<Step>,
    /// In place of the task and the steps: the whole conversation, as chat messages.
    pub messages: Option<Messages>,
    /// 1 if the task was done, 0 if it failed, or a share between them. Leave it out if you cannot tell.
    pub outcome: Option<f64>,
    /// A name for the episode. With `messages`, give the same one again to store a conversation that has grown.
    pub id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(crate = "rmcp::schemars", inline)]
pub struct Step {
    /// A command, or a tool's name and then its arguments as JSON.
    pub action: String,
    /// What came of it.
    pub result: Option<String>,
}
