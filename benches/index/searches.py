"""The other measures of `search`: filtered, in a reduced file, and after drift."""

from functools import partial

import numpy as np
from harness import CORES, QUERIES, engine

from index.contender import timings_in_turns
from index.files import Files, search, timed, timing
from index.report import duration, megabytes, share, table, times
from index.sets import K, vector_set

# As benches/engine/matrix.rs deals them.
STEPS_PER_EPISODE, LOTS = 10, 10_000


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
