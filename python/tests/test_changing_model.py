"""The built-in model, and moving a file from one model to another."""

import numpy as np
import pytest
from conftest import LOST, TEA, words
from episodb import Database, Episode, Model, errors


def test_a_file_of_the_builtin_model_needs_no_embedder_again(path, monkeypatch):
    model = Model("builtin")
    assert (model.name, model(["tea", "✅"]).shape) == ("builtin", (2, 384))
    with Database(path, embedder=model) as memory:
        memory.insert(TEA)
    monkeypatch.setenv("EPISODB_MODEL", "no-such-folder")
    with Database(path) as memory:
        memory.insert(LOST)
        assert memory.similar("finding keys")[0].episode.id == "lost"


def test_a_copy_gets_another_model_and_reports_its_progress(memory, tmp_path, caplog):
    memory.insert(Episode("own", "make tea", task_vector=np.ones(32)))
    progress = []
    memory.copy_to(tmp_path / "new", embedder=Model("builtin"), on_progress=lambda *at: progress.append(at))
    assert progress == [(1, 3), (2, 3), (3, 3)]
    assert "replaced by the embeddings of their texts: 1" in caplog.text
    with Database(tmp_path / "new") as copy:
        assert (copy.info().embedder, copy["tea"].metadata) == ("builtin", TEA.metadata)
        assert copy.similar("Make tea")[0].score == pytest.approx(1)
        copy.copy_to(tmp_path / "back", embedder=words)
    assert Database(tmp_path / "back", embedder=words).similar("a key")[0].episode.id == "lost"


def test_a_copy_that_is_stopped_or_makes_no_sense_leaves_no_file(memory, tmp_path):
    with pytest.raises(ZeroDivisionError):
        memory.copy_to(tmp_path / "new", embedder=words, on_progress=lambda done, total: done / 0)
    with pytest.raises(errors.InputError):
        memory.copy_to(tmp_path / "new", embedder=words, reduced=True)
    assert not (tmp_path / "new").exists()


def test_stored_vectors_do_not_pass_into_another_models_file():
    source, target = Database(embedder=None), Database(embedder=Model("builtin"))
    source.insert(Episode("own", "make tea", task_vector=np.ones(384)))
    with pytest.raises(errors.EmbedderError, match="copied from"):
        target.insert(source["own"])
