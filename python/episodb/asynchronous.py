"""A database for an event loop."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from ._native import Database
from .episodes import Value

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def _in_thread(
    method: Callable[Concatenate[Database, _Arguments], _Result],
) -> Callable[Concatenate["AsyncDatabase", _Arguments], Coroutine[Any, Any, _Result]]:
    @wraps(method, assigned=("__name__", "__doc__"))
    async def call(self: "AsyncDatabase", /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        return await asyncio.to_thread(method, self.sync, *args, **kwargs)

    return call


class AsyncDatabase:
    """The methods of a `Database` as coroutines. Each runs on a thread, without the GIL.

    A call that is cancelled still runs to its end, so a write is whole or absent.
    """

    def __init__(self, database: Database) -> None:
        self.sync = database
        """The database itself, for transactions and recorders."""

    def scoped(self, **metadata: Value) -> Self:
        return type(self)(self.sync.scoped(**metadata))

    advise = _in_thread(Database.advise)
    continuations = _in_thread(Database.continuations)
    continuations_batch = _in_thread(Database.continuations_batch)
    suggest = _in_thread(Database.suggest)
    search = _in_thread(Database.search)
    search_batch = _in_thread(Database.search_batch)
    search_text = _in_thread(Database.search_text)
    similar = _in_thread(Database.similar)
    matches = _in_thread(Database.matches)
    rewards = _in_thread(Database.rewards)
    episodes = _in_thread(Database.episodes)
    page = _in_thread(Database.page)
    stats = _in_thread(Database.stats)
    diagnose = _in_thread(Database.diagnose)
    info = _in_thread(Database.info)

    remember = _in_thread(Database.remember)
    insert = _in_thread(Database.insert)
    import_files = _in_thread(Database.import_files)
    delete_where = _in_thread(Database.delete_where)
    delete_all = _in_thread(Database.delete_all)
    export = _in_thread(Database.export)
    copy_to = _in_thread(Database.copy_to)
    compact = _in_thread(Database.compact)
    tune = _in_thread(Database.tune)
    close = _in_thread(Database.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
