"""Prints a database's live episodes as JSON lines. Usage: spec_reader.py FILE

Written from format-spec.md alone, to show that the page is enough to read a file.
It also computes every code of every index, and every list, again, and refuses the file if one differs.
"""

import json
import math
import struct
import sys
from array import array
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any
from zlib import crc32

from spec_lists import read_lists, row_lists, value_lists, word_lists

STEP_NUMBERS = ("time", "reward", "progress")
FACETS = ("tsk", "obs", "act")
FACET_COLUMNS = [
    f"{f}.{c}" for f in (*FACETS, "nam") for c in ("keys", "vecs", "from", "rows", "q4", "q4s", "q4a")
]
STATE_COLUMNS = ["ep.goal", "goal", "sta.ends", "sta.objs", "obj.ids", "obj.from", "obj.blks", "obj.json"]
INDEX_COLUMNS = ["blocks", "keys", "lists", "centres", "scales", "radii", "efforts"]
TABLES = ("txt", "vec", "obj", "gol")
KNOWN = {
    "commit.1": ["sections", "totals"],
    "model.1": ["name", "print", "dim"],
    **{f"{facet}.ivf1": INDEX_COLUMNS for facet in (*FACETS, "nam")},
    "txt.lst1": ["groups", "keys", "postings", "lengths", "covers"],
    "logs.1": ["logs"],
    "fail.1": ["tasks", "causes"],
    "row.lst1": ["groups", "keys", "postings"],
    "val.lst1": ["values", "from", "records"],
    "ord.lst1": ["added", "time", "outcome"],
    "props.1": ["file", "episodes", "pairs", "strings", "tuned"],
    "dict.1": ["heap", "first", "int8", *(f"{t}.{c}" for t in TABLES for c in ("rows", "find"))],
    "segm.1": [
        "records",
        "ids",
        "metadata",
        "steps",
        "revises",
        *STEP_NUMBERS,
        *STATE_COLUMNS,
        *FACET_COLUMNS,
    ],
}
KNOWN["spare.1"] = KNOWN["segm.1"]
UNFINISHED, DELETED = 1, 2
VALUE_LAYOUTS, REMOVED = ("<Q", "<q", "<d", "<?7x"), 4
NO_STATE = 1 << 31
GOLDEN = 0x9E3779B97F4A7C15

NULL, FALSE, TRUE, NUMBER, LIST, MAP, FIELD, ITEM = range(8)

State = list[Any]


class Refused(Exception):
    """The file is damaged, or needs a newer reader."""


def require(holds: bool, why: str) -> None:
    if not holds:
        raise Refused(why)


def sealed(file: bytes, at: int, layout: str, what: str) -> tuple[Any, ...]:
    record = file[at : at + 64]
    require(len(record) == 64 and record[60:] == struct.pack("<I", crc32(record[:60])), f"bad seal: {what}")
    return struct.unpack_from(layout, record)


class Section:
    def __init__(self, file: bytes, at: int, length: int, seal: int) -> None:
        magic, need, tag, *place, entries, crc, own = sealed(file, at, "<4sI8sQQ20xIII", f"section at {at}")
        require((magic, place, own) == (b"\xffsec", [at, length], seal), f"bad link to {at}")
        require(at + length <= len(file), f"the file ends inside the section at {at}")
        self.kind = tag.rstrip(b"\0").decode()
        self.span = file[at + 40 : at + 48]
        self.columns: dict[str, bytes] = {}
        if self.kind not in KNOWN:
            require(need < 2, f"unknown section {self.kind}")
            return
        body = file[at : at + length]
        directory = body[64 : 64 + 32 * entries]
        require(crc32(directory) == crc, f"bad checksum: directory at {at}")
        for tag, start, size, need, crc in struct.iter_unpack("<8sQQII", directory):
            name = tag.rstrip(b"\0").decode()
            if name not in KNOWN[self.kind]:
                require(not name or need < 2, f"unknown column {name}")
                continue
            data = body[start : start + size]
            sums = b"".join(struct.pack("<I", crc32(data[i : i + 4096])) for i in range(0, size, 4096))
            trailer = sums + bytes(-(size + len(sums)) % 64)
            stored = body[start + size : start + size + len(trailer)]
            require(stored == trailer and crc32(stored) == crc, f"bad checksum: column {name} at {at}")
            self.columns[name] = data

    def rows(self, name: str, layout: str) -> list[tuple[Any, ...]]:
        return list(struct.iter_unpack(layout, self.columns.get(name, b"")))

    def words(self, name: str) -> list[int]:
        return [word for (word,) in self.rows(name, "<I")]


def live_sections(file: bytes) -> list[Section]:
    require(file[:8] == b"\x89EPDB\r\n\x1a", "not an episodb file")
    (version,) = sealed(file, 0, "<8xI", "file header")
    require(version <= 1, f"read version {version} needs a newer reader")
    _, *link = max(sealed(file, at, "<QQQI", f"slot at {at}") for at in (4096, 8192))
    commit = Section(file, *link)
    require(commit.kind == "commit.1", "the slot names no commit record")
    return [Section(file, *link) for link in commit.rows("sections", "<QQI4x")]


def entries(sections: list[Section], table: str) -> Iterator[tuple[int, bytes, int]]:
    """The id, bytes and source of each entry in one table of the dictionary."""
    for run in (s for s in sections if s.kind == "dict.1"):
        first = run.words("first")[TABLES.index(table)]
        for n, (at, size, source) in enumerate(run.rows(f"{table}.rows", "<QII"), first):
            yield n, run.columns["heap"][at : at + size], source


def f32(numbers: Iterable[float]) -> list[float]:
    """Rounding after each operation gives the result of doing it in f32."""
    return array("f", numbers).tolist()


def read_vector(data: bytes, is_reduced: bool) -> list[float]:
    if not is_reduced:
        return [number for (number,) in struct.iter_unpack("<f", data)]
    scale, *levels = struct.unpack(f"<f{len(data) - 4}b", data)
    return f32(level * scale for level in levels)


class Dictionary:
    """The texts, vectors, objects and goals, by id."""

    def __init__(self, sections: list[Section]) -> None:
        self.texts: dict[int, str | None] = {0: None, 1: ""}
        self.texts.update((n, data.decode()) for n, data, _ in entries(sections, "txt"))
        is_reduced = any("int8" in section.columns for section in sections)
        self.vectors = {n: read_vector(data, is_reduced) for n, data, _ in entries(sections, "vec")}
        self.supplied = {n: self.vectors[n] for n, _, source in entries(sections, "vec") if source == 0}
        self.objects: dict[int, Any] = {}
        for n, data, _ in entries(sections, "obj"):
            self.objects[n] = self.read_object(list(struct.iter_unpack("<II", data)))
        self.goals: dict[int, State | None] = {0: None, 1: []}
        for n, data, _ in entries(sections, "gol"):
            self.goals[n] = [self.objects[member] for (member,) in struct.iter_unpack("<I", data)]

    def read_object(self, records: list[tuple[int, int]]) -> Any:
        """In the full shape, but a list's item is bare, and so is a named value that is no map."""
        name, (last_text, last) = self.texts[records[0][0]], records[-1]
        if last_text != 0:
            rest = [self.texts[text] for text, _ in records[1:]]
            return {"object": {name: [{k: v} for k, v in zip(rest[::2], rest[1::2], strict=True)]}}
        value = self.read_value(iter(records[last >> 4 : -1]))
        if last & 15 == ITEM:
            return value
        return {"object": {name: [{k: v} for k, v in value.items()] if isinstance(value, dict) else value}}

    def read_value(self, records: Iterator[tuple[int, int]]) -> Any:
        text, mark = next(records)
        kind, count = mark & 15, mark >> 4
        if text != 0:
            return self.texts[text]
        if kind == NUMBER:
            return json.loads(self.read_value(records))
        if kind == LIST:
            return [self.read_value(records) for _ in range(count)]
        if kind == MAP:
            return {self.read_value(records): self.read_value(records) for _ in range(count)}
        return {NULL: None, FALSE: False, TRUE: True}[kind]


def sign(n: int) -> int:
    mixed = (n + 1) * GOLDEN % 2**64
    return -1 if ((mixed ^ (mixed >> 32)) * GOLDEN % 2**64) >> 63 else 1


def rotate(x: list[float]) -> list[float]:
    half, passes = len(x) // 2, 2 * math.ceil(math.log2(len(x)))
    signs = [sign(n) for n in range(half + passes)]
    for p in range(passes):
        x = f32(x[i] + side * signs[p + i] * x[half + i] for i in range(half) for side in (1, -1))
    return f32(number * 2.0 ** (-passes / 2) for number in x)


def add(*rows: list[float]) -> list[float]:
    """Adds rows of equal length, in their order."""
    return rows[0] if len(rows) == 1 else f32(a + b for a, b in zip(add(*rows[:-1]), rows[-1], strict=True))


def total(numbers: Iterable[float]) -> float:
    terms = f32(numbers)
    lanes = add(*(terms[i : i + 32] for i in range(0, len(terms), 32)))
    eight = add(add(lanes[:8], lanes[8:16]), add(lanes[16:24], lanes[24:]))
    return add(*([number] for number in add(eight[:4], eight[4:])))[0]


def code(vector: list[float], centre: list[float], rotated_centre: list[float]) -> tuple[bytes, list[float]]:
    """The sign bytes and the two factors of a vector."""
    residual = f32(x - c for x, c in zip_longest(vector, centre, fillvalue=0.0))
    rotated = rotate(residual)
    (scale,) = f32([total(r * r for r in residual) / max(total(map(abs, rotated)), 2.0**-126)])
    signed = total(c if r > 0 else -c for r, c in zip(rotated, rotated_centre, strict=True))
    offset = total(c * r for c, r in zip(centre, residual, strict=True)) - f32([scale * signed])[0]
    bits = sum((r > 0) << place for place, r in enumerate(rotated))
    return bits.to_bytes(len(centre) // 8, "little"), f32([scale, offset])


def check_index(index: Section, sections: list[Section], dictionary: Dictionary) -> None:
    (segment,) = (s for s in sections if s.kind == "segm.1" and s.span == index.span)
    vectors = [dictionary.vectors.get(n, []) for n in segment.words(f"{index.kind[:3]}.vecs")]
    width, keys, listed = -(-len(vectors[1]) // 64) * 64, index.words("keys"), []
    blocks = index.rows("blocks", f"<{4 * width}s64f")
    lists = (index.rows("lists", "<II"), index.rows("centres", f"<{width}B"), index.rows("scales", "<f"))
    for (first, count), levels, (scale,) in zip(*lists, strict=True):
        centre = f32((level - 64) * scale for level in levels)
        rotated_centre = rotate(centre)
        for place in range(32 * first, 32 * first + count):
            (signs, *factors), slot, key = blocks[place // 32], place % 32, keys[place]
            agrees = (signs[slot::32], factors[slot::32]) == code(vectors[key], centre, rotated_centre)
            require(agrees, f"wrong code for key {key} in {index.kind}")
            listed.append(key)
    require(sorted(listed) == list(range(1, len(vectors))), f"{index.kind} does not list each key once")


def check_values(lists: Section, sections: list[Section]) -> None:
    (segment,) = (s for s in sections if s.kind == "segm.1" and s.span == lists.span)
    rows = segment.rows("metadata", "<II8s")
    expected = value_lists(
        [rows[start : start + count] for start, count in segment.rows("records", "<40xII24x")]
    )
    starts, records = lists.words("from"), lists.words("records")
    found = zip(lists.rows("values", "<II8s"), starts[:-1], starts[1:], strict=True)
    agrees = [(value, records[start:end]) for value, start, end in found] == expected
    require(agrees and (starts[0], starts[-1]) == (0, len(records)), "wrong lists in val.lst1")


def check_orders(lists: Section, sections: list[Section]) -> None:
    (segment,) = (s for s in sections if s.kind == "segm.1" and s.span == lists.span)
    times = [time for (time,) in segment.rows("time", "<d")]
    places: dict[str, list[tuple[bool, float, int, int]]] = {order: [] for order in KNOWN[lists.kind]}
    for index, record in enumerate(segment.rows("records", "<Qdd12xI8xIII12x")):
        serial, outcome, start, flags, first, at, count = record
        start = times[at] if math.isnan(start) and count and times else start
        for order, key in {"added": 0.0, "time": start, "outcome": outcome}.items():
            if not flags & DELETED and (order != "time" or first == 0):
                places[order].append((math.isnan(key), 0.0 if math.isnan(key) else key, serial, index))
    for order, found in places.items():
        require(lists.words(order) == [place[-1] for place in sorted(found)], "wrong lists in ord.lst1")


def check_lists(lists: Section, sections: list[Section], dictionary: Dictionary) -> None:
    if lists.kind == "val.lst1":
        return check_values(lists, sections)
    if lists.kind == "ord.lst1":
        return check_orders(lists, sections)
    if lists.kind == "txt.lst1":
        ((first, words),), lengths = lists.rows("covers", "<QQ"), [n for (n,) in lists.rows("lengths", "<H")]
        expected, counted = word_lists([dictionary.texts[first + n] or "" for n in range(len(lengths))])
        require((lengths, words) == (counted, sum(counted)), "wrong lengths in txt.lst1")
    else:
        (segment,) = (s for s in sections if s.kind == "segm.1" and s.span == lists.span)
        tasks = [task for (task,) in segment.rows("records", "<32xI36x")]
        expected = row_lists(tasks, segment.rows("steps", "<4xIII"))
    require(read_lists(lists.columns) == expected, f"wrong lists in {lists.kind}")


def states(segment: Section, dictionary: Dictionary) -> Iterator[State | None]:
    objects, start = [dictionary.objects[n] for n in segment.words("sta.objs")], 0
    for end in segment.words("sta.ends"):
        yield None if end >= NO_STATE else objects[start:end]
        start = end % NO_STATE


def present(**fields: Any) -> dict[str, Any]:
    return {k: v for k, v in fields.items() if v is not None and not (isinstance(v, float) and math.isnan(v))}


def properties(file: bytes) -> dict[str, Any]:
    (section,) = (s for s in live_sections(file) if s.kind == "props.1")
    strings, rows = BytesIO(section.columns.get("strings", b"")), iter(section.rows("pairs", "<II8s"))

    def pairs(count: int) -> Iterator[tuple[str, Any]]:
        for length, kind, raw in islice(rows, count):
            key = strings.read(length).decode()
            value = None if kind == REMOVED else struct.unpack(VALUE_LAYOUTS[kind], raw)[0]
            yield key, strings.read(value).decode() if kind == 0 else value

    ((seconds, size, count),) = section.rows("file", "<QQQ")
    metadata, overrides = dict(pairs(count)), {}
    for length, kind, outcome, count in section.rows("episodes", "<IIdQ"):
        name = strings.read(length).decode()
        judged: dict[str, Any] = {"metadata": dict(pairs(count))}
        overrides[name] = (
            "hidden",
            "replaced",
            judged,
            judged | {"outcome": None} | present(outcome=outcome),
        )[kind]
    tuned: dict[str, dict[str, float]] = {}
    for *lengths, value in section.rows("tuned", "<HHf"):
        part, name = (strings.read(length).decode() for length in lengths)
        tuned.setdefault(part, {})[name] = value
    bounds = present(max_age=seconds or None, max_size=size or None)
    return bounds | present(metadata=metadata, overrides=overrides, tuned=tuned or None)


def episodes(file: bytes) -> list[dict[str, Any]]:
    sections = live_sections(file)
    dictionary = Dictionary(sections)
    for index in (s for s in sections if s.kind.endswith(".ivf1")):
        check_index(index, sections, dictionary)
    for lists in (s for s in sections if s.kind.endswith(".lst1")):
        check_lists(lists, sections, dictionary)
    texts, supplied, goals = dictionary.texts, dictionary.supplied, dictionary.goals
    in_force: dict[str, int] = {}
    live: dict[str, tuple[int, dict[str, Any]]] = {}
    for segment in (s for s in sections if s.kind == "segm.1"):
        steps = [
            present(observation=texts[o], action=texts[a], thought=texts[t])
            for o, a, t in segment.rows("steps", "<4xIII")
        ]
        for name in STEP_NUMBERS:
            for step, (number,) in zip(steps, segment.rows(name, "<d"), strict=False):
                step.update(present(**{name: number}))
        for step, state in zip(steps, states(segment, dictionary), strict=False):
            step.update(present(state=state))
        vectors = {}
        for facet in FACETS:
            ids = segment.words(f"{facet}.vecs")
            vectors[facet] = [supplied.get(ids[key]) for key in segment.words(f"{facet}.keys")]
        for step, vector, action_vector in zip(steps, vectors["obs"], vectors["act"], strict=True):
            step.update(present(vector=vector, action_vector=action_vector))
        pairs = []
        for key, kind, raw in segment.rows("metadata", "<II8s"):
            (value,) = struct.unpack(VALUE_LAYOUTS[kind], raw)
            pairs.append((texts[key], texts[value] if kind == 0 else value))

        records, step_goals = segment.rows("records", "<Qdd9I12x"), segment.words("goal")
        first_goals = segment.words("ep.goal") or [0] * len(records)
        for record, task_vector, goal in zip(records, vectors["tsk"], first_goals, strict=True):
            serial, outcome, start_time, id_at, id_len, task, flags, meta_at, metas, first, at, count = record
            name = segment.columns["ids"][id_at : id_at + id_len].decode()
            before = live.pop(name, (0, {}))[1]
            if flags & DELETED:
                continue
            earlier = before.get("steps", []) if first else []
            require(len(earlier) == first, f"episode {name} has a gap in its steps")
            if not earlier:
                in_force[name] = goal
            for row in range(at, at + count):
                own = step_goals[row] if step_goals else goal
                if own != in_force[name]:
                    steps[row]["goal"], in_force[name] = goals[own], own
            episode = present(
                id=name,
                task=texts[task],
                task_vector=task_vector,
                outcome=outcome,
                start_time=start_time,
                metadata=dict(pairs[meta_at : meta_at + metas]) or None,
                goal=goals[goal],
                unfinished=bool(flags & UNFINISHED) or None,
                steps=earlier + steps[at : at + count],
            )
            live[name] = serial, episode
    return [episode for _, episode in sorted(live.values(), key=lambda pair: pair[0])]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: spec_reader.py FILE")
    try:
        for found in episodes(Path(sys.argv[1]).read_bytes()):
            print(json.dumps(found))
    except (Refused, OSError) as error:
        sys.exit(f"{sys.argv[1]}: {error}")
