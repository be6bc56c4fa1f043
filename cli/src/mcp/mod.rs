//! The MCP server. Its doc comments are what a model reads about the tools.

mod arguments;
mod server;
mod tools;

pub use tools::Memory;
