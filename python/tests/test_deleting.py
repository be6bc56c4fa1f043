import subprocess
import sys
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from episodb import Database, Episode, Filter, Step, errors

KEYWORDS = ["outcome", "time", "position", "metadata", "metadata_within", "episodes", "excluding"]


@pytest.mark.parametrize(
    "blank",
    [
        *({keyword: None} for keyword in KEYWORDS),
        *({keyword: (None, None)} for keyword in ("outcome", "position")),
        {"metadata": {}},
        {"metadata_within": {}},
    ],
    ids=str,
)
def test_a_blank_is_no_condition_to_a_query_and_stops_a_deletion(memory, blank):
    failures = Filter(failed=True, **blank)
    assert [episode.id for episode in memory.episodes(failures)] == ["lost"]
    with pytest.raises(errors.InputError, match=f"filter's {next(iter(blank))} is None or empty"):
        memory.delete_where(failures)
    assert len(memory) == 2


@pytest.mark.parametrize(
    "conditions",
    [
        {},
        {"excluding": []},
        {"time": (None, 1.8e12)},
        {"failed": None, "episodes": ["tea"]},
        {"time": (None, None)},
        {"outcome": (1, 0)},
        {"metadata_within": {"cups": (None, None)}},
    ],
    ids=str,
)
def test_a_filter_that_cannot_be_meant_deletes_nothing(memory, conditions):
    with pytest.raises(errors.InputError):
        memory.delete_where(Filter(**conditions))
    assert len(memory) == 2


def test_a_mistyped_id_deletes_nothing_and_all_is_asked_for_by_name(memory):
    with pytest.raises(errors.NoSuchEpisodeError, match="tae"):
        memory.delete_where(Filter(excluding=["tae"]))
    assert (memory.delete_all(), len(memory)) == (2, 0)


def test_an_empty_list_of_ids_means_what_it_says(memory):
    assert memory.delete_where(Filter(episodes=[], failed=True)) == 0
    assert memory.delete_where(Filter(excluding=[], failed=True)) == 1


def test_times_may_be_datetimes(memory):
    now, day = datetime(2026, 3, 1, tzinfo=UTC), timedelta(days=1)
    memory.delete_where(Filter(episodes=["tea"]))
    memory.insert(
        Episode("old", start_time=now - 40 * day),
        Episode("new", steps=[Step("a bed", "lie", time=now - day)]),
    )
    assert memory["new"].steps[0].time == (now - day).timestamp()
    assert memory.continuations(observation="a bed", now=now, half_life=86400)[0].facets.recency == 0.5
    assert memory.delete_where(Filter(time=(None, now - 30 * day))) == 1 and "old" not in memory
    with pytest.raises(TypeError, match="datetime64"):
        Filter(time=(None, np.datetime64("2020-01-01", "ns")))


def test_a_recorded_episode_can_be_deleted_by_its_time(memory):
    with memory.record("rest", id="today") as episode:
        episode.observe("a bed")
    hour = timedelta(hours=1)
    assert memory.delete_where(Filter(time=(datetime.now() - hour, datetime.now() + hour))) == 1
    assert "today" not in memory


@pytest.mark.parametrize("erasing", [True, False])
def test_closing_erases_what_was_deleted(memory, path, erasing):
    with Database(path, erasing=erasing) as database:
        _recorder = database.record()
        database.delete_where(Filter(episodes=["lost"]))
        assert database.info().is_erasure_due == erasing
    assert (b"It is dark." not in path.read_bytes()) == erasing


def test_so_does_letting_go_of_the_database(memory, path):
    Database(path).delete_where(Filter(episodes=["lost"]))
    assert b"It is dark." not in path.read_bytes()


def test_so_does_exiting_with_a_database_that_is_never_freed(path):
    program = """
import sys, episodb
memory = episodb.Database(sys.argv[1], embedder=lambda texts: [[1, len(text)] for text in texts])
memory.insert(episodb.Episode("kept", "a riddle"), episodb.Episode("gone", "a secret"))
memory.delete_where(episodb.Filter(episodes=["gone"]))
"""
    subprocess.run([sys.executable, "-c", program, path], check=True)
    assert b"a riddle" in path.read_bytes() and b"a secret" not in path.read_bytes()


def test_closing_says_if_it_could_not_erase(memory, path):
    database = Database(path, busy_timeout=0)
    database.delete_where(Filter(episodes=["lost"]))
    with memory.write(), pytest.raises(errors.NotErasedError):
        database.close()
    memory.close()
    assert b"It is dark." not in path.read_bytes()
