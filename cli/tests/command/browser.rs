//! Using a page in headless Chromium.

use std::path::PathBuf;
use std::{env, fs};

use serde_json::Value;

use crate::sandbox::Sandbox;

/// What a script may call. Keys go to the element that has the focus, as real ones do.
const HELPERS: &str = r#"
const $ = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)].map((element) => element.textContent);
const settle = () => new Promise((done) => setTimeout(done, 50));
const click = (selector) => ($(selector).click(), settle());
const press = (key) => (document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true })), settle());
const enter = (selector, value) => (($(selector).value = value), $(selector).dispatchEvent(new Event("input")));
const unfold = async () => {
  // Opening one makes those inside it.
  while ($("details:not([open])")) document.querySelectorAll("details").forEach((one) => (one.open = true)), await settle();
};
const follow = (selector, words) => ([...document.querySelectorAll(selector)].find((one) => one.textContent.includes(words)).click(), settle());
const back = () => new Promise((done) => (addEventListener("popstate", done, { once: true }), history.back())).then(settle);
const errors = [];
addEventListener("error", ({ message }) => errors.push(message));
addEventListener("securitypolicyviolation", ({ blockedURI }) => errors.push(blockedURI));
const answer = (result) => {
  const json = JSON.stringify({ result, errors });
  document.documentElement.textContent = json.replace(/[^ -~]|[<>&]/g, (c) => "\\u" + c.charCodeAt().toString(16).padStart(4, 0));
};
"#;

fn chromium() -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    let find = |name| env::split_paths(&path).map(|folder| folder.join(name)).find(|file| file.is_file());
    let found = || ["chromium-headless-shell", "chromium"].into_iter().find_map(find);
    env::var_os("CHROMIUM").map(Into::into).or_else(found).expect("put chromium on the PATH, or set CHROMIUM")
}

/// The script of axe-core, which defines `axe`.
pub fn axe() -> String {
    let usual = concat!(env!("CARGO_MANIFEST_DIR"), "/../target/axe/node_modules/axe-core/axe.min.js");
    let path = env::var_os("AXE_CORE").unwrap_or(usual.into());
    fs::read_to_string(path).expect("install axe-core as docs/testing.md says, or set AXE_CORE") + "\n;"
}

/// Opens the sandbox's `page`, which may end in a `#fragment`, in a window of `width`, and returns what `script`, an async function's body, does.
#[track_caller]
pub fn visit(sandbox: &Sandbox, page: &str, width: usize, script: &str) -> Value {
    let run =
        format!("(async () => {{ {script} }})().catch((error) => errors.push(error.stack)).then(answer)");
    let (page, fragment) = page.split_once('#').unwrap_or((page, ""));
    let page = String::from_utf8(sandbox.read(page)).unwrap();
    sandbox.write("visited.html", format!("{page}<script>{{ {HELPERS} {run} }}</script>"));
    // Chromium does not start as root with its sandbox.
    let command = format!(
        "\"$CHROMIUM\" --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
         --disable-component-update --disable-sync $([ $(id -u) = 0 ] && echo --no-sandbox) \
         --user-data-dir=\"$PWD/profile\" --window-size={width},800 --virtual-time-budget=20000 \
         --dump-dom \"file://$PWD/visited.html#$FRAGMENT\""
    );
    let output =
        sandbox.shell(&command).env("CHROMIUM", chromium()).env("FRAGMENT", fragment).output().unwrap();
    let dom = String::from_utf8_lossy(&output.stdout);
    let json = dom.split(['<', '>']).find_map(|part| serde_json::from_str::<Value>(part).ok());
    let mut json = json.unwrap_or_else(|| panic!("no answer: {}", String::from_utf8_lossy(&output.stderr)));
    assert_eq!(json["errors"], Value::Array(Vec::new()));
    json["result"].take()
}
