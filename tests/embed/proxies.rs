//! Downloading through a proxy on the loopback address.

use std::io::{self, Read};
use std::net::Shutdown;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::hub::{MockHub, NAME};
use super::*;

/// Returns the address of a proxy for SOCKS5 and CONNECT that leads only to `hub`, and its count of connections.
fn proxy_to(hub: &MockHub) -> (String, Arc<AtomicUsize>) {
    let (listener, count) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<AtomicUsize>::default());
    let (address, target) = (listener.local_addr().unwrap().to_string(), hub.url.replace("http://", ""));
    let counted = count.clone();
    thread::spawn(move || {
        for client in listener.incoming() {
            counted.fetch_add(1, Ordering::SeqCst);
            let target = target.clone();
            thread::spawn(move || relay(&client?, &target));
        }
    });
    (address, count)
}

fn relay(mut client: &TcpStream, target: &str) -> io::Result<()> {
    let mut start = [0; 2];
    client.read_exact(&mut start)?;
    if let [5, methods] = start {
        client.read_exact(&mut vec![0; methods.into()])?;
        client.write_all(&[5, 0])?;
        client.read_exact(&mut [0; 10])?;
        client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    } else {
        BufReader::new(client).lines().map_while(Result::ok).find(String::is_empty);
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    }
    let server = TcpStream::connect(target)?;
    thread::scope(|scope| {
        scope.spawn(|| io::copy(&mut { client }, &mut &server));
        io::copy(&mut &server, &mut { client })?;
        client.shutdown(Shutdown::Both)
    })
}

#[test]
fn the_variables_choose_the_route_as_they_do_for_curl() {
    const TEST: &str = "proxies::the_variables_choose_the_route_as_they_do_for_curl";
    for (settings, is_proxied) in [
        ("ALL_PROXY=socks5://PROXY_ADDRESS", true),
        ("all_proxy=socks5h://PROXY_ADDRESS;http_proxy=", true),
        ("http_proxy=PROXY_ADDRESS;ALL_PROXY=ftp://unused", true),
        ("HTTPS_PROXY=http://PROXY_ADDRESS", false),
        ("ALL_PROXY=socks5://PROXY_ADDRESS;NO_PROXY=a.test, 127.0.0.0/8", false),
        ("ALL_PROXY=socks5://PROXY_ADDRESS;NO_PROXY=127.*", true),
    ] {
        let mock = MockHub::serving(&Tiny::new());
        let (proxy, connections) = proxy_to(&mock);
        let settings = settings.replace("PROXY_ADDRESS", &proxy);
        let mut variables: Vec<_> =
            settings.split(';').filter_map(|setting| setting.split_once('=')).collect();
        variables.extend([("HF_ENDPOINT", &*mock.url), ("HF_HOME", mock.cache.path().to_str().unwrap())]);
        if in_child_process(TEST, &variables) {
            SentenceModel::from_hub(NAME).unwrap();
            return;
        }
        let expected = if is_proxied { mock.requests("") } else { 0 };
        assert_eq!(connections.load(Ordering::SeqCst), expected, "{settings}");
    }
}

#[test]
fn a_proxy_that_cannot_be_used_is_not_bypassed() {
    let variables = [("ALL_PROXY", "ftp://me:hunter2@127.0.0.1:1")];
    if in_child_process("proxies::a_proxy_that_cannot_be_used_is_not_bypassed", &variables) {
        let mock = MockHub::serving(&Tiny::new());
        let error = mock.client().load(NAME).unwrap_err().to_string();
        assert!(error.contains("ALL_PROXY is not the address") && !error.contains("hunter2"), "{error}");
        assert_eq!(mock.requests(""), 0);
    }
}
