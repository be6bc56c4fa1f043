"""What a query costs from Python, beside the same query from Rust. It needs `pip install ./python`."""

import json
from collections.abc import Callable
from pathlib import Path
from random import Random

import numpy as np
from harness import EPISODES, ROUNDS, engine, episode_vectors, real_episodes, seconds

QUESTIONS = 200
REPEATS = 9


def run(folder: Path) -> None:
    import episodb

    texts, trajectories = real_episodes()
    vectors = dict(zip(texts, episode_vectors(texts), strict=True))
    # An import tries its embedder on a text of its own, whose vector is not kept.
    embedder = episodb.Embedder(
        lambda asked: [vectors.get(text, vectors[texts[0]]) for text in asked], name="cached", dimension=384
    )
    memory = episodb.Database(folder / "binding.epdb", embedder=embedder)
    memory.import_files(EPISODES)
    every_step = [
        (texts[task], texts[seen], [texts[action] for _, action in steps[:position]])
        for task, steps in trajectories
        for position, (seen, _) in enumerate(steps)
    ]
    questions = Random(0).sample(every_step, QUESTIONS)
    seen = [vectors[observation] for _, observation, _ in questions]
    np.array(seen).tofile(folder / "vectors.f32")
    (folder / "questions.json").write_text(json.dumps(questions))

    snapshot = memory.snapshot()
    kinds: dict[str, Callable[..., object]] = {
        "search": lambda vector, *_: snapshot.search(vector),
        "similar": lambda _, task, *__: snapshot.similar(task),
        "continuations": lambda _, t, o, h: snapshot.continuations(task=t, observation=o, history=h),
        "suggest": lambda _, t, o, h: snapshot.suggest(task=t, observation=o, history=h),
    }

    def from_python(kind: str) -> list[float]:
        asked = zip(seen, questions, strict=True)
        return [
            1e6 * min(seconds(kinds[kind], v, *question) for _ in range(REPEATS)) for v, question in asked
        ]

    rounds = [(engine("binding", folder), {kind: from_python(kind) for kind in kinds}) for _ in range(ROUNDS)]
    for kind in kinds:
        rust, python = np.min([[rust[kind], python[kind]] for rust, python in rounds], axis=0)
        print(
            f"{kind}: {np.median(rust):.1f} µs from Rust, and {np.median(python - rust):+.1f} µs from Python"
        )
