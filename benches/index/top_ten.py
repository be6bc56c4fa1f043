"""The top ten at a given recall, beside every peer, and the picture of recall against speed."""

from functools import partial
from itertools import groupby

from index import picture
from index.contender import Contender, timings_in_turns
from index.files import EPISODB, FROM_PYTHON, Episodb, Files, FromPython, search, timing
from index.peers import all_peers
from index.report import duration, share, table, times
from index.sets import VectorSet

OURS = (EPISODB, FROM_PYTHON)
RECALLS = [0.95, 0.99]
CURVE = [0.8, 0.9, 0.95, 0.98, 0.99, 0.995]


def fastest(contenders: list[Contender], recall: float) -> list[tuple[Contender, int]]:
    """Of each family that reaches `recall`, the fastest variant and its knob."""
    reaching = [(each, knob) for each in contenders if (knob := each.knob_for(recall))]
    chosen = []
    for _, group in groupby(reaching, key=lambda pair: pair[0].family):
        variants = list(group)
        if len(variants) > 1:
            measures = (partial(each.timing, knob) for each, knob in variants)
            timings = timings_in_turns(measures, rounds=3 if recall in RECALLS else 1)
            variants = [variants[timings.index(min(timings, key=lambda timing: timing.median))]]
        chosen += variants
    return chosen


def race(files: Files, vectors: VectorSet) -> tuple[list[list[str]], picture.Curves]:
    file = files.indexed(vectors)
    rust = Episodb(file, vectors)
    contenders = [rust, FromPython(rust), *all_peers(vectors)]
    rows = []
    curves: picture.Curves = {}
    for recall in CURVE:
        chosen = fastest(contenders, recall)
        measures = (partial(each.timing, knob) for each, knob in chosen)
        timings = timings_in_turns(measures, rounds=5 if recall in RECALLS else 1)
        ours = [taken.median for (each, _), taken in zip(chosen, timings, strict=True) if each.family in OURS]
        for (each, knob), taken in zip(chosen, timings, strict=True):
            if each.family != FROM_PYTHON:
                curves.setdefault(each.family, {}).setdefault(each.recall(knob), taken.median)
            if recall in RECALLS:
                rows.append(
                    [f"{vectors.name}, {recall}", each.family, each.setting(knob), share(each.recall(knob))]
                    + [duration(taken.median), duration(taken.mean)]
                    + ["" if each.family in OURS else "; ".join(times(taken.median / own) for own in ours)]
                )
    return rows, curves


def defaults(files: Files, vectors: VectorSet) -> list[str]:
    run = search(files.indexed(vectors), vectors)
    taken = timing(run)
    work = [f"{run[count]:,.0f}" for count in ("lists_probed", "codes_scanned", "vectors_scored")]
    recall = share(vectors.recall(run["rows"]))
    return [vectors.name, recall, duration(taken.median), duration(taken.mean), *work]


def measure(files: Files) -> str:
    races = {vectors: race(files, vectors) for vectors in files.sets}
    if len(races) > 1:
        picture.draw({f"{each.name}: {each.rows:,} rows": curves for each, (_, curves) in races.items()})
    header = ["Set and recall", "Index", "Setting", "Recall", "Median", "Mean", "Lead from Rust; from Python"]
    default_header = ["With the default recall", "Recall", "Median", "Mean", "Lists", "Codes", "Rescored"]
    return "\n\n".join(
        [
            table(header, [row for rows, _ in races.values() for row in rows]),
            table(default_header, [defaults(files, vectors) for vectors in files.sets]),
        ]
    )
