"""What size costs: building, growing, opening and importing."""

import shutil
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import faiss
from harness import engine, in_turns, seconds

from index.contender import timings_in_turns
from index.files import Files, timed
from index.peers import RABITQ_BUILT, IvfFlat, build_rabitq, ivf_flat_file
from index.report import duration, megabytes, table, times
from index.sets import K, vector_set


def build_seconds(unindexed: Path, threads: int) -> float:
    copy = shutil.copy(unindexed, unindexed.with_name("built.epdb"))
    taken = float(engine("index", "build", copy, threads=threads))
    Path(copy).unlink()
    return taken


def build(files: Files) -> str:
    rows, path = [], files.folder / "unindexed.epdb"
    for vectors in files.sets:
        engine("index", "load", path, vectors.path, vectors.rows)
        one, two, peer = in_turns(
            partial(build_seconds, path, 1),
            partial(build_seconds, path, 2),
            partial(seconds, build_rabitq, vectors, *RABITQ_BUILT),
            rounds=3 if vectors.name == "real" else 1,
        )
        path.unlink()
        rows.append(
            [vectors.name, f"{one:.2f} s", f"{peer:.2f} s", times(peer / one)]
            + [f"{two:.2f} s", times(one / two)]
        )
    return table(["Set", "episodb", "rabitqlib", "Lead", "Two threads", "Gain"], rows)


def growth(files: Files) -> str:
    sets = [vector_set(name) for name in ("real", "tenth", "million")]
    paths = [files.indexed(vectors) for vectors in sets]
    searches = (partial(timed, path, vectors, "default") for path, vectors in zip(paths, sets, strict=True))
    queries = [timing.median for timing in timings_in_turns(searches, rounds=5)]
    opens = in_turns(*(partial(engine, "index", "open", path) for path in paths))
    rows = [
        [name, *map(duration, micros), *(times(micros[2] / small) for small in micros[:2])]
        for name, micros in [("Top ten, default recall", queries), ("Opening", opens)]
    ]
    return table(["", "real", "tenth", "million", "Over real", "Over tenth"], rows)


def opening(files: Files) -> str:
    vectors = vector_set("million")
    file, peer_file = files.indexed(vectors), ivf_flat_file(vectors)
    # Loading the peer also brings its file into the cache.
    probes = IvfFlat(vectors).knob_for(0.95)
    peaks: list[int] = []

    def ours() -> float:
        runs = [engine("first-query", file, vectors.path, query, program="heap") for query in range(15)]
        peaks.extend(run["peak_bytes"] for run in runs)
        return float(median(run["micros"] for run in runs))

    def peer(flags: int) -> float:
        # The list keeps the index until the clock has stopped.
        kept: list[Any] = []

        def first_query() -> None:
            kept.append(faiss.read_index(peer_file, flags))
            kept[0].nprobe = probes
            kept[0].search(vectors.queries[:1], K)

        return 1e6 * seconds(first_query)

    opened, read, mapped = in_turns(ours, partial(peer, 0), partial(peer, faiss.IO_FLAG_MMAP), rounds=3)
    imported = files.imports[vectors]
    rows = [
        ["Opening and a first query, in a new process", duration(opened)],
        ["The same with FAISS IVF flat's `read_index`", f"{duration(read)}: {times(read / opened)}"],
        ["The same with its `IO_FLAG_MMAP`", f"{duration(mapped)}: {times(mapped / opened)}"],
        ["Peak heap meanwhile", megabytes(max(peaks))],
        ["Storing the million in one commit, index included, on every core", duration(imported["micros"])],
        ["Peak heap meanwhile", megabytes(imported["peak_bytes"])],
    ]
    return table(["With the million", "Result"], rows)
