import asyncio
import json
import pickle
import subprocess
import sys
import threading
from pathlib import Path

import episodb
import pytest
from episodb import errors

ASK, ERROR = "Please refund order A-1042.", "Error: a refund needs a reason"
STEPS = [(ASK, 'refund {"order_id":"A-1042"}'), (ERROR, 'respond {"content":"Why?"}')]
CALL = {"id": "c", "type": "function", "function": {"name": "refund", "arguments": '{"order_id": "A-1042"}'}}
CHAT = [
    {"role": "user", "content": ASK},
    {"role": "assistant", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c", "content": ERROR},
    {"role": "assistant", "content": "Why?"},
]
TODAY = [{"role": "user", "content": "Please refund order B-7731."}]


@pytest.fixture
def memory():
    with episodb.Database(embedder=episodb.Model("builtin")) as database:
        yield database


def openai_chat():
    from openai.types.chat import ChatCompletionMessage as Message

    return [CHAT[0], Message(**CHAT[1]), CHAT[2], Message(**CHAT[3])]


def openai_responses():
    from openai.types.responses import ResponseFunctionToolCall

    call = ResponseFunctionToolCall(type="function_call", call_id="c", **CALL["function"])
    return [CHAT[0], call, {"type": "function_call_output", "call_id": "c", "output": ERROR}, CHAT[3]]


def anthropic():
    from anthropic.types import TextBlock, ToolUseBlock

    call = ToolUseBlock(type="tool_use", id="c", name="refund", input={"order_id": "A-1042"})
    result = {"type": "tool_result", "tool_use_id": "c", "content": ERROR, "is_error": True}
    blocks = [("assistant", call), ("user", result), ("assistant", TextBlock(type="text", text="Why?"))]
    return [CHAT[0], *({"role": role, "content": [block]} for role, block in blocks)]


def langchain():
    from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

    call = AIMessage("", tool_calls=[{"id": "c", "name": "refund", "args": {"order_id": "A-1042"}}])
    return (HumanMessage(ASK), call, ToolMessage(ERROR, tool_call_id="c"), AIMessage("Why?"))


def gemini():
    from google.genai.types import Content, FunctionCall, Part

    call = Part(
        function_call=FunctionCall(name="refund", args={"order_id": "A-1042"}), thought_signature=b"\xff"
    )
    result = Part.from_function_response(name="refund", response={"error": ERROR})
    parts = [("user", Part(text=ASK)), ("model", call), ("user", result), ("model", Part(text="Why?"))]
    return (Content(role=role, parts=[part]) for role, part in parts)


def pydantic_ai():
    from pydantic_ai import messages as m

    return [
        m.ModelRequest([m.UserPromptPart(ASK)]),
        m.ModelResponse([m.ToolCallPart("refund", {"order_id": "A-1042"}, "c")]),
        m.ModelRequest([m.ToolReturnPart("refund", ERROR, "c")]),
        m.ModelResponse([m.TextPart("Why?")]),
    ]


@pytest.mark.parametrize("sdk", [openai_chat, openai_responses, anthropic, langchain, gemini, pydantic_ai])
def test_an_sdks_own_objects_are_messages(memory, sdk):
    memory.remember("chat", sdk(), outcome=1)
    assert [(step.observation, step.action) for step in memory["chat"].steps] == STEPS
    assert memory.advise(sdk()) == memory.advise(CHAT)


def test_a_briefing_is_plain_data(memory):
    assert not memory.advise(TODAY)
    memory.remember("chat", CHAT, outcome=0)
    briefing = memory.advise(messages=TODAY)
    assert f'refund {{"order_id":"<order_id>"}} was rejected: "{ERROR}"' in str(briefing)
    assert [(one.episode, one.step, one.kind) for one in briefing.precedents] == [("chat", 0, "rejected")]
    assert pickle.loads(pickle.dumps(briefing)).to_dict()["precedents"][0]["count"] == 1
    assert "A-1042" in memory.advise(task=TODAY[0]["content"], placeholders=False).prompt
    assert not memory.advise(TODAY, budget=20) and not memory.advise(TODAY, min_score=0.99)
    episode = memory.record(TODAY[0]["content"])
    episode.observe(TODAY[0]["content"])
    assert episode.advise() == briefing


def test_every_query_of_a_situation_takes_messages(memory):
    memory.remember("chat", CHAT, finished=True)
    assert memory.continuations(messages=CHAT[:3])[0].step.position == 1
    assert memory.continuations_batch([{"messages": TODAY}], min_score=0.99) == [[]]
    assert memory.suggest(messages=TODAY)[0].action.startswith("refund")
    with pytest.raises(errors.InputError, match=r'messages\[1\]: the message has no "role"'):
        memory.advise([CHAT[0], {"text": "hi"}])
    with pytest.raises(errors.InputError, match="expected a list of messages"):
        memory.advise("Please refund order B-7731.")


def test_a_conversation_is_stored_as_it_grows_and_exported(memory, tmp_path):
    request = {"messages": [{"role": "system", "content": "Be brief."}, *CHAT[:2]]}
    memory.remember("chat", request, metadata={"shop": 7}, keep_prompts=True)
    assert memory["chat"].unfinished
    memory.remember("chat", CHAT, outcome=1)
    assert (memory["chat"].unfinished, memory["chat"].metadata["shop"], len(memory)) == (False, 7, 1)
    with pytest.raises(errors.DuplicateIdError):
        memory.remember("chat", TODAY)
    memory.export(tmp_path / "train.jsonl", format="openai")
    messages = json.loads((tmp_path / "train.jsonl").read_text())["messages"]
    assert [message["role"] for message in messages] == ["system", "user", "assistant", "tool", "assistant"]


def test_a_scope_sees_only_its_own(memory):
    acme, globex = memory.scoped(tenant="acme"), memory.scoped(tenant="globex")
    acme.remember("chat", CHAT, outcome=1)
    assert acme.advise(TODAY) and not globex.advise(TODAY)
    assert ("chat" in globex, len(globex), memory["chat"].metadata) == (False, 0, {"tenant": "acme"})
    for metadata in [{}, {"tenant": "globex"}, {"user": ""}, {"user": None}]:
        with pytest.raises((errors.InputError, TypeError)):
            acme.scoped(**metadata)


def test_the_event_loop_runs_while_a_call_waits():
    started, may_go_on = threading.Event(), threading.Event()

    def embed(texts):
        started.set()
        assert may_go_on.wait(30)
        return [[1.0, len(text)] for text in texts]

    async def main():
        database = episodb.Database(embedder=episodb.Embedder(embed, name="slow", dimension=2))
        async with episodb.AsyncDatabase(database) as memory:
            storing = asyncio.create_task(memory.scoped(tenant=1).remember("chat", CHAT, outcome=1))
            while not started.is_set():
                await asyncio.sleep(0.001)
            may_go_on.set()
            await storing
            return await memory.advise(CHAT[:1])

    assert ERROR in asyncio.run(main()).prompt


@pytest.mark.parametrize("example", ["openai_loop.py", "langgraph_agent.py"])
def test_an_example_agent_does_not_repeat_its_mistake(example):
    path = Path(__file__).parents[2] / "examples" / "agents" / example
    assert subprocess.check_output([sys.executable, path], text=True).splitlines() == [
        "refund('A-1042', '')",
        "refund('A-1042', 'damaged')",
        "refund('B-7731', 'damaged')",
    ]


def test_the_example_of_shortcuts_saves_model_calls():
    path = Path(__file__).parents[2] / "examples" / "agents" / "shortcuts.py"
    report = subprocess.check_output([sys.executable, path], text=True)
    saved, needed, wasted = (int(word) for word in report.split() if word.isdigit())
    assert saved > needed / 3 and wasted < saved / 10, report


def test_a_tuned_memory_suggests_whole_calls():
    def chat(parcel):
        call = {"id": "1", "function": {"name": "track", "arguments": f'{{"parcel": "{parcel}"}}'}}
        return [
            {"role": "user", "content": f"Where is {parcel}?"},
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "1", "content": "lost"},
            {"role": "assistant", "content": "It is lost."},
        ]

    memory = episodb.Database(embedder=episodb.Model("builtin"))
    for number in range(30):
        memory.remember(str(number), chat(f"P{number:04}"), outcome=1)
    assert memory.suggest(messages=chat("P0031")[:1])[0].confidence is None
    tuning = memory.tune()
    assert tuning.stored and tuning.suggest.after == 1 and tuning.suggest_with_failed is None
    [best] = memory.suggest(messages=chat("P0031")[:1], min_confidence=0.9)
    assert (best.action, best.arguments, best.call.missing) == ("track", {"parcel": "P0031"}, [])
    assert "from the user" in best.call.sources["parcel"] and best.confidence > 0.9
    assert memory.eval_suggest().call_accuracy == 1 and memory.info().is_tuned
    assert memory.untune() and not memory.info().is_tuned
