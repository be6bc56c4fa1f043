import gc
import os
import threading

import episodb
import pytest
from episodb import Database, Episode
from episodb.errors import InputError, StorageError


def churn(database):
    for number in range(4):
        with database.write() as transaction:
            transaction.replace(Episode("churn", f"{number} " * (400_000 if number < 3 else 1)))


def dead_bytes(path):
    return Database(path, "r", embedder=None).info().dead_bytes


@pytest.mark.parametrize("upkeep", [None, "background", "after_commit"])
def test_a_closed_database_is_tidy(tmp_path, upkeep):
    with Database(tmp_path / "db", embedder=None, erasing=False, upkeep=upkeep) as database:
        churn(database)
    assert dead_bytes(tmp_path / "db") <= 1 << 20


def test_manual_upkeep_waits_for_maintain_and_a_failure_shows(tmp_path):
    database = Database(tmp_path / "db", embedder=None, erasing=False, upkeep="manual")
    churn(database)
    assert dead_bytes(tmp_path / "db") > 2_000_000
    os.link(tmp_path / "db", tmp_path / "link")
    with pytest.raises(StorageError, match="hard links"):
        database.maintain()
    assert "hard links" in database.info().upkeep_failure
    os.unlink(tmp_path / "link")
    database.maintain()
    assert (database.info().upkeep_failure, database.info().dead_bytes) == (None, 0)
    with pytest.raises(InputError, match="after_commit, background, manual"):
        Database(upkeep="never")


def test_progress_is_reported_and_an_exception_there_stops_the_work(tmp_path):
    seen = []

    def note(*progress):
        seen.append(progress)
        if len(seen) == 2:
            raise LookupError

    database = Database(tmp_path / "db", embedder=None, on_progress=note)
    database.insert(*(Episode(f"e{number}") for number in range(5)))
    before = (tmp_path / "db").read_bytes()
    with pytest.raises(LookupError):
        database.compact()
    assert (tmp_path / "db").read_bytes() == before
    database.compact()
    assert seen[2:] == [("copying", done, 5) for done in range(1, 6)]


def test_a_recorder_that_is_the_last_handle_does_not_keep_the_gil_from_a_compaction(tmp_path):
    is_compacting, is_discarding = threading.Event(), threading.Event()

    def linger(*_):
        is_compacting.set()
        is_discarding.wait()

    database = Database(tmp_path / "db", embedder=None)
    database.insert(Episode("kept"), Episode("secret"))
    database.delete_where(episodb.Filter(episodes=["secret"]))
    recorder = database.record()
    del database
    gc.collect()
    other = threading.Thread(target=Database(tmp_path / "db", embedder=None, on_progress=linger).compact)
    other.start()
    is_compacting.wait()
    is_discarding.set()
    recorder.discard()
    other.join()
    assert b"secret" not in (tmp_path / "db").read_bytes()
