"""The search by words, beside Tantivy and SQLite's FTS5."""

import json
import random
import re
import shutil
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from statistics import median
from typing import TypeVar

import pysqlite3
import tantivy
from harness import SHARED, built, engine, in_turns, output_of, seconds

SOURCES = [
    "agenttraj/sciworld_val.jsonl",
    "agenttraj/webshop_test.jsonl",
    "alfworld-agentinstruct/agentinstruct_trajectories.json",
    "alfworld-knowagent",
    "atif",
    "scienceworld-gold",
    "swe-agent",
    "tau-bench",
    "webshop-react",
]
QUERIES = 200
WORD = re.compile(r"[A-Za-z0-9]+")
DIGITS = "0123456789"

Episode = tuple[str, list[list[str]]]
Query = TypeVar("Query")


def real_episodes(folder: Path) -> list[Episode]:
    command, path = built("-p", "episodb-cli"), folder / "real.epdb"
    sources = (SHARED / "data/public" / name for name in SOURCES)
    output_of(command, "import", path, *sources, "--model", "builtin", "--on-conflict", "rename")
    fields = ("observation", "action", "thought")
    return [
        (episode.get("task", ""), [[step.get(field, "") for field in fields] for step in episode["steps"]])
        for episode in map(json.loads, output_of(command, "export", path).splitlines())
    ]


def variant(episodes: list[Episode], seed: int) -> list[Episode]:
    """A copy in which each distinct text has lost a tenth of its words, and the digits are shuffled."""
    draw, changed = random.Random(seed), dict[str, str]()
    digits = str.maketrans(DIGITS, "".join(draw.sample(DIGITS, len(DIGITS))))

    def change(text: str) -> str:
        if text not in changed:
            changed[text] = WORD.sub(lambda word: word[0] * (draw.random() > 0.1), text).translate(digits)
        return changed[text]

    return [(change(task), [[change(text) for text in step] for step in steps]) for task, steps in episodes]


def draw_queries(texts: list[str]) -> dict[str, list[list[str]]]:
    draw = random.Random(0)
    # A backslash may begin an escape, which the peers would take for part of a word.
    split = [WORD.findall(text) for text in texts if text.isascii() and "\\" not in text]
    long = [words for words in split if len(words) >= 12]
    mixed = sorted({word for words in split for word in words if not (word.isalpha() or word.isdigit())})

    def run_of(count: int) -> list[str]:
        words = draw.choice(long)
        start = draw.randrange(len(words) - count + 1)
        return words[start : start + count]

    kinds: dict[str, Callable[[], list[str]]] = {
        "an identifier": lambda: [draw.choice(mixed)],
        "one word": lambda: run_of(1),
        "three words": lambda: draw.sample(draw.choice(long), 3),
        "twelve words": lambda: run_of(12),
        "a phrase of three": lambda: [" ".join(run_of(3))],
    }
    return {kind: [one() for _ in range(QUERIES)] for kind, one in kinds.items()}


def median_micros(search: Callable[[Query], object], queries: list[Query], nothing: Query) -> float:
    """Less the time of a query that finds nothing, which is Python's."""

    def each(queries: Iterable[Query]) -> float:
        return 1e6 * median(seconds(search, query) for query in queries)

    if not all(map(search, queries)):
        raise SystemExit("a peer found nothing for a query")
    return each(queries) - each([nothing] * len(queries))


class Tantivy:
    """One segment, with frequencies and positions. Texts are not stored, and parsing is not timed."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "tantivy"

    def build(self, texts: list[str]) -> float:
        shutil.rmtree(self.path, ignore_errors=True)
        self.path.mkdir()
        self.index = tantivy.Index(tantivy.SchemaBuilder().add_text_field("text").build(), str(self.path))
        documents = [tantivy.Document(text=text) for text in texts]
        start, writer = time.perf_counter(), self.index.writer(1 << 30, 1)
        for document in documents:
            writer.add_document(document)
        writer.commit()
        writer.wait_merging_threads()
        return time.perf_counter() - start

    def size(self) -> int:
        return sum(file.stat().st_size for file in self.path.iterdir())

    def search(self, queries: list[list[str]]) -> float:
        self.index.reload()
        searcher = self.index.searcher()
        parsed = [self.index.parse_query(" ".join(f'"{term}"' for term in terms)) for terms in queries]
        nothing = tantivy.Query.empty_query()
        return median_micros(lambda query: searcher.search(query, 10, count=False).hits, parsed, nothing)


class Fts5:
    """A table without content, in one transaction, and merged into one b-tree before it is searched."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "fts5.db"

    def build(self, texts: list[str]) -> float:
        self.path.unlink(missing_ok=True)
        self.database = database = pysqlite3.connect(self.path)
        database.executescript(
            "pragma journal_mode=off; pragma cache_size=-1048576; pragma mmap_size=1073741824"
        )
        database.execute("create virtual table texts using fts5(text, content='')")
        database.execute("insert into texts(texts, rank) values ('hashsize', 268435456)")
        rows, start = list(enumerate(texts)), time.perf_counter()
        database.executemany("insert into texts(rowid, text) values (?, ?)", rows)
        database.commit()
        taken = time.perf_counter() - start
        database.executescript("insert into texts(texts) values ('optimize'); vacuum")
        return taken

    def size(self) -> int:
        return self.path.stat().st_size

    def search(self, queries: list[list[str]]) -> float:
        select = "select rowid from texts where texts match ? order by bm25(texts) limit 10"
        matches = [" OR ".join(f'"{term}"' for term in terms) for terms in queries]
        return median_micros(lambda match: self.database.execute(select, (match,)).fetchall(), matches, '""')


def figure(folder: Path, work: str, name: str) -> float:
    return float(engine("words", folder, work)[name])


def compare(folder: Path, episodes: list[Episode]) -> None:
    (folder / "episodes.json").write_text(json.dumps(episodes))
    every = (text for task, steps in episodes for text in (task, *(text for step in steps for text in step)))
    texts = [text for text in dict.fromkeys(every) if text]
    size, peers = sum(len(text.encode()) for text in texts), (Tantivy(folder), Fts5(folder))
    print(f"\n{sum(len(steps) for _, steps in episodes):,} steps, {len(texts):,} texts, {size / 1e6:.1f} MB")
    builds = (partial(peer.build, texts) for peer in peers)
    ours, *theirs = in_turns(partial(figure, folder, "build", "seconds"), *builds)
    print(f"building: {ours:.3f} s; Tantivy {theirs[0]:.3f} s; FTS5 {theirs[1]:.3f} s")
    last = engine("words", folder, "build")
    shares = [f"{used / size:.1%}" for used in (last["bytes"], *(peer.size() for peer in peers))]
    print(f"size: {shares[0]}; Tantivy {shares[1]}; FTS5 {shares[2]}")
    print(f"a first search without lists: {last['scan_seconds']:.3f} s")
    for kind, queries in draw_queries(texts).items():
        typed = [" ".join(f'"{term}"' if " " in term else term for term in terms) for terms in queries]
        (folder / "queries.json").write_text(json.dumps(typed))
        searches = (partial(peer.search, queries) for peer in peers)
        ours, *theirs = in_turns(partial(figure, folder, "search", "median_us"), *searches, rounds=3)
        leads = "; ".join(
            f"{type(peer).__name__} {t:.1f} µs, {t / ours:.2f}×"
            for peer, t in zip(peers, theirs, strict=True)
        )
        with_snippets = figure(folder, "search", "with_snippets_us")
        print(f"{kind}: {ours:.1f} µs, {with_snippets:.0f} with snippets; {leads}")


def run(folder: Path) -> None:
    episodes = real_episodes(folder)
    compare(folder, episodes)
    compare(folder, episodes + [episode for seed in range(9) for episode in variant(episodes, seed)])
