//! episodb's side of the benchmarks. `benches/run.py` prepares the data, and runs this beside the peers.
//!
//! Usage: `engine BENCHMARK FOLDER [ARGUMENT]`. The figures are printed as one JSON object.

mod ageing;
mod binding;
mod bulk;
mod commits;
mod embedding;
mod index;
mod matrix;
mod measure;
mod next;
mod states;
mod words;

use std::path::Path;

use episodb::Rule;

type Outcome<T = serde_json::Value> = Result<T, Box<dyn std::error::Error>>;

fn main() -> Outcome<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let figures = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["bulk", folder, indexing] => bulk::load(Path::new(folder), indexing == "indexed")?,
        ["embed", folder] => embedding::run(Path::new(folder))?,
        ["next", folder] => next::run(Path::new(folder))?,
        ["index", ref arguments @ ..] => index::run(arguments)?,
        ["binding", folder] => binding::run(Path::new(folder))?,
        ["commits", folder] => commits::run(Path::new(folder))?,
        ["inserts", folder, threads] => commits::inserts(Path::new(folder), threads.parse()?)?,
        ["ageing", folder, distinct] => ageing::run(Path::new(folder), distinct.parse()?)?,
        ["states", folder] => states::load(Path::new(folder))?,
        ["rewards", folder, rule] => states::rewards(Path::new(folder), Rule::new().paper(rule == "paper"))?,
        ["match", folder, rule] => states::matches(Path::new(folder), Rule::new().paper(rule == "paper"))?,
        ["candidates", folder] => states::candidates(Path::new(folder))?,
        ["words", folder, "build"] => words::build(Path::new(folder))?,
        ["words", folder, "search"] => words::search(Path::new(folder))?,
        _ => serde_json::json!("run benches/run.py, which prepares the data for this program"),
    };
    println!("{figures}");
    Ok(())
}
