import json
import os
import subprocess
import sys
from pathlib import Path

import episodb
import numpy as np
import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "ray" / "shards.py"

# Each Python process of the example loads this, which notes its start and stops any call to another host.
WATCH = """
import os, socket, sys

def note(line):
    with open(os.environ["NOTES"], "a") as notes:
        print(line, file=notes)

def watch(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in (None, "localhost", "127.0.0.1", "::1", socket.gethostname()):
        note(f"called {host}")
        raise PermissionError(host)

sys.addaudithook(watch)
note("started " + " ".join(map(os.path.basename, sys.orig_argv[1:3])))
"""


@pytest.fixture
def shards(tmp_path):
    """Runs the example on `lines`, and returns how it ended and what its processes did."""
    (tmp_path / "sitecustomize.py").write_text(WATCH)
    notes, path = tmp_path / "notes", os.pathsep.join([str(tmp_path), *filter(None, sys.path)])
    variables = os.environ | {"NOTES": str(notes), "PYTHONPATH": path}

    def run(lines, *options):
        (tmp_path / "runs.jsonl").write_text("\n".join(map(json.dumps, lines)))
        notes.write_text("")
        command = [sys.executable, EXAMPLE, "memory.epdb", "runs.jsonl", *options]
        ended = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        return ended, notes.read_text()

    return run


def test_shards_from_ray_workers_merge_into_what_one_import_gives(shards, path, tmp_path):
    tasks = ["make tea", "fix a bug", "make tea", "feed cats", "print", "rest"]
    lines = [
        {"id": f"e{n}", "task": task, "goal": {"it": {"is": "done"}}, "steps": [{"action": "go"}]}
        for n, task in enumerate(tasks)
    ]
    (tmp_path / "first.jsonl").write_text(json.dumps(lines[0]))
    episodb.Database(path).import_files(tmp_path / "first.jsonl")

    ended, notes = shards(lines, "--shards", "2")
    assert "Merged 5 episodes from 2 shards" in ended.stdout, ended.stderr
    assert "dashboard.py" in notes and "called" not in notes

    merged, alone = episodb.Database(path, "r"), episodb.Database()
    alone.import_files(tmp_path / "runs.jsonl")
    assert merged.verify().is_sound
    assert (merged.info().embedder, merged.info().vectors) == (alone.info().embedder, alone.info().vectors)
    for ours, theirs in zip(merged, alone, strict=True):
        assert (ours.id, ours.task, ours.goal) == (theirs.id, theirs.task, theirs.goal)
        assert np.array_equal(ours.task_vector, theirs.task_vector)
    assert merged.similar("debug", k=1)[0].episode.id == "e1"


@pytest.mark.parametrize(
    ("id", "options", "cause"),
    [
        ("new", ["--model", "sentence-transformers/all-MiniLM-L6-v2"], "wrong embedder"),
        ("new", [], "a Python callable"),
        ("tea", [], "tea"),
    ],
)
def test_what_cannot_be_merged_is_refused_before_ray_starts(shards, memory, id, options, cause):
    ended, notes = shards([{"id": id, "task": "sing", "steps": []}], *options)
    assert ended.returncode == 1 and cause in ended.stderr
    assert notes.count("started") == 1 and len(memory) == 2


def test_ones_own_vectors_get_no_model(shards, path):
    ended, notes = shards([{"id": "e", "task": "sing", "task_vector": [1] * 384, "steps": []}])
    assert "Imported 1 episodes" in ended.stdout and notes.count("started") == 1
    assert episodb.Database(path).info().embedder is None


@pytest.mark.skipif(os.name != "posix", reason="it needs Unix's permissions")
def test_a_new_database_is_as_private_as_its_files(shards, path, tmp_path):
    (tmp_path / "runs.jsonl").touch(0o600)
    ended, _ = shards([{"id": "e", "task": "sing", "steps": []}])
    assert "Merged 1 episodes" in ended.stdout and path.stat().st_mode & 0o777 == 0o600
