"""Times `episodb import` on a large folder of coding agents' logs, and again when nothing has changed.

The folder is made of the real logs in `../shared/data/logs`. Each copy has its own ids, and a quarter of
the words of each long text get an ending of their own, so that the copies share no such text. Linux only.
"""

import argparse
import json
import random
import re
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

LOGS = Path(__file__).absolute().parents[2] / "shared/data/logs"
UUID = re.compile(r"[0-9a-f]{8}(?=-[0-9a-f]{4}-[0-9a-f]{4}-)")
WORD = re.compile(r"(?<=[ /_])[a-z]{5,}(?=[ (.])")
SLOT = "QQQQ"
LONG_TEXT = 60


def slotted(value: Any, chance: random.Random) -> Any:
    """`value` with slots for an ending after some words of each long text."""
    if isinstance(value, dict):
        return {key: slotted(inner, chance) for key, inner in value.items()}
    if isinstance(value, list):
        return [slotted(inner, chance) for inner in value]
    if not isinstance(value, str) or len(value) < LONG_TEXT or value.startswith(("<", "Caveat")):
        return value
    text = WORD.sub(lambda word: word[0] + SLOT * (chance.random() < 0.25), value)
    return text if SLOT in text or text.startswith("{") else f"{text} {SLOT}"


def make(folder: Path, megabytes: int) -> int:
    chance = random.Random(0)
    paths = [*LOGS.glob("claude-code/**/*.jsonl"), *LOGS.glob("codex/*.jsonl"), *LOGS.glob("gemini/*.jsonl")]
    templates = []
    for path in sorted(paths):
        records = [slotted(json.loads(line), chance) for line in path.read_text().splitlines()]
        text = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
        templates.append(UUID.sub(lambda start: SLOT + start[0][4:], text))
    size = copy = 0
    while size < megabytes * 1e6:
        project = folder / f"project-{copy // 20}"
        project.mkdir(parents=True, exist_ok=True)
        for number, template in enumerate(templates):
            text = template.replace(SLOT, f"{copy:04x}")
            size += (project / f"{copy}-{number}.jsonl").write_bytes(text.encode())
        copy += 1
    return size


def run(*command: object) -> tuple[float, float, Any]:
    """Its seconds, the peak megabytes of its memory that are no file's, and what it prints."""
    start, most = time.perf_counter(), 0
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE) as child:
        while child.poll() is None:
            found = re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{child.pid}/status").read_text())
            most = max(most, int(found[1]) if found else 0)
            time.sleep(0.005)
        return time.perf_counter() - start, most / 1000, json.loads(child.communicate()[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--megabytes", type=int, default=1000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        logs, database = Path(name, "logs"), Path(name, "memory.epdb")
        megabytes = make(logs, arguments.megabytes) / 1e6
        for title in ["First import", "Again, unchanged"]:
            seconds, heap, summary = run(arguments.binary, "import", database, logs, "--json")
            print(f"{title}: {seconds:.2f} s, {megabytes / seconds:.0f} MB/s, {heap:.0f} MB of heap")
            print(summary)
        print(f"{megabytes:.0f} MB of logs became {database.stat().st_size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
