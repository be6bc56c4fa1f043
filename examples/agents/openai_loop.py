"""A plain OpenAI loop that is briefed from its memory at each turn.

It runs against a mock server. With `AsyncOpenAI()` in its place, it runs against the real one.
"""

import asyncio
import json
from typing import Any

import episodb
import httpx2
from openai import AsyncOpenAI
from shop import REQUESTS, ROLE, mock_arguments, refund

TEXT = {"type": "string"}
SCHEMA = {"type": "object", "properties": {"order_id": TEXT, "reason": TEXT}}
TOOLS: list[Any] = [{"type": "function", "function": {"name": "refund", "parameters": SCHEMA}}]


async def serve(client: AsyncOpenAI, memory: episodb.AsyncDatabase, chat: str, request: str) -> None:
    messages: list[Any] = [{"role": "user", "content": request}]
    while True:
        briefing = await memory.advise(messages)
        system: Any = {"role": "system", "content": f"{ROLE}\n\n{briefing.prompt}"}
        answer = await client.chat.completions.create(
            model="gpt-4o", messages=[system, *messages], tools=TOOLS
        )
        messages.append(answer.choices[0].message)
        if not messages[-1].tool_calls:
            return await memory.remember(chat, messages, outcome=1)
        for call in messages[-1].tool_calls:
            result = refund(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def mock_server(request: httpx2.Request) -> httpx2.Response:
    texts = [message.get("content") or "" for message in json.loads(request.content)["messages"]]
    message: dict[str, Any] = {"content": "It is refunded."}
    if arguments := mock_arguments(texts):
        function = {"name": "refund", "arguments": json.dumps(arguments)}
        message = {"tool_calls": [{"id": f"call_{len(texts)}", "type": "function", "function": function}]}
    return httpx2.Response(200, json={"choices": [{"message": {"role": "assistant", **message}}]})


async def main() -> None:
    transport = httpx2.MockTransport(mock_server)
    client = AsyncOpenAI(api_key="none", http_client=httpx2.AsyncClient(transport=transport))
    async with episodb.AsyncDatabase(episodb.Database(embedder=episodb.Model("builtin"))) as memory:
        for chat, request in REQUESTS.items():
            await serve(client, memory.scoped(tenant="acme"), chat, request)


if __name__ == "__main__":
    asyncio.run(main())
