"""Writes `characters.bin`: the class of every character, and what it folds to.

Files depend on the table, so it is made once, from Unicode 14.0, which is that of Python 3.11.
"""

import itertools
import struct
import unicodedata
from pathlib import Path

SEPARATOR, IGNORED, JOINER, LOWER, UPPER, DIGIT, UNSPACED, SYMBOL = range(8)
FOLDED_BYTES = 7

Ranges = list[tuple[int, int]]

# Marks that writers often leave out. Those of Indic scripts and Thai are vowels, and stay.
ACCENTS: Ranges = [(0x300, 0x6FF), (0x1AB0, 0x1AFF), (0x1DC0, 0x20FF), (0x3099, 0x309A), (0xFB1E, 0xFE2F)]
ACCENTS += [(0xE0100, 0xE01EF)]
# Thai, Lao, Myanmar, Khmer, Hangul, kana, Bopomofo, Yi and Han.
UNSPACED_SCRIPTS: Ranges = [
    (0xE00, 0xEFF),
    (0x1000, 0x109F),
    (0x1100, 0x11FF),
    (0x1780, 0x17FF),
    (0x2E80, 0xA4CF),
]
UNSPACED_SCRIPTS += [(0xAC00, 0xD7FF), (0xF900, 0xFAFF), (0x20000, 0x3FFFF)]
# Boxes, bars, spinners and the replacement character say nothing.
DECORATIONS: Ranges = [(0x2500, 0x259F), (0x2800, 0x28FF), (0xFFFC, 0xFFFD)]
EMOJI: Ranges = [(0x1F000, 0x1FAFF)]
JOINERS = "_-./\\:@'\u2010\u2011\u2018\u2019\u02bc"
# Letters with a stroke, and others that Unicode does not decompose.
PLAIN = {
    "\u00f8": "o",
    "\u0142": "l",
    "\u0111": "d",
    "\u0127": "h",
    "\u0131": "i",
    "\u00e6": "ae",
    "\u0153": "oe",
}


def is_in(character: str, ranges: Ranges) -> bool:
    return any(first <= ord(character) <= last for first, last in ranges)


def class_of(character: str) -> int:
    category = unicodedata.category(character)
    if character in JOINERS:
        return JOINER
    if (category == "Cf" and character != "\u200b") or (
        category in ("Mn", "Me") and is_in(character, ACCENTS)
    ):
        return IGNORED
    if category == "Nd":
        return DIGIT
    if (category == "So" and not is_in(character, DECORATIONS)) or (
        category == "Cn" and is_in(character, EMOJI)
    ):
        return SYMBOL
    if category[0] not in "LMN" and category != "Cn":
        return SEPARATOR
    if is_in(character, UNSPACED_SCRIPTS):
        return UNSPACED
    return UPPER if category in ("Lu", "Lt") else LOWER


def entry(character: str) -> tuple[int, str]:
    """The character's class, and what it folds to, or the empty text if it stays as it is."""
    kind = class_of(character)
    if kind in (SEPARATOR, IGNORED, JOINER, SYMBOL):
        return kind, ""
    decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    folded = "".join(PLAIN.get(part, part) for part in decomposed if class_of(part) != IGNORED)
    if kind == DIGIT:
        folded = str(unicodedata.digit(character))
    kinds = {class_of(part) for part in folded}
    if not folded:
        return IGNORED, ""
    if kinds == {UNSPACED} and len(folded) == 1:
        kind = UNSPACED
    elif not kinds <= {LOWER, UPPER, DIGIT} or len(folded.encode()) > FOLDED_BYTES:
        return kind, ""
    return kind, "" if folded == character else folded


def table() -> bytes:
    """A record for each range of characters with one entry: its first, its class, and the folded text."""
    ranges = itertools.groupby(range(0x110000), lambda point: entry(chr(point)))
    return b"".join(
        struct.pack("<IB7s", next(points), kind, folded.encode()) for (kind, folded), points in ranges
    )


if __name__ == "__main__":
    if unicodedata.unidata_version != "14.0.0":
        raise SystemExit("this needs Python 3.11, for its version of Unicode")
    Path(__file__).with_suffix(".bin").write_bytes(table())
