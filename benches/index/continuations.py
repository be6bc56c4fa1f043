"""`next` over a million steps, which benches/engine/index/logs.rs makes from the real episodes."""

import json
from collections import Counter

import numpy as np
from harness import CORES, engine, episode_vectors, real_episodes, real_vectors
from numpy_next import Floats

from index.files import Files
from index.report import duration, share, table, times

LIKE = 16
QUESTIONS = {
    "usual": "Every facet",
    "common": "Every facet, with the common observation",
    "common_alone": "The common observation alone",
}


def nearest_others(vectors: Floats) -> list[list[int]]:
    cosines = vectors @ vectors.T
    np.fill_diagonal(cosines, -np.inf)
    return [row.tolist() for row in np.argsort(-cosines, axis=1, kind="stable")[:, :LIKE]]


def prepare(files: Files) -> None:
    texts, trajectories = real_episodes()
    vectors = episode_vectors(texts)
    tasks = [task for task, _ in trajectories]
    observations, actions = zip(*(step for _, steps in trajectories for step in steps), strict=True)
    like_texts: list[list[int]] = [[] for _ in texts]
    for facet in (sorted(set(rows)) for rows in (tasks, observations, actions)):
        for text, others in zip(facet, nearest_others(vectors[facet]), strict=True):
            like_texts[text] = [facet[other] for other in others]
    common = Counter(observations).most_common(1)[0][0]
    vectors.tofile(files.folder / "vectors.f32")
    (files.folder / "logs.json").write_text(
        json.dumps([trajectories, nearest_others(vectors[tasks]), like_texts, common])
    )


def measure(files: Files) -> str:
    prepare(files)
    rows = []
    for kind in ("repetitive", "distinct"):
        run = engine("index", "next", files.folder, real_vectors(), kind, threads=CORES)
        for question, label in QUESTIONS.items():
            if figures := run.get(question):
                rows.append(
                    [f"{kind}: {run['vectors']:,} vectors", label, share(figures["agreement"])]
                    + [
                        duration(figures[time])
                        for time in ("exact_median", "median", "mean", "facets_median")
                    ]
                    + [times(figures["median"] / figures["facets_median"])]
                )
    header = ["Steps", "Query", "Agreement", "Exact", "Median", "Mean", "Its facets' searches"]
    return table([*header, "Over those"], rows)
