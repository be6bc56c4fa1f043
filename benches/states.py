"""The benchmark of world states: their size, their rewards, matching them, and scoring candidates."""

import hashlib
import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import state_data
from harness import CORES, SHARED, cached_array, engine, in_turns
from numpy_next import Floats
from numpy_rewards import NumpyRewards
from onnx_embedder import OnnxEmbedder
from state_data import States

ROUNDS = 3
QUERIES = 24
RULES = ("default", "paper")
# A table of every pair of objects is tried up to this size.
MOST_PAIRS = 10**7


def embedded(phrases: list[str]) -> Floats:
    digest = hashlib.sha256(json.dumps(phrases).encode()).hexdigest()[:16]
    vectors: Floats = cached_array(f"phrases-{digest}", lambda: OnnxEmbedder(CORES).embed(phrases))
    vectors[0] = 0
    return vectors


def load(name: str, data: States, vectors: Floats, folder: Path) -> None:
    vectors.tofile(folder / "vectors.f32")
    (folder / "stock.json").write_text(json.dumps(data.stock()))
    (folder / "episodes.json").write_text(json.dumps(data.episodes()))
    stored, text = engine("states", folder), data.json_bytes()
    print(
        f"{name}: {len(data.states):,} states ({len(np.unique(data.states, axis=0)):,} distinct)"
        f" of {(data.states > 0).sum(1).mean():.1f} objects,"
        f" against goals of {(data.goals > 0).sum(1).mean():.1f};"
        f" {len(data.objects) - 1:,} distinct objects and {len(data.phrases) - 1:,} phrases\n"
        f"  size: {stored['bytes']:,} bytes, {stored['bytes'] / text:.1%} of the JSON's {text:,};"
        f" phrase vectors {stored['vector_bytes']:,}"
    )


def rewards(data: States, vectors: Floats, folder: Path) -> None:
    rule = NumpyRewards(data, vectors)
    peers = [rule.plain, rule.by_changes]
    peers += [rule.by_table] if len(np.unique(data.goals)) * len(data.objects) <= MOST_PAIRS else []

    def seconds(peer: Callable[[], Floats]) -> float:
        start, found = time.perf_counter(), peer()
        elapsed = time.perf_counter() - start
        if not np.allclose(found, np.fromfile(folder / "rewards.f32", np.float32), rtol=0, atol=1e-5):
            raise SystemExit(f"episodb and numpy ({peer.__name__}) give different rewards")
        return elapsed

    def own_seconds(rule: str) -> float:
        return float(engine("rewards", folder, rule)["median_us"] / 1e6)

    # The paper's rule goes last, and leaves the rewards that numpy's are held against.
    timers = [partial(own_seconds, rule) for rule in RULES] + [partial(seconds, peer) for peer in peers]
    times = in_turns(*timers, rounds=ROUNDS)
    default, ours, *theirs = (len(data.states) / elapsed / 1e6 for elapsed in times)
    print(f"  rewards: {default:.2f} million states a second, and {ours:.2f} by the paper's rule")
    for peer, rate in zip(peers, theirs, strict=True):
        print(f"    numpy, {peer.__name__.replace('_', ' ')}: {rate:.3f} million; {ours / rate:.1f}x as fast")


def matches(data: States, folder: Path) -> None:
    random = np.random.default_rng(5)
    goals = data.goals[random.choice(len(data.goals), QUERIES)]
    parts = [goal[: 1 + n % 3] for n, goal in enumerate(goals.tolist())]
    kinds = {
        "part of a stored state": parts,
        "the same under other names": [[row + data.renaming for row in part] for part in parts],
        "unrelated objects": [random.choice(data.goals.ravel(), 2 + n % 3).tolist() for n in range(QUERIES)],
    }
    for kind, queries in kinds.items():
        (folder / "queries.json").write_text(json.dumps(queries))
        for rule in RULES:
            matching, scoring = np.array(engine("match", folder, rule)).T / 1e3
            print(
                f"  top-10 match of {kind}, {rule} rule: {np.median(matching):.1f} ms;"
                f" scoring all {np.median(scoring):.0f} ms;"
                f" {np.median(scoring / matching):.1f}x as fast, and {min(scoring / matching):.1f}x at worst"
            )


def candidates(folder: Path) -> None:
    first, later, new, cached = engine("candidates", folder)
    print(
        f"  an unstored candidate: {later:.1f} µs with known phrases,"
        f" and {first:.0f} µs as a new scorer's first;"
        f" {new / 1e3:.1f} ms with a new sentence, and {cached:.0f} µs when a new scorer meets that again"
    )


def run(folder: Path) -> None:
    for name in ("blocksworld", "textworld", "one change a step", "nothing shared"):
        is_real = name.endswith("world")
        path = SHARED / f"data/reward/{name}.jsonl"
        data = state_data.real(path) if is_real else state_data.household(sharing=name != "nothing shared")
        vectors = embedded(data.phrases)
        load(name, data, vectors, folder)
        rewards(data, vectors, folder)
        if is_real:
            candidates(folder)
        else:
            matches(data, folder)
