//! A tokio service in which many agents ask and record at once, over a shipped memory and within a bound.
//!
//! `cargo run --release --features tokio --example service -- local.epdb`. The shipped memory knows three faults.
//! The agents meet a fourth too, which the first to see it finds the fix for, and the later ones remember.

use std::path::PathBuf;
use std::time::Duration;

use episodb::{
    AsyncDatabase, AsyncEmbedder, BuiltinModel, Database, EmbedError, Embedder, EmbedderId, Episode, Result,
    Retention, Step, Upkeep,
};
use tokio::task::JoinSet;

const AGENTS: usize = 50;
const ROUNDS: usize = 3;
/// Each fault and its fix. The last was unknown when the memory was shipped.
const FAULTS: [(&str, &str); 4] = [
    ("The printer reports a paper jam.", "open the rear cover"),
    ("Login fails: the password has expired.", "send a reset link"),
    ("No space is left on the disk.", "empty the trash"),
    ("The VPN rejects the certificate.", "renew the certificate"),
];

/// Stands in for a client of an embedding server.
struct Remote;

impl AsyncEmbedder for Remote {
    fn id(&self) -> EmbedderId {
        BuiltinModel.id()
    }

    async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, EmbedError> {
        tokio::time::sleep(Duration::from_millis(20)).await;
        BuiltinModel.embed(&Vec::from_iter(texts.iter().map(String::as_str)))
    }
}

/// A real service would open a file, or compile one in with `include_database!`.
fn shipped() -> Result<Database> {
    let shipped = Database::options().embedder(BuiltinModel).in_memory()?;
    let ticket = |&(fault, fix): &(&str, &str)| {
        Episode::new(fix).task(fault).step(Step::new().observation(fault).action(fix)).outcome(1.0)
    };
    shipped.insert(FAULTS[..3].iter().map(ticket)).map(|()| shipped)
}

/// Works on one ticket, and returns whether memory had the fix.
async fn agent(memory: AsyncDatabase, (fault, fix): (&str, &str)) -> Result<bool> {
    let mut episode = memory.record(Episode::default().task(fault)).await?;
    episode.observe(fault)?;
    let remembered = episode.best_action(FAULTS.map(|(_, fix)| fix)).await?;
    // Where memory has no answer or a wrong one, a person or a model finds the fix.
    episode.act(fix)?.observe("That fixed it.")?;
    episode.finish(1.0).await?;
    Ok(remembered.as_deref() == Some(fix))
}

/// Returns how many agents of each round had the fix from memory.
async fn serve(path: PathBuf) -> Result<Vec<usize>, Box<dyn std::error::Error>> {
    let options = Database::options().base(shipped()?).async_embedder(Remote).upkeep(Upkeep::Background);
    let memory = AsyncDatabase::open_or_create(options, path).await?;
    memory.run(|database| database.set_retention(Retention::new().max_size(50_000_000))).await?;
    let mut helped = Vec::new();
    for _ in 0..ROUNDS {
        let tickets = FAULTS.into_iter().cycle().take(AGENTS);
        let agents: JoinSet<_> = tickets.map(|ticket| agent(memory.clone(), ticket)).collect();
        helped.push(
            agents.join_all().await.into_iter().map(|had_fix| had_fix.map(usize::from)).sum::<Result<_>>()?,
        );
    }
    Ok(memory.close().await.map(|()| helped)?)
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("give the path of a database")?;
    for (round, helped) in (1..).zip(serve(path.into()).await?) {
        println!("Round {round}: memory had the fix for {helped} of {AGENTS} tickets.");
    }
    Ok(())
}

/// The runtime has one thread, so a call that blocked it would keep the embedder from ever answering.
#[tokio::test]
async fn every_agent_is_recorded_and_the_new_fix_is_learnt() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("local.epdb");
    let helped = serve(path.clone()).await.unwrap();
    assert!(
        (AGENTS * 3 / 4..AGENTS).contains(&helped[0]) && helped[1..] == [AGENTS; ROUNDS - 1],
        "{helped:?}"
    );
    let local = Database::open(path).unwrap().snapshot().unwrap();
    assert_eq!(local.info().episodes as usize, AGENTS * ROUNDS);
}
