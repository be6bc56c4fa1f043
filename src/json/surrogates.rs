//! Halves of characters, which JavaScript and Python write when a text is cut in the midst of an emoji.

use std::borrow::Cow;

const ESCAPE_BYTES: usize = r"\ud83d".len();

/// `json` with U+FFFD in place of each surrogate that lacks its other half.
pub(super) fn mended(json: &str) -> Cow<'_, str> {
    let unit =
        |at: usize| u16::from_str_radix(json.get(at..at + ESCAPE_BYTES)?.strip_prefix("\\u")?, 16).ok();
    let (mut mended, mut next) = (Cow::Borrowed(json), 0);
    for (at, _) in json.match_indices('\\') {
        if at < next {
            continue;
        }
        next = match unit(at) {
            Some(0xd800..0xdc00) if matches!(unit(at + ESCAPE_BYTES), Some(0xdc00..0xe000)) => {
                at + 2 * ESCAPE_BYTES
            }
            Some(0xd800..0xe000) => {
                mended.to_mut().replace_range(at..at + ESCAPE_BYTES, r"\ufffd");
                at + ESCAPE_BYTES
            }
            _ => at + 2,
        };
    }
    mended
}
