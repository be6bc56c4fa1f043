"""Runs episodb and its peers side by side, and prints the figures of docs/performance.md."""

import os
from pathlib import Path

# Before numpy loads: every contender gets one thread, and OpenBLAS picks its own best kernel.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", RAYON_NUM_THREADS="1")
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)
# FAISS's OpenBLAS is older than some processors, and is three times as slow on those unless it is told.
if "avx512bw" in Path("/proc/cpuinfo").read_text(encoding="utf-8"):
    os.environ["OPENBLAS_CORETYPE"] = "SkylakeX"

import argparse
import json
import tempfile
from functools import partial
from statistics import median

import binding
import embedding
import numpy as np
import sqlite_peers
import states
import text_search
from harness import (
    CORES,
    EPISODES,
    QUERIES,
    built,
    engine,
    episode_vectors,
    in_turns,
    output_of,
    processor,
    real_episodes,
    real_vectors,
    seconds,
)
from index import suite
from numpy_next import Floats, NumpyRanking
from onnx_embedder import OnnxEmbedder
from stores import compare

CORPUS_ROWS = 60_000
# As in benches/engine/commits.rs.
INSERTS = 4000


def corpus(folder: Path) -> Floats:
    vectors: Floats = np.load(real_vectors())[:CORPUS_ROWS]
    vectors.tofile(folder / "vectors.f32")
    return vectors


def continuations(folder: Path) -> None:
    texts, trajectories = real_episodes()
    vectors = episode_vectors(texts)
    vectors.tofile(folder / "vectors.f32")
    (folder / "episodes.json").write_text(json.dumps([texts, trajectories]))
    ranking = NumpyRanking(vectors, trajectories)
    queries = [
        (vectors[task], vectors[seen], [vectors[action] for _, action in steps[:position][::-1][:3]], episode)
        for episode, (task, steps) in enumerate(trajectories)
        for position, (seen, _) in enumerate(steps)
    ]
    expected = [[score for _, score in ranking.rank(*query)] for query in queries]
    if not np.allclose(engine("next", folder)["scores"], expected, rtol=0, atol=1e-5):
        raise SystemExit("episodb and numpy rank differently")

    def numpy() -> float:
        return 1e6 * median(seconds(ranking.rank, *query) for query in queries)

    ours, peer = in_turns(lambda: engine("next", folder)["median_us"], numpy)
    print(f"next over {len(queries)} steps: {ours:.1f} µs; numpy {peer:.1f} µs; {peer / ours:.1f}x as fast")


def importing(folder: Path) -> None:
    texts, _ = real_episodes()
    command, database = built("-p", "episodb-cli"), folder / "import.epdb"
    output_of(command, "model", "fetch", folder / "model")
    embedders = [OnnxEmbedder(CORES, batch_size) for batch_size in (4, 8, 16, 32)]
    tuned = min(embedders, key=lambda embedder: seconds(embedder.embed, texts))

    def whole_import() -> float:
        database.unlink(missing_ok=True)
        return seconds(lambda: output_of(command, "import", database, EPISODES, RAYON_NUM_THREADS=str(CORES)))

    ours, peer = in_turns(whole_import, lambda: seconds(tuned.embed, texts), rounds=3)
    print(
        f"import: {ours:.1f} s; onnxruntime (batches of {tuned.batch_size}) embeds its {len(texts)} texts"
        f" in {peer:.1f} s; {ours / peer:.2f}x the time"
    )


def bulk(folder: Path) -> None:
    base = corpus(folder)[:-QUERIES]
    indexed, plain, peer = in_turns(
        lambda: engine("bulk", folder, "indexed")["seconds"],
        lambda: engine("bulk", folder, "plain")["seconds"],
        lambda: sqlite_peers.bulk_load_seconds(folder / "vec.db", base),
    )
    print(
        f"bulk load of {len(base)}: sqlite-vec {peer:.2f} s; with the index {indexed:.2f} s,"
        f" {peer / indexed:.2f}x as fast; without it {plain:.2f} s, {peer / plain:.1f}x"
    )


def commits(folder: Path) -> None:
    vectors = corpus(folder)
    rounds = []
    for _ in range(3):
        run = engine("commits", folder)
        sqlite = sqlite_peers.commits_per_second(folder / "wal.db", vectors[: run["commits"]])
        rounds.append((run["per_second"], run["bare_per_second"], sqlite))
    ours, bare, sqlite = sorted(rounds, key=lambda rates: rates[0] / rates[1])[1]
    print(
        f"one-step commits: {ours:.0f}/s; bare loop {bare:.0f}/s, {ours / bare:.2f}x;"
        f" SQLite {sqlite:.0f}/s, {ours / sqlite:.2f}x"
    )
    for threads in (1, 2, 4, 8, 16):
        ours, sqlite = in_turns(
            partial(engine, "inserts", folder, threads),
            partial(sqlite_peers.commits_per_second, folder / "wal.db", vectors[:INSERTS], threads),
            rounds=3,
        )
        print(
            f"inserts of one step by {threads} threads: {ours:.0f}/s;"
            f" SQLite {sqlite:.0f}/s, {ours / sqlite:.2f}x"
        )


def ageing(folder: Path) -> None:
    for distinct in (2000, len(corpus(folder)) - QUERIES):
        run = engine("ageing", folder, distinct)
        print(f"100,000 one-step commits, {distinct} distinct observations, against a bulk load:")
        for measure in ("size", "open", "search", "next"):
            ratios = [checkpoint[measure] for checkpoint in run["ratios"]]
            print(
                f"  {measure}: {ratios[-1]:.2f}x at the end, {min(ratios):.2f}x to {max(ratios):.2f}x near it"
            )
        print(
            f"  median commit {run['first_median_us']:.0f} µs at first,"
            f" {run['last_median_us']:.0f} µs at last;"
            f" worst {run['worst_us'] / 1e3:.0f} ms"
            f" for a bulk file of {run['ratios'][-1]['bulk'][0] / 1e6:.1f} MB"
        )


BENCHMARKS = {
    "stores": compare.run,
    "embed": embedding.run,
    "next": continuations,
    "import": importing,
    "bulk": bulk,
    "commits": commits,
    "ageing": ageing,
    "states": states.run,
    "words": text_search.run,
    "python": binding.run,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[*BENCHMARKS, "index"], default=[*BENCHMARKS, "index"])
    parser.add_argument(
        "--folder", type=Path, help="a folder on the disk to measure (default: the temporary one)"
    )
    suite.add_options(parser)
    arguments = parser.parse_args()
    benchmarks = BENCHMARKS | {"index": lambda folder: suite.run(folder, arguments)}
    print(processor())
    for name in arguments.only:
        with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
            benchmarks[name](Path(folder))


if __name__ == "__main__":
    main()
