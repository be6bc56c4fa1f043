//! Which proxy an address is reached through, by curl's reading of the environment.
//!
//! ureq's own reading takes any scheme's proxy for every address, goes direct if that one is malformed,
//! and knows neither subdomains nor networks in `NO_PROXY`.

use std::env;
use std::net::IpAddr;

use ureq::Proxy;
use ureq::http::Uri;

/// The proxy for `address`, if any. The error names the variable that is unusable, and leaves out its value,
/// which may hold a password.
pub(crate) fn proxy_for(address: &Uri) -> Result<Option<Proxy>, &'static str> {
    let host = address.host().unwrap_or_default();
    if first_set(&["no_proxy", "NO_PROXY"]).is_some_and(|(_, list)| is_listed(host, &list)) {
        return Ok(None);
    }
    let variables = match address.scheme_str() {
        Some("https") => ["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"],
        _ => ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"],
    };
    first_set(&variables).map(|(variable, proxy)| Proxy::new(&proxy).or(Err(variable))).transpose()
}

fn first_set(variables: &[&'static str]) -> Option<(&'static str, String)> {
    let read = |&variable| Some((variable, env::var_os(variable)?.to_string_lossy().trim().to_owned()));
    variables.iter().filter_map(read).find(|(_, value)| !value.is_empty())
}

fn is_listed(host: &str, no_proxy: &str) -> bool {
    let mut entries = no_proxy.split([',', ' ', '\t']).filter(|entry| !entry.is_empty());
    no_proxy == "*"
        || match host.trim_matches(['[', ']']).parse() {
            Ok(address) => entries.any(|network| is_in_network(address, network) == Some(true)),
            Err(_) => entries.any(|domain| is_in_domain(host, domain)),
        }
}

fn is_in_domain(host: &str, domain: &str) -> bool {
    let dotted = |name: &str| format!(".{}", name.trim_matches('.').to_ascii_lowercase());
    dotted(host).ends_with(&dotted(domain))
}

/// Whether `address` is in `network`. `None` unless that is an address of the same family, with an optional
/// prefix length.
fn is_in_network(address: IpAddr, network: &str) -> Option<bool> {
    let (start, prefix) = network.split_once('/').unzip();
    let (differing, bits) = match (address, start.unwrap_or(network).parse().ok()?) {
        (IpAddr::V4(a), IpAddr::V4(b)) => (u128::from(a.to_bits() ^ b.to_bits()) << 96, 32),
        (IpAddr::V6(a), IpAddr::V6(b)) => (a.to_bits() ^ b.to_bits(), 128),
        _ => return None,
    };
    let prefix = prefix.map_or(Ok(bits), str::parse).ok()?;
    Some(prefix <= bits && differing.leading_zeros() >= prefix)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_names_domains_addresses_and_networks() {
        for (host, list, expected) in [
            ("gpu.corp.test", "*", true),
            ("gpu.corp.test", "corp.test", true),
            ("corp.test", ".corp.test", true),
            ("GPU.corp.test.", "other.test , Corp.Test.", true),
            ("mycorp.test", "corp.test", false),
            ("corp.test.other.test", "corp.test.", false),
            ("gpu.corp.test", "*.corp.test", false),
            ("gpu.corp.test", "gpu*,*,,.", false),
            ("10.1.2.3", "10.1.2.3", true),
            ("10.1.2.3", "a.test, 10.0.0.1/8", true),
            ("10.1.2.3", "10.1.2.4/31,10.1.2.30,2.3,10.1.2.3/33,::/0", false),
            ("[fd00::1]", "fd00:0::1", true),
            ("[fd00::1]", "fd00::/8", true),
            ("[fe00::1]", "fd00::/8", false),
        ] {
            assert_eq!(is_listed(host, list), expected, "{host} in {list}");
        }
    }
}
