//! Reading the characters that a log spells in a roundabout way: JSON's escapes, and a terminal's codes.

/// What the backslashes at the start of `bytes` stand for, and how many bytes that takes.
///
/// JSON inside JSON doubles its backslashes, so any number of them counts as one.
pub(super) fn unescape(bytes: &[u8]) -> (char, usize) {
    let slashes = bytes.iter().take_while(|&&byte| byte == b'\\').count();
    match &bytes[slashes..] {
        [b'n', ..] => ('\n', slashes + 1),
        [b'r', ..] => ('\r', slashes + 1),
        [b't', ..] => ('\t', slashes + 1),
        [b'x', b'1', b'b', b'[' | b'(', ..] | [b'0', b'3', b'3', b'[' | b'(', ..] => ('\x1b', slashes + 3),
        _ => {
            let Some((first, length)) = code_unit(bytes) else { return ('\\', slashes) };
            if let Some(character) = char::from_u32(first.into()) {
                return (character, length);
            }
            let pair = code_unit(&bytes[length..]).and_then(|(second, more)| {
                Some((char::decode_utf16([first, second]).next()?.ok()?, length + more))
            });
            pair.unwrap_or((char::REPLACEMENT_CHARACTER, length))
        }
    }
}

fn code_unit(bytes: &[u8]) -> Option<(u16, usize)> {
    let slashes = bytes.iter().take_while(|&&byte| byte == b'\\').count();
    let digits = bytes[slashes..].strip_prefix(b"u")?.get(..4).filter(|_| slashes > 0)?;
    let add = |unit: u16, &digit: &u8| Some(unit << 4 | char::from(digit).to_digit(16)? as u16);
    Some((digits.iter().try_fold(0, add)?, slashes + 5))
}

/// The length of the control sequence, such as `[31m` or `(B`, that follows an escape character; 0 if none does.
pub(super) fn control_sequence(bytes: &[u8]) -> usize {
    let [b'[' | b'(', rest @ ..] = bytes else { return 0 };
    let parameters = rest.iter().take_while(|byte| (b'0'..=b'?').contains(byte)).count();
    if rest.get(parameters).is_some_and(u8::is_ascii_alphabetic) { parameters + 2 } else { 0 }
}
