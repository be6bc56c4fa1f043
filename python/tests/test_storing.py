import dataclasses
import json
import os
import pickle

import numpy as np
import pytest
from conftest import TEA, words
from episodb import Database, Episode, Filter, Step, errors


def test_an_episode_reads_back_even_after_closing(memory):
    tea = memory["tea"]
    memory.close()
    assert (tea.id, tea.task, tea.outcome, tea.start_time) == ("tea", TEA.task, 1, 5)
    assert not tea.failed and not tea.unfinished
    assert {key: repr(value) for key, value in tea.metadata.items()} == {
        key: repr(value) for key, value in TEA.metadata.items()
    }
    for name in ("observation", "action", "thought", "time", "reward", "progress"):
        assert [getattr(step, name) for step in tea.steps] == [getattr(step, name) for step in TEA.steps]
    assert tea.steps[1].state == [{"object": {"kettle": [{"level": "full"}]}}]
    assert tea.steps[2].goal == tea.goal == tea.steps[2].state
    [expected] = words([TEA.task])
    np.testing.assert_allclose(tea.task_vector, expected / np.linalg.norm(expected), atol=1e-6)
    with pytest.raises(ValueError, match="closed"):
        memory.info()


def test_a_database_is_a_collection_of_episodes(memory):
    assert (len(memory), "tea" in memory, "x" in memory) == (2, True, False)
    assert [episode.id for episode in memory] == ["tea", "lost"]
    with pytest.raises(KeyError, match='no episode "x"'):
        memory["x"]


def test_a_block_commits_or_rolls_back(memory):
    before = memory.snapshot()
    with pytest.raises(ZeroDivisionError), memory.write() as transaction:
        transaction.delete("tea")
        raise ZeroDivisionError
    with memory.write() as transaction:
        transaction.insert(Episode("new", unfinished=True, metadata={"old": np.int64(1)}))
        transaction.append("new", Step("fog", "wait"))
        transaction.set_outcome("new", 0.5)
        transaction.set_metadata("new", "lit", np.bool_(True))
        transaction.remove_metadata("new", "old")
        transaction.finish("new")
        with pytest.raises(errors.DuplicateIdError):
            transaction.insert(TEA)
        transaction.replace(dataclasses.replace(TEA, outcome=None))
        assert transaction.delete("lost") and "lost" not in transaction
    new = memory["new"]
    assert (new.outcome, new.metadata["lit"] is True, len(new.metadata), len(new.steps)) == (0.5, True, 1, 1)
    assert (memory["tea"].outcome, before["tea"].outcome, "lost" in memory) == (None, 1, False)
    with pytest.raises(ValueError, match="closed"):
        transaction.commit()


def test_modes_and_errors(memory, path, tmp_path):
    with pytest.raises(FileNotFoundError):
        Database(tmp_path / "missing", "r+")
    with pytest.raises(FileExistsError):
        Database(path, "x")
    with pytest.raises(ValueError, match="mode"):
        Database(path, "w")
    with pytest.raises(errors.ReadOnlyError):
        Database(path, "r").write()
    with memory.write(), pytest.raises(errors.BusyError) as raised:
        Database(path, busy_timeout=0).write()
    assert type(pickle.loads(pickle.dumps(raised.value))) is errors.BusyError
    with pytest.raises(errors.FormatError):
        Database.from_bytes(b"not a database" * 999)
    with pytest.raises(errors.InputError, match="step 0, reward: not a finite number"):
        memory.insert(Episode("e", steps=[Step(reward=float("nan"))]))
    with pytest.raises(TypeError, match="metadata"):
        memory.insert(Episode("e", metadata={"tags": ["a"]}))


def test_files_go_out_and_come_back(memory, path, tmp_path):
    for name in ("out.jsonl", "out.parquet"):
        memory.export(tmp_path / name, filter=Filter(failed=False))
        assert (tmp_path / name).read_bytes().startswith(b"PAR1") == name.endswith(".parquet")
        copy = Database(embedder=words)
        assert copy.import_files(tmp_path / name, dry_run=True).steps == 3 and len(copy) == 0
        assert copy.import_files(tmp_path / name).episodes == 1
        assert copy.import_files(tmp_path / name).already_present == 1
        assert copy["tea"].steps[1].state == memory["tea"].steps[1].state
    memory.export(tmp_path / "table", parquet=True)
    assert (tmp_path / "table").read_bytes().startswith(b"PAR1")
    with pytest.raises(FileExistsError):
        memory.export(path)
    (tmp_path / "odd.json").write_text(json.dumps([{"run": 1, "saw": "fog", "did": "wait"}]))
    memory.import_files(tmp_path / "odd.json", fields={"id": "run", "observation": "saw", "action": "did"})
    assert memory["1"].steps[0].action == "wait"
    with pytest.raises(errors.InputError, match="expected one of native"):
        memory.import_files(tmp_path / "odd.json", format="yaml")


def test_rounded_vectors_are_not_copied_as_exact_ones(memory, tmp_path):
    memory.insert(Episode("own", task_vector=np.arange(32)))
    memory.copy_to(tmp_path / "small", reduced=True)
    small, copy = Database(tmp_path / "small", "r"), Database(embedder=words)
    with pytest.raises(errors.ReadOnlyError, match="approximate"):
        copy.insert(small["own"])
    copy.insert(small["tea"])
    assert np.array_equal(copy["tea"].task_vector, memory["tea"].task_vector)


def test_upkeep(memory, path, tmp_path):
    memory.copy_to(tmp_path / "small", reduced=True)
    assert Database(tmp_path / "small", "r").info().is_reduced
    other = Database(embedder=words)
    other.insert(memory["lost"])
    assert memory.delete_where(Filter(metadata={"room": ["cellar", "attic"]})) == 1
    memory.compact()
    memory.index()
    assert b"It is dark." not in path.read_bytes()
    with memory.write() as transaction:
        transaction.merge(other)
    assert memory.verify().is_sound and len(Database.from_bytes(path.read_bytes())) == 2

    (tmp_path / "hurt").write_bytes(path.read_bytes().replace(b"It is dark.", b"It is dank."))
    hurt = Database(tmp_path / "hurt", "r")
    assert hurt.verify().hurt_episodes == ["lost"]
    with pytest.raises(errors.CorruptError):
        assert hurt["lost"].steps[0].observation
    saved = Database.salvage(tmp_path / "hurt", tmp_path / "saved")
    assert (saved.recovered, saved.lost, saved.is_complete) == (2, [], False)
    assert [episode.id for episode in saved.incomplete] == ["lost"]
    assert Database(tmp_path / "saved")["lost"].steps[0].observation == "[lost to damage]"

    (tmp_path / "flipped").write_bytes(path.read_bytes().replace(b"It is dark.", b"It is Dark."))
    saved = Database.salvage(tmp_path / "flipped", tmp_path / "repaired")
    assert saved.is_complete and saved.repaired == [path.read_bytes().index(b"dark.")]


@pytest.mark.skipif(os.name != "posix", reason="it needs Unix's permissions")
def test_what_is_made_from_a_private_file_is_private(memory, path, tmp_path):
    path.chmod(0o600)
    memory.export(tmp_path / "export")
    memory.copy_to(tmp_path / "copy")
    with Database(tmp_path / "merged").write() as transaction:
        transaction.merge(memory)
    assert [(tmp_path / name).stat().st_mode & 0o777 for name in ("export", "copy", "merged")] == [0o600] * 3


@pytest.mark.skipif(os.name != "posix", reason="an open file cannot be deleted")
def test_a_commit_to_a_deleted_file_fails(memory, path):
    with pytest.raises(errors.MovedError), memory.write() as transaction:
        transaction.insert(Episode("new"))
        path.unlink()
