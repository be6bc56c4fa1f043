//! MiniLM on one text a call.

use std::path::Path;

use episodb::Embedder;
use episodb::embed::SentenceModel;
use serde_json::json;

use crate::Outcome;
use crate::measure::median_micros;

pub fn run(folder: &Path) -> Outcome {
    let texts: Vec<String> = serde_json::from_slice(&std::fs::read(folder.join("texts.json"))?)?;
    let model = SentenceModel::minilm()?;
    let embed =
        |text: &String| Outcome::Ok(model.embed(&[text]).map_err(|error| error.to_string())?.concat());
    let vectors: Vec<_> = texts.iter().map(embed).collect::<Outcome<_>>()?;
    Ok(json!({"median_us": median_micros(&texts, embed)?, "vectors": vectors}))
}
