//! The `episodb` binary, run as a user runs it. These are one program because linking is slow.

mod import;
mod models;
mod queries;
mod real_data;
mod sandbox;
mod terminal;
mod upkeep;
