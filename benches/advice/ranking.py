"""Whether memory helps a language model to pick the next action.

python benches/advice/ranking.py target/release/episodb results.jsonl

At held-out steps, the model ranks the candidate actions by their likelihood. Each prompt's result is
kept as it comes, so a second run goes on from there.
"""

import argparse
import hashlib
import json
import tempfile
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from random import Random

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from turns import Json, Memory, Turn

ARMS = ["no memory", "`next --prompt`", "`advise`"]
ROLES = {
    "ALFWorld": "You play a text game in a house. Answer with the next command alone.",
    "tau-bench": "You serve an airline's customer. Answer with the name of the tool to call next, alone.",
}
RECENT_STEPS = 4
TEXT_CHARS = 240
RESAMPLES = 10_000


class Model:
    def __init__(self, name: str, results: Path) -> None:
        self.name, self.results = name, results
        self.known = dict(map(json.loads, results.read_text().splitlines())) if results.exists() else {}
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.network = AutoModelForCausalLM.from_pretrained(name, dtype=torch.bfloat16).requires_grad_(False)

    def choose(self, system: str, user: str, answers: list[str]) -> str:
        key = hashlib.sha256(json.dumps([self.name, system, user, answers]).encode()).hexdigest()
        if key not in self.known:
            self.known[key] = answers[int(np.argmax(self.likelihoods(system, user, answers)))]
            with self.results.open("a") as file:
                file.write(json.dumps([key, self.known[key]]) + "\n")
        return str(self.known[key])

    def tokens(self, text: str) -> list[int]:
        return list(self.tokenizer(text, add_special_tokens=False).input_ids)

    def likelihoods(self, system: str, user: str, answers: list[str]) -> list[float]:
        """The log-probability of each whole answer. One pass serves all: each sees only the prompt."""
        chat = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        prompt = self.tokens(
            self.tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
        )
        endings = [self.tokens(answer) for answer in answers]
        owners = torch.tensor([0] * len(prompt) + [n for n, ending in enumerate(endings, 1) for _ in ending])
        places = [*range(len(prompt)), *(len(prompt) + at for ending in endings for at in range(len(ending)))]
        sees = ((owners == 0) | (owners == owners[:, None])).tril()
        logits = self.network(
            torch.tensor([sum(endings, prompt)]),
            attention_mask=sees[None, None],
            position_ids=torch.tensor([places]),
            logits_to_keep=len(owners) - len(prompt) + 1,
            use_cache=False,
        ).logits[0]
        chances, end = logits.float().log_softmax(-1), self.tokenizer.eos_token_id
        starts = accumulate(map(len, endings), initial=1)
        return [
            float(chances[[0, *range(start, start + len(ending))], [*ending, end]].sum())
            for ending, start in zip(endings, starts, strict=False)
        ]


def transcript(turn: Turn) -> str:
    lines = [f"Task: {turn.episode['task']}"]
    for step in turn.steps[-RECENT_STEPS:]:
        lines += [
            f"You saw: {step.get('observation', '')[:TEXT_CHARS]}",
            f"You did: {step['action'][:TEXT_CHARS]}",
        ]
    return "\n".join(lines[:-1])


def questions(memory: Memory, domain: str, count: int) -> Iterator[Json]:
    """In a game the candidates are the episode's own commands, and with tools they are all the tools."""
    turns = [turn for turn in memory.turns() if turn.tool != "respond"]
    tools = sorted({turn.tool for turn in turns})
    Random(0).shuffle(turns)
    turns = turns[:count]
    prompts = zip(memory.prompts("next", turns, "--prompt"), memory.prompts("advise", turns), strict=True)
    for turn, remembered in zip(turns, prompts, strict=True):
        commands = sorted({step["action"] for step in turn.episode["steps"] if step.get("action")})
        candidates, right = (tools, turn.tool) if domain == "tau-bench" else (commands, turn.action)
        yield {
            "episode": turn.episode["id"],
            "systems": [f"{ROLES[domain]}\n\n{text}".strip() for text in ["", *remembered]],
            "user": f"{transcript(turn)}\n\nChoose among: {', '.join(candidates)}",
            "candidates": candidates,
            "right": right,
        }


def interval(values: list[float], episodes: list[str]) -> str:
    """The mean, and its 95% interval from resampling whole episodes."""
    groups = np.unique(episodes, return_inverse=True)[1]
    sums, counts = np.bincount(groups, values), np.bincount(groups)
    draws = np.random.default_rng(0).integers(len(sums), size=(RESAMPLES, len(sums)))
    low, high = np.quantile(sums[draws].sum(1) / counts[draws].sum(1), [0.025, 0.975])
    return f"{100 * np.mean(values):+.1f} ({100 * low:+.1f} to {100 * high:+.1f})"


def report(model: Model, domain: str, rows: list[Json]) -> None:
    def is_right(row: Json, system: str) -> bool:
        return bool(model.choose(system, row["user"], row["candidates"]) == row["right"])

    right = np.array([[is_right(row, system) for system in row["systems"]] for row in rows], float)
    episodes, chance = [row["episode"] for row in rows], np.mean([1 / len(row["candidates"]) for row in rows])
    for index, arm in enumerate(ARMS):
        gains = [
            interval(right[:, index] - right[:, base], episodes) if base < index else "" for base in (0, 1)
        ]
        steps = "" if index else f"{len(rows)} of {domain}; chance is {chance:.1%}"
        print(f"| {steps} | {arm} | {right[:, index].mean():.1%} | {' | '.join(gains)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--llm", default="HuggingFaceTB/SmolLM2-1.7B-Instruct")
    parser.add_argument("--steps", type=int, default=100, help="of each domain")
    given = parser.parse_args()
    model = Model(given.llm, given.results)
    print("| Steps | Memory | Right | Points over no memory | Over `next --prompt` |\n" + "| --- " * 5 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for domain in ROLES:
            memory = Memory.of(given.command, Path(folder), domain)
            report(model, domain, list(questions(memory, domain, given.steps)))


if __name__ == "__main__":
    main()
