"""Plain results. Later releases may add fields, so read them by name."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from ._native import _is_met
from .episodes import State, Value

if TYPE_CHECKING:
    from ._native import EpisodeView


def _read(name: str, text: str) -> Any:
    """The result of this name, from the JSON that the library writes for it."""
    return _build(globals()[name], json.loads(text))


def _build(result: Any, found: dict[str, Any]) -> Any:
    return result(
        **{one.name: one.metadata.get("read", itemgetter(one.name))(found) for one in fields(result)}
    )


def _by(read: Callable[[dict[str, Any]], Any]) -> dict[str, Any]:
    """The metadata of a field that the JSON has under another name, or in another shape."""
    return {"read": read}


def _each(result: type, name: str) -> dict[str, Any]:
    return _by(lambda found: [_build(result, item) for item in found[name]])


def _one(result: type, name: str) -> dict[str, Any]:
    return _by(lambda found: found[name] and _build(result, found[name]))


def _found_pair(route: dict[str, Any]) -> tuple[str, str] | None:
    return None if route["found_key"] is None else (route["found_key"], route["found_value"])


@dataclass(frozen=True, kw_only=True)
class BaseInfo:
    """One of a database's bases, with the count of its episodes that are neither hidden nor replaced."""

    file: str | None
    episodes: int
    metadata: dict[str, Value]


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
    embedder: str | None = field(metadata=_by(itemgetter("model")))
    indexed_vectors: int
    is_reduced: bool = field(metadata=_by(itemgetter("reduced")))
    segments: int
    file_bytes: int
    dead_bytes: int
    is_erasure_due: bool = field(metadata=_by(itemgetter("erasure_due")))
    upkeep_failure: str | None
    metadata: dict[str, Value]
    max_age: int | None
    max_size: int | None
    overrides: int
    is_tuned: bool = field(metadata=_by(itemgetter("tuned")))
    bases: list[BaseInfo] = field(metadata=_each(BaseInfo, "bases"))


@dataclass(frozen=True, kw_only=True)
class Page:
    """Some episodes, and the cursor for the next page unless this is the last."""

    episodes: list["EpisodeView"]
    cursor: str | None


@dataclass(frozen=True, kw_only=True)
class Stats:
    """The episodes that share a `value`. Those judged have failed, or finished with an outcome."""

    value: Value | None
    episodes: int
    steps: int
    judged: int
    succeeded: int
    failed: int
    success_rate: float | None
    mean_outcome: float | None


@dataclass(frozen=True, kw_only=True)
class Outcomes:
    """How some episodes went. Those judged have failed, or finished with an outcome."""

    episodes: int
    judged: int
    succeeded: int


@dataclass(frozen=True, kw_only=True)
class Place:
    """A step, and which of its parallel calls is meant. The `index` is None at the end of a run."""

    episode: str
    step: int
    index: int | None


@dataclass(frozen=True, kw_only=True)
class Argument:
    """One that differs, with each run's value as JSON, if it has one."""

    path: str
    failed: str | None
    successful: str | None


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Where one failed run parts from the nearest successful one."""

    failed: Place = field(metadata=_one(Place, "failed"))
    successful: Place = field(metadata=_one(Place, "successful"))
    same_task: bool
    call: str | None
    arguments: list[Argument] = field(metadata=_each(Argument, "arguments"))
    error: str | None


@dataclass(frozen=True, kw_only=True)
class Divergence:
    """One way in which `count` failed runs, of so many `tasks`, part from successful ones."""

    kind: Literal["arguments", "missing", "extra", "replaced", "rejected", "order", "unexplained"]
    summary: str
    tool: str | None
    instead_of: str | None
    argument: str | None
    count: int
    tasks: int
    runs: list[Comparison] = field(metadata=_each(Comparison, "runs"))


@dataclass(frozen=True, kw_only=True)
class ToolError:
    """Errors that are the same but for their ids and numbers, and the episodes that met them."""

    message: str
    count: int
    outcomes: Outcomes = field(metadata=_one(Outcomes, "outcomes"))
    calls: list[Place] = field(metadata=_each(Place, "calls"))


@dataclass(frozen=True, kw_only=True)
class Tool:
    """A tool's calls, and how the episodes went that used it and that did not."""

    name: str
    calls: int
    errors: int
    unclear: int
    commonest_errors: list[ToolError] = field(metadata=_each(ToolError, "commonest_errors"))
    used: Outcomes = field(metadata=_one(Outcomes, "used"))
    unused: Outcomes = field(metadata=_one(Outcomes, "unused"))


@dataclass(frozen=True, kw_only=True)
class Task:
    """A task that has several runs, with their ids."""

    name: str
    runs: list[str]
    outcomes: Outcomes = field(metadata=_one(Outcomes, "outcomes"))


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    """Why runs fail. `compared` counts the failed runs that had a successful one to be compared with."""

    outcomes: Outcomes = field(metadata=_one(Outcomes, "outcomes"))
    compared: int
    divergences: list[Divergence] = field(metadata=_each(Divergence, "divergences"))
    tools: list[Tool] = field(metadata=_each(Tool, "tools"))
    tasks: list[Task] = field(metadata=_each(Task, "tasks"))


@dataclass(frozen=True, kw_only=True)
class Plan:
    """How a query was answered."""

    used_index: bool
    listed_filter: bool
    lists_probed: int
    codes_scanned: int
    vectors_scored: int


@dataclass(frozen=True, kw_only=True)
class Precedent:
    """The stored step that an entry of a briefing begins with, and how many episodes showed the same."""

    episode: str
    file: str | None = field(metadata=_by(lambda found: found.get("file")))
    step: int
    score: float
    kind: Literal["worked", "rejected", "diverged"]
    count: int


@dataclass(frozen=True, kw_only=True)
class Briefing:
    """Advice for a language model. If nothing is relevant it is false, and its prompt is empty."""

    prompt: str
    precedents: list[Precedent] = field(metadata=_each(Precedent, "precedents"))

    def __bool__(self) -> bool:
        return bool(self.prompt)

    def __str__(self) -> str:
        return self.prompt

    def to_dict(self) -> dict[str, Any]:
        """What the command prints for it with `--json`."""
        return asdict(self)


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
    actions: int = field(metadata=_by(itemgetter("actions_to_gain")))
    met: bool | None = field(metadata=_by(lambda found: found.get("met")))


@dataclass(frozen=True, kw_only=True)
class RewardCurve:
    """The reward of each step that has a state."""

    episode: "EpisodeView"
    positions: list[int]
    rewards: NDArray[np.float32]
    met: list[bool] | None


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """An action, the reward of its predicted state, and that less the present reward."""

    action: Any
    reward: float
    gain: float
    met: bool | None


@dataclass(frozen=True, kw_only=True)
class AttributeRoute:
    """A goal's attribute, and the key and value that it was compared with."""

    key: str
    value: str
    found: tuple[str, str] | None = field(metadata=_by(_found_pair))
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
    attributes: list[AttributeRoute] = field(metadata=_each(AttributeRoute, "attributes"))


@dataclass(frozen=True, kw_only=True)
class Shortfall:
    """A part of the goal that is not met. `found_path` is None if there was nothing to compare it with."""

    path: str
    wanted: Any
    found: Any
    found_path: str | None


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """How a reward came about. The paper's rule cannot tell whether the goal is met, or what is left."""

    reward: float
    met: bool | None
    left: list[Shortfall] = field(metadata=_each(Shortfall, "left"))
    objects: list[ObjectRoute] = field(metadata=_each(ObjectRoute, "objects"))

    def unmet(self, threshold: float) -> list[ObjectRoute]:
        """The goal's objects that score below `threshold`, lowest first."""
        unmet = (route for route in self.objects if not _is_met(route.score, threshold))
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
    extended: int
    secrets: int
    already_present: int
    renamed: int
    replaced: int
    conflicting: int
    invalid: int
    formats: list[str]
    actions: dict[str, int] = field(metadata=_by(lambda fields: dict(fields["actions"])))
    """The commonest actions of the episodes that were read, by their first words."""
    outcomes: dict[str, int]
    """How many of those `succeeded`, `failed` or have `none`."""
    notes: list[str]
    embedder: str | None = field(metadata=_by(itemgetter("model")))
    """The name of the model that embedded the texts or, after a dry run, would."""


@dataclass(frozen=True, kw_only=True)
class Verification:
    """What is wrong with a file, and which episodes that hurts."""

    is_sound: bool = field(metadata=_by(itemgetter("sound")))
    damage: list[str]
    hurt_episodes: list[str]


@dataclass(frozen=True, kw_only=True)
class LostEpisode:
    """An episode that could not be saved whole, and the damage that hit it."""

    id: str = field(metadata=_by(itemgetter("episode")))
    cause: str


@dataclass(frozen=True, kw_only=True)
class Salvage:
    """What was saved from a damaged file."""

    is_complete: bool = field(metadata=_by(itemgetter("complete")))
    recovered: int
    lost: list[LostEpisode] = field(metadata=_each(LostEpisode, "lost"))
    incomplete: list[LostEpisode] = field(metadata=_each(LostEpisode, "incomplete"))
    """Saved, but with a gap where a text, a vector or an object was."""
    repaired: list[int]
    """The offsets of the bytes in which a flipped bit was put right."""
    doubtful: list[str]
    other_losses: list[str]


@dataclass(frozen=True, kw_only=True)
class Accuracy:
    """How often a query named the action that was taken, or its first word."""

    action_accuracy: float
    verb_accuracy: float
    steps: int
    unanswered: int
    call_accuracy: float | None
    coverage_at_90: float
    calibration_error: float | None


@dataclass(frozen=True, kw_only=True)
class Fit:
    """Held-out accuracy with the default weights and with fitted ones, and whether those were stored."""

    before: float
    after: float
    stored: bool
    calibration_error: float | None
    coverage_at_90: float | None


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """What `tune` found, and whether it stored anything."""

    steps: int
    stored: bool
    suggest: Fit = field(metadata=_one(Fit, "suggest"))
    suggest_with_failed: Fit | None = field(metadata=_one(Fit, "suggest_with_failed"))
    next: Fit = field(metadata=_one(Fit, "next"))


@dataclass(frozen=True, kw_only=True)
class ToolCall:
    """A suggested tool's arguments, where each is from, and the names of those that were not found."""

    arguments: dict[str, Any]
    sources: dict[str, str] = field(
        metadata=_by(lambda found: {name: source["from"] for name, source in found["sources"].items()})
    )
    missing: list[str]
    agreement: float
    """The product of how often each source gave the remembered value, or 0 if one is missing."""


@dataclass(frozen=True, kw_only=True)
class Epic:
    """Mean distances from the progress labels and the reward labels: 0 is perfect, and 0.707 is chance."""

    epic: float | None
    epic_raw: float | None
    representation: str
    tasks: int
    steps: int
    skipped_tasks: int
    skipped_episodes: int


@dataclass(frozen=True, kw_only=True)
class Report:
    """How many episodes a report shows, and how many earlier ones it only counts."""

    episodes: int
    left_out: int


@dataclass(frozen=True, kw_only=True)
class Failure:
    """An episode that could not be factorized, and stayed as it was."""

    episode: str
    cause: str


@dataclass(frozen=True, kw_only=True)
class FactorizeSummary:
    """How many episodes got states, how many needed none, and which failed."""

    factorized: int
    skipped: int
    failed: list[Failure] = field(metadata=_each(Failure, "failed"))
