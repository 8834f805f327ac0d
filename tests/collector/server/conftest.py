import threading
from contextlib import ExitStack

import pytest

from handspan_collector.server.receiver import Receiver


class Sink:
    """Keeps what it is given. It can be made to fail, or to wait until `go` is set."""

    def __init__(self):
        self.batches = []
        self.error = None
        self.entered, self.go = threading.Event(), threading.Event()
        self.go.set()

    def __call__(self, batch):
        self.entered.set()
        assert self.go.wait(60)
        if self.error:
            error, self.error = self.error, None
            raise error
        self.batches.append(batch)

    @property
    def spans(self):
        return [span for batch in self.batches for span in batch.spans]

    @property
    def logs(self):
        return [log for batch in self.batches for log in batch.logs]


@pytest.fixture
def sink():
    return Sink()


@pytest.fixture
def start(sink):
    with ExitStack() as stack:
        yield lambda to=sink, **options: stack.enter_context(Receiver(to, **options))
        sink.go.set()


@pytest.fixture
def receiver(start):
    return start()
