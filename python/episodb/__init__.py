"""An embedded, single-file, memory-mapped database of agent experience."""

from . import errors, results
from ._native import (
    Client,
    Continuation,
    Database,
    Embedder,
    EpisodeView,
    Filter,
    Found,
    Hit,
    Model,
    Queries,
    Recorder,
    Rule,
    Scorer,
    Snapshot,
    StepView,
    Suggestion,
    TextHit,
    Transaction,
    Weights,
    __version__,
    render_prompt,
)
from .asynchronous import AsyncDatabase
from .episodes import Episode, State, Step
from .errors import EpisodbError
from .messages import Messages
from .results import Briefing

__all__ = [
    "AsyncDatabase",
    "Briefing",
    "Client",
    "Continuation",
    "Database",
    "Embedder",
    "EpisodbError",
    "Episode",
    "EpisodeView",
    "Filter",
    "Found",
    "Hit",
    "Messages",
    "Model",
    "Queries",
    "Recorder",
    "Rule",
    "Scorer",
    "Snapshot",
    "State",
    "Step",
    "StepView",
    "Suggestion",
    "TextHit",
    "Transaction",
    "Weights",
    "__version__",
    "errors",
    "render_prompt",
    "results",
]
