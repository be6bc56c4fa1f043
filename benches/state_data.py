"""Episodes of world states as tables of numbers: real ones, and a seeded million steps."""

import json
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int32]
# A name, then each key and its value.
Thing = tuple[str, ...]

NOUNS = "mug plate pan pot bowl knife spoon apple potato tomato egg book lamp towel box vase key pen jar cup"
COLOURS = "red blue green yellow white black small large old new striped round"
PLACES = "table counter shelf sofa bed floor desk stove chair windowsill"
CONDITIONS = {"temperature": "hot cold lukewarm", "cleanliness": "clean dirty wet dusty"}
EPISODES, STEPS, OBJECTS, GOAL_OBJECTS = 20_000, 50, 10, 3


@dataclass
class States:
    """Rows are padded with 0, which is the empty phrase, and the object made of that alone."""

    phrases: list[str]
    objects: Ints
    states: Ints
    goals: Ints
    lengths: Ints
    renaming: int = 0
    """Added to an object of a goal, it gives the same object under another name."""

    def stock(self) -> list[Any]:
        return [self.phrases, [row or [0] for row in unpadded(self.objects)]]

    def episodes(self) -> list[Any]:
        states = np.split(self.states, np.cumsum(self.lengths)[:-1])
        return list(zip(unpadded(self.goals), map(unpadded, states), strict=True))

    def json_bytes(self) -> int:
        """Of every state and goal, in the full shape and without spaces."""

        def size(name: str = "", *rest: str) -> int:
            thing = {"object": {name: [{k: v} for k, v in zip(rest[::2], rest[1::2], strict=True)]}}
            return len(json.dumps(thing, separators=(",", ":"), ensure_ascii=False).encode())

        # Each object is followed by a comma or a bracket.
        sizes = np.array([size(*(self.phrases[p] for p in row)) + 1 for row in unpadded(self.objects)])
        sizes[0] = 0
        return sum(int(sizes[rows].sum()) + len(rows) for rows in (self.states, self.goals))


def unpadded(table: Ints) -> list[list[int]]:
    return [row[:count] for row, count in zip(table.tolist(), (table > 0).sum(1).tolist(), strict=True)]


def padded(rows: list[list[int]]) -> Ints:
    width = max(map(len, rows))
    return np.array([row + [0] * (width - len(row)) for row in rows], dtype=np.int32)


def numbered(things: list[Thing]) -> tuple[list[str], Ints]:
    phrases = {"": 0}
    rows = [[phrases.setdefault(text, len(phrases)) for text in thing] for thing in things]
    return list(phrases), padded([[], *rows])


def real(path: Path) -> States:
    things: dict[Thing, int] = {}

    def row(state: Any) -> list[int]:
        objects = [
            (name, *(text for pair in pairs for item in pair.items() for text in item))
            for entry in state
            for name, pairs in entry["object"].items()
        ]
        return [things.setdefault(thing, len(things) + 1) for thing in objects]

    lines = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    states = padded([row(step["state"]) for line in lines for step in line["trajectory"]])
    goals = padded([row(line["goal"]) for line in lines])
    lengths = np.array([len(line["trajectory"]) for line in lines], dtype=np.int32)
    return States(*numbered(list(things)), states, goals, lengths)


def household(sharing: bool) -> States:
    """With `sharing`, a step changes one object's attributes. Without, it draws all its objects anew."""
    names = [f"{colour} {noun}" for colour, noun in product(COLOURS.split(), NOUNS.split())]
    options = {"location": [f"on the {place}" for place in PLACES.split()]}
    options |= {key: values.split() for key, values in CONDITIONS.items()}
    things: list[Thing] = [
        (
            name,
            *(
                text
                for key, value in zip(options, values, strict=True)
                for text in (key, f"The {name} is {value}.")
            ),
        )
        for name in names
        for values in product(*options.values())
    ]
    variants, random = len(things) // len(names), np.random.default_rng(4)
    shape = (EPISODES, STEPS, OBJECTS)
    states = random.integers(len(things), size=shape, dtype=np.int32)
    if sharing:
        changes = random.integers(OBJECTS, size=(EPISODES, STEPS, 1)) == np.arange(OBJECTS)
        drawn_at = np.maximum.accumulate(changes * np.arange(STEPS)[:, None], axis=1)
        states = states[:, :1] // variants * variants + np.take_along_axis(states, drawn_at, 1) % variants
    # A goal is where three objects of the last state are, and for the first of them how warm it is too.
    parts: dict[Thing, int] = {}
    goals = [
        [
            parts.setdefault(things[n][: 3 if slot else 5], len(things) + len(parts))
            for slot, n in enumerate(last)
        ]
        for last in states[:, -1, :GOAL_OBJECTS].tolist()
    ]
    # The file has none of these names, so only similarity can route them.
    renamed = [(f"{name}s", *rest) for name, *rest in parts]
    lengths = np.full(EPISODES, STEPS, dtype=np.int32)
    return States(
        *numbered([*things, *parts, *renamed]),
        states.reshape(-1, OBJECTS) + 1,
        padded(goals) + 1,
        lengths,
        len(parts),
    )
