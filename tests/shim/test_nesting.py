import asyncio
import gc
import inspect
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import handspan
from tests.shim.support import call_model, loads, package

CHILDREN = 24


@handspan.tool
def look(number=0):
    return number


def assert_each_child_made_its_own_call(recorded):
    session = recorded.session()
    calls = {run.name: [call.result for call in run.tool_calls] for run in session.runs[1:]}
    assert calls == {f"w{n}": [str(n)] for n in range(CHILDREN)}
    assert {run.parent_id for run in session.runs[1:]} == {session.runs[0].id}
    assert [(s.stage, s.faults) for s in recorded.states()] == [("joined", ())] * CHILDREN


def test_two_dozen_children_as_tasks(recorded):
    async def work(lead, number, barrier):
        async with lead.delegate(package(f"w{number}")):
            await barrier.wait()
            await asyncio.to_thread(look, number)

    async def main():
        barrier = asyncio.Barrier(CHILDREN)
        async with handspan.agent("lead") as lead:
            await asyncio.gather(*(work(lead, n, barrier) for n in range(CHILDREN)))

    asyncio.run(main())
    assert_each_child_made_its_own_call(recorded)


def test_two_dozen_children_in_a_thread_pool(recorded):
    barrier = threading.Barrier(CHILDREN, timeout=60)

    def work(number):
        with lead.delegate(package(f"w{number}")):
            barrier.wait()
            look(number)
        return handspan.current()

    with handspan.agent("lead") as lead, ThreadPoolExecutor(CHILDREN) as pool:
        assert set(pool.map(work, range(CHILDREN))) == {None}
    assert_each_child_made_its_own_call(recorded)


def test_carry_takes_the_current_agent_into_a_pool(recorded):
    with handspan.agent("lead"), ThreadPoolExecutor(1) as pool:
        pool.submit(handspan.carry(look)).result()
        pool.submit(look).result()
    assert recorded.paths() == ["lead", "lead/look", "look"]


def test_a_parents_call_is_its_own_even_inside_a_childs_block(recorded):
    with handspan.agent("lead") as lead, lead.delegate(package()):
        call_model(lead)
    assert "lead/m" in recorded.paths()


def test_a_background_child_outlives_its_parent(recorded):
    def work():
        with child:
            parent_done.wait(60)
            look()
            child.hand_back("Late")

    parent_done = threading.Event()
    with handspan.agent("lead") as lead:
        child = lead.delegate(package())
        thread = threading.Thread(target=work)
        thread.start()
    parent_done.set()
    thread.join()
    assert "lead/delegate/worker/look" in recorded.paths()
    assert recorded.session().delegations[0].kind == "background"
    assert lead.join().results[0].handoff.text == "Late"


def test_cancellation_passes_through_and_cuts_the_child_off(recorded):
    async def main():
        with handspan.agent("lead") as lead, pytest.raises(TimeoutError):
            async with asyncio.timeout(0), lead.delegate(package()):
                await asyncio.Event().wait()

    asyncio.run(main())
    assert [run.status for run in recorded.session().runs] == ["completed", "cut-off"]


def test_decorators_keep_the_kind_and_the_signature():
    def plain(a: int, *, b: str = "x") -> int: ...
    async def coroutine(a): ...
    def generator(a):
        yield

    async def async_generator(a):
        yield

    kinds = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)
    for function in (plain, coroutine, generator, async_generator):
        for decorate in (handspan.tool, handspan.tool("t"), handspan.agent, handspan.agent("a")):
            wrapped = decorate(function)
            assert inspect.signature(wrapped) == inspect.signature(function)
            assert [kind(wrapped) for kind in kinds] == [kind(function) for kind in kinds]


def test_a_decorated_function_is_a_new_run_each_time(recorded):
    class Desk:
        @handspan.tool("find")
        async def search(self, query, *more, limit=3):
            return {"hits": limit}

    @handspan.agent(session="s")
    async def helper(question):
        await Desk().search(question, "and")
        return question.upper()

    assert [asyncio.run(helper(text)) for text in "ab"] == ["A", "B"]
    runs = recorded.session().runs
    assert [(run.name, run.task, run.output) for run in runs] == [
        ("helper", "a", "A"),
        ("helper", "b", "B"),
    ]
    assert loads(runs[0].tool_calls[0].arguments) == {"query": "a", "more": ["and"], "limit": 3}


def test_a_generator_is_current_only_while_it_runs(recorded):
    @handspan.agent
    def writer():
        try:
            assert (yield "a") == "sent"
            look()
            yield "b"
        except KeyError:
            yield "c"

    with handspan.agent("lead") as lead:
        pieces = writer()
        assert next(pieces) == "a"
        assert handspan.current() is lead
        look()
        assert [pieces.send("sent"), pieces.throw(KeyError()), *pieces] == ["b", "c"]
        assert handspan.current() is lead
    assert recorded.paths() == ["lead", "lead/look", "lead/writer", "lead/writer/look"]
    assert recorded.session().runs[1].output == "abc"


@pytest.mark.parametrize("decorated", [True, False])
def test_a_generator_closed_early_ends_its_run_and_leaves_no_context(decorated, recorded, caplog):
    def in_a_block():
        with handspan.agent("writer"):
            yield from "ab"

    @handspan.agent
    def writer():
        yield from "ab"

    with handspan.agent("lead"):
        pieces = (writer if decorated else in_a_block)()
        next(pieces)
        with ThreadPoolExecutor(1) as elsewhere:
            elsewhere.submit(pieces.close).result()
        look()
    assert handspan.current() is None
    assert recorded.paths() == ["lead", "lead/look", "lead/writer"]
    assert recorded.session().runs[1].status == "cut-off"
    assert not caplog.records


def test_an_async_generator_left_to_the_event_loop(recorded, caplog):
    closed = []

    @handspan.agent
    async def writer():
        try:
            yield "a"
            yield "b"
        finally:
            closed.append(look())

    async def main():
        with handspan.agent("lead"):
            async for _ in writer():
                break
            gc.collect()
            while not closed:
                await asyncio.sleep(0)
            look()

    asyncio.run(main())
    assert recorded.paths() == ["lead", "lead/look", "lead/writer", "lead/writer/look"]
    assert not caplog.records


def test_one_declaration_may_be_open_in_several_tasks(recorded):
    declared = handspan.agent("helper")

    async def work(turns):
        with declared as run:
            for _ in range(turns):
                await asyncio.sleep(0)
            assert run.status == "running"

    async def main():
        await asyncio.gather(work(1), work(3))

    asyncio.run(main())
    assert recorded.paths() == ["helper", "helper"]
