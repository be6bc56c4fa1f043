"""A hang here is ended by pytest-timeout."""

import multiprocessing
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from subprocess import PIPE

import numpy as np
import pytest
from conftest import words
from episodb import Database, Episode, Step, errors

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]


def in_child(work):
    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    child.join()
    assert child.exitcode == 0


def test_parallel_work_runs_in_a_child_and_a_grandchild(memory):
    def work():
        # The spaces make a text that is new to each process, and has the same words.
        text = "dark." + " " * (1 + os.getpid() % 1000)
        assert [hits[0].episode.id for hits in memory.search_batch([text] * 64)] == ["lost"] * 64

    def both():
        work()
        if not (pid := os.fork()):
            try:
                work()
                os._exit(0)
            finally:
                os._exit(1)
        assert os.waitpid(pid, 0)[1] == 0

    work()
    in_child(both)
    work()


def test_a_fork_amid_other_threads_calls(path):
    memory, stop = Database(path, embedder=words), threading.Event()
    rows = np.random.default_rng(0).normal(size=(2000, 32))
    memory.insert(Episode("e", steps=[Step(vector=row) for row in rows]))

    def ask():
        while not stop.is_set():
            memory.search_batch([*rows[:8], str(np.random.random())])

    threads = [threading.Thread(target=ask) for _ in range(2)]
    for thread in threads:
        thread.start()
    try:
        for number in range(20):
            in_child(lambda id=str(number): memory.insert(Episode(id, id)) or memory.search_batch(rows[:8]))
    finally:
        stop.set()
    assert len(memory) == 21


def test_a_child_leaves_its_parents_transaction_alone(memory, path):
    transaction = memory.write()
    transaction.insert(Episode("large", steps=[Step(thought=str(number) * 500_000) for number in range(9)]))

    def meddle():
        with pytest.raises(errors.InputError, match="belongs to the process"):
            transaction.commit()
        transaction.rollback()
        with pytest.raises(errors.BusyError):
            Database(path, busy_timeout=0).write()

    in_child(meddle)
    transaction.commit()
    assert memory.verify().is_sound and memory["large"].steps[0].thought == "0" * 500_000


def test_waiting_writers_starve_nobody_in_a_child(memory, path):
    def write(id):
        with Database(path, embedder=words, busy_timeout=60).write() as transaction:
            time.sleep(0.01)
            transaction.insert(Episode(str(id)))

    count = os.cpu_count() + 2
    in_child(lambda: list(ThreadPoolExecutor(count).map(write, range(count))))
    assert len(memory) == 2 + count


def test_a_child_does_not_keep_the_lock_of_a_parent_that_is_killed(memory, path):
    program = """
import os, sys, episodb
transaction = episodb.Database(sys.argv[1]).write()
if not os.fork():
    print("forked", flush=True)
os.read(0, 1)
"""
    with subprocess.Popen([sys.executable, "-c", program, path], stdin=PIPE, stdout=PIPE) as parent:
        assert parent.stdout.readline() == b"forked\n"
        with pytest.raises(errors.BusyError):
            Database(path, busy_timeout=0).write()
        parent.kill()
        parent.wait()
        # The child lives until its input is closed, at the end of the block.
        Database(path, busy_timeout=0).insert(Episode("after"))
    assert "after" in memory
