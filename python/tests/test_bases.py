"""A shipped base with a local file over it, bounds, pages and counts."""

import os
from datetime import timedelta

import episodb
import pytest
from conftest import LOST, words
from episodb import Episode, Step

COFFEE = Episode(
    "coffee", "grind the beans", [Step("The mill is full.", "turn handle")], outcome=0.5, start_time=1.1e9
)


@pytest.fixture
def shipped(memory, tmp_path):
    with memory.write() as transaction:
        transaction.set_file_metadata("version", 2)
    memory.copy_to(tmp_path / "shipped.epdb", reduced=True)
    return tmp_path / "shipped.epdb"


@pytest.fixture
def local(shipped, tmp_path):
    with episodb.Database(tmp_path / "local.epdb", embedder=words, bases=[shipped]) as database:
        database.insert(COFFEE)
        yield database


def test_a_hit_says_which_file_it_is_from(local, shipped):
    tea, coffee = (local.similar(task, k=1)[0] for task in ("boil the kettle", "grind the beans"))
    assert (tea.episode.base, tea.episode.file, tea.to_dict()["file"]) == (0, str(shipped), str(shipped))
    assert (coffee.episode.base, os.path.basename(coffee.episode.file)) == (None, "local.epdb")
    [base] = local.info().bases
    assert (base.file, base.episodes, base.metadata) == (str(shipped), 2, {"version": 2})
    with local.record("boil the pan") as episode:
        episode.observe("The pan is empty.")
        assert episode.best_action(["fill pan", "wait"]) == "fill pan"
        episode.discard()


def test_changes_go_to_the_top_file_and_can_be_reverted(local, shipped):
    before = shipped.read_bytes()
    with local.write() as transaction:
        transaction.delete("lost")
        transaction.set_outcome("tea", 0.25)
    assert ("lost" in local, local["tea"].outcome, local.info().overrides) == (False, 0.25, 2)
    assert [local.revert("lost"), local.revert("lost")] == [True, False]
    assert local["lost"].task == LOST.task and shipped.read_bytes() == before


def test_a_base_may_be_an_open_database_but_not_of_another_model(memory, shipped, tmp_path):
    assert len(episodb.Database(embedder=words, bases=[memory])) == 2
    memory.copy_to(tmp_path / "other.epdb", embedder=episodb.Model("builtin"))
    with pytest.raises(episodb.errors.EmbedderError, match="copy --model"):
        episodb.Database(tmp_path / "other.epdb", bases=[shipped])
    with pytest.raises(TypeError):
        episodb.Database(bases=str(shipped))


def test_pages_follow_one_another(local):
    first = local.page(order="outcome", reverse=True, limit=2)
    last = local.page(order="outcome", reverse=True, cursor=first.cursor)
    assert [episode.id for episode in first.episodes + last.episodes] == ["tea", "coffee", "lost"]
    assert last.cursor is None
    with pytest.raises(ValueError, match="order"):
        local.page(order="time", cursor=first.cursor)


def test_successes_are_counted_by_a_key(local):
    rates = {stats.value: stats.success_rate for stats in local.stats("room")}
    assert rates == {"kitchen": 1, "cellar": 0, None: 0}
    [total] = local.stats(filter=episodb.Filter(failed=False))
    assert (total.episodes, total.mean_outcome) == (2, 0.75)


def test_a_bound_evicts_from_the_top_file_alone(local):
    local.set_retention(max_age=timedelta(days=30), max_size=10**6)
    local.maintain()
    info = local.info()
    assert ([episode.id for episode in local], info.max_age, info.max_size) == (
        ["tea", "lost"],
        2592000,
        10**6,
    )
    with pytest.raises(ValueError):
        local.set_retention(max_age=-1)


def test_without_a_map_a_truncated_file_gives_an_error(memory, path):
    memory.insert(*(Episode(str(number), f"task {number}") for number in range(2000)))
    memory.close()
    snapshot = episodb.Database(path, "r", embedder=words, mapping=False).snapshot()
    os.truncate(path, 20_000)
    with pytest.raises(episodb.errors.CorruptError):
        snapshot.similar("task 7")
