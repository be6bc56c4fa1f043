import subprocess
import sys

import pytest

PROGRAM = """
import os, pathlib, threading, time
from episodb import Database, Embedder, Episode, Filter, Step

class Lingering:
    '''Draws out the interpreter's end, so that the daemon is sure to want the GIL during it.'''
    def __del__(self, sleep=time.sleep):
        sleep(0.2)

def spin(*_):
    inside.set()
    while True:
        pass

def doze(*_):
    inside.set()
    while True:
        time.sleep(0.001)

def using(function):
    return Database(embedder=Embedder(function, name="test", dimension=2))

class Slow:
    __array__ = __fspath__ = item = timestamp = spin

def repeat(work):
    while True:
        work()
        inside.set()

state = {{"door": {{"is": "open"}}}}
memory, inside = using(lambda texts: [[1, len(text)] for text in texts]), threading.Event()
memory.insert(Episode("e", "leave", [Step("a door", "open it", state=state)]))
threading.Thread(target=lambda: {work}, daemon=True).start()
inside.wait()
time.lingering = Lingering()
"""


@pytest.mark.parametrize(
    "work",
    [
        "using(spin).insert(Episode('e', 'a task'))",
        "using(doze).insert(Episode('e', 'a task'))",
        "using(doze).scorer(state).reward(state)",
        "Database(embedder=spin)",
        "memory.search('a door', on_plan=spin)",
        "memory.search_batch(map(doze, 'ab'))",
        "memory.search(Slow())",
        "Database(Slow())",
        "Filter(metadata={'a': Slow()})",
        "repeat(lambda: memory.search(os.urandom(8).hex()))",
        "repeat(lambda: memory.insert(Episode(os.urandom(8).hex(), os.urandom(8).hex())))",
        "repeat(lambda: memory.matches(state))",
        "repeat(lambda: memory['e'].steps[0].state)",
        "repeat(lambda: memory.record('a task').observe('a door'))",
        "repeat(memory.info)",
    ],
)
def test_python_exits_cleanly_while_a_daemon_thread_is_in_a_call(work):
    ended = subprocess.run([sys.executable, "-c", PROGRAM.format(work=work)], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (0, "")
