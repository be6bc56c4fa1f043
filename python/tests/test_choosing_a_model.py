"""A new file whose embedder is left to the default takes the model that its first episodes call for."""

import numpy as np
import pytest
from conftest import TEA, kettle, words
from episodb import Database, Episode, Model, Step, errors

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def holding(episodes, **options):
    database = Database(**options)
    database.insert(*episodes)
    return database


def insert(memory, episodes, source, folder):
    memory.insert(*episodes)


def copy(memory, episodes, source, folder):
    memory.insert(*source)


def import_files(memory, episodes, source, folder):
    source.export(folder / "out.jsonl")
    planned = memory.import_files(folder / "out.jsonl", dry_run=True)
    assert planned.embedder == memory.import_files(folder / "out.jsonl").embedder == source.info().embedder


def merge(memory, episodes, source, folder):
    with memory.write() as transaction:
        transaction.merge(Database())
        transaction.merge(source)


def append(memory, episodes, source, folder):
    with memory.write() as transaction:
        for episode in episodes:
            transaction.insert(Episode(episode.id, episode.task, unfinished=True))
            for step in episode.steps:
                transaction.append(episode.id, step)
            transaction.finish(episode.id)


def record(memory, episodes, source, folder):
    for episode in episodes:
        with memory.record(episode.task, id=episode.id) as recorder:
            for step in episode.steps:
                recorder.observe(step.observation, vector=step.vector)
                recorder.act(recorder.best_action(["wait"]) or "wait")
            recorder.finish()


WAYS = [insert, copy, import_files, merge, append, record]


@pytest.mark.parametrize("dimension", [384, 8])
@pytest.mark.parametrize("store", WAYS)
def test_ones_own_vectors_get_no_model_and_load_none(store, dimension, path, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "no models"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    rows = np.random.default_rng(0).normal(size=(2, dimension))
    episodes = [Episode(f"e{n}", "look around", [Step("a room", vector=row)]) for n, row in enumerate(rows)]
    memory = Database(path)
    assert (len(memory), memory.search(rows[0])) == (0, [])
    store(memory, episodes, holding(episodes, embedder=None), tmp_path)
    for reader in (memory, Database(path)):
        assert (reader.info().embedder, reader.info().dimension) == (None, dimension)
        assert [hit.episode.id for hit in reader.search(rows[1])] == ["e1", "e0"]
        with pytest.raises(errors.EmbedderError, match="no model"):
            reader.search("a kitchen")


@pytest.mark.parametrize("store", WAYS)
def test_texts_get_the_default_model(store, path, tmp_path):
    episodes = [
        Episode("car", "repair the car", [Step("a tyre")]),
        Episode("tea", "make tea", [Step("a cup")]),
    ]
    memory = Database(path)
    store(memory, episodes, holding(episodes), tmp_path)
    assert memory.info().embedder == MINILM and [episode.id for episode in memory] == ["car", "tea"]
    assert memory.similar("brew a hot drink")[0].episode.id == "tea" and not memory["tea"].unfinished


@pytest.mark.parametrize("store", [copy, import_files, merge])
def test_vectors_that_go_with_a_model_keep_it(store, tmp_path):
    model, memory = Model(), Database()
    episodes = [Episode("tea", "make tea", [Step(vector=model(["a cup"])[0])])]
    store(memory, episodes, holding(episodes, embedder=model), tmp_path)
    assert memory.info().embedder == MINILM and memory.search("a mug")[0].score > 0.5


def test_one_vector_anywhere_in_the_first_commit_settles_it():
    episodes = [Episode("texts", "look around"), Episode("vectors", task_vector=np.ones(384))]
    assert holding(episodes).info().embedder is None
    memory = Database()
    append(memory, [episodes[0], Episode("later", steps=[Step(action_vector=[1, 2])])], None, None)
    assert (memory.info().embedder, memory["texts"].task) == (None, "look around")


def test_a_merge_brings_any_model_and_an_import_asks_for_it(memory, tmp_path):
    merged = Database()
    merge(merged, None, memory, None)
    assert (
        merged.info().embedder == memory.info().embedder and merged.similar(TEA.task)[0].episode.id == "tea"
    )
    memory.export(tmp_path / "out.jsonl")
    with pytest.raises(errors.EmbedderError, match='the model "a Python callable" is not from'):
        Database().import_files(tmp_path / "out.jsonl")


def test_what_stores_nothing_settles_nothing(path):
    memory = Database(path)
    memory.insert()
    with memory.write() as transaction:
        with pytest.raises(errors.InputError, match="zero"):
            transaction.insert(Episode("e", task_vector=[0, 0]))
        with pytest.raises(errors.BusyError):
            Database(path, busy_timeout=0).write()
    transaction = memory.write()
    transaction.insert(Episode("e", task_vector=[0, 1]))
    transaction.rollback()
    recorder = memory.record("make tea")
    for scorer in (memory.scorer(kettle("full")), recorder.memory.scorer(kettle("full"))):
        assert scorer.reward(kettle("empty")) < scorer.reward(kettle("filled"))
    recorder.finish(1)
    assert memory.info().embedder == MINILM


def test_a_handle_follows_whoever_settles_the_file(path):
    early = Database(path)
    Database(path, embedder=words).insert(TEA)
    assert early.similar(TEA.task)[0].episode.id == "tea"
    with pytest.raises(errors.EmbedderError, match="its own embedder"):
        early.insert(Episode("e", "a new text"))


def test_salvage_uses_the_files_own_model(path, tmp_path):
    memory = Database(path)
    memory.insert(*(Episode(f"e{n}", f"make {n} cups") for n in range(40)))
    vector = memory["e20"].task_vector.tobytes()
    (tmp_path / "hurt").write_bytes(path.read_bytes().replace(vector, vector[::-1]))
    assert not Database(tmp_path / "hurt", "r").verify().is_sound
    model = Model()
    for name, options in {"own": {}, "callable": {"embedder": lambda texts: model(texts)}}.items():
        assert Database.salvage(tmp_path / "hurt", tmp_path / name, **options).recovered == 40
        assert Database(tmp_path / name)["e20"].task_vector.tobytes() == vector
