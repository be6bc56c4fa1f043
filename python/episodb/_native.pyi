from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from os import PathLike
from types import EllipsisType
from typing import Any, Literal, Self, TypeAlias, TypedDict, Unpack, final

import numpy as np
from numpy.typing import ArrayLike, NDArray
from typing_extensions import disjoint_base

from . import results
from .episodes import Episode, State, Step, Time, Value
from .messages import Messages

__all__ = [
    "Client",
    "Continuation",
    "Database",
    "Embedder",
    "EpisodeView",
    "Filter",
    "Found",
    "Hit",
    "Model",
    "Queries",
    "Recorder",
    "Rule",
    "Scorer",
    "Snapshot",
    "StepView",
    "Suggestion",
    "TextHit",
    "Transaction",
    "Weights",
    "__version__",
    "_is_met",
    "_read_episode",
    "_read_found",
    "render_prompt",
]
__version__: str

_Path: TypeAlias = str | PathLike[str]
_Probe: TypeAlias = str | ArrayLike
_Floats: TypeAlias = NDArray[np.float32]
_Span: TypeAlias = tuple[float | None, float | None]
_Function: TypeAlias = Callable[[list[str]], ArrayLike]
_Embedder: TypeAlias = Model | Embedder | _Function | None

class _Conditions(TypedDict, total=False):
    outcome: _Span
    failed: bool
    metadata: dict[str, Value | Iterable[Value]]
    metadata_within: dict[str, _Span]
    time: tuple[Time | None, Time | None]
    position: tuple[int | None, int | None]
    episodes: Iterable[str]
    excluding: Iterable[str]

_TextField: TypeAlias = Literal["task", "observation", "action", "thought"]

class _Common(TypedDict, total=False):
    k: int
    min_score: float | None
    filter: Filter | None
    recall: float
    exact: bool
    exclude: Iterable[str]
    on_plan: Callable[[results.Plan], object]

class _Facets(TypedDict, total=False):
    task: _Probe | None
    observation: _Probe | None
    history: Iterable[_Probe]
    state: State | None

class _Situation(_Facets, total=False):
    messages: Messages | None

class _Advice(_Common, total=False):
    budget: int
    placeholders: bool
    weights: Weights | None

class _AdviceIn(_Facets, _Advice, total=False): ...

class _Ranking(_Common, total=False):
    horizon: int
    weights: Weights | None
    include_failed: bool
    goal: State | None
    rule: Rule | None
    half_life: float
    now: Time

class _Next(_Ranking, total=False):
    preceding: int
    pool: int

class _Voting(_Ranking, total=False):
    voters: int
    min_confidence: float | None

class _NextIn(_Situation, _Next, total=False): ...

class _VotingIn(_Situation, _Voting, total=False):
    admissible: Iterable[str] | None

class _Matching(_Common, total=False):
    rule: Rule | None

class _Words(_Common, total=False):
    words: bool
    fields: Iterable[_TextField]

class _EvalActions(TypedDict, total=False):
    include_failed: bool
    group_by: str | None
    weights: Weights | None
    rule: Rule | None

class _EvalReward(TypedDict, total=False):
    representation: Literal["observations", "sentences", "objects", "attributes"] | None
    progress: bool
    rule: Rule | None
    filter: Filter | None

class _Reporting(TypedDict, total=False):
    name: str
    filter: Filter | None
    task_keys: Iterable[str]
    rule: Rule | None
    max_episodes: int
    steps_shown: int

class _Opening(TypedDict, total=False):
    bases: Iterable[_Path | Database]
    mapping: bool
    busy_timeout: float
    cache_bytes: int
    indexing: bool
    erasing: bool
    upkeep: Literal["background", "after_commit", "manual"]
    on_progress: Callable[[str, int, int], object]

class _Reading(TypedDict, total=False):
    keep_prompts: bool
    states_from_results: bool
    task_pattern: str
    action_pattern: str
    keep_secrets: bool
    secret_patterns: Iterable[str]

class _Importing(_Reading, total=False):
    format: str
    fields: dict[str, str]
    on_conflict: Literal["fail", "keep", "replace", "rename"]
    skip_invalid: bool
    dry_run: bool

class _Remembering(_Reading, total=False):
    outcome: float | None
    finished: bool
    metadata: dict[str, Value]

class _Serving(TypedDict, total=False):
    key: str | None
    timeout: float
    retries: int
    backoff: float
    max_tokens: int
    temperature: float

class _EpisodeFields(TypedDict, total=False):
    steps: list[Step]
    metadata: dict[str, Value]
    start_time: Time
    goal: State
    task_vector: ArrayLike

class _StepFields(TypedDict, total=False):
    time: Time
    reward: float
    progress: float
    state: State
    goal: State
    vector: ArrayLike
    thought: str
    action: str
    action_vector: ArrayLike

@final
class Filter:
    """Conditions that must all hold. A span is (lowest, highest): both count, and None is no end."""

    def __new__(cls, **conditions: Unpack[_Conditions]) -> Self: ...

@final
class Weights:
    """How much each facet counts. By default 0.30 for the task, 0.10 for recency and 0.35 for the rest."""

    def __new__(
        cls,
        *,
        task: float | None = None,
        observation: float | None = None,
        history: float | None = None,
        state: float | None = None,
        recency: float | None = None,
    ) -> Self: ...

@final
class Rule:
    """How a state is scored against a goal."""

    def __new__(cls, *, paper: bool = False, one_to_one: bool = False, strict: bool = False) -> Self: ...

@final
class Client:
    """A model on an OpenAI-compatible server. Times are in seconds."""

    def __new__(cls, url: str, model: str, **options: Unpack[_Serving]) -> Self: ...
    def chat(self, messages: Iterable[dict[str, str]]) -> str:
        """The reply to messages that each have a `role` and a `content`."""
    def factorize(
        self,
        task: str,
        observation: str,
        *,
        action: str = "",
        state: State | None = None,
        goal: State | None = None,
    ) -> results.Factorization:
        """The state and goal once `action` has led from `state` to `observation`."""

@final
class Model:
    """A model in the process: `"builtin"`, or a sentence-transformers one, by default all-MiniLM-L6-v2."""

    def __new__(cls, name_or_folder: _Path | None = None) -> Self: ...
    @staticmethod
    def served(client: Client) -> Model:
        """An embedding model on a server."""
    @property
    def name(self) -> str: ...
    @property
    def dimension(self) -> int: ...
    def __call__(self, texts: Iterable[str]) -> _Floats: ...

@final
class Embedder:
    """A function with a stated identity. The fingerprint, or else the name, must change if the vectors do."""

    def __new__(
        cls, function: _Function, *, name: str, dimension: int, fingerprint: str | None = None
    ) -> Self: ...

@final
class EpisodeView:
    """A stored episode, as of the commit that it was found in."""

    @property
    def id(self) -> str: ...
    @property
    def base(self) -> int | None:
        """Which of the database's bases it is in, from 0, unless it is the database's own."""
    @property
    def file(self) -> str | None:
        """In a database that has bases, the path of its file. A pickled copy has neither this nor `base`."""
    @property
    def task(self) -> str | None: ...
    @property
    def task_vector(self) -> _Floats | None: ...
    @property
    def goal(self) -> list[Any] | None: ...
    @property
    def outcome(self) -> float | None: ...
    @property
    def failed(self) -> bool: ...
    @property
    def start_time(self) -> float | None: ...
    @property
    def unfinished(self) -> bool: ...
    @property
    def metadata(self) -> dict[str, Value]: ...
    @property
    def steps(self) -> list[StepView]: ...
    @property
    def cursor(self) -> int:
        """Its place among the episodes, for `episodes(after=…)`. It holds across commits and compactions."""

@final
class StepView:
    """A stored step. Its vectors are the unit vectors that it is compared by, embedded or supplied."""

    @property
    def position(self) -> int: ...
    @property
    def observation(self) -> str | None: ...
    @property
    def vector(self) -> _Floats | None: ...
    @property
    def action(self) -> str | None: ...
    @property
    def action_vector(self) -> _Floats | None: ...
    @property
    def thought(self) -> str | None: ...
    @property
    def time(self) -> float | None: ...
    @property
    def reward(self) -> float | None: ...
    @property
    def progress(self) -> float | None: ...
    @property
    def state(self) -> list[Any] | None: ...
    @property
    def goal(self) -> list[Any] | None: ...

@disjoint_base
class Found:
    """A result of a query. It pickles with the whole of its episodes, and is read back with no database."""

    def to_dict(self) -> dict[str, Any]:
        """What the command prints for it with `--json`. Results are equal if these are."""
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Hit(Found):
    """A step that was found or, from `similar`, a whole episode, whose `step` is None."""

    @property
    def episode(self) -> EpisodeView: ...
    @property
    def step(self) -> StepView | None: ...
    @property
    def score(self) -> float: ...
    @property
    def met(self) -> bool | None:
        """For a match by the default rule, whether the state has all that was asked for."""

@final
class TextHit(Found):
    """A step whose text was found. For a task it is the first step, and None if there are no steps."""

    @property
    def episode(self) -> EpisodeView: ...
    @property
    def step(self) -> StepView | None: ...
    @property
    def score(self) -> float: ...
    @property
    def field(self) -> _TextField: ...
    @property
    def text(self) -> str: ...
    @property
    def snippet(self) -> str:
        """The part of the text that has most of the query's words."""
    @property
    def next_action(self) -> str | None:
        """The step's action or, if that is what matched, the next step's."""

@final
class Continuation(Found):
    """A stored step that resembles the situation, with what led to it and what followed."""

    @property
    def episode(self) -> EpisodeView: ...
    @property
    def step(self) -> StepView: ...
    @property
    def score(self) -> float: ...
    @property
    def actions(self) -> list[str]: ...
    @property
    def preceding(self) -> list[StepView]: ...
    @property
    def steps(self) -> list[StepView]: ...
    @property
    def facets(self) -> results.FacetScores: ...
    @property
    def gain(self) -> results.Gain | None: ...

@final
class Suggestion(Found):
    """An action, its share of the votes, and the remembered steps that voted for it."""

    @property
    def action(self) -> str: ...
    @property
    def score(self) -> float: ...
    @property
    def confidence(self) -> float | None:
        """In a tuned database, the chance that this tool, or this action but for its numbers, comes next."""
    @property
    def arguments(self) -> dict[str, Any] | None:
        """For a tool, the arguments that this conversation gives."""
    @property
    def call(self) -> results.ToolCall | None:
        """The same, with where each is from and which are missing."""
    @property
    def evidence(self) -> list[Hit]: ...

def _is_met(score: float, threshold: float) -> bool: ...
def _read_episode(bytes: bytes, id: str, position: int | None) -> EpisodeView | StepView: ...
def _read_found(bytes: bytes) -> Found: ...
def render_prompt(hits: Iterable[Continuation], budget: int = 2000) -> str:
    """A line for each hit, for a language model, in at most `budget` bytes."""

@final
class Scorer:
    """Scores states against one goal."""

    def reward(self, state: State) -> float: ...
    def met(self, state: State) -> bool | None:
        """Whether `state` meets the goal. The paper's rule cannot tell."""
    def rewards(self, states: Iterable[State]) -> _Floats: ...
    def progress(self, first: State, state: State) -> float: ...
    def rank(self, present: State, candidates: Iterable[tuple[Any, State]]) -> list[results.Candidate]:
        """Pairs of an action and its predicted state, by their gain over `present`."""
    def explain(self, state: State) -> results.Explanation: ...

@disjoint_base
class Queries:
    """All that can be read. Wherever a text is compared, a vector may stand in for it."""

    def advise(self, messages: Messages | None = None, **options: Unpack[_AdviceIn]) -> results.Briefing:
        """What worked in situations like this one, and what to avoid, in at most `budget` (1,400) bytes."""
    def continuations(self, **options: Unpack[_NextIn]) -> list[Continuation]:
        """What happened next in the `k` (3) episodes that had the situations most like this one."""
    def causal_search(self, **options: Unpack[_NextIn]) -> list[Continuation]:
        """Another name for `continuations`."""
    def continuations_batch(
        self, situations: Iterable[_Situation], **options: Unpack[_Next]
    ) -> list[list[Continuation]]: ...
    def suggest(self, **options: Unpack[_VotingIn]) -> list[Suggestion]:
        """The `k` (3) best actions to take now. Give the whole history."""
    def search(self, observation: _Probe, **options: Unpack[_Common]) -> list[Hit]:
        """The `k` (10) steps with the nearest observations."""
    def search_batch(self, observations: Iterable[_Probe], **options: Unpack[_Common]) -> list[list[Hit]]: ...
    def search_text(self, text: str, **options: Unpack[_Words]) -> list[TextHit]:
        """The `k` (10) steps whose texts best match, by words and meaning, or by `words` alone."""
    def similar(self, task: _Probe, **options: Unpack[_Common]) -> list[Hit]:
        """The `k` (5) episodes with the nearest tasks."""
    def matches(self, state: State, **options: Unpack[_Matching]) -> list[Hit]:
        """The `k` (10) steps whose states best satisfy a partial one."""
    def rewards(
        self,
        *,
        goal: State | None = None,
        progress: bool = False,
        rule: Rule | None = None,
        filter: Filter | None = None,
    ) -> list[results.RewardCurve]:
        """Each stored state against its own goal, or against `goal`."""
    def scorer(self, goal: State, *, rule: Rule | None = None) -> Scorer: ...
    def episodes(
        self, filter: Filter | None = None, *, after: int | None = None, limit: int | None = None
    ) -> list[EpisodeView]:
        """The episodes in the order of their arrival: at most `limit`, from the one after a `cursor`."""
    def page(
        self,
        filter: Filter | None = None,
        *,
        order: Literal["added", "time", "outcome"] | None = None,
        reverse: bool = False,
        limit: int = 100,
        cursor: str | None = None,
    ) -> results.Page:
        """Episodes from the least up, or with `reverse` the newest or best first, after an earlier page."""
    def stats(self, by: str | None = None, *, filter: Filter | None = None) -> list[results.Stats]:
        """Counts and success rates: in all, or for each value of a metadata key, the commonest first."""
    def diagnose(
        self, *, task_keys: Iterable[str] | None = None, filter: Filter | None = None
    ) -> results.Diagnosis:
        """Where failed runs part from successful runs of their tasks, and how each tool fares."""
    def eval_next(self, **options: Unpack[_EvalActions]) -> results.Accuracy:
        """Leaves each episode out in turn, and counts the steps whose action the top continuation names."""
    def eval_suggest(self, **options: Unpack[_EvalActions]) -> results.Accuracy:
        """The same for the best suggestion."""
    def eval_reward(self, **options: Unpack[_EvalReward]) -> results.Epic:
        """The EPIC distance between predicted rewards and the stored labels."""
    def report(self, path: _Path, **options: Unpack[_Reporting]) -> results.Report:
        """Writes one HTML page of the episodes. It replaces an earlier report, and no other file."""
    def info(self) -> results.Info: ...
    def verify(self) -> results.Verification: ...
    def copy_to(
        self,
        path: _Path,
        *,
        reduced: bool = False,
        redact: bool = False,
        secret_patterns: Iterable[str] | None = None,
        embedder: Model | Embedder | _Function | None = None,
        on_progress: Callable[[int, int], object] | None = None,
    ) -> None:
        """Writes a compacted copy to a new file. A reduced one is small, approximate and read-only.

        With an embedder, every text is embedded again, and `on_progress` gets the episodes done and in all.
        With `redact`, keys, tokens and passwords are replaced.
        """
    def export(
        self,
        path: _Path,
        *,
        format: Literal["jsonl", "parquet", "openai"] | None = None,
        parquet: bool | None = None,
        filter: Filter | None = None,
    ) -> None:
        """Writes a new file: by default Parquet if its name ends in `.parquet`, and else JSON Lines."""
    def close(self) -> None:
        """Erases what a database has deleted. Results that were already returned stay readable."""
    def __enter__(self) -> Self: ...
    def __exit__(self, _kind: object, _error: object, _traceback: object) -> None: ...
    def __len__(self) -> int: ...
    def __contains__(self, id: str, /) -> bool: ...
    def __getitem__(self, id: str, /) -> EpisodeView: ...
    def __iter__(self) -> Iterator[EpisodeView]: ...

@final
class Snapshot(Queries):
    """The database as of one commit."""

@final
class Transaction:
    """Changes that take effect together. A `with` block commits at its end, or rolls back if it raises."""

    def insert(self, episode: Episode | EpisodeView) -> None: ...
    def replace(self, episode: Episode | EpisodeView) -> None: ...
    def append(self, id: str, step: Step) -> None: ...
    def finish(self, id: str) -> None: ...
    def set_outcome(self, id: str, outcome: float | None) -> None: ...
    def set_metadata(self, id: str, key: str, value: Value) -> None: ...
    def remove_metadata(self, id: str, key: str) -> None: ...
    def set_file_metadata(self, key: str, value: Value) -> None: ...
    def remove_file_metadata(self, key: str) -> None: ...
    def delete(self, id: str) -> bool: ...
    def merge(self, other: Queries) -> None: ...
    def commit(self) -> None: ...
    def rollback(self) -> None: ...
    def __contains__(self, id: str, /) -> bool: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, kind: object, _error: object, _traceback: object) -> None: ...

@final
class Recorder:
    """An episode being played. A `with` block that ends without `finish` stores it as unfinished."""

    @property
    def id(self) -> str: ...
    @property
    def secrets_found(self) -> int:
        """How many keys, tokens and passwords have been replaced with `[redacted]`."""
    @property
    def memory(self) -> Snapshot:
        """The database as it was when the episode began, which is what the recorder asks."""
    def observe(self, observation: str | None = None, **fields: Unpack[_StepFields]) -> None: ...
    def act(
        self, action: str, *, thought: str | None = None, action_vector: ArrayLike | None = None
    ) -> None: ...
    def set_metadata(self, key: str, value: Value) -> None: ...
    def advise(self, **options: Unpack[_Advice]) -> results.Briefing: ...
    def continuations(self, **options: Unpack[_Next]) -> list[Continuation]: ...
    def suggest(
        self, admissible: Iterable[str] | None = None, **options: Unpack[_Voting]
    ) -> list[Suggestion]: ...
    def best_action(self, admissible: Iterable[str]) -> str | None: ...
    def finish(self, outcome: float | None = None) -> None:
        """Stores the episode. If that fails it is kept, and the call can be tried again."""
    def discard(self) -> None: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, kind: object, _error: object, _traceback: object) -> None: ...

@final
class Database(Queries):
    """A database in a file or, with no path, in memory. Each query sees its newest commit.

    The mode is "a" to open or create, "x" to create, "r+" to open, or "r" to open for reading. The embedder
    is by default the file's own. A new file gets MiniLM, unless its first episodes bring vectors or name
    another model. With None, the caller supplies every vector. `bases` are read as if they were merged in.
    """

    def __new__(
        cls,
        path: _Path | None = None,
        mode: Literal["a", "x", "r", "r+"] = "a",
        *,
        embedder: _Embedder | EllipsisType = ...,
        **options: Unpack[_Opening],
    ) -> Self: ...
    @staticmethod
    def from_bytes(
        data: bytes, *, embedder: _Embedder | EllipsisType = ..., **options: Unpack[_Opening]
    ) -> Database: ...
    @staticmethod
    def salvage(
        damaged: _Path, destination: _Path, *, embedder: _Embedder | EllipsisType = ...
    ) -> results.Salvage:
        """Copies what is left to a new file. The embedder computes damaged embeddings again."""
    def scoped(self, **metadata: Value) -> Database:
        """A handle that sees and changes only the episodes with this metadata, and stamps what it stores."""
    def remember(self, id: str, messages: Messages, **options: Unpack[_Remembering]) -> None:
        """Stores a conversation, and again as it grows. It is unfinished until it has an outcome."""
    def snapshot(self) -> Snapshot: ...
    def write(self) -> Transaction: ...
    def insert(self, *episodes: Episode | EpisodeView) -> None:
        """Stores them in one transaction."""
    def record(
        self,
        task: str | None = None,
        *,
        id: str | None = None,
        states_from_results: bool = False,
        keep_secrets: bool = False,
        secret_patterns: Iterable[str] | None = None,
        **fields: Unpack[_EpisodeFields],
    ) -> Recorder:
        """Begins to play an episode. Its id is by default a new one."""
    def import_files(self, *paths: _Path, **options: Unpack[_Importing]) -> results.ImportSummary: ...
    def factorize(self, id: str, client: Client | None) -> bool:
        """Derives and stores the states that an episode lacks, and returns whether it lacked any.

        With None for a client, they come from the JSON that tools returned.
        """
    def factorize_all(
        self,
        client: Client | None,
        *,
        filter: Filter | None = None,
        redo: str | None = None,
        jobs: int | None = None,
    ) -> results.FactorizeSummary:
        """The same for each episode, `jobs` (4) at a time. What is done is kept if it raises."""
    def delete_where(self, filter: Filter) -> int:
        """Refuses a filter with no condition, with one that is None or blank, or with an unknown id."""
    def delete_all(self) -> int: ...
    def revert(self, id: str) -> bool:
        """Undoes the hiding, replacing or judging of a base's episode, and returns whether there was any."""
    def set_retention(self, *, max_age: timedelta | float | None = None, max_size: int | None = None) -> None:
        """Gives the file these bounds, in seconds and bytes, and no others. Upkeep then evicts for good."""
    def maintain(self) -> None:
        """Does the merging, indexing, eviction and compaction that are due, and raises what stops one."""
    def compact(self) -> None: ...
    def tune(self, *, group_by: str | None = None) -> results.Tuning:
        """Fits `suggest` and `continuations` to the episodes, and stores what wins on held-out steps."""
    def untune(self) -> bool:
        """Goes back to the defaults, and returns whether it was tuned."""
    def index(self) -> None: ...
