"""Exact searches: one at a time, in a batch, and beside the default on vectors that no index can sort."""

from functools import partial
from statistics import median

import numpy as np
from harness import QUERIES, cached, in_turns, seconds

from index.contender import time_search
from index.files import Files, from_python, search, timed
from index.peers import faiss_search, flat
from index.report import duration, share, table, times
from index.sets import K, VectorSet

# An exact scan reads four bits a dimension and two floats for each row.
CODE_BYTES, VECTOR_BYTES = 384 // 2 + 8, 384 * 4
BATCH = 1000
# numpy multiplies so many rows at a time, to keep its output in the cache.
PRODUCT_ROWS = 2048
RANDOM_ROWS = 100_000


def bandwidth() -> float:
    """Bytes a second, in numpy's fastest pass over 1.5 GB."""
    block = np.ones((1_000_000, 384), dtype=np.float32)
    passes = (partial(np.matmul, block, block[0]), block.view(np.int32).max)
    return block.nbytes / min(median(seconds(one) for _ in range(3)) for one in passes)


def one_at_a_time(files: Files, vectors: VectorSet, memory: float) -> list[str]:
    file, peer = files.indexed(vectors), faiss_search(flat(vectors))
    run, python = search(file, vectors, "exact", queries=100), from_python(file, exact=True)
    if vectors.recall(run["rows"]) < 1:
        raise SystemExit("episodb's top ten are not the exact ones")
    time_search(python, vectors.queries[:100])
    ours, bound, theirs = in_turns(
        lambda: timed(file, vectors, "exact", queries=100).median,
        lambda: time_search(python, vectors.queries[:100]).median,
        lambda: time_search(peer, vectors.queries[:9]).median,
        rounds=3,
    )
    reached = 1e6 * (run["codes_scanned"] * CODE_BYTES + run["vectors_scored"] * VECTOR_BYTES) / ours
    leads = f"{times(theirs / ours)}; {times(theirs / bound)}"
    return [vectors.name, duration(ours), duration(bound), duration(theirs), leads] + [
        f"{reached / 1e9:.0f} of {memory / 1e9:.0f} GB/s: {reached / memory:.0%}",
        f"{run['vectors_scored']:,.0f}",
    ]


def single(files: Files) -> str:
    memory = bandwidth()
    header = ["Set", "From Rust", "From Python", "FAISS flat", "Leads", "Read, of memory's bandwidth"]
    return table([*header, "Rows rescored"], [one_at_a_time(files, each, memory) for each in files.sets])


def together(files: Files, vectors: VectorSet) -> list[str]:
    import episodb

    snapshot = episodb.Database(files.indexed(vectors), "r", embedder=None).snapshot()
    # The sets have fewer queries than a batch, and neither side keeps an answer.
    queries, index = np.resize(vectors.queries, (BATCH, vectors.base.shape[1])), flat(vectors)
    ask = partial(snapshot.search_batch, queries, k=K, exact=True)
    found = [[int(hit.episode.id) + hit.step.position for hit in hits if hit.step] for hits in ask()]
    if vectors.recall(found[:QUERIES]) < 1:
        raise SystemExit("episodb's top ten are not the exact ones")

    def product() -> None:
        for start in range(0, vectors.rows, PRODUCT_ROWS):
            queries @ vectors.base[start : start + PRODUCT_ROWS].T

    measures = (partial(seconds, work) for work in (ask, partial(index.search, queries, K), product))
    ours, *theirs = in_turns(*measures, rounds=3)
    peers = [f"{duration(1e6 * taken)}: {times(taken / ours)}" for taken in theirs]
    return [vectors.name, duration(1e6 * ours), *peers]


def batch(files: Files) -> str:
    header = ["Set", "From Python", "FAISS flat", "numpy's matrix product alone"]
    return table(header, [together(files, vectors) for vectors in files.sets])


def random(files: Files) -> str:
    def draw() -> np.typing.NDArray[np.float32]:
        rows = np.random.default_rng(0).standard_normal((RANDOM_ROWS + QUERIES, 384), dtype=np.float32)
        unit: np.typing.NDArray[np.float32] = rows / np.linalg.norm(rows, axis=1, keepdims=True)
        return unit

    vectors = VectorSet("random", cached("random.npy", lambda path: np.save(path, draw())), RANDOM_ROWS)
    file, recalls = files.indexed(vectors), ["default", "exact"]
    medians = in_turns(
        *(partial(lambda it: timed(file, vectors, it, queries=100).median, it) for it in recalls)
    )
    runs = [search(file, vectors, recall, queries=100) for recall in recalls]
    rows = [
        [recall, share(vectors.recall(run["rows"])), duration(taken), f"{run['vectors_scored']:,.0f}"]
        for recall, run, taken in zip(recalls, runs, medians, strict=True)
    ]
    return table(["Search", "Recall", "Median", "Rows rescored"], rows)
