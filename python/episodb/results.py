"""Plain results. Later releases may add fields, so read them by name."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .episodes import State

if TYPE_CHECKING:
    from ._native import EpisodeView


@dataclass(frozen=True, kw_only=True)
class Info:
    """The size of a database. Texts, vectors and objects count once each, until compaction drops them."""

    episodes: int
    failed_episodes: int
    steps: int
    texts: int
    vectors: int
    objects: int
    dimension: int | None
    embedder: str | None
    indexed_vectors: int
    is_reduced: bool
    segments: int
    file_bytes: int
    dead_bytes: int
    is_erasure_due: bool


@dataclass(frozen=True, kw_only=True)
class Plan:
    """How a query was answered."""

    used_index: bool
    listed_filter: bool
    lists_probed: int
    codes_scanned: int
    vectors_scored: int


@dataclass(frozen=True, kw_only=True)
class FacetScores:
    """How well each facet matched, or None where the query did not give it."""

    task: float | None
    observation: float | None
    history: float | None
    state: float | None
    recency: float | None


@dataclass(frozen=True, kw_only=True)
class Gain:
    """The best point of a continuation toward the query's goal, and how many actions lead there."""

    gain: float
    reward: float
    actions: int


@dataclass(frozen=True, kw_only=True)
class RewardCurve:
    """The reward of each step that has a state."""

    episode: "EpisodeView"
    positions: list[int]
    rewards: NDArray[np.float32]


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """An action, the reward of its predicted state, and that less the present reward."""

    action: Any
    reward: float
    gain: float


@dataclass(frozen=True, kw_only=True)
class AttributeRoute:
    """A goal's attribute, and the key and value that it was compared with."""

    key: str
    value: str
    found: tuple[str, str] | None
    key_similarity: float
    score: float


@dataclass(frozen=True, kw_only=True)
class ObjectRoute:
    """A goal's object, and the state's object that it was compared with."""

    name: str
    found: str | None
    found_index: int | None
    name_similarity: float
    score: float
    attributes: list[AttributeRoute]


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """How a reward came about."""

    reward: float
    objects: list[ObjectRoute]

    def unmet(self, threshold: float) -> list[ObjectRoute]:
        """The goal's objects that score below `threshold`, lowest first."""
        # A perfect match may be rounded to just under 1.
        unmet = (route for route in self.objects if route.score < threshold * (1 - 1e-6))
        return sorted(unmet, key=lambda route: route.score)


@dataclass(frozen=True, kw_only=True)
class Factorization:
    """The world and the goal, as a language model understood them."""

    state: State
    goal: State


@dataclass(frozen=True, kw_only=True)
class ImportSummary:
    """What an import added, and what it did with the rest."""

    episodes: int
    steps: int
    already_present: int
    renamed: int
    replaced: int
    conflicting: int
    invalid: int
    formats: list[str]
    notes: list[str]
    embedder: str | None
    """The name of the model that embedded the texts or, after a dry run, would."""


@dataclass(frozen=True, kw_only=True)
class Verification:
    """What is wrong with a file, and which episodes that hurts."""

    is_sound: bool
    damage: list[str]
    hurt_episodes: list[str]


@dataclass(frozen=True, kw_only=True)
class LostEpisode:
    """An episode that could not be saved whole, and the damage that hit it."""

    id: str
    cause: str


@dataclass(frozen=True, kw_only=True)
class Salvage:
    """What was saved from a damaged file."""

    is_complete: bool
    recovered: int
    lost: list[LostEpisode]
    incomplete: list[LostEpisode]
    """Saved, but with a gap where a text, a vector or an object was."""
    repaired: list[int]
    """The offsets of the bytes in which a flipped bit was put right."""
    doubtful: list[str]
    other_losses: list[str]
