"""Runs the index's measures, and writes their tables into docs/performance.md."""

import argparse
import time
from pathlib import Path

import numpy as np

from index import command, continuations, exact, scale, searches, top_ten
from index.files import Files
from index.peers import IvfFlat
from index.report import publish, table
from index.sets import vector_set

SETS = ["real", "million"]


def difficulty(_: Files) -> str:
    rows = []
    for vectors in map(vector_set, ["real", "tenth", "million"]):
        peer, cosines = IvfFlat(vectors), np.median(vectors.cosines(vectors.nearest), axis=0)
        scanned = [peer.rows_scanned(peer.knob_for(recall) or peer.highest) for recall in top_ten.RECALLS]
        rows.append(
            [vectors.name, f"{vectors.rows:,}", f"{cosines[0]:.3f}", f"{cosines[-1]:.3f}"]
            + [f"{count:,.0f}" for count in scanned]
        )
    header = ["Set", "Rows", "Median cosine of the nearest", "Of the tenth"]
    return table([*header, "Rows that FAISS IVF flat scans for recall 0.95", "For 0.99"], rows)


MEASURES = {
    "sets": difficulty,
    "top-ten": top_ten.measure,
    "command": command.measure,
    "exact": exact.single,
    "batch": exact.batch,
    "random": exact.random,
    "filters": searches.filters,
    "growth": scale.growth,
    "opening": scale.opening,
    "reduced": searches.reduced,
    "build": scale.build,
    "drift": searches.drift,
    "next": continuations.measure,
}


def add_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the index")
    group.add_argument("--measures", nargs="+", choices=MEASURES, default=list(MEASURES))
    group.add_argument(
        "--set", choices=SETS, help="where a measure has both sets, take one; the docs are not written"
    )


def run(folder: Path, options: argparse.Namespace) -> None:
    files = Files(folder, [vector_set(name) for name in SETS if options.set in (None, name)])
    for name in options.measures:
        start = time.perf_counter()
        text = MEASURES[name](files)
        print(f"\n{name}, in {time.perf_counter() - start:.0f} s:\n{text}", flush=True)
        if not options.set:
            publish(name, text)
