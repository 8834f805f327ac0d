"""Nothing acknowledged is lost, and nothing is stored twice."""

import random
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from handspan_collector.store import connect
from tests.cli.serving.load import Load, post, stored
from tests.support.server import request, serving, wait_for


@pytest.mark.parametrize("kills", [2, pytest.param(50, marks=pytest.mark.slow)])
def test_kill_9_at_random_moments_under_load(kills, tmp_path):
    load, rng, interrupted = Load(), random.Random(9), 0
    for turn in range(kills + 1):
        options = [] if turn % 10 == 1 else ["--no-scoring"]
        with serving(tmp_path, "--no-grpc", *options) as server:
            load.resend(server)
            if turn == kills:
                assert stored(server.store()) == load.acknowledged
                break
            before = len(load.acknowledged)
            with load.running(server, senders=3):
                wait_for(lambda count=before: len(load.acknowledged) > count, "the load")
                time.sleep(rng.uniform(0, 0.15))  # the random moment
                server.stop(signal.SIGKILL)
            interrupted += bool(load.unanswered)
    assert interrupted > kills / 2


def test_eight_senders_with_readers_and_a_sigterm(tmp_path):
    load = Load()

    def read():
        for _ in range(5):
            acknowledged = set(load.acknowledged)
            assert acknowledged <= stored(server.store())

    with serving(tmp_path) as server, load.running(server, senders=8):
        wait_for(lambda: load.acknowledged, "the load")
        with ThreadPoolExecutor(2) as pool:
            for reader in [pool.submit(read) for _ in range(2)]:
                reader.result()
        wait_for(lambda: len(load.acknowledged) >= 100, "more load")
        assert not load.unanswered
        assert server.stop(signal.SIGTERM) == 0
    assert load.acknowledged <= stored(connect(server.db))
    assert "Traceback" not in server.log


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_full_disk_asks_for_a_retry_and_the_server_recovers(tmp_path):
    import resource

    def limit_files_to(size):
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    load = Load()
    with serving(tmp_path, "--no-scoring") as server:
        limit_files_to(2**19)
        with load.running(server, senders=1):
            wait_for(lambda: load.unanswered, "the disk to fill")
        assert load.acknowledged and post(server, load.unanswered[0]) == 503
        assert b"degraded" in request("GET", server.url + "/healthz").body
        assert load.acknowledged <= stored(server.store())

        limit_files_to(resource.RLIM_INFINITY)
        load.resend(server)
        server.stop(signal.SIGKILL)
    assert stored(connect(server.db)) == load.acknowledged
