"""Starting and stopping, as a user or a service manager does it."""

import os
import signal
import socket

import psutil
import pytest

from tests.support.commands import handspan
from tests.support.server import serving, wait_for
from tests.support.traces import Agent, trace


def children(server):
    return psutil.Process(server.process.pid).children(recursive=True)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("flag", ["--port", "--grpc-port", "--ui-port"])
def test_a_port_in_use_is_named_with_its_flag(flag, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        free = ["--port", 0, "--grpc-port", 0, "--ui-port", 0]
        done = handspan("serve", *free, flag, port, cwd=tmp_path, status=2)
    assert done.stderr == f"error: port {port} is in use; choose another with {flag}\n"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("how", "send"),
    [(signal.SIGINT, os.killpg), (signal.SIGTERM, os.kill), (signal.SIGKILL, os.kill)],
    ids=["ctrl-c", "sigterm", "kill-9"],
)
def test_stopping_leaves_no_child(how, send, tmp_path):
    with serving(tmp_path, ui=how == signal.SIGINT) as server:
        started = children(server)
        assert len(started) == (2 if server.ui_url else 1)
        send(server.process.pid, how)
        status = server.process.wait(60)
    if how == signal.SIGKILL:
        wait_for(lambda: all(map(is_gone, started)), "the children to notice")
    else:
        assert status == 0 and all(map(is_gone, started))
        assert server.log.endswith("Ready. Ctrl-C stops it.\n")


@pytest.mark.slow
def test_scoring_comes_back_if_it_dies_and_a_second_server_is_refused(tmp_path):
    with serving(tmp_path) as server:
        (scorer,) = children(server)
        scorer.kill()
        server.send(trace(Agent("lead", steps=[Agent("worker")])))
        server.wait_until_scored()
        assert "scoring stopped with status -9; starting it again" in server.log

        options = ["--db", server.db, "--port", 0, "--no-grpc", "--no-ui"]
        done = handspan("serve", *options, cwd=tmp_path, status=2)
        assert f"process {server.process.pid}" in done.stderr
