"""Stored steps as the questions that an agent would have asked at them."""

import json
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

DATA = Path(__file__).parents[3] / "shared" / "data"
DOMAINS = {
    "tau-bench": ["public/tau-bench/gpt-4o-airline.tasks0-14.json"],
    "ALFWorld": ["public/alfworld-agentinstruct/agentinstruct_trajectories.json"],
    "WebShop": ["public/agenttraj/webshop_test.jsonl"],
    "ScienceWorld": ["public/agenttraj/sciworld_val.jsonl"],
    "coding agents": ["logs/claude-code", "logs/codex", "logs/gemini", "logs/openhands", "public/swe-agent"],
    "frameworks": ["logs/langchain", "logs/langfuse", "logs/otel", "logs/pydantic-ai", "logs/vercel-ai"],
}


@dataclass(frozen=True)
class Turn:
    """A step, with all that came before it."""

    episode: Json
    position: int
    siblings: list[str]
    """The episodes of the same task, its own among them."""

    @property
    def steps(self) -> list[Json]:
        return list(self.episode["steps"][: self.position + 1])

    @property
    def action(self) -> str:
        return str(self.steps[-1]["action"])

    @property
    def tool(self) -> str:
        return self.action.split()[0]

    def request(self) -> Json:
        *past, present = self.steps
        return {
            "task": self.episode.get("task", ""),
            "observation": present.get("observation", ""),
            "history": [step.get("action", "") for step in past],
            "exclude": self.siblings,
        }


@dataclass(frozen=True)
class Memory:
    command: Path
    path: Path

    @classmethod
    def of(cls, command: Path, folder: Path, domain: str, model: str = "builtin") -> "Memory":
        memory = cls(command, folder / f"{domain} {Path(model).name}.epdb")
        if not memory.path.exists():
            files = [str(DATA / name) for name in DOMAINS[domain]]
            memory.run("import", *files, "--model", model, "--on-conflict", "rename", "--json")
        return memory

    def run(self, name: str, *options: str, lines: Iterable[Json] = ()) -> list[Json]:
        given = "".join(json.dumps(line) + "\n" for line in lines)
        words = [str(self.command), name, str(self.path), *options]
        done = subprocess.run(words, input=given, capture_output=True, encoding="utf-8", check=False)
        if done.returncode:
            raise SystemExit(done.stderr)
        return [json.loads(line) for line in done.stdout.split("\n") if line]

    def turns(self) -> list[Turn]:
        episodes = self.run("export")
        tasks = [episode.get("metadata", {}).get("task_id", episode.get("task")) for episode in episodes]
        return [
            Turn(
                episode,
                position,
                [one["id"] for one, its in zip(episodes, tasks, strict=True) if its == task],
            )
            for episode, task in zip(episodes, tasks, strict=True)
            for position, step in enumerate(episode["steps"])
            if step.get("action")
        ]

    def prompts(self, query: str, turns: Iterable[Turn], *options: str) -> list[str]:
        requests = (turn.request() for turn in turns)
        return [
            answer["prompt"]
            for answer in self.run(query, *options, "--queries", "-", "--json", lines=requests)
        ]
