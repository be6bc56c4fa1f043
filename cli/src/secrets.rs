//! The flag that names more secrets.

use clap::Args;
use episodb::Secrets;

#[derive(Args)]
pub struct SecretArgs {
    /// A regular expression for one more kind of secret: its first group is replaced, or else all that it matches
    #[arg(long = "secret-pattern", value_name = "REGEX")]
    patterns: Vec<String>,
}

impl SecretArgs {
    pub fn secrets(&self) -> episodb::Result<Secrets> {
        self.patterns.iter().try_fold(Secrets::new(), |secrets, pattern| secrets.pattern(pattern))
    }
}
