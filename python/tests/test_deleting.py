from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from episodb import Episode, Filter, Step, errors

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
