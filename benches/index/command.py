"""A file of queries through the command, beside the same searches in the library."""

import json

from harness import QUERIES, built, in_turns, output_of, seconds

from index.files import Files, timed
from index.report import duration, table
from index.sets import vector_set

REPEATS = 20


def measure(files: Files) -> str:
    vectors = vector_set("real")
    file, command = files.indexed(vectors), built("-p", "episodb-cli")
    lines = "".join(json.dumps({"vector": query.tolist()}) + "\n" for query in vectors.queries)
    few, many = files.folder / "few.jsonl", files.folder / "many.jsonl"
    few.write_text(lines)
    many.write_text(lines * (REPEATS + 1))

    def each() -> float:
        # The difference leaves out starting, and the first touch of each page.
        first, total = (
            seconds(output_of, command, "search", file, "--queries", path, "--json") for path in (few, many)
        )
        return 1e6 * (total - first) / (REPEATS * QUERIES)

    whole, alone = in_turns(each, lambda: timed(file, vectors, "default").mean)
    row = [f"{len(lines) / QUERIES / 1e3:.1f} KB", duration(whole), duration(alone)]
    return table(["A query as JSON", "Mean through the command", "Of which the search"], [row])
