//! Speaks HTTP to the hub.

use std::fmt::Display;
use std::io::Read;
use std::time::Duration;

use safetensors::SafeTensors;
use serde::de::IgnoredAny;
use ureq::http::header::{AUTHORIZATION, LOCATION};
use ureq::http::{Method, Request, Response, Uri};
use ureq::{Agent, Body};

use super::name::{ModelName, is_commit};
use super::{Hub, Progress};
use crate::embed::ModelError;
use crate::embed::files::{CONFIG, WEIGHTS};
use crate::http::{self, Fault, Retries};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// Long, because a mirror may fetch a whole file before it sends any of it.
const STALL_TIMEOUT: Duration = Duration::from_secs(120);
const BRIEF_TIMEOUT: Duration = Duration::from_secs(3);
const BYTES_PER_REPORT: u64 = 256 * 1024;
const LARGEST_FILE: u64 = 4 << 30;
const MOST_REDIRECTS: usize = 10;
const COMMIT_HEADER: &str = "x-repo-commit";

pub(super) struct Client<'a> {
    agent: Agent,
    hub: &'a Hub,
    token: Option<String>,
    retries: Retries,
}

/// Why one attempt at a request failed.
struct Failure {
    error: ModelError,
    fault: Option<Fault>,
}

impl<'a> Client<'a> {
    pub fn new(hub: &'a Hub) -> Self {
        let config =
            http::settings().timeout_connect(Some(CONNECT_TIMEOUT)).timeout_per_read(Some(STALL_TIMEOUT));
        Self { agent: config.build().new_agent(), hub, token: hub.token.read(), retries: Retries::default() }
    }

    /// A client with a short timeout and no retries, for files that the caller can do without.
    pub fn impatient(hub: &'a Hub) -> Self {
        let agent = http::settings().timeout_global(Some(BRIEF_TIMEOUT)).build().new_agent();
        Self {
            agent,
            hub,
            token: hub.token.read(),
            retries: Retries { count: Some(0), ..Retries::default() },
        }
    }

    /// Asks which commit a branch or tag stands for.
    pub fn commit_of(&self, name: ModelName) -> Result<String, ModelError> {
        let url = self.url(name, CONFIG);
        let response = self.send(&Method::HEAD, &url)?;
        let commit = response.headers().get(COMMIT_HEADER).and_then(|value| value.to_str().ok());
        let commit = commit.filter(|commit| is_commit(commit));
        commit.map(String::from).ok_or_else(|| failure(&url, "the answer names no commit"))
    }

    /// None if the model has no such file.
    pub fn download_optional(
        &self,
        name: ModelName,
        file: &'static str,
    ) -> Result<Option<Vec<u8>>, ModelError> {
        match self.download(name, file) {
            // The hub also answers so if the whole model is private or gated, so check that its config is
            // reachable.
            Err(ModelError::Unavailable { status: 403 | 404, .. }) => {
                self.send(&Method::HEAD, &self.url(name, CONFIG)).map(|_| None)
            }
            result => result.map(Some),
        }
    }

    pub fn download(&self, name: ModelName, file: &'static str) -> Result<Vec<u8>, ModelError> {
        let url = self.url(name, file);
        let body = self.send(&Method::GET, &url)?.into_body();
        let total = body.content_length();
        let mut reader = body.into_with_config().limit(LARGEST_FILE).reader();
        let mut bytes = Vec::new();
        loop {
            (self.hub.report)(Progress { file, received: bytes.len() as u64, total });
            let read = reader.by_ref().take(BYTES_PER_REPORT).read_to_end(&mut bytes);
            if read.map_err(|cause| failure(&url, cause))? == 0 {
                break;
            }
        }
        // Parsing catches what HTTP cannot: a body of unstated length cut short, or a proxy's login page.
        let flaw = match file {
            WEIGHTS => SafeTensors::read_metadata(&bytes).err().map(|cause| cause.to_string()),
            _ => serde_json::from_slice::<IgnoredAny>(&bytes).err().map(|cause| cause.to_string()),
        };
        match flaw {
            Some(flaw) => Err(failure(&url, format!("what arrived is not the whole file ({flaw})"))),
            None => Ok(bytes),
        }
    }

    fn url(&self, name: ModelName, file: &str) -> String {
        let endpoint = self.hub.endpoint.trim_end_matches('/');
        format!("{endpoint}/{}/resolve/{}/{file}", name.repository, name.revision)
    }

    fn send(&self, method: &Method, url: &str) -> Result<Response<Body>, ModelError> {
        let cancelled = |source| Failure { error: ModelError::Cancelled { source }, fault: None };
        let announce = |wait| (self.hub.on_wait)(wait).map_err(cancelled);
        let send = |token| {
            let attempt = || self.attempt(method, url, token);
            self.retries.run(attempt, |failure| failure.fault, announce).map_err(|failure| failure.error)
        };
        match send(self.token.as_deref()) {
            // The hub refuses an expired token even for a public model.
            Err(ModelError::Unavailable { status: 401, .. }) if self.token.is_some() => send(None),
            result => result,
        }
    }

    fn attempt(&self, method: &Method, url: &str, token: Option<&str>) -> Result<Response<Body>, Failure> {
        let response = self.follow(method, url, token)?;
        let status = response.status().as_u16();
        let error = match status {
            ..=399 => return Ok(response),
            401 | 403 | 404 => ModelError::Unavailable { url: without_password(url), status },
            _ => failure(url, format_args!("the hub answered {status}")),
        };
        let fault = Fault::Status { status, retry_after: http::retry_after(response.headers()) };
        Err(Failure { error, fault: http::is_transient(status).then_some(fault) })
    }

    /// Follows redirects. ureq would use one proxy for all of them, and take the token to another port.
    fn follow(&self, method: &Method, url: &str, token: Option<&str>) -> Result<Response<Body>, Failure> {
        let lasting = |reason: &dyn Display| Failure { error: failure(url, reason), fault: None };
        let hub: Uri = url.parse().map_err(|cause| lasting(&cause))?;
        let mut address = hub.clone();
        for _ in 0..=MOST_REDIRECTS {
            let proxy = http::proxy_for(&address).map_err(|variable| {
                lasting(&format_args!("{variable} is not the address of an HTTP, HTTPS or SOCKS proxy"))
            })?;
            let mut request = Request::builder().method(method).uri(&address);
            if let Some(token) = token.filter(|_| origin(&address) == origin(&hub)) {
                request = request.header(AUTHORIZATION, format!("Bearer {token}"));
            }
            let request = self.agent.configure_request(request.body(()).map_err(|cause| lasting(&cause))?);
            let response = self.agent.run(request.proxy(proxy).build()).map_err(|cause| Failure {
                fault: Some(if http::is_broken(&cause) { Fault::NoAnswer } else { Fault::Unreachable }),
                error: failure(url, cause),
            })?;
            // Stop at the answer that names the commit: the file store that it redirects to does not.
            let is_answered = method == Method::HEAD && response.headers().contains_key(COMMIT_HEADER);
            if is_answered || !response.status().is_redirection() {
                return Ok(response);
            }
            let location = response.headers().get(LOCATION).and_then(|location| location.to_str().ok());
            address = location
                .and_then(|location| resolve(&address, location))
                .ok_or_else(|| lasting(&"a redirect leads nowhere"))?;
        }
        Err(lasting(&"there are too many redirects"))
    }
}

fn origin(address: &Uri) -> Option<String> {
    Some(format!("{}://{}", address.scheme()?, address.authority()?))
}

/// The address that a `Location` header stands for, in the answer to `base`.
fn resolve(base: &Uri, location: &str) -> Option<Uri> {
    let whole = match location.split_once('/') {
        Some((scheme, _)) if scheme.ends_with(':') => location.to_owned(),
        Some(("", rest)) if rest.starts_with('/') => format!("{}:{location}", base.scheme()?),
        Some(("", _)) => origin(base)? + location,
        _ => format!("{}{}/{location}", origin(base)?, base.path().rsplit_once('/')?.0),
    };
    whole.parse().ok()
}

/// `url` without any user and password, for messages.
pub(super) fn without_password(url: &str) -> String {
    match (url.split_once("://"), url.rsplit_once('@')) {
        (Some((scheme, _)), Some((_, rest))) => format!("{scheme}://{rest}"),
        (_, split) => split.map_or(url, |(_, rest)| rest).to_owned(),
    }
}

fn failure(url: &str, reason: impl Display) -> ModelError {
    ModelError::Download { url: without_password(url), reason: reason.to_string() }
}
