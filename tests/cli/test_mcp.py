import asyncio
import json
import sys

from handspan_collector.otlp.encode import to_json_lines
from handspan_samples import FEATURED, TRACES
from tests.support.commands import handspan
from tests.support.requirements import require_module
from tests.support.server import clean_environment
from tests.support.traces import Agent, Tool, trace

require_module("mcp", "mcp")
BIG = "".join(f"line {n} of the export\n" for n in range(20_000))


def test_an_assistant_debugs_a_session_through_the_real_client(tmp_path):
    from mcp import Client, StdioServerParameters

    reader = Agent(
        "reader", "Read it.", "It is long.", [Tool("cat", {"n": n}, BIG) for n in range(3)]
    )
    big = tmp_path / "big.jsonl"
    big.write_bytes(b"".join(to_json_lines(trace(Agent("lead", steps=[reader]), "big"))))
    handspan("import", big, *TRACES.glob("refund-*"), cwd=tmp_path)
    server = StdioServerParameters(
        command=sys.executable,
        args=["-m", "handspan_cli", "mcp"],
        cwd=tmp_path,
        env=clean_environment(),
    )

    async def converse():
        async with Client(server) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                assert len(result.content[0].text) < 40_000
                return (
                    result.content[0].text
                    if result.is_error
                    else json.loads(result.content[0].text)
                )

            tools = (await client.list_tools()).tools
            assert all(tool.annotations.read_only_hint and tool.description for tool in tools)
            await finds_the_fault(call)
            await pages_what_is_long(call)
            await explains_mistakes(call)

    asyncio.run(converse())


async def finds_the_fault(call):
    listed = await call("list_sessions", rule="hidden-failure")
    assert [row["session_id"] for row in listed["items"]] == [FEATURED]
    origin = (await call("read_findings", session=FEATURED))["items"][0]
    assert origin["rule"] == "hidden-failure"
    where = {"session": FEATURED, "agent": origin["agent"]}
    quote = origin["evidence"][0]["quote"]

    window = await call("read_window", **where)
    assert [m["origin"] for m in window["items"] if quote in m["text"]] == ["tool-result"]
    changes = await call("read_window_changes", **where)
    assert [m["change"] for m in changes["items"] if quote in m["text"]] == ["added"]
    trail = await call("follow_fact", session=FEATURED, text=quote)
    assert (trail["items"][0]["place"], trail["items"][0]["agent"]) == (
        "tool-result",
        origin["agent"],
    )
    agents = (await call("read_agents", session=FEATURED))["items"]
    assert [
        a["name"] for a in agents if (a["scores"]["handoff"] or 0) <= 0.5 and a["parent_id"]
    ] == [origin["agent"]]


async def pages_what_is_long(call):
    where = {"session": "big", "agent": "reader"}
    result = (await call("read_window", **where))["items"][3]
    assert result["text"].endswith("more characters]")
    first = await call("read_message", **where, position=3)
    second = await call("read_message", **where, position=3, offset=first["next_offset"])
    assert len(second["text"]) > 1000 and BIG.startswith(first["text"] + second["text"])

    ids, offset = [], 0
    while offset is not None:
        query = "select span_id, repeat(name, 200) as wide from spans order by all"
        page = await call("run_sql", query=query, offset=offset, limit=100)
        ids += [row["span_id"] for row in page["items"]]
        offset = page["next_offset"]
    (total,) = (await call("run_sql", query="select count(*) as n from spans"))["items"]
    assert len(set(ids)) == len(ids) == total["n"]


async def explains_mistakes(call):
    assert "nowhere" in await call("read_findings", session="nowhere")
    assert "reader (" in await call("read_window", session="big", agent="writer")
    assert "SELECT" in await call("run_sql", query="delete from spans")
    assert "100" in await call("list_sessions", limit=5000)
