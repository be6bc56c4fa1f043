//! Says what others did next after an observation, with no file to open and nothing to download.
//!
//! It is built beside `memory.epdb` and the folder `model`. `docs/shipping.md` says how to make those.

use episodb::embed::{ModelFiles, SentenceModel};
use episodb::{Situation, include_database};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let observation = std::env::args().nth(1).ok_or("give an observation")?;
    let files = ModelFiles::new()
        .config(include_bytes!("../model/config.json"))
        .modules(include_bytes!("../model/modules.json"))
        .sentence_config(include_bytes!("../model/sentence_bert_config.json"))
        .pooling(include_bytes!("../model/1_Pooling/config.json"))
        .tokenizer(include_bytes!("../model/tokenizer.json"))
        .weights(include_bytes!("../model/model.safetensors"));
    // The macro is `include_bytes!`, aligned so that the file is read in place.
    let memory = include_database!("../memory.epdb")?.with_embedder(SentenceModel::from_bytes(files)?)?;

    let snapshot = memory.snapshot()?;
    let hits = snapshot.continuations(&Situation::new().observing(&observation)).limit(1).run()?;
    print!("{}", episodb::render_prompt(&hits, 1000));
    Ok(())
}
