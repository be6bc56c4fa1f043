"""Agents play ALFWorld from memory. Results are kept in FOLDER, and a second run goes on from there."""

import argparse
import os
from pathlib import Path
from random import Random

import games
import memories
import planning
import recall
from agents import Arm, Follower, Imitator, Reader, Server
from playing import Journal
from tables import wins

DATA = Path(__file__).absolute().parents[3] / "shared" / "data" / "public"
ABLATIONS = {
    "horizon 1": Follower(horizon=1),
    "horizon 20": Follower(horizon=20),
    "3 voters": Follower(voters=3),
    "10 voters": Follower(voters=10),
    "120 voters": Follower(voters=120),
    "no task": Follower(without="task"),
    "no observation": Follower(without="observation"),
    "no history": Follower(without="history"),
}


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--data", type=Path, default=DATA, help="holds alfworld-games and alfworld-agentinstruct"
    )
    parser.add_argument("--split", choices=["valid_unseen", "valid_train"], default="valid_unseen")
    parser.add_argument("--games", type=positive, default=134, help="how many to play, in a seeded order")
    parser.add_argument("--steps", type=positive, default=30, help="the most that a game may take")
    parser.add_argument("--ablate", type=int, default=60, help="how many of the games the ablations play")
    parser.add_argument("--rounds", type=int, default=2, help="rounds of learning, which share valid_train")
    parser.add_argument("--jobs", type=positive, default=os.cpu_count() or 1)
    parser.add_argument("--url", help="an OpenAI-compatible server, whose key is in EPISODB_LLM_KEY")
    parser.add_argument("--llm", help="its model, which then plays and plans in place of the other arms")
    parser.add_argument("--max-tokens", type=positive, default=4096, help="of a reply, thinking included")
    parser.add_argument("--plans", type=positive, default=100, help="how many tasks the model plans")
    given = parser.parse_args()
    if bool(given.url) != bool(given.llm):
        parser.error("--url and --llm go together")
    return given


def shuffled(folder: Path, split: str) -> list[Path]:
    found = games.split(folder / "games", split)
    return Random(0).sample(found, len(found))


def learners(given: argparse.Namespace, journal: Journal, first: Arm) -> list[Arm]:
    """Each round plays new training games with the memory so far, and adds those that it wins."""
    arms, training = [first], shuffled(given.folder, "valid_train")
    for number in range(1, given.rounds + 1):
        played = training[number - 1 :: given.rounds]
        journal.complete([(arms[-1:], played)])
        won = [play.episode() for play in journal.plays(arms[-1], played) if play.won]
        path = given.folder / f"round-{number}-of-{given.rounds}-in-{given.steps}-steps.epdb"
        name = f"suggest, after round {number} of {given.rounds}"
        arms.append(Arm(name, memories.grown(path, arms[-1].memory, won), Follower()))
    return arms[1:]


def without_a_model(given: argparse.Namespace, journal: Journal, experts: Path, tested: list[Path]) -> None:
    ours = Arm("suggest", experts, Follower())
    arms = [Arm(name, experts, Imitator(way)) for name, way in recall.FOR_PROMPTS.items()]
    arms.insert(
        -1,
        Arm("one embedding", memories.one_embedding(given.folder, experts), Imitator(recall.one_embedding)),
    )
    # An agent is not tested on games that it has learnt from.
    arms += [ours, Arm("suggest, tuned", memories.tuned(given.folder, experts), Follower())]
    arms += learners(given, journal, ours) if given.split != "valid_train" else []
    ablated = [ours, *(Arm(name, experts, chooser) for name, chooser in ABLATIONS.items())]
    comparisons = [(arms, tested), (ablated, tested[: given.ablate])]
    journal.complete(comparisons)
    for compared, played in comparisons:
        if played:
            print(
                wins([journal.plays(arm, played) for arm in compared], journal.plays(ours, played)),
                end="\n\n",
            )


def with_a_model(given: argparse.Namespace, journal: Journal, experts: Path, tested: list[Path]) -> None:
    server = Server(given.url, given.llm, os.environ.get("EPISODB_LLM_KEY") or None, given.max_tokens)
    arms = [
        Arm(f"{given.llm}, {name}", experts, Reader(way, server)) for name, way in recall.FOR_PROMPTS.items()
    ]
    journal.complete([(arms, tested)])
    print(wins([journal.plays(arm, tested) for arm in arms], journal.plays(arms[0], tested)), end="\n\n")
    print(planning.table(experts, server, given.plans, given.folder / "plans.json"))


def main() -> None:
    given = options()
    given.folder.mkdir(parents=True, exist_ok=True)
    games.unpack(given.data / "alfworld-games" / "json_2.1.1.tar.xz", given.folder / "games")
    journal = Journal(given.folder / f"plays-in-{given.steps}-steps.jsonl", given.steps, given.jobs)
    experts, tested = (
        memories.experts(given.folder, given.data),
        shuffled(given.folder, given.split)[: given.games],
    )
    (with_a_model if given.llm else without_a_model)(given, journal, experts, tested)


if __name__ == "__main__":
    main()
