"""Exits, kills, forks and subprocesses."""

import subprocess

import pytest

from tests.support.server import wait_for

DELEGATES = """
    handspan.configure()
    with handspan.agent("lead", session="chat-1") as lead:
        with lead.delegate(handspan.TaskPackage(role="worker", objective="Work")) as worker:
            with worker.tool_call("read"):
                {}
"""


def test_a_later_process_sends_what_an_earlier_one_could_not(programs, collector):
    collector.answer = lambda *_: 503
    warned = programs.run(
        DELEGATES.format("pass"), OTEL_EXPORTER_OTLP_ENDPOINT=collector.url
    ).stderr
    assert len(warned.splitlines()) <= 1
    assert not collector.spans()
    collector.answer = lambda *_: 200
    programs.run(
        "handspan.configure(); assert handspan.flush(60)", OTEL_EXPORTER_OTLP_ENDPOINT=collector.url
    )
    assert "lead/delegate/worker/read" in collector.paths()
    assert not list(programs.spool.glob("*/*"))


def test_a_killed_process_still_shows_what_it_had_started(programs, collector):
    environment = programs.environment(OTEL_EXPORTER_OTLP_ENDPOINT=collector.url)
    command = programs.write(DELEGATES.format("input()"))
    with subprocess.Popen(
        command, cwd=programs.folder, env=environment, stdin=subprocess.PIPE
    ) as process:
        try:
            wait_for(lambda: collector.events("delegation.tool_call"), "events")
        finally:
            process.kill()
    (state,) = collector.states()
    assert (state.role, state.stage, state.tool_calls) == ("worker", "started", ("read",))
    assert [run.name for run in collector.session().runs] == ["lead", "worker"]
    assert collector.session().id == "chat-1"


def test_an_agent_still_running_at_exit_is_cut_off(programs):
    programs.run("""
        import threading
        handspan.configure(file="trace.jsonl")
        started = threading.Event()

        def work(child):
            with child:
                started.set()
                threading.Event().wait()

        with handspan.agent("lead") as lead:
            child = lead.delegate(handspan.TaskPackage(role="worker", objective="Work"))
            threading.Thread(target=work, args=[child], daemon=True).start()
            started.wait()
    """)
    run = programs.file.session().runs[1]
    assert (run.status, run.status_reason) == ("cut-off", "the process exited")


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_pool_workers_lose_nothing_though_they_are_terminated(method, programs, collector):
    programs.run(
        f"""
        import multiprocessing
        handspan.configure()

        def work(traceparent):
            with handspan.agent("worker", traceparent=traceparent) as worker, worker.tool_call("t"):
                pass

        if __name__ == "__main__":
            with handspan.agent("lead") as lead:
                with lead.tool_call("before"):
                    pass
                with multiprocessing.get_context("{method}").Pool(2) as pool:
                    pool.map(work, [lead.traceparent] * 4)
            assert handspan.flush(60)
        """,
        OTEL_EXPORTER_OTLP_ENDPOINT=collector.url,
    )
    assert collector.paths() == [
        "lead",
        "lead/before",
        *["lead/worker"] * 4,
        *["lead/worker/t"] * 4,
    ]


def test_a_forked_child_writes_its_own_spans_and_not_its_parents(programs):
    programs.run("""
        import os
        handspan.configure(file="trace.jsonl")
        with handspan.agent("lead") as lead:
            with lead.tool_call("before"):
                pass
            if os.fork() == 0:
                with lead.model_call("m", "Go"):
                    pass
                os._exit(0)
            os.wait()
    """)
    assert programs.file.paths() == ["lead", "lead/before", "lead/m"]
    assert sum(len(batch.spans) for batch in programs.file.batches()) == 3


def test_a_subprocess_nests_below_its_parent_and_inherits_its_rights(programs):
    child = """
        handspan.configure(file="trace.jsonl")
        with handspan.agent("worker") as worker:
            try:
                worker.tool_call("rm").__enter__()
            except handspan.ForbiddenError:
                worker.hand_back("Refused")
    """
    programs.write(child, "child.py")
    programs.run("""
        import subprocess, sys
        handspan.configure(file="trace.jsonl", enforce=True)
        with handspan.agent("lead", tools=["shell"]) as lead, lead.tool_call("shell"):
            subprocess.run([sys.executable, "child.py"], env=lead.environ(), check=True)
    """)
    assert programs.file.paths()[-1] == "lead/shell/worker/rm"
    assert programs.file.session().runs[1].output == "Refused"


def test_workers_that_exit_without_atexit_lose_nothing(programs, collector):
    programs.run(
        """
        import multiprocessing, os
        handspan.configure()

        def work(name):
            with handspan.agent(name):
                pass

        worker = multiprocessing.get_context("fork").Process(target=work, args=["process"])
        worker.start()
        worker.join()
        if os.fork() == 0:
            work("forked")
            os._exit(0)
        os.wait()
        assert handspan.flush(60)
        """,
        OTEL_EXPORTER_OTLP_ENDPOINT=collector.url,
    )
    assert collector.paths() == ["forked", "process"]
