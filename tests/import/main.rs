//! Trajectory files in and out, through the library.

mod agents;
mod blocks;
mod chat;
mod coding_agents;
mod common;
mod damage;
mod files;
mod frameworks;
mod growth;
mod native;
mod outcomes;
mod preambles;
mod react;
mod react_logs;
mod replies;
mod requests;
mod reward_prediction;
mod secrets;
mod states;
mod table_groups;
mod tables;
mod times;
mod tool_results;
mod traces;
mod workload;
