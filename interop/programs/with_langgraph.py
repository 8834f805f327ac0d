"""A plain graph: a supervisor, `Send`, a subgraph, and an interrupt that is resumed."""

import operator
import sys
from typing import Annotated, TypedDict

import cast
import otel
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, Send, interrupt

otel.instrument_langchain(sys.argv[1])
model = ChatOpenAI(model="gpt-4o-mini")


class State(MessagesState):
    plan: str
    notes: Annotated[list, operator.add]


class Assignment(TypedDict):
    topic: str


def ask(name, text):
    return model.invoke([("system", cast.instructions(name)), ("user", text)]).content


def supervisor(state):
    return {"plan": ask("supervisor", state["messages"][0].content)}


def fan_out(state):
    return [Send("reader", {"topic": topic}) for topic in state["plan"].splitlines()]


def reader(assignment: Assignment):
    return {"notes": [ask("reader", assignment["topic"])]}


def think(state):
    window = [("system", cast.instructions("archivist")), *state["messages"]]
    return {"messages": [model.bind_tools([cast.read_ticket]).invoke(window)]}


def approve(state):
    interrupt("Write the answer?")


def writer(state):
    evidence = "\n".join([*state["notes"], state["messages"][-1].content])
    return {"messages": [("assistant", ask("writer", f"Decide from these notes.\n{evidence}"))]}


archivist = StateGraph(MessagesState)
archivist.add_node(think)
archivist.add_node("tools", ToolNode([cast.read_ticket]))
archivist.add_edge(START, "think")
archivist.add_conditional_edges("think", tools_condition)
archivist.add_edge("tools", "think")

graph = StateGraph(State)
graph.add_node(supervisor)
graph.add_sequence([reader, ("archivist", archivist.compile()), approve, writer])
graph.add_edge(START, "supervisor")
graph.add_conditional_edges("supervisor", fan_out, ["reader"])
graph.add_edge("writer", END)
release = graph.compile(InMemorySaver(), name="release")

config = {"configurable": {"thread_id": "friday"}}
release.invoke({"messages": [("user", cast.QUESTION)]}, config)
release.invoke(Command(resume="yes"), config)
