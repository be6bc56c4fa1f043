"""The other measures of `search`: exact, filtered, in a reduced file, and after drift."""

from functools import partial
from pathlib import Path

import numpy as np
from harness import CORES, QUERIES, engine, in_turns, seconds

from index.contender import Timing, time_search, timings_in_turns
from index.files import Files, search, timing
from index.peers import faiss_search, flat
from index.report import duration, megabytes, share, table, times
from index.sets import K, VectorSet, vector_set

# As benches/engine/matrix.rs deals them.
STEPS_PER_EPISODE, LOTS = 10, 10_000
# An exact scan reads four bits a dimension and two floats for each row.
CODE_BYTES, VECTOR_BYTES = 384 // 2 + 8, 384 * 4


def timed(
    file: Path, vectors: VectorSet, recall: str, lots: int | None = None, queries: int = QUERIES
) -> Timing:
    return timing(search(file, vectors, recall, lots, queries))


def exact(files: Files) -> str:
    vectors = vector_set("million")
    file, peer, block = files.indexed(vectors), faiss_search(flat(vectors)), np.array(vectors.base)
    run = search(file, vectors, "exact", queries=100)
    if vectors.recall(run["rows"]) < 1:
        raise SystemExit("episodb's top ten are not the exact ones")
    ours, theirs, *readings = in_turns(
        lambda: timed(file, vectors, "exact", queries=40).median,
        lambda: time_search(peer, vectors.queries[:7]).median,
        lambda: seconds(np.matmul, block, vectors.queries[0]),
        lambda: seconds(block.view(np.int32).max),
        rounds=3,
    )
    reached = (run["codes_scanned"] * CODE_BYTES + run["vectors_scored"] * VECTOR_BYTES) / ours / 1e3
    bandwidth = block.nbytes / min(readings) / 1e9
    return table(
        ["episodb", "FAISS flat", "Lead", "Memory bandwidth reached", "Rows rescored"],
        [
            [duration(ours), duration(theirs), times(theirs / ours)]
            + [f"{reached:.1f} of {bandwidth:.1f} GB/s: {reached / bandwidth:.0%}"]
            + [f"{run['vectors_scored']:,.0f}: {run['vectors_scored'] / vectors.rows:.3%}"]
        ],
    )


def filters(files: Files) -> str:
    rows, passed_lots = [], [LOTS // 2, LOTS // 100, LOTS // 10_000]
    for vectors in files.sets:
        file = files.indexed(vectors)
        lot_of = (np.arange(vectors.rows) // STEPS_PER_EPISODE + 1) * 7919 % LOTS
        measures = (partial(timed, file, vectors, "default", lots) for lots in [None, *passed_lots])
        unfiltered, *timings = timings_in_turns(measures)
        for lots, taken in zip(passed_lots, timings, strict=True):
            run, passing = search(file, vectors, lots=lots), np.flatnonzero(lot_of < lots)
            if any((lot_of[hits] >= lots).any() for hits in run["rows"]):
                raise SystemExit("a hit does not pass its filter")
            full = sum(len(set(hits)) == min(K, len(passing)) for hits in run["rows"])
            recall = vectors.recall(run["rows"], vectors.nearest_among(f"{lots}-lots", passing))
            rows.append(
                [f"{vectors.name}, {100 * lots / LOTS:g}%", f"{full} of {QUERIES}"]
                + [share(recall), duration(run["first_micros"]), duration(taken.median)]
                + [times(taken.median / unfiltered.median)]
            )
    header = ["Rows passing", "Answers with min(k, matches)", "Recall", "First query", "Median"]
    return table([*header, "Over unfiltered"], rows)


def reduced(files: Files) -> str:
    rows = []
    for vectors in files.sets:
        full, small = files.indexed(vectors), files.folder / "reduced.epdb"
        engine("index", "reduce", full, small, threads=CORES)
        run, size = search(small, vectors), small.stat().st_size
        part = size / full.stat().st_size
        rows.append(
            [vectors.name, megabytes(full.stat().st_size), megabytes(size), f"{part:.1%}"]
            + [share(vectors.recall(run["rows"])), duration(timing(run).median)]
        )
        small.unlink()
    return table(["Set", "Full file", "Reduced", "Share", "Recall", "Median"], rows)


def drift(files: Files) -> str:
    path = files.folder / "drift.epdb"
    run = engine("index", "drift", path, vector_set("million").path)
    path.unlink()
    rows = [
        [f"{point['rows']:,}", share(point["old_recall"]), share(point["new_recall"])]
        + [duration(point["micros"]), duration(point["exact_micros"])]
        for point in run
    ]
    return table(["Rows", "Recall, old queries", "Shifted queries", "Their median", "Exact"], rows)
