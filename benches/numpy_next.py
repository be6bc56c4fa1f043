"""The three-facet continuation ranking in numpy, with each distinct text compared once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
# A task and (observation, action) steps, as rows of the vectors.
Trajectory = tuple[int, list[tuple[int, int]]]

TASK, OBSERVATION, ACTIONS = 0.30, 0.35, 0.35
LAGS = [0.5, 0.25, 0.125]


class NumpyRanking:
    def __init__(self, vectors: Floats, trajectories: Sequence[Trajectory]) -> None:
        def distinct(rows: list[int]) -> tuple[Floats, NDArray[np.intp]]:
            kept, keys = np.unique(rows, return_inverse=True)
            return np.ascontiguousarray(vectors[kept]), keys

        steps = [step for _, episode in trajectories for step in episode]
        self.tasks, self.task_keys = distinct([task for task, _ in trajectories])
        self.observations, self.observation_keys = distinct([observation for observation, _ in steps])
        actions, action_keys = distinct([action for _, action in steps])
        # The last row stands for an action from before the episode began.
        self.actions = np.vstack([actions, np.zeros_like(actions[:1])])
        lengths = [len(episode) for _, episode in trajectories]
        self.ends = np.cumsum(lengths)
        self.starts = self.ends - lengths
        positions = np.concatenate([np.arange(length) for length in lengths])
        self.lag_keys = [
            np.where(positions >= lag, np.roll(action_keys, lag), len(actions)) for lag in (1, 2, 3)
        ]

    def rank(
        self, task: Floats, observation: Floats, recent: Sequence[Floats], left_out: int, k: int = 3
    ) -> list[tuple[int, float]]:
        """The best step and score of the k best episodes. `recent` has the latest action first."""
        total = TASK + OBSERVATION + (ACTIONS if recent else 0.0)
        scores = (self.observations @ (observation * (OBSERVATION / total))).take(self.observation_keys)
        for action, lag, keys in zip(recent, LAGS, self.lag_keys, strict=False):
            weight = ACTIONS / total * lag / sum(LAGS[: len(recent)])
            scores += (self.actions @ (action * weight)).take(keys)
        best = np.maximum.reduceat(scores, self.starts)
        best += (self.tasks @ (task * (TASK / total))).take(self.task_keys)
        best[left_out] = -np.inf
        top = sorted(np.argpartition(best, -k)[-k:].tolist(), key=lambda episode: -best[episode])
        return [(int(scores[self.starts[e] : self.ends[e]].argmax()), float(best[e])) for e in top]
