//! Keys and tokens that show what they are by how they begin.

use std::ops::Range;
use std::sync::LazyLock;

use super::scan::{is_word, run};

/// What may follow a prefix.
#[derive(Clone, Copy)]
enum Body {
    /// Capitals and digits, of exactly the length given.
    Capitals,
    /// Letters and digits.
    Plain,
    /// Those, `_` and `-`.
    Word,
    /// The same, but the prefix could begin an ordinary name, so it takes a long run with a digit or in both cases.
    Random,
    /// Words between dots or slashes.
    Parts,
}

/// Each prefix, with the least length of what follows it.
const KINDS: &[(&[&str], Body, usize)] = &[
    // Anthropic, OpenAI, OpenRouter and Langfuse.
    (&["sk-ant-", "sk-proj-", "sk-svcacct-", "sk-admin-", "sk-or-", "sk-lf-"], Body::Word, 16),
    (
        &["sk-", "xai-", "pplx-", "tvly-", "gsk_", "r8_", "hf_", "npm_", "nvapi-", "pcsk_", "dapi", "sbp_"],
        Body::Random,
        20,
    ),
    // AWS.
    (&["AKIA", "ASIA", "ABIA"], Body::Capitals, 16),
    // GitHub and GitLab.
    (&["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], Body::Plain, 20),
    (&["github_pat_", "glpat-", "glrt-", "gldt-", "glptt-"], Body::Word, 20),
    // Google.
    (&["AIza"], Body::Word, 30),
    (&["GOCSPX-"], Body::Word, 20),
    (&["ya29."], Body::Parts, 20),
    // Slack, and the hooks of Slack and Discord.
    (&["xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xoxe-", "xoxc-", "xapp-1-"], Body::Word, 16),
    (&["hooks.slack.com/services/", "discord.com/api/webhooks/"], Body::Parts, 30),
    // Stripe.
    (&["sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"], Body::Plain, 16),
    // PyPI, Docker Hub, LangSmith, DigitalOcean, Shopify, Supabase, Linear, Notion, Postman, Grafana, Atlassian and age.
    (
        &[
            "pypi-AgE",
            "dckr_pat_",
            "lsv2_pt_",
            "lsv2_sk_",
            "dop_v1_",
            "shpat_",
            "shpss_",
            "sb_secret_",
            "lin_api_",
        ],
        Body::Word,
        20,
    ),
    (&["ntn_", "PMAK-", "glsa_", "ATATT3", "AGE-SECRET-KEY-"], Body::Random, 24),
    // SendGrid and Vault.
    (&["SG.", "hvs."], Body::Parts, 50),
    // A JSON Web Token.
    (&["eyJ"], Body::Parts, 30),
];

/// Whether a prefix begins with these two bytes, as few words do.
static OPENINGS: LazyLock<Vec<bool>> = LazyLock::new(|| {
    let mut openings = vec![false; 1 << 16];
    let pairs = KINDS.iter().flat_map(|kind| kind.0).filter_map(|prefix| prefix.as_bytes().first_chunk());
    pairs.for_each(|&pair| openings[usize::from(u16::from_le_bytes(pair))] = true);
    openings
});

/// The token that begins in this word of `text`.
pub(super) fn within(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    // An escape or a terminal's colour may run into the token: `\n`, `%3D`, `\u003d`, `[31m`.
    let escape = match word.start.checked_sub(1).map(|before| bytes[before]) {
        Some(b'\\') => {
            if bytes[word.start] == b'u' {
                5
            } else {
                1
            }
        }
        Some(b'%') => 2,
        Some(b'[' | b';') => run(&text[word.start..], |byte| byte.is_ascii_digit()) + 1,
        _ => 0,
    };
    // The parts of a very long word would each be read to its end.
    let parts = word.clone().take(64).filter(|&at| at > word.start && b"_-".contains(&bytes[at - 1]));
    let mut starts = [word.start, word.start + escape]
        .map(|start| (start, false))
        .into_iter()
        .chain(parts.map(|start| (start, true)));
    starts.find_map(|(start, is_inside)| {
        Some(start..start + length(text.get(start..).filter(|_| start < word.end)?, is_inside)?)
    })
}

/// A bot's token has its number, a colon and `AA` before it.
pub(super) fn of_telegram(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    let digits = text[word.clone()].bytes().rev().take_while(u8::is_ascii_digit).count();
    let key = text[word.end..].strip_prefix(":AA").filter(|_| digits >= 8)?;
    Some(run(key, is_word))
        .filter(|length| (30..40).contains(length))
        .map(|length| word.end + 1..word.end + 3 + length)
}

fn length(text: &str, is_inside_word: bool) -> Option<usize> {
    let opening = *text
        .as_bytes()
        .first_chunk()
        .filter(|&&opening| OPENINGS[usize::from(u16::from_le_bytes(opening))])?;
    KINDS.iter().find_map(|&(prefixes, body, least)| {
        let prefix = prefixes
            .iter()
            .find(|prefix| prefix.as_bytes().starts_with(&opening) && text.starts_with(**prefix))?;
        let rest = &text[prefix.len()..];
        let rest = match body {
            Body::Capitals | Body::Plain => &rest[..run(rest, |byte| byte.is_ascii_alphanumeric())],
            Body::Word | Body::Random => &rest[..run(rest, is_word)],
            Body::Parts => parts(rest, prefix.ends_with('/'), *prefix == "eyJ"),
        };
        // A name in camel case has few capitals.
        let is_random = |part: &str| {
            let capitals = part.bytes().filter(u8::is_ascii_uppercase).count();
            part.len() >= least && (part.contains(char::is_numeric) || capitals * 5 >= part.len())
                || part.len() >= 32 && capitals == 0
        };
        let fits = match body {
            Body::Capitals => rest.len() == least && !rest.contains(char::is_lowercase),
            Body::Random => !is_inside_word && rest.split(['-', '_']).any(is_random),
            Body::Parts if *prefix == "eyJ" => rest.split('.').filter(|part| part.len() > 1).count() >= 3,
            _ => true,
        };
        let is_blank = rest.contains("xxxxxxxxxx") || rest.contains("your");
        (rest.len() >= least && fits && !is_blank).then_some(prefix.len() + rest.len())
    })
}

/// At most five, so that a long chain of words is not read again from each.
fn parts(text: &str, by_slashes: bool, is_padded: bool) -> &str {
    let (mut end, separator) = (0, if by_slashes { '/' } else { '.' });
    for _ in 0..5 {
        let start = end + usize::from(end > 0 && text[end..].starts_with(separator));
        let length = run(&text[start..], |byte| is_word(byte) || is_padded && byte == b'=');
        end = if length > 0 { start + length } else { end };
    }
    &text[..end]
}
