//! What every HTTP client here has in common.

mod proxy;
mod retry;

use std::sync::Arc;

use ureq::Agent;
use ureq::config::ConfigBuilder;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

pub(crate) use self::proxy::proxy_for;
pub use self::retry::Wait;
pub(crate) use self::retry::{Fault, Retries, is_broken, is_transient, retry_after};

/// The base agent settings, which trust the system's certificates. The caller sets the [proxy](proxy_for),
/// and sees every status and redirect.
pub(crate) fn settings() -> ConfigBuilder<AgentScope> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds far sooner than aws-lc")]
    let cryptography = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(cryptography)
        .build();
    Agent::config_builder()
        .tls_config(tls)
        .user_agent(concat!("episodb/", env!("CARGO_PKG_VERSION")))
        .proxy(None)
        .http_status_as_error(false)
        .max_redirects(0)
}
