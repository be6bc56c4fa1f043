"""An agent's messages, as the JSON that the library reads."""

import dataclasses
import json
from collections.abc import Iterable, Mapping
from datetime import date
from enum import Enum
from typing import Any, TypeAlias

Messages: TypeAlias = Iterable[Any] | Mapping[str, Any]
"""A list of dicts or of an SDK's own objects, or a request that has one under `messages`."""


def _dumps(messages: Messages) -> str:
    return json.dumps(messages, default=_plain)


def _plain(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(exclude_none=True)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bytes | bytearray):
        # An image or a signature, of which only the kind is stored.
        return ""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable):
        return list(value)
    if hasattr(value, "to_dict"):
        return value.to_dict()
    # A tool may return anything, such as a UUID or a Decimal, and a model is then shown its text.
    return str(value)
