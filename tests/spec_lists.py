"""The words, terms and lists of format-spec.md, for spec_reader.py. It follows that page alone."""

import re
import struct
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import reduce
from itertools import combinations
from typing import Any

Lists = dict[int, list[tuple[int, int]]]

ESCAPE = re.compile(
    r"\\+(?:(?P<space>[nrt])|(?P<terminal>x1b|033)(?=[\[(])"
    r"|u(?P<high>[dD][89abAB][0-9a-fA-F]{2})\\+u(?P<low>[dD][c-fC-F][0-9a-fA-F]{2})|u(?P<unit>[0-9a-fA-F]{4}))?"
    r"|.",
    re.DOTALL,
)
CONTROL = re.compile(r"[\[(][0-?]*[A-Za-z]")
ACCENT = re.compile("[\u0300-\u06ff\u1ab0-\u1aff\u1dc0-\u20ff\u3099\u309a\ufb1e-\ufe2f\U000e0100-\U000e01ef]")
UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u2e80-\ua4cf\uac00-\ud7ff\uf900-\ufaff\U00020000-\U0003ffff]"
)
DECORATION = re.compile("[\u2500-\u259f\u2800-\u28ff\ufffc\ufffd]")
PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"})
# A word, in the classes that `classify` gives: a symbol, an unspaced character, or a run.
WORD = re.compile("s|u|[Aa0][Aa0i]*")
CUT = re.compile("(?<=a)(?=[A0])|(?<=0)(?=[Aa])|(?<=A)(?=0|Aa)")


def classify(character: str) -> str:
    category = unicodedata.category(character)
    if character in "_-./\\:@'\u2010\u2011\u2018\u2019\u02bc":
        return "j"
    if (category == "Cf" and character != "\u200b") or (category in ("Mn", "Me") and ACCENT.match(character)):
        return "i"
    if category == "So" or (category == "Cn" and "\U0001f000" <= character <= "\U0001faff"):
        return " " if DECORATION.match(character) else "s"
    if category == "Nd":
        return "0"
    if category[0] not in "LMN" and category != "Cn":
        return " "
    return "u" if UNSPACED.match(character) else "A" if category in ("Lu", "Lt") else "a"


def fold(character: str) -> tuple[str, str]:
    kind = classify(character)
    if kind == "0":
        return kind, str(unicodedata.digit(character))
    if kind not in "Aau":
        return kind, "" if kind == "i" else character
    parts = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    folded = "".join(part for part in parts if classify(part) != "i").translate(PLAIN)
    kinds = "".join(map(classify, folded))
    if kinds in ("", "u"):
        return kinds or "i", folded
    return kind, folded if set(kinds) <= set("Aa0") and len(folded.encode()) <= 7 else character


def characters(text: str) -> Iterator[tuple[str, str, str]]:
    """Each one's class, folded form and spelling. An escaped line break or tab keeps its letter."""
    at = 0
    while found := ESCAPE.match(text, at):
        at, character = found.end(), "\x1b" if found["terminal"] else found[0][0]
        if units := found["unit"] or found["high"] and found["high"] + found["low"]:
            character = bytes.fromhex(units).decode("utf-16-be", "replace")
        if character == "\x1b" and (control := CONTROL.match(text, at)):
            at = control.end()
            yield "i", "", character
        elif found["space"]:
            yield "e", found["space"] if re.match("[a-z]", text[at : at + 1]) else "", found[0]
        else:
            yield *fold(character), found[0]


def mix(number: int) -> int:
    number %= 2**64
    return (number ^ number >> 32) * 0x9E3779B97F4A7C15 % 2**64 >> 16


def key(term: str) -> int:
    state = 0xCBF29CE484222325
    for byte in term.encode():
        state = (state ^ byte) * 0x100000001B3 % 2**64
    return mix(state)


def pair(first: int, second: int) -> int:
    return mix(first * 0xD6E8FEB86659FD93 + second)


def parts_of(letters: list[tuple[str, str, str]]) -> list[str]:
    kinds = "".join(kind for kind, _, _ in letters)
    folded = [folded for _, folded, _ in letters]
    cuts = [0, *(cut.start() for cut in CUT.finditer(kinds)), len(letters)]
    count, whole = len(cuts) - 1, "".join(folded)
    longest = 0 if count > 8 else 1 if count > 4 and re.search("[0-9]", whole) else count - 1
    spans = combinations(range(len(cuts)), 2)
    parts = ["".join(folded[cuts[first] : cuts[last]]) for first, last in spans if last - first <= longest]
    return [part for part in parts + [whole[2:]] * whole.startswith("0x") if len(part.encode()) > 1]


def terms(text: str) -> tuple[Counter[int], int]:
    """The count of each of a text's keys, and its number of words."""
    read = list(characters(text))
    kinds = "".join(kind for kind, _, _ in read)
    words = list(WORD.finditer(kinds))
    whole: list[int] = []
    inside: list[int] = []
    names: list[list[int]] = []
    before: list[int] = []
    for last, word in zip([None, *words], words, strict=False):
        letters = [letter for letter in read[word.start() : word.end()] if letter[0] != "i"]
        spelt = "".join(folded for _, folded, _ in letters)
        keys = [key(spelt)]
        whole += keys
        inside += map(key, parts_of(letters))
        gap = last[0].rstrip("i")[-1] + kinds[last.end() : word.start() + 1] if last else ""
        if re.fullmatch("[Aa0][ij]*[Aa0]", gap):
            inside += (pair(first, keys[0]) for first in before)
            names[-1] += keys
        else:
            names.append([keys[0]])
        if re.fullmatch("ui*u", gap):
            whole.append(pair(before[0], keys[0]))
        if kinds[: word.start()].endswith("e") and (letter := read[word.start() - 1][1]):
            keys.append(key(letter + spelt))
            inside.append(keys[1])
            # The last word's final character, which may be a terminal's code, and what follows it.
            final, *between = [it for _, _, it in read[last.end() - 1 : word.start()]] if last else ["\x1b"]
            if final != "\x1b" and re.fullmatch(r"[\\:]*.", "".join(between)):
                inside.append(pair(before[-1], keys[1]))
        before = keys
    counts = Counter(whole + [reduce(pair, name) for name in names if len(name) > 1])
    counts.update(dict.fromkeys(inside, 0))
    return counts, len(words)


class Bytes:
    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    def take(self, count: int) -> bytes:
        self.at += count
        return self.data[self.at - count : self.at]

    def varint(self) -> int:
        (byte,) = self.take(1)
        return byte if byte < 128 else byte - 128 + (self.varint() << 7)

    def postings(self, count: int) -> list[tuple[int, int]]:
        found, following = [], 0
        for _ in range(count):
            gap, has_count = divmod(self.varint(), 2)
            found.append((following + gap, self.take(1)[0] if has_count else 1))
            following += gap + 1
        return found


def read_lists(columns: dict[str, bytes]) -> Lists:
    keys, postings, lists = Bytes(columns.get("keys", b"")), Bytes(columns.get("postings", b"")), Lists()
    for current, keys.at, postings.at in struct.iter_unpack("<QQQ", columns.get("groups", b"")):
        for _ in range(32):
            if keys.at == len(keys.data):
                break
            gap, is_single = divmod(keys.varint(), 2)
            current += gap
            if is_single:
                lists[current] = keys.postings(1)
                continue
            count, body = keys.varint(), Bytes(postings.take(keys.varint()))
            body.take(11 * -(-count // 64) if count > 64 else 0)
            lists[current] = body.postings(count)
    return lists


def word_lists(texts: list[str]) -> tuple[Lists, list[int]]:
    """The lists of these texts, and their lengths."""
    lists, lengths = Lists(), []
    for number, (counts, words) in enumerate(map(terms, texts)):
        lengths.append(min(words, 65535))
        for term, count in counts.items():
            lists.setdefault(term, []).append((number, min(count, 255)))
    return lists, lengths


def row_lists(tasks: list[int], steps: list[tuple[int, ...]]) -> Lists:
    lists = Lists()
    for field, texts in enumerate([tasks, *zip(*steps, strict=True)]):
        for row, text in enumerate(texts):
            if text > 1:
                lists.setdefault(4 * text + field, []).append((row, 1))
    return lists


def value_order(row: tuple[Any, ...]) -> tuple[int, int, float, bool]:
    name, kind, bits = row
    (value,) = struct.unpack({1: "<q", 2: "<d"}.get(kind, "<Q"), bits)
    return name, kind, value, bits[7] < 128


def value_lists(records: list[list[tuple[Any, ...]]]) -> list[tuple[tuple[Any, ...], list[int]]]:
    """From each record's rows of metadata, each distinct row with the records that have it."""
    lists: dict[tuple[Any, ...], list[int]] = {}
    for index, rows in enumerate(records):
        for row in rows:
            lists.setdefault(row, []).append(index)
    return [(row, lists[row]) for row in sorted(lists, key=value_order)]
