"""An agent that skips its language model where its memory is sure of a call that is safe to make.

The model is a mock that always knows the right call, so wrong shortcuts can be counted too.
"""

import json
from collections import Counter
from random import Random
from typing import Any

import episodb

SAFE = {"find_customer", "get_order"}
"""The tools that only read. A wrong guess at one wastes a lookup, and harms nobody."""
LEAST_CHANCE = 0.8

Call = tuple[str, dict[str, Any]]


class Shop:
    """One customer, whose damaged order is among a few."""

    def __init__(self, dice: Random) -> None:
        self.email = f"customer{dice.randrange(10**4)}@example.com"
        self.orders = [f"A-{number}" for number in dice.sample(range(1000, 10**4), dice.randint(1, 4))]
        self.damaged = dice.choice(self.orders)
        self.request = f"Please refund the order that came damaged. I am {self.email}."
        self.plan: list[Call] = [
            ("find_customer", {"email": self.email}),
            *(("get_order", {"id": order}) for order in self.orders[: self.orders.index(self.damaged) + 1]),
            ("refund", {"id": self.damaged}),
        ]

    def model(self, made: list[Call]) -> Call | None:
        return next((call for call in self.plan if call not in made), None)

    def run(self, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
        if tool == "find_customer":
            return {"orders": self.orders}
        if tool == "get_order":
            return {"condition": "damaged" if arguments["id"] == self.damaged else "intact"}
        return {"status": "refunded"}


def shortcut(memory: episodb.Database, messages: list[Any]) -> Call | None:
    for best in memory.suggest(messages=messages, min_confidence=LEAST_CHANCE, k=1):
        # The confidence is in the tool, and the agreement in its arguments.
        if best.action in SAFE and best.call and (best.confidence or 0) * best.call.agreement >= LEAST_CHANCE:
            return best.action, best.call.arguments
    return None


def serve(shop: Shop, memory: episodb.Database | None, counts: Counter[str]) -> list[Any]:
    messages: list[Any] = [{"role": "user", "content": shop.request}]
    made: list[Call] = []
    while True:
        call = None if memory is None else shortcut(memory, messages)
        if call is None or call in made:
            call = shop.model(made)
            counts["asked"] += 1
        else:
            counts["saved" if call == shop.model(made) else "wasted"] += 1
        if call is None:
            return [*messages, {"role": "assistant", "content": "It is refunded."}]
        made.append(call)
        function, name = {"name": call[0], "arguments": json.dumps(call[1])}, f"call_{len(made)}"
        messages.append({"role": "assistant", "tool_calls": [{"id": name, "function": function}]})
        messages.append({"role": "tool", "tool_call_id": name, "content": json.dumps(shop.run(*call))})


def main() -> None:
    dice, memory = Random(0), episodb.Database(embedder=episodb.Model("builtin"))
    for chat in range(40):
        memory.remember(str(chat), serve(Shop(dice), None, Counter()), outcome=1)
    memory.tune()

    counts: Counter[str] = Counter()
    for _ in range(50):
        serve(Shop(dice), memory, counts)
    saved, needed = counts["saved"], counts["saved"] + counts["asked"]
    print(f"Saved {saved} of {needed} model calls, and wasted {counts['wasted']} lookups.")


if __name__ == "__main__":
    main()
