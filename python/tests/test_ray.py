import json
import os
import subprocess
import sys
from pathlib import Path

import episodb
import numpy as np

EXAMPLE = Path(__file__).parents[2] / "examples" / "ray" / "shards.py"


def test_shards_from_ray_workers_merge_into_what_one_import_gives(tmp_path):
    tasks = ["make tea", "fix a bug", "make tea", "feed cats", "print"]
    lines = [
        {"id": f"e{n}", "task": task, "goal": {"it": {"is": "done"}}, "steps": [{"action": "go"}]}
        for n, task in enumerate(tasks)
    ]
    (tmp_path / "runs.jsonl").write_text("\n".join(map(json.dumps, lines)))
    alone = episodb.Database()
    alone.import_files(tmp_path / "runs.jsonl")

    # Without this file, Ray calls the clouds' metadata addresses. The variables keep it on loopback.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    contained = {
        "HOME": str(tmp_path),
        "USERPROFILE": str(tmp_path),
        "HF_HOME": os.environ.get("HF_HOME", str(Path.home() / ".cache" / "huggingface")),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    command = [sys.executable, EXAMPLE, "merged.epdb", "runs.jsonl", "--shards", "2"]
    printed = subprocess.check_output(command, cwd=tmp_path, env=os.environ | contained, text=True)
    assert "Merged 5 episodes from 2 shards" in printed

    merged = episodb.Database(tmp_path / "merged.epdb", "r")
    assert merged.verify().is_sound
    assert (merged.info().embedder, merged.info().vectors) == (alone.info().embedder, alone.info().vectors)
    for ours, theirs in zip(merged, alone, strict=True):
        assert (ours.id, ours.task, ours.goal) == (theirs.id, theirs.task, theirs.goal)
        assert np.array_equal(ours.task_vector, theirs.task_vector)
    assert merged.similar("debug", k=1)[0].episode.id == "e1"
