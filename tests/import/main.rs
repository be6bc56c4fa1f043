//! Trajectory files in and out, through the library.

mod agents;
mod blocks;
mod chat;
mod common;
mod damage;
mod files;
mod native;
mod outcomes;
mod preambles;
mod react;
mod react_logs;
mod replies;
mod requests;
mod reward_prediction;
mod states;
mod table_groups;
mod tables;
mod times;
mod tool_results;
mod workload;
