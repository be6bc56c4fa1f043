"""The databases that the agents remember from. Each is built once, and appears only when it is whole."""

from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

import episodb


@cache
def model() -> episodb.Model:
    return episodb.Model()


@cache
def opened(path: Path) -> episodb.Database:
    return episodb.Database(path, "r", embedder=model())


def built(path: Path, fill: Callable[[episodb.Database], object]) -> Path:
    if not path.exists():
        memory = episodb.Database(embedder=model())
        fill(memory)
        memory.copy_to(path)
    return path


def experts(folder: Path, data: Path) -> Path:
    episodes = data / "alfworld-agentinstruct" / "agentinstruct_trajectories.json"
    return built(folder / "experts.epdb", lambda memory: memory.import_files(episodes))


def tuned(folder: Path, source: Path) -> Path:
    def fill(memory: episodb.Database) -> None:
        with memory.write() as transaction:
            transaction.merge(opened(source))
        memory.tune()

    return built(folder / "tuned.epdb", fill)


def one_embedding(folder: Path, source: Path) -> Path:
    """The published recipe: a step is one embedding of its task, action and observation."""

    def glued(episode: episodb.EpisodeView) -> episodb.Episode:
        steps = [
            episodb.Step(
                f"Task: {episode.task} | Action: {step.action} | Obs: {step.observation}", step.action
            )
            for step in episode.steps
        ]
        return episodb.Episode(episode.id, episode.task, steps)

    return built(folder / "one-embedding.epdb", lambda memory: memory.insert(*map(glued, opened(source))))


def grown(path: Path, source: Path, wins: Iterable[episodb.Episode]) -> Path:
    def fill(memory: episodb.Database) -> None:
        with memory.write() as transaction:
            transaction.merge(opened(source))
            for episode in wins:
                transaction.insert(episode)

    return built(path, fill)
