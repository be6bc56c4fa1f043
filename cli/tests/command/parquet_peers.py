"""Passes Parquet files between episodb and pyarrow, DuckDB and datasets, in the current folder."""

import json
import subprocess
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import datasets
import duckdb
import pyarrow as pa
import pyarrow.parquet as pq


def episodb(*words):
    return subprocess.run(["episodb", *words], stdout=subprocess.PIPE, text=True, check=True).stdout


def imported(file):
    episodb("import", f"{file}.epdb", file, "--no-model")
    return episodb("export", f"{file}.epdb")


def imported_records(name, records):
    Path(name).write_text(json.dumps(records, default=str))
    return imported(name)


def door(value):
    return [{"object": {"door": [{"is": value}]}}]


steps = [
    {"observation": "A door.", "action": "open", "vector": [1, 0], "state": door("shut")},
    {"observation": "A café.", "reward": 1, "state": door("open")},
]
episodes = [
    {"id": "e", "task": "enter", "outcome": 1, "metadata": {"n": 2}, "goal": door("open"), "steps": steps}
]
native = imported_records("native.json", episodes)
episodb("export", "native.json.epdb", "--output", "ours.parquet")
expected = [
    ("e", 0, "enter", "A door.", "open", None, 1.0, [1.0, 0.0]),
    ("e", 1, "enter", "A café.", None, 1.0, 1.0, None),
]
columns = ["episode", "step", "task", "observation", "action", "reward", "outcome", "vector"]
rows = pq.read_table("ours.parquet").to_pylist()
assert [tuple(row[name] for name in columns) for row in rows] == expected
assert [json.loads(row["state"]) for row in rows] == [door("shut"), door("open")]
assert all(json.loads(row["goal"]) == door("open") and row["metadata"] == '{"n":2}' for row in rows)
assert duckdb.sql(f"select {', '.join(columns)} from 'ours.parquet'").fetchall() == expected
duckdb.sql("copy (select * from 'ours.parquet' order by step desc) to 'reversed.parquet'")
assert imported("reversed.parquet") == native


def chat(name, arguments):
    call = {"id": "c", "function": {"name": "look", "arguments": arguments}}
    messages = [
        {"role": "user", "content": "Look."},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "A hall."},
    ]
    return {"id": name, "reward": 0.5, "messages": messages}


time = datetime(2026, 1, 31, 9, 30, tzinfo=UTC)
tables = {
    "nested": [chat("a", {"at": "door"}), chat("b", {"far": True})],
    "flat": [{"episode": n // 2, "obs": f"o{n}", "action": f"a{n}", "time": time} for n in range(5)],
}
for name, records in tables.items():
    clean, table = imported_records(f"{name}.json", records), pa.Table.from_pylist(records)
    if name == "flat":
        # Data frames keep times in nanoseconds.
        table = table.set_column(3, "time", table["time"].cast(pa.timestamp("ns", "UTC")))
    for codec in ["none", "snappy", "zstd", "gzip", "lz4"]:
        pq.write_table(table, f"{name}-{codec}.parquet", compression=codec, row_group_size=3)
        assert imported(f"{name}-{codec}.parquet") == clean, (name, codec)
    duckdb.sql(f"copy (from '{name}-none.parquet') to '{name}-duckdb.parquet'")
    assert imported(f"{name}-duckdb.parquet") == clean, name


def episodes_of(file):
    return sorted(map(json.loads, imported(file).splitlines()), key=lambda episode: episode["id"])


def refusal(file):
    run = subprocess.run(
        ["episodb", "import", "none.epdb", file, "--dry-run"], capture_output=True, text=True
    )
    assert run.returncode == 1, file
    return run.stderr


# A tool that rewrites an export does not leave it with a checksum that no longer holds.
pq.write_table(pq.read_table("ours.parquet"), "rewritten.parquet")
assert imported("rewritten.parquet") == native

# A ClassLabel is its name, at any depth.
verdicts, moves = (
    datasets.ClassLabel(names=["success", "failure"]),
    datasets.ClassLabel(names=["left", "right"]),
)
text, roles = datasets.Value("string"), datasets.ClassLabel(names=["assistant", "user"])
labelled = {
    "steps": (
        {"episode": text, "observation": text, "action": moves, "outcome": verdicts},
        [
            {"episode": name, "observation": "A fork.", "action": action, "outcome": outcome}
            for name, action, outcome in [
                ("a", "right", "success"),
                ("b", "left", "failure"),
                ("c", "left", None),
            ]
        ],
    ),
    "episodes": (
        {"id": text, "outcome": verdicts, "steps": datasets.List({"action": moves})},
        [{"id": "a", "outcome": "failure", "steps": [{"action": "right"}, {"action": "left"}]}],
    ),
    "chats": (
        {"id": text, "messages": datasets.List({"role": roles, "content": datasets.Json()})},
        [
            {
                "id": "a",
                "messages": [
                    {"role": "user", "content": "Go."},
                    {"role": "assistant", "content": [{"type": "text", "text": "Gone."}]},
                ],
            }
        ],
    ),
}
for name, (features, records) in labelled.items():
    clean = imported_records(f"{name}.json", records)
    records = [record | {"outcome": -1} if record.get("outcome", 0) is None else record for record in records]
    datasets.Dataset.from_list(records, features=datasets.Features(features)).to_parquet(f"{name}.parquet")
    assert imported(f"{name}.parquet") == clean, name
assert [(one["steps"][0]["action"], one.get("outcome")) for one in episodes_of("steps.parquet")] == [
    ("right", 1),
    ("left", 0),
    ("left", None),
]

# A DECIMAL keeps every digit, and ids that a float has rounded are refused.
ids = ["1234567890123456789", "1234567890123456790"]
for scale in [0, 9]:
    table = pa.table(
        {
            "episode": pa.array(map(Decimal, ids), pa.decimal128(38, scale)),
            "observation": ["a", "b"],
            "action": ["c", "d"],
            "reward": [Decimal("-0.050"), Decimal("100.000")],
        }
    )
    pq.write_table(table, f"decimal-{scale}.parquet")
    duckdb.sql(f"copy (from 'decimal-{scale}.parquet') to 'decimal-{scale}-duckdb.parquet'")
    for file in [f"decimal-{scale}.parquet", f"decimal-{scale}-duckdb.parquet"]:
        found = [(one["id"], one["steps"][0]["reward"]) for one in episodes_of(file)]
        assert found == [(ids[0], -0.05), (ids[1], 100)], file
duckdb.sql(
    "copy (select * replace (episode::double as episode) from 'decimal-0.parquet') to 'double.parquet'"
)
assert "an id with all its digits" in refusal("double.parquet")

# DuckDB gives mixed values the type JSON, and finds the types of ids, dates and times in texts.
blocks = [
    {"type": "text", "text": "I look."},
    {"type": "tool_use", "id": "c", "name": "look", "input": {"n": 1}},
]
chats = [
    {
        "id": f"00000000-0000-4000-8000-00000000000{n}",
        "start_time": "2026-01-31T09:30:00Z",
        "day": "2026-01-31",
        "hour": "09:30:00",
        "outcome": n,
        "metadata": {"mixed": [7, "seven"][n]},
        "messages": [{"role": "user", "content": 'Say "hi".'}, {"role": "assistant", "content": blocks}],
    }
    for n in range(2)
]
Path("mixed.jsonl").write_text("\n".join(map(json.dumps, chats)))
clean = episodes_of("mixed.jsonl")
duckdb.sql("copy (from 'mixed.jsonl') to 'mixed.parquet'")
assert "content (JSON)" in str(pq.ParquetFile("mixed.parquet").schema)
assert episodes_of("mixed.parquet") == clean
assert clean[0]["steps"] == [{"observation": 'Say "hi".', "action": 'look {"n":1}', "thought": "I look."}]

verdict = """'{"success": false}'"""
for name, rest in [("chat", "messages from 'mixed.parquet'"), ("table", "'a' as obs, 'b' as action")]:
    for kind in ["json", "varchar"]:
        duckdb.sql(f"copy (select {verdict}::{kind} as metadata, {rest} limit 1) to '{name}-{kind}.parquet'")
        assert [one["outcome"] for one in episodes_of(f"{name}-{kind}.parquet")] == [0], (name, kind)
duckdb.sql("copy (select 'a' as obs, {'go': 1}::variant as action) to 'variant.parquet'")
assert "cast the column to JSON" in refusal("variant.parquet")
duckdb.sql("copy (select 'a' as obs, 'b' as action, interval 1 day as took) to 'interval.parquet'")
assert "took: the type INTERVAL is not read" in refusal("interval.parquet")

# The columns that a table is partitioned by are only in the names of its folders.
for kind in ["parquet", "json"]:
    duckdb.sql(f"copy (from 'mixed.parquet') to 'chats-{kind}' (format {kind}, partition_by (outcome, day))")
    assert [one["outcome"] for one in episodes_of(f"chats-{kind}")] == [0, 1], kind
assert sorted(map(json.loads, episodb("export", "chats-parquet.epdb").splitlines()), key=str) == clean
records = [
    {"episode": "a", "task": "make thé/50%=+", "obs": "o", "action": "a", "outcome": 0.5},
    {"episode": "b", "task": "wait", "obs": "o", "action": "a", "outcome": None},
]
imported_records("whole.json", records)
whole = sorted(map(json.loads, episodb("export", "whole.json.epdb").splitlines()), key=str)
pq.write_to_dataset(pa.Table.from_pylist(records), "by-pyarrow", partition_cols=["outcome", "task"])
assert episodes_of("by-pyarrow") == whole
for kind in ["parquet", "csv"]:
    duckdb.sql(f"copy (from 'whole.json') to 'by-{kind}' (format {kind}, partition_by (outcome, task))")
    assert episodes_of(f"by-{kind}") == whole, kind
duckdb.sql("copy (from 'ours.parquet') to 'ours' (partition_by (outcome))")
assert imported("ours") == native
