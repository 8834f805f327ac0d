"""Senders that remember what was acknowledged."""

import http.client
import random
import threading
from contextlib import contextmanager

from tests.collector.otlp.wire import protobuf_of, span
from tests.support.server import PROTOBUF, request

SPANS_IN_A_BATCH = 10
_PLACEHOLDER = "f" * 32
_TEMPLATE = protobuf_of(
    *(
        span(
            n, trace_id=_PLACEHOLDER, attributes={"text": random.Random(n).randbytes(999).hex(" ")}
        )
        for n in range(1, SPANS_IN_A_BATCH + 1)
    )
)


def post(server, number):
    """Send the batch that is the whole trace of this number. None if no answer came."""
    body = _TEMPLATE.replace(bytes.fromhex(_PLACEHOLDER), number.to_bytes(16))
    try:
        return request("POST", server.url + "/v1/traces", body, PROTOBUF).status
    except (OSError, http.client.HTTPException):
        return None


def stored(store):
    """The numbers of the stored traces, each of which must be whole and hold no span twice."""
    query = "SELECT trace_id, count(*) AS n, count(DISTINCT span_id) AS ids FROM spans GROUP BY 1"
    rows = store.sql(query, max_rows=10**6).to_pylist()
    assert all(row["n"] == row["ids"] == SPANS_IN_A_BATCH for row in rows)
    return {int(row["trace_id"], 16) for row in rows}


class Load:
    def __init__(self):
        self.acknowledged = set()
        self.unanswered = []
        self._numbers = iter(range(1, 10**9))

    @contextmanager
    def running(self, server, senders):
        """Each sender goes on until the block ends, or until a batch of its is not acknowledged."""
        done = threading.Event()

        def send():
            while not done.is_set():
                number = next(self._numbers)
                if post(server, number) != 200:
                    self.unanswered.append(number)
                    return
                self.acknowledged.add(number)

        threads = [threading.Thread(target=send) for _ in range(senders)]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            done.set()
            for thread in threads:
                thread.join()

    def resend(self, server):
        """As exporters do, though the server may have stored the batch before it died."""
        while self.unanswered:
            number = self.unanswered.pop()
            assert post(server, number) == 200
            self.acknowledged.add(number)
