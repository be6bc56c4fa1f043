//! The flags that change metadata.

use std::collections::BTreeMap;

use clap::Args;
use episodb::Value;

use crate::filter::pair;

#[derive(Args)]
pub struct MetadataArgs {
    /// Give a metadata key this text. May be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair, group = "changes")]
    set: Vec<(String, String)>,
    /// Remove a metadata key. May be repeated
    #[arg(long, value_name = "KEY", group = "changes")]
    unset: Vec<String>,
}

impl MetadataArgs {
    pub fn changes(&self) -> BTreeMap<String, Option<Value>> {
        let set = self.set.iter().map(|(key, value)| (key.clone(), Some(value.as_str().into())));
        self.unset.iter().map(|key| (key.clone(), None)).chain(set).collect()
    }
}
