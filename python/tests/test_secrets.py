import json

import pytest
from conftest import words
from episodb import Database, Episode, errors

LEAK = "ftp://me:hunter22@host, badge B-1234"


def test_an_import_counts_them_and_reads_with_patterns(memory, tmp_path):
    log = tmp_path / "log.json"
    turns = [{"role": "user", "content": f"Rules. Job: {LEAK}"}, {"role": "assistant", "content": "RUN(ls)"}]
    log.write_text(json.dumps({"id": "a", "messages": turns, "success": True}))
    summary = memory.import_files(
        log, secret_patterns=[r"B-\d+"], task_pattern="Job: (.*)", action_pattern=r"RUN\((.*)\)"
    )
    assert (summary.secrets, summary.actions, summary.outcomes["succeeded"]) == (4, {"ls": 1}, 1)
    assert memory["a"].task == "ftp://me:[redacted]@host, badge [redacted]"
    with pytest.raises(errors.InputError, match="unclosed group"):
        memory.import_files(log, secret_patterns=["("])


def test_a_recorder_replaces_them_unless_told_to_keep_them(memory):
    for keeps in (False, True):
        with memory.record(id=str(keeps), keep_secrets=keeps) as episode:
            episode.observe(LEAK)
        assert episode.secrets_found == (not keeps)
        assert ("hunter22" in memory[str(keeps)].steps[0].observation) == keeps


def test_a_redacted_copy_has_none(memory, tmp_path):
    memory.insert(Episode("leaky", LEAK))
    memory.copy_to(tmp_path / "clean", redact=True, secret_patterns=[r"B-\d+"])
    assert b"hunter22" not in (tmp_path / "clean").read_bytes()
    with Database(tmp_path / "clean", "r", embedder=words) as clean:
        assert clean["leaky"].task == "ftp://me:[redacted]@host, badge [redacted]"
    with pytest.raises(errors.InputError, match="redact first"):
        memory.copy_to(tmp_path / "other", redact=True, reduced=True)
