//! The flag that says which episodes are runs of one task.

use clap::Args;

#[derive(Args)]
pub struct TaskArgs {
    /// The metadata that runs of one task share. May be repeated [default: the likes of task_id]
    #[arg(long = "task-key", value_name = "KEY")]
    pub task_keys: Vec<String>,
}
