"""One store in a process of its own: `python -m stores NAME FOLDER load|ask FILE`. It prints JSON."""

import json
import re
import sys
import time
from pathlib import Path

from stores.contenders import STORES


def main() -> None:
    name, folder, work, file = sys.argv[1:]
    given, micros, scores = json.loads(Path(file).read_text(encoding="utf-8")), [], []
    if work == "load":
        STORES[name].load(Path(folder), given)
    else:
        ask = STORES[name].open(Path(folder))
        for text in given:
            start = time.perf_counter()
            hits = ask(text)
            micros.append(1e6 * (time.perf_counter() - start))
            scores.append([score for score, _ in hits])
    # Unlike `getrusage`, this does not count the parent's memory before the `exec`.
    peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text(encoding="ascii"))[0]
    print(
        json.dumps({"micros": micros, "scores": scores, "peak_bytes": 1024 * int(peak), "end": time.time()})
    )


main()
