"""Episodes and steps as a caller writes them."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime
from typing import Any, TypeAlias

from numpy.typing import ArrayLike

State: TypeAlias = Mapping[str, Any] | Sequence[Any]
"""Objects with attributes, as `{"mug": {"location": "on the table"}}` or in any other JSON shape."""

Time: TypeAlias = float | datetime
"""Seconds since the Unix epoch, or a datetime, which is local time unless it has a zone."""

Value: TypeAlias = str | int | float | bool


@dataclass(slots=True)
class Step:
    """What the agent saw, and then what it did. The action's result is the next step's observation."""

    observation: str | None = None
    action: str | None = None
    _: KW_ONLY
    thought: str | None = None
    time: Time | None = None
    reward: float | None = None
    """The environment's reward on arriving here."""
    progress: float | None = None
    state: State | None = None
    goal: State | None = None
    """The goal from this step on."""
    vector: ArrayLike | None = None
    """Compared in place of the observation's embedding."""
    action_vector: ArrayLike | None = None


@dataclass(slots=True)
class Episode:
    """One attempt at a task."""

    id: str
    task: str | None = None
    steps: Sequence[Step] = field(default_factory=list)
    _: KW_ONLY
    outcome: float | None = None
    """Zero or less means that it failed. With None it has not."""
    metadata: dict[str, Value] = field(default_factory=dict)
    start_time: Time | None = None
    goal: State | None = None
    task_vector: ArrayLike | None = None
    unfinished: bool = False
    """Whether steps can still be appended."""
