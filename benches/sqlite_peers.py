"""SQLite and sqlite-vec doing the writing that episodb's benchmarks do."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Lock

import numpy as np
import pysqlite3
import sqlite_vec
from numpy.typing import NDArray


def connect(path: Path, journal: str) -> pysqlite3.Connection:
    for stale in path.parent.glob(path.name + "*"):
        stale.unlink()
    database = pysqlite3.connect(path, check_same_thread=False)
    database.execute(f"pragma journal_mode={journal}")
    database.execute("pragma synchronous=FULL")
    return database


def commits_per_second(path: Path, vectors: NDArray[np.float32], threads: int = 1) -> float:
    """One durable commit for each vector, with its step's texts."""
    database, turn = connect(path, "WAL"), Lock()
    database.execute("create table steps(episode, position, observation, action, vector)")
    rows = [
        (n // 20, n % 20, f"On the shelf you see item {n}.", "go", v.tobytes()) for n, v in enumerate(vectors)
    ]

    def write(first: int) -> None:
        for row in rows[first::threads]:
            # Sharing a connection is quicker than SQLite's own waiting, which sleeps.
            with turn:
                database.execute("insert into steps values (?, ?, ?, ?, ?)", row)
                database.commit()

    start = time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(write, range(threads)))
    seconds = time.perf_counter() - start
    database.close()
    return len(rows) / seconds


def bulk_load_seconds(path: Path, vectors: NDArray[np.float32]) -> float:
    """All vectors in one durable transaction, with the rollback journal, which writes new pages only once."""
    rows = [(number, vector.tobytes()) for number, vector in enumerate(vectors)]
    database = connect(path, "DELETE")
    database.enable_load_extension(True)
    sqlite_vec.load(database)
    database.execute("pragma cache_size=-262144")
    start = time.perf_counter()
    database.execute(f"create virtual table v using vec0(e float[{vectors.shape[1]}])")
    database.executemany("insert into v(rowid, e) values (?, ?)", rows)
    database.commit()
    seconds = time.perf_counter() - start
    database.close()
    return seconds
