"""Checks that a reader made from format-spec.md agrees with `episodb export` on the golden files."""

import json
import struct
import subprocess
import sys
import tempfile
import unittest
from itertools import product
from pathlib import Path
from typing import Any
from zlib import crc32

from spec_reader import Dictionary, Refused, check_index, check_lists, live_sections, properties

HERE = Path(__file__).parent
GOLDEN = (HERE / "golden" / "v1.epdb").read_bytes()
REDUCED = (HERE / "golden" / "v1-reduced.epdb").read_bytes()


def axis(index: int) -> list[float]:
    return [float(i == index) for i in range(70)]


def thing(name: str, *attributes: dict[str, Any]) -> dict[str, Any]:
    return {"object": {name: list(attributes)}}


def walk_step(n: int) -> dict[str, Any]:
    door = [thing(f"door {n}", {"": "shut"})]
    world = {3: {"goal": door}, 9: {"goal": [], "state": door}}.get(n, {"state": door})
    return {"observation": f"room {n}", "action": f"open door {n}", **world}


def shelf(n: int) -> dict[str, Any]:
    task, observation, action, name = (f"shelf{(n + shift) % 256}" for shift in range(4))
    first = {"observation": observation, "action": action, "state": [thing(name)]}
    return {"id": task, "task": task, "steps": [first, {"observation": "", "action": "leave"}]}


EPISODES = [
    {
        "id": "tea",
        "task": "make tea",
        "outcome": 1.0,
        "start_time": 1700000000.5,
        "metadata": {"cups": -2, "litres": 0.5, "milk": True, "room": "kitchen"},
        "goal": [thing("kettle", {"goal_water": "hot"})],
        "steps": [
            {
                "observation": "the kettle is empty",
                "action": "fill kettle",
                "thought": "water first",
                "time": 1700000001.0,
                "state": [],
            },
            {
                "observation": "the kettle is full",
                "action": "switch on kettle",
                "progress": 0.5,
                "state": [thing("kettle", {"water": "cold"}), thing("cup")],
            },
            {"observation": "the water boils", "reward": 1.0, "state": [thing("kettle", {"water": "hot"})]},
        ],
    },
    {
        "id": "crème 机器人",
        "task_vector": axis(0),
        "outcome": -1.0,
        "steps": [{"vector": axis(69), "action_vector": axis(1)}, {"observation": "", "action": ""}],
    },
    {"id": "replaced", "steps": []},
    *map(shelf, range(256)),
    {
        "id": "walk",
        "task": "walk on",
        "metadata": {"doors": 12},
        "unfinished": True,
        "steps": [walk_step(n) for n in range(12)],
    },
]


def read(file: bytes) -> subprocess.CompletedProcess[str]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "test.epdb")
        path.write_bytes(file)
        command = [sys.executable, str(HERE / "spec_reader.py"), str(path)]
        return subprocess.run(command, capture_output=True, text=True, check=False)


def flipped(at: int) -> bytes:
    return GOLDEN[:at] + bytes([GOLDEN[at] ^ 1]) + GOLDEN[at + 1 :]


def with_versions(read_version: int, write_version: int) -> bytes:
    header = GOLDEN[:8] + struct.pack("<II", read_version, write_version) + GOLDEN[16:60]
    return header + struct.pack("<I", crc32(header)) + GOLDEN[64:]


def canonical(episode: Any) -> str:
    # Compared as text, because Python holds 1, 1.0 and True to be equal.
    return json.dumps(episode, sort_keys=True)


class SpecReader(unittest.TestCase):
    def assert_lists_the_episodes(self, file: bytes) -> None:
        result = read(file)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        found = [canonical(json.loads(line)) for line in result.stdout.splitlines()]
        self.assertEqual(found, [canonical(episode) for episode in EPISODES])

    def assert_refuses(self, file: bytes, why: str) -> None:
        result = read(file)
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertIn(why, result.stderr)

    def test_lists_the_golden_episodes(self) -> None:
        self.assert_lists_the_episodes(GOLDEN)

    def test_lists_the_reduced_episodes(self) -> None:
        self.assertIn(b"int8\0\0\0\0", REDUCED)
        self.assert_lists_the_episodes(REDUCED)

    def test_reads_typed_values(self) -> None:
        episode = json.loads(read((HERE / "golden" / "v1-typed.epdb").read_bytes()).stdout)
        lines = [{"sku": "A1", "gift": True}, []]
        states = [
            [thing("order", {"amount": 2.5}, {"lines": lines}, {"coupon": None})],
            [
                {"object": {"paid": False}},
                thing("order", {"amount": 12345678901234567890123}),
                {"object": {"note": "250"}},
            ],
            [{"sku": "A1"}, thing("It is late.", {"description": "It is late."}), 7],
        ]
        self.assertEqual(canonical([step["state"] for step in episode["steps"]]), canonical(states))
        self.assertEqual(episode["goal"], [thing("order", {"amount": {"$lt": 3}})])

    def test_checks_the_indexes_of_each_golden_file(self) -> None:
        for file, facet in product((GOLDEN, REDUCED), ("tsk", "obs", "act", "nam")):
            sections = live_sections(file)
            (index,) = (section for section in sections if section.kind == f"{facet}.ivf1")
            blocks = index.columns["blocks"]
            # The first slot's signs, and the lowest bits of its two factors.
            for at in (0, 512, 640):
                index.columns["blocks"] = blocks[:at] + bytes([blocks[at] ^ 1]) + blocks[at + 1 :]
                with self.assertRaisesRegex(Refused, "wrong code"):
                    check_index(index, sections, Dictionary(sections))

    def test_checks_the_lists(self) -> None:
        file = (HERE / "golden" / "v1-words.epdb").read_bytes()
        self.assertEqual(
            [json.loads(line)["id"] for line in read(file).stdout.splitlines()], ["texts", "walk"]
        )
        for kind in ("txt.lst1", "row.lst1"):
            sections = live_sections(file)
            (lists,) = (section for section in sections if section.kind == kind)
            postings = lists.columns["postings"]
            lists.columns["postings"] = postings[:-1] + bytes([postings[-1] ^ 2])
            with self.assertRaisesRegex(Refused, "wrong lists"):
                check_lists(lists, sections, Dictionary(sections))

    def test_checks_the_value_lists(self) -> None:
        file = (HERE / "golden" / "v1-values.epdb").read_bytes()
        self.assertEqual(
            [json.loads(line)["id"] for line in read(file).stdout.splitlines()], list("abcdefghijkl")
        )
        for tag in ("values", "from", "records"):
            sections = live_sections(file)
            (lists,) = (section for section in sections if section.kind == "val.lst1")
            lists.columns[tag] = bytes([lists.columns[tag][0] ^ 1]) + lists.columns[tag][1:]
            with self.assertRaisesRegex(Refused, "wrong lists"):
                check_lists(lists, sections, Dictionary(sections))

    def test_reads_the_properties_and_checks_the_orders(self) -> None:
        file = (HERE / "golden" / "v1-properties.epdb").read_bytes()
        self.assertEqual(len(read(file).stdout.splitlines()), 3)
        overrides = {
            "hidden": "hidden",
            "replaced": "replaced",
            "judged": {"metadata": {}, "outcome": 0.25},
            "unjudged": {"metadata": {}, "outcome": None},
            "tagged": {"metadata": {"by": "ada", "kind": None}},
        }
        metadata = {"version": "1.10", "é": -3, "rate": 0.5, "": True}
        expected = {"max_age": 3153600000, "max_size": 2**30, "metadata": metadata, "overrides": overrides}
        self.assertEqual(canonical(properties(file)), canonical(expected))
        for tag in ("added", "time", "outcome"):
            sections = live_sections(file)
            (lists,) = (section for section in sections if section.kind == "ord.lst1")
            lists.columns[tag] = lists.columns[tag][4:] + lists.columns[tag][:4]
            with self.assertRaisesRegex(Refused, "wrong lists"):
                check_lists(lists, sections, Dictionary(sections))

    def test_reads_the_tuning(self) -> None:
        file = (HERE / "golden" / "v1-tuned.epdb").read_bytes()
        self.assertEqual(len(read(file).stdout.splitlines()), 30)
        tuned = properties(file)["tuned"]
        self.assertEqual(list(tuned), ["next.facets", "suggest.confidence", "suggest.features"])
        facets = tuned["next.facets"]
        self.assertAlmostEqual(facets["Task"] + facets["Observation"] + facets["History"], 1, places=5)

    def test_ignores_what_follows_the_commit(self) -> None:
        self.assert_lists_the_episodes(GOLDEN + b"an unfinished transaction")

    def test_refuses_a_flipped_byte_in_live_data(self) -> None:
        # Merging leaves dead copies behind; the last copy is the live one.
        places = {
            20: "bad seal: file header",
            GOLDEN.rindex(b"the kettle is empty"): "bad checksum: column heap",
            GOLDEN.rindex("crème".encode()): "bad checksum: column ids",
            GOLDEN.rindex(b"records\0"): "bad checksum: directory",
            GOLDEN.rindex(b"segm.1\0\0"): "bad seal: section",
        }
        for at, why in places.items():
            with self.subTest(why):
                self.assert_refuses(flipped(at), why)

    def test_only_a_newer_read_version_is_refused(self) -> None:
        self.assert_lists_the_episodes(with_versions(1, 2))
        self.assert_refuses(with_versions(2, 2), "read version 2")


if __name__ == "__main__":
    unittest.main()
