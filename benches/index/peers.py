"""rabitqlib's and FAISS's indexes. Each is built once, and kept in the cache."""

from collections.abc import Callable
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from harness import cached
from rabitqlib import IvfIndex

from index.contender import Peer, Search
from index.sets import K, Rows, VectorSet

RABITQ, FAST_SCAN, HNSW, IVF_FLAT = "rabitqlib IVF", "FAISS fast scan", "FAISS HNSW", "FAISS IVF flat"
RAW = 32
# Lists, as a multiple of the rows' square root; bits stored; and how the lists to probe are chosen.
# Its third way of choosing, by HNSW, was several times as slow on the real set.
RABITQ_BUILT = (2, RAW, "flat_rabitq")
RABITQ_SHAPES = {
    "real": [
        RABITQ_BUILT,
        (1, RAW, "flat_rabitq"),
        (4, RAW, "flat_rabitq"),
        (1, 8, "flat_rabitq"),
        (2, 8, "flat_rabitq"),
        (1, RAW, "flat"),
    ],
    "million": [RABITQ_BUILT, (1, RAW, "flat_rabitq"), (1, 8, "flat_rabitq"), (2, 8, "flat_rabitq")],
}
REFINEMENTS = [2, 4, 8, 16, 32, 64]
INNER_PRODUCT = faiss.METRIC_INNER_PRODUCT


def lists_for(vectors: VectorSet, multiple: int = 2) -> int:
    return int(multiple * vectors.rows**0.5)


def build_rabitq(vectors: VectorSet, multiple: int, bits: int, routing: Any) -> Any:
    dimension, lists = vectors.base.shape[1], lists_for(vectors, multiple)
    index = IvfIndex(dimension, lists, nbits=bits, metric="ip", routing=routing, seed=1)
    index.add(vectors.base, num_threads=1)
    return index


def rabitq(vectors: VectorSet, multiple: int, bits: int, routing: Any) -> Peer:
    def write(path: Path) -> None:
        build_rabitq(vectors, multiple, bits, routing).save(path)

    index = IvfIndex.load(cached(f"{vectors.name}-{multiple}-{bits}-{routing}.rabitq", write))
    variant = f"{index.num_clusters:,} lists, {bits} bits, `{index.routing}`"
    return Peer(RABITQ, variant, vectors, lambda probes: lambda queries: index.search(queries, K, probes)[0])


def faiss_file(vectors: VectorSet, kind: str, build: Callable[[], Any], flags: int = 0) -> str:
    def write(path: Path) -> None:
        faiss.write_index(build(), faiss.FileIOWriter(str(path)), flags)

    return str(cached(f"{vectors.name}-{kind}.faiss", write))


def read_index(path: str, flags: int = 0) -> Any:
    return faiss.read_index(path, flags)


def faiss_search(index: Any) -> Search:
    return lambda queries: index.search(queries, K)[1]


@cache
def flat(vectors: VectorSet) -> Any:
    """The raw vectors, which fast scan and HNSW share."""
    index = faiss.IndexFlatIP(vectors.base.shape[1])
    index.add(vectors.base)
    return index


@cache
def quantizer(vectors: VectorSet) -> Any:
    """The centroids, which the two kinds of IVF share."""

    def build() -> Any:
        dimension = vectors.base.shape[1]
        means = faiss.Kmeans(
            dimension, lists_for(vectors), niter=10, spherical=True, max_points_per_centroid=128
        )
        means.train(vectors.base)
        return means.index

    return read_index(faiss_file(vectors, "centroids", build))


def ivf_flat_file(vectors: VectorSet) -> str:
    def build() -> Any:
        index = faiss.IndexIVFFlat(
            quantizer(vectors), vectors.base.shape[1], lists_for(vectors), INNER_PRODUCT
        )
        index.add(vectors.base)
        return index

    return faiss_file(vectors, "ivf-flat", build)


class IvfFlat(Peer):
    """It finds a row exactly when it probes the row's list, so its recall is known without its slow scans."""

    timed_queries = 100

    def __init__(self, vectors: VectorSet) -> None:
        self.index = read_index(ivf_flat_file(vectors))
        super().__init__(IVF_FLAT, f"{self.index.nlist:,} lists", vectors, self.probing)

    def probing(self, probes: int) -> Search:
        self.index.nprobe = probes
        return faiss_search(self.index)

    @cached_property
    def probe_order(self) -> Rows:
        order: Rows = self.index.quantizer.search(self.vectors.queries, self.index.nlist)[1]
        return order

    @cached_property
    def true_lists(self) -> Rows:
        nearest = self.vectors.nearest
        lists: Rows = self.index.quantizer.assign(self.vectors.base[nearest.ravel()], 1)
        return lists.reshape(nearest.shape)

    def measure_recall(self, knob: int) -> float:
        return float((self.true_lists[:, :, None] == self.probe_order[:, None, :knob]).any(axis=2).mean())

    def rows_scanned(self, knob: int) -> float:
        sizes = np.array([self.index.invlists.list_size(number) for number in range(self.index.nlist)])
        return float(sizes[self.probe_order[:, :knob]].sum(axis=1).mean())


def fast_scans(vectors: VectorSet) -> list[Peer]:
    def build() -> Any:
        dimension = vectors.base.shape[1]
        index = faiss.IndexIVFPQFastScan(
            quantizer(vectors), dimension, lists_for(vectors), dimension // 2, 4, INNER_PRODUCT
        )
        index.train(vectors.base)
        index.add(vectors.base)
        return index

    codes = read_index(faiss_file(vectors, "fast-scan", build))
    refined = faiss.IndexRefine(codes, flat(vectors))

    def at(factor: int, probes: int) -> Search:
        refined.k_factor, codes.nprobe = factor, probes
        return faiss_search(refined)

    return [
        Peer(FAST_SCAN, f"{codes.nlist:,} lists, {K * factor} refined", vectors, partial(at, factor))
        for factor in REFINEMENTS
    ]


def hnsw(vectors: VectorSet) -> Peer:
    def build() -> Any:
        index = faiss.IndexHNSWFlat(vectors.base.shape[1], 32, INNER_PRODUCT)
        index.add(vectors.base)
        return index

    graph_only = faiss.IO_FLAG_SKIP_STORAGE
    index = read_index(faiss_file(vectors, "hnsw", build, graph_only), graph_only)
    index.storage, index.own_fields = flat(vectors), False

    def at(beam: int) -> Search:
        index.hnsw.efSearch = beam
        return faiss_search(index)

    return Peer(HNSW, "32 links", vectors, at)


def all_peers(vectors: VectorSet) -> list[Peer]:
    tuned = [rabitq(vectors, *shape) for shape in RABITQ_SHAPES[vectors.name]]
    return [*tuned, *fast_scans(vectors), hnsw(vectors), IvfFlat(vectors)]
