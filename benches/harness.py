"""What every benchmark needs: the cached data, episodb's programs and clocks."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from numpy_next import Floats, Trajectory
from onnx_embedder import OnnxEmbedder

ROOT = Path(__file__).absolute().parents[1]
SHARED = ROOT.parent / "shared"
EPISODES = SHARED / "data/public/alfworld-agentinstruct/agentinstruct_trajectories.json"
CACHE = Path.home() / ".cache" / "episodb-bench"
CORES = os.cpu_count() or 1
QUERIES = 500
ROUNDS = 5


def output_of(*command: object, **environment: str) -> str:
    words = [str(word) for word in command]
    return subprocess.run(
        words, env=os.environ | environment, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def processor() -> str:
    """Its name, and those of its instructions that episodb's kernels choose among."""
    lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text(encoding="utf-8").splitlines())
    about = {name.strip(): value.strip() for name, _, value in lines}
    flags = about.get("flags", about.get("Features", "")).split()
    used = [flag for flag in ("asimd", "avx2", "avx_vnni", "avx512bw", "avx512_vnni") if flag in flags]
    name = f"{about.get('model name')}, family {about.get('cpu family')}, model {about.get('model')}"
    return f"{CORES} cores of {name}, with {', '.join(used)}"


@cache
def built(*target: str) -> str:
    command = ["cargo", "build", "--release", "--message-format=json", "--manifest-path", ROOT / "Cargo.toml"]
    messages = [json.loads(line) for line in output_of(*command, *target).splitlines()]
    return str([message["executable"] for message in messages if message.get("executable")][-1])


def engine(*arguments: object, program: str = "engine", threads: int = 1) -> Any:
    executable = built("-p", "episodb", "--features", "hub", "--bench", program)
    return json.loads(output_of(executable, *arguments, RAYON_NUM_THREADS=str(threads)))


def in_turns(*measures: Callable[[], float], rounds: int = ROUNDS) -> list[float]:
    """The median of each measure. They take turns, so that a noisy machine hits them alike."""
    figures = [[measure() for measure in measures] for _ in range(rounds)]
    return [median(column) for column in zip(*figures, strict=True)]


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def cached(name: str, write: Callable[[Path], object]) -> Path:
    """The cache's file of this name. The first time, `write` makes it."""
    path, partial = CACHE / name, CACHE / f"partial-{os.getpid()}-{name}"
    if not path.exists():
        print(f"making {path}", file=sys.stderr, flush=True)
        CACHE.mkdir(parents=True, exist_ok=True)
        write(partial)
        partial.rename(path)
    return path


def cached_array(name: str, make: Callable[[], Any]) -> Any:
    return np.load(cached(f"{name}.npy", lambda path: np.save(path, make())))


def real_vectors() -> Path:
    return cached("real.npy", lambda path: output_of(sys.executable, ROOT / "benches/corpus.py", path))


def real_episodes() -> tuple[list[str], list[Trajectory]]:
    rows: dict[str, int] = {}

    def row(text: str) -> int:
        return rows.setdefault(text, len(rows))

    trajectories = [
        (row(e["task_description"]), [(row(s["state"]), row(s["action"])) for s in e["state_action_pairs"]])
        for e in json.loads(EPISODES.read_text(encoding="utf-8"))["trajectories"]
    ]
    return list(rows), trajectories


def episode_vectors(texts: list[str]) -> Floats:
    """The embeddings of the texts of `real_episodes`."""
    vectors: Floats = cached_array("episodes", lambda: OnnxEmbedder(CORES).embed(texts))
    return vectors
