"""Prints a database's live episodes as JSON lines. Usage: spec_reader.py FILE

Written from format-spec.md alone, to show that the page is enough to read a file.
"""

import json
import math
import struct
import sys
from pathlib import Path
from typing import Any
from zlib import crc32

STEP_NUMBERS = ("time", "reward", "progress")
FACETS = ("tsk", "obs", "act")
FACET_COLUMNS = [f"{f}.{c}" for f in FACETS for c in ("keys", "vecs", "from", "rows", "q4", "q4s", "q4a")]
KNOWN = {
    "commit.1": ["sections", "totals"],
    "model.1": ["name", "print", "dim"],
    "dict.1": ["heap", "first", "txt.rows", "vec.rows", "txt.find", "vec.find"],
    "segm.1": ["records", "ids", "metadata", "steps", "revises", *STEP_NUMBERS, *FACET_COLUMNS],
}
UNFINISHED, DELETED = 1, 2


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


def live_sections(file: bytes) -> list[Section]:
    require(file[:8] == b"\x89EPDB\r\n\x1a", "not an episodb file")
    (version,) = sealed(file, 0, "<8xI", "file header")
    require(version <= 1, f"read version {version} needs a newer reader")
    _, *link = max(sealed(file, at, "<QQQI", f"slot at {at}") for at in (4096, 8192))
    commit = Section(file, *link)
    require(commit.kind == "commit.1", "the slot names no commit record")
    return [Section(file, *link) for link in commit.rows("sections", "<QQI4x")]


def dictionary(sections: list[Section]) -> tuple[dict[int, str | None], dict[int, list[float]]]:
    """The texts and the supplied vectors, by id."""
    texts: dict[int, str | None] = {0: None, 1: ""}
    supplied = {}
    for run in (s for s in sections if s.kind == "dict.1"):
        heap, [(first_text, first_vector)] = run.columns.get("heap", b""), run.rows("first", "<II")
        for n, (at, size, _) in enumerate(run.rows("txt.rows", "<QII"), first_text):
            texts[n] = heap[at : at + size].decode()
        for n, (at, size, source) in enumerate(run.rows("vec.rows", "<QII"), first_vector):
            if source == 0:
                supplied[n] = list(struct.unpack_from(f"<{size // 4}f", heap, at))
    return texts, supplied


def present(**fields: Any) -> dict[str, Any]:
    return {k: v for k, v in fields.items() if v is not None and not (isinstance(v, float) and math.isnan(v))}


def episodes(file: bytes) -> list[dict[str, Any]]:
    sections = live_sections(file)
    texts, supplied = dictionary(sections)
    live: dict[str, tuple[int, dict[str, Any]]] = {}
    for segment in (s for s in sections if s.kind == "segm.1"):
        steps = [
            present(observation=texts[o], action=texts[a], thought=texts[t])
            for o, a, t in segment.rows("steps", "<4xIII")
        ]
        for name in STEP_NUMBERS:
            for step, (number,) in zip(steps, segment.rows(name, "<d"), strict=False):
                step.update(present(**{name: number}))
        vectors = {}
        for facet in FACETS:
            ids = segment.rows(f"{facet}.vecs", "<I")
            vectors[facet] = [supplied.get(ids[key][0]) for (key,) in segment.rows(f"{facet}.keys", "<I")]
        for step, vector, action_vector in zip(steps, vectors["obs"], vectors["act"], strict=True):
            step.update(present(vector=vector, action_vector=action_vector))
        pairs = []
        for key, kind, raw in segment.rows("metadata", "<II8s"):
            (value,) = struct.unpack(("<Q", "<q", "<d", "<?7x")[kind], raw)
            pairs.append((texts[key], texts[value] if kind == 0 else value))

        for record, task_vector in zip(segment.rows("records", "<Qdd9I12x"), vectors["tsk"], strict=True):
            serial, outcome, start_time, id_at, id_len, task, flags, meta_at, metas, first, at, count = record
            name = segment.columns["ids"][id_at : id_at + id_len].decode()
            before = live.pop(name, (0, {}))[1]
            if flags & DELETED:
                continue
            earlier = before.get("steps", []) if first else []
            require(len(earlier) == first, f"episode {name} has a gap in its steps")
            episode = present(
                id=name,
                task=texts[task],
                task_vector=task_vector,
                outcome=outcome,
                start_time=start_time,
                metadata=dict(pairs[meta_at : meta_at + metas]) or None,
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
