//! The flags that say what a secret is.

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

#[derive(Args)]
pub struct StoringArgs {
    /// Store keys, tokens and passwords, which otherwise become [redacted]
    #[arg(long, conflicts_with = "patterns")]
    keep_secrets: bool,
    #[command(flatten)]
    secrets: SecretArgs,
}

impl StoringArgs {
    pub fn secrets(&self) -> episodb::Result<Secrets> {
        if self.keep_secrets { Ok(Secrets::keep()) } else { self.secrets.secrets() }
    }
}
