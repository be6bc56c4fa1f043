"""Runs each store on the same real steps, and writes the table into docs/performance.md."""

import json
import os
import sys
import time
from pathlib import Path
from statistics import fmean, median
from typing import Any

from harness import CORES, EPISODES, ROOT, SHARED, output_of
from index.report import duration, megabytes, publish, share, table

from stores.contenders import STORES, Episode

SOURCES = [EPISODES, *sorted((SHARED / "data/public").glob("alfworld-knowagent/*.json*"))]
SOURCES += sorted((SHARED / "data/public").glob("agenttraj/*.json*"))
QUERIES = 200
# The episodes that give the queries are not stored.
HELD_OUT = 10
# The hits of two stores may differ in ties, and their scores in rounding.
TOLERANCE = 1e-4


def real_steps() -> tuple[list[Episode], list[str]]:
    """Episodes to store, and observations of others that none of those has."""
    import episodb

    episodes: list[Episode] = []
    for source in SOURCES:
        memory = episodb.Database(embedder=episodb.Model("builtin"))
        memory.import_files(source)
        for episode in memory:
            steps = [(step.observation, step.action or "") for step in episode.steps if step.observation]
            episodes.append((str(len(episodes)), episode.task or "", steps))
    stored = [episode for number, episode in enumerate(episodes) if number % HELD_OUT]
    known = {text for _, task, steps in stored for step in steps for text in (task, *step)}
    new = sorted({seen for _, _, steps in episodes[::HELD_OUT] for seen, _ in steps} - known)
    return stored, new[:: len(new) // QUERIES][:QUERIES]


def in_process(name: str, folder: Path, work: str, given: object) -> Any:
    """Its figures, with the seconds from its start to the end of its work."""
    file = folder.parent / "given.json"
    file.write_text(json.dumps(given))
    path = os.pathsep.join([str(ROOT / "benches"), *sys.path])
    environment = {"PYTHONPATH": path, "RAYON_NUM_THREADS": str(CORES), "HF_HUB_OFFLINE": "1"}
    start = time.time()
    run = json.loads(output_of(sys.executable, "-m", "stores", name, folder, work, file, **environment))
    return run | {"seconds": run["end"] - start}


def evict(files: list[Path]) -> None:
    os.sync()
    for path in files:
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def measure(name: str, folder: Path, episodes: list[Episode], queries: list[str]) -> dict[str, Any]:
    folder.mkdir()
    load = in_process(name, folder, "load", episodes)
    files, firsts = [path for path in folder.rglob("*") if path.is_file()], []
    for query in queries[:5]:
        evict(files)
        firsts.append(in_process(name, folder, "ask", [query])["seconds"])
    size = sum(path.stat().st_size for path in files)
    return {
        "load": load,
        "first": median(firsts),
        "size": size,
        "ask": in_process(name, folder, "ask", queries),
    }


def run(folder: Path) -> None:
    episodes, queries = real_steps()
    runs = {name: measure(name, folder / name, episodes, queries) for name in STORES}
    exact = runs["sqlite-vec"]["ask"]["scores"]

    def recall(run: Any) -> float:
        pairs = zip(run["ask"]["scores"], exact, strict=True)
        return fmean(
            sum(score >= min(true) - TOLERANCE for score in found) / len(true) for found, true in pairs
        )

    columns = [
        [f"{median(run['ask']['micros']) / 1e3:.1f} ms", share(recall(run)), duration(1e6 * run["first"])]
        + [duration(1e6 * run["load"]["seconds"]), megabytes(run["size"])]
        + [megabytes(run[work]["peak_bytes"]) for work in ("load", "ask")]
        for run in runs.values()
    ]
    names = ["From a new text to ten hits", "Their recall", "A new process's first hits, from a cold file"]
    names += ["Importing", "Size on disk", "Peak memory, importing", "Peak memory, asking"]
    seen = [observation for _, _, steps in episodes for observation, _ in steps]
    corner = f"{len(seen):,} steps, {len(set(seen)):,} distinct observations"
    text = table([corner, *STORES], list(zip(names, *columns, strict=True)))
    print(text)
    publish("stores", text)
