//! Every query equals a naive f64 scan of a model, through random histories.

use episodb::Database;
use episodb_testkit::{Disk, run_history, seeded_cases};
use proptest::prelude::*;

fn history() -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(any::<u8>(), 0..20_000)
}

proptest! {
    #![proptest_config(seeded_cases(400))]

    #[test]
    fn a_database_in_memory_equals_the_model(bytes in history()) {
        let database = Database::in_memory()?;
        run_history(&bytes, || Ok(database.clone()))?;
    }
}

proptest! {
    #![proptest_config(seeded_cases(60))]

    #[test]
    fn so_does_one_whose_sections_fill_after_a_few_episodes(bytes in history()) {
        let disk = Disk::empty();
        run_history(&bytes, || disk.shrunk_database())?;
    }
}

proptest! {
    #![proptest_config(seeded_cases(20))]

    #[test]
    fn a_file_equals_the_model_through_several_handles(bytes in history()) {
        let folder = tempfile::tempdir()?;
        run_history(&bytes, || Database::open_or_create(folder.path().join("history.epdb")))?;
    }
}
