"""Ctrl-C. The signal goes to this process, whose handler raises KeyboardInterrupt in the main thread."""

import json
import signal
import threading
import time

import numpy as np
import pytest
from episodb import Database, Embedder, Episode, Step, errors

TEXTS = [f"Step {number} of a long walk through the woods, and back again." for number in range(8000)]
EPISODES = [Episode(str(number), text) for number, text in enumerate(TEXTS)]


def import_files(memory, folder):
    lines = (json.dumps({"id": episode.id, "task": episode.task, "steps": []}) for episode in EPISODES)
    (folder / "runs.jsonl").write_text("\n".join(lines))
    memory.import_files(folder / "runs.jsonl")


def insert(memory, folder):
    memory.insert(*EPISODES)


def transact(memory, folder):
    with memory.write() as transaction:
        for episode in EPISODES:
            transaction.insert(episode)


def commit(memory, folder):
    transaction = memory.write()
    transaction.insert(Episode("long", steps=[Step(text) for text in TEXTS]))
    transaction.commit()


def record(memory, folder):
    with memory.record("walk") as episode:
        for text in TEXTS:
            episode.observe(text)
        episode.finish(1)


WRITES = [import_files, insert, transact, commit, record]


@pytest.fixture(autouse=True)
def handler():
    """A process that was started in the background ignores the signal."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def interrupt_once(condition):
    def watch():
        while not condition():
            time.sleep(0.001)
        signal.raise_signal(signal.SIGINT)

    threading.Thread(target=watch, daemon=True).start()


def assert_rolled_back(path):
    other = Database(path, busy_timeout=0)
    other.write().rollback()
    assert len(other) == 0 and other.verify().is_sound


@pytest.mark.parametrize("write", WRITES)
def test_a_write_with_a_python_embedder_stops(write, path, tmp_path):
    seen = []

    def embed(texts):
        for text in texts:
            seen.append(text)
            if len(seen) == 100:
                signal.raise_signal(signal.SIGINT)
        return np.ones((len(texts), 2))

    # The traceback keeps the transaction alive, so only a rollback frees the lock.
    with pytest.raises(KeyboardInterrupt) as _raised:
        write(Database(path, embedder=Embedder(embed, name="ones", dimension=2)), tmp_path)
    assert len(seen) == 100
    assert_rolled_back(path)


@pytest.mark.parametrize("write", WRITES)
def test_a_write_with_the_built_in_model_stops(write, path, tmp_path):
    memory = Database(path)
    empty = path.stat().st_size
    interrupt_once(lambda: path.stat().st_size > empty)
    with pytest.raises(KeyboardInterrupt) as _raised:
        write(memory, tmp_path)
    assert_rolled_back(path)


def test_a_wait_for_the_lock_stops(memory, path):
    with memory.write():
        patient, is_waiting = Database(path, busy_timeout=3600), threading.Event()
        interrupt_once(is_waiting.is_set)
        with pytest.raises(KeyboardInterrupt):
            is_waiting.set()
            patient.write()


def test_a_block_that_catches_the_interrupt_does_not_seem_to_commit(path):
    memory = Database(
        path, embedder=Embedder(lambda _: signal.raise_signal(signal.SIGINT), name="x", dimension=2)
    )
    with (
        pytest.raises(errors.RolledBackError),
        memory.write() as transaction,
        pytest.raises(KeyboardInterrupt),
    ):
        for episode in EPISODES:
            transaction.insert(episode)
    assert_rolled_back(path)
