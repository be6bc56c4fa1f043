//! The `episodb` binary, run as a user runs it. These are one program because linking is slow.
// They are written in the Unix shell.
#![cfg(unix)]

mod advise;
mod agent_logs;
mod bases;
mod browser;
mod diagnose;
mod eval_reward;
mod factorize;
mod import;
mod import_options;
mod index;
mod manual;
#[path = "../../../tests/llm/mock.rs"]
mod mock;
mod models;
mod new_files;
mod queries;
mod real_advice;
mod real_data;
mod real_logs;
mod real_rewards;
mod report;
mod report_addresses;
mod report_causes;
mod rewards;
mod sandbox;
mod search;
mod served_models;
mod states;
mod suggest;
mod terminal;
mod upkeep;
mod watching;
