"""What a briefing holds, and when it is empty, with no language model.

python benches/advice/coverage.py target/release/episodb [MODEL...]
"""

import argparse
import re
import tempfile
from pathlib import Path
from random import Random
from statistics import mean

from tokenizers import Tokenizer
from turns import DOMAINS, Memory, Turn

TOKENIZER = "HuggingFaceTB/SmolLM2-360M-Instruct"
BUDGETS = [700, 1400, 2000]
HOMES = ["tau-bench", "ALFWorld", "WebShop"]
# Of each domain, since a transformer must embed them all.
SAMPLE = 300


def tools(memory: Memory) -> None:
    """At the turns at which a tool is called, with the other trials of the task left out."""
    tokenizer = Tokenizer.from_pretrained(TOKENIZER)
    turns = [turn for turn in memory.turns() if turn.tool != "respond"]
    print(f"\n{len(turns)} calls of tools\n")
    print(
        "| Prompt | Bytes allowed | Holds the tool | Tokens | Hits in 1,000 tokens |\n" + "| --- " * 5 + "|"
    )
    for budget in BUDGETS:
        for query, option in [("next", "--prompt"), ("advise", "--budget")]:
            prompts = memory.prompts(query, turns, option, str(budget))
            held = mean(holds(prompt, turn) for prompt, turn in zip(prompts, turns, strict=True))
            tokens = mean(len(encoding.ids) for encoding in tokenizer.encode_batch(prompts))
            print(f"| `{query}` | {budget:,} | {held:.1%} | {tokens:.0f} | {1000 * held / tokens:.2f} |")


def holds(prompt: str, turn: Turn) -> bool:
    return re.search(rf"\b{turn.tool} {{", prompt) is not None


def floor(command: Path, folder: Path, model: str) -> None:
    everywhere = {domain: Memory.of(command, folder, domain).turns() for domain in DOMAINS}
    samples = {
        domain: Random(0).sample(turns, min(SAMPLE, len(turns))) for domain, turns in everywhere.items()
    }
    print(f"\nEmpty briefings with {model}, by where the question comes from\n")
    print(f"| Memory | {' | '.join(DOMAINS)} |\n" + "| --- " * (len(DOMAINS) + 1) + "|")
    for home in HOMES:
        memory = Memory.of(command, folder, home, model)
        shares = [
            mean(not prompt for prompt in memory.prompts("advise", turns)) for turns in samples.values()
        ]
        print(f"| {home} | {' | '.join(f'{share:.1%}' for share in shares)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=Path)
    parser.add_argument("models", nargs="*", default=["builtin"])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for model in given.models:
            tools(Memory.of(given.command, Path(folder), "tau-bench", model))
            floor(given.command, Path(folder), model)


if __name__ == "__main__":
    main()
