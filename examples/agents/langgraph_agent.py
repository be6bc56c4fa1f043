"""A LangGraph agent that is briefed from its memory at each turn.

Put a chat model, with `bind_tools([refund])`, in place of the mock.
"""

from typing import Any

import episodb
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langchain_core.runnables import Runnable, RunnableLambda
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from shop import REQUESTS, ROLE, mock_arguments, refund


def agent(model: Runnable[Any, AIMessage], memory: episodb.Database) -> Runnable[Any, Any]:
    def think(state: MessagesState) -> MessagesState:
        briefing = memory.advise(state["messages"])
        return {"messages": [model.invoke([SystemMessage(f"{ROLE}\n\n{briefing}"), *state["messages"]])]}

    graph = StateGraph(MessagesState).add_node("think", think).add_node("tools", ToolNode([refund]))
    graph.add_edge(START, "think").add_conditional_edges("think", tools_condition).add_edge("tools", "think")
    return graph.compile()


def mock_model(messages: list[BaseMessage]) -> AIMessage:
    if arguments := mock_arguments([message.text for message in messages]):
        return AIMessage(
            "", tool_calls=[{"id": f"call_{len(messages)}", "name": "refund", "args": arguments}]
        )
    return AIMessage("It is refunded.")


def main() -> None:
    with episodb.Database(embedder=episodb.Model("builtin")) as memory:
        graph = agent(RunnableLambda(mock_model), memory)
        for chat, request in REQUESTS.items():
            state = graph.invoke({"messages": [HumanMessage(request)]})
            memory.remember(chat, state["messages"], outcome=1)


if __name__ == "__main__":
    main()
