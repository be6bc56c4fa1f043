"""Uses `episodb mcp` through the official client, in the current folder."""

import asyncio
import json
import subprocess
from pathlib import Path

from mcp import Client, StdioServerParameters

KEY = "sk-ant-api03-" + "Zq7xK2mP9vL4nR8tW3yB6cF1hJ5dG0sA" * 2
ERROR = "ModuleNotFoundError: No module named 'yaml'"
STEPS = [
    {"action": "pytest", "result": f"collecting\n{ERROR}"},
    {"action": f"API_KEY={KEY} pip install pyyaml", "result": "Installed pyyaml"},
    {"action": "pytest", "result": "12 passed"},
]


def server(*options):
    return Client(StdioServerParameters(command="episodb", args=["mcp", "db", *options]))


async def call(client, tool, fails=False, **arguments):
    result = await client.call_tool(tool, arguments)
    [content] = result.content
    assert bool(result.is_error) == fails, (tool, arguments, content.text)
    return content.text


def episodb(*words):
    return subprocess.check_output(["episodb", *words, "--json"], text=True)


async def a_new_memory_learns_and_answers():
    async with server("--scope", "user=ada") as client:
        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools] == ["advise", "record", "search", "show"]
        for tool in tools:
            assert tool.annotations.read_only_hint == (None if tool.name == "record" else True)
            assert all(len(part["description"]) > 10 for part in tool.input_schema["properties"].values())
            assert len(tool.description) > 80 and "$ref" not in json.dumps(tool.input_schema)
        assert (await call(client, "advise", task="make the tests pass")).startswith("Nothing")
        assert (await call(client, "search", query="yaml")).startswith("No hits")

        await call(client, "record", id="fix", task="make the tests pass", steps=STEPS, outcome=1)
        advice = await call(client, "advise", observation=ERROR.replace("yaml", "toml"))
        assert "pip install pyyaml" in advice and '"fix" step 0' in advice
        assert 'Episode "fix" (outcome 1)' in await call(client, "search", query="pyyaml")
        assert "12 passed" in await call(client, "show", episode="fix", step=2)
        for tool, arguments in [("advise", {"observation": ERROR}), ("search", {"query": "pytest"})]:
            assert len((await call(client, tool, budget=300, **arguments)).encode()) <= 300
        page = await call(client, "show", episode="fix", budget=300)
        assert len(page.encode()) <= 300 and "It goes on from step" in page

        chat = [{"role": "user", "content": "Rename the branch"}, {"role": "assistant", "content": "Done."}]
        assert "(1 step)" in await call(client, "record", messages=chat, outcome=1)
        assert "Done." in await call(client, "advise", messages=chat[:1])

        for tool, arguments, cause in [
            ("advise", {}, "give a `task`"),
            ("advise", {"tsak": "x"}, "unknown field `tsak`, expected one of `task`"),
            ("advise", {"messages": [{"text": "hi"}]}, 'no "role"'),
            ("search", {}, "missing field `query`"),
            ("search", {"query": "x", "limit": 0}, "`limit` must be from 1"),
            ("search", {"query": "x", "budget": 10**9}, "`budget` must be from"),
            ("show", {"episode": "nope"}, "take an id from"),
            ("show", {"episode": "fix", "step": 9}, "it has 4 steps"),
            ("record", {"task": "x"}, "at least one of `steps`"),
            ("record", {"task": "x", "steps": STEPS, "outcome": 7}, "from 0 to 1"),
            ("record", {"task": "x", "steps": STEPS, "id": "fix"}, "give another `id`"),
        ]:
            assert cause in await call(client, tool, fails=True, **arguments), cause
    assert json.loads(episodb("info", "db"))["model"] == "builtin"
    assert json.loads(episodb("show", "db", "fix"))["metadata"] == {"user": "ada"}
    assert KEY.encode() not in Path("db").read_bytes()


async def it_can_be_confined():
    before = Path("db").read_bytes()
    async with server("--read-only", "--scope", "user=bob") as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["advise", "search", "show"]
        assert (await call(client, "advise", observation=ERROR)).startswith("Nothing")
        assert (await call(client, "search", query="pyyaml")).startswith("No hits")
        await call(client, "show", fails=True, episode="fix")
    assert Path("db").read_bytes() == before


async def it_watches_logs():
    Path("logs").mkdir()
    async with server("--watch", "logs") as client:
        chat = [{"role": "user", "content": "Tune the flugelhorn"}, {"role": "assistant", "content": "Done."}]
        Path("logs/chat.json").write_text(json.dumps({"id": "logged", "messages": chat}))
        async with asyncio.timeout(60):
            while 'Episode "logged"' not in await call(client, "search", query="flugelhorn"):
                await asyncio.sleep(0.1)


for check in [a_new_memory_learns_and_answers, it_can_be_confined, it_watches_logs]:
    asyncio.run(check())
