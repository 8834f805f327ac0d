import logging

import pytest

from handspan_collector.errors import HandspanError
from handspan_collector.model.raw import Batch, Source, Span
from handspan_collector.server.arrivals import MAX_SERVICES, announcing


def sent_by(*services):
    sources = [Source({"service.name": service}) for service in services]
    return Batch([Span("a" * 32, "b" * 16, None, "run", 1, 2, source=s) for s in sources], [])


@pytest.fixture(autouse=True)
def verbose(caplog):
    caplog.set_level(logging.INFO, "handspan_collector")


def test_each_service_is_announced_once(caplog):
    stored = []
    sink = announcing(stored.append)
    sink(sent_by("shop", "shop"))
    sink(sent_by("shop", None))
    assert len(stored) == 2
    assert caplog.messages == [
        "receiving spans from shop",
        "receiving spans from an unnamed service",
    ]


def test_senders_cannot_fill_the_log(caplog):
    announcing(lambda _: None)(sent_by(*(f"{n}" + "x" * 9000 for n in range(500))))
    assert len(caplog.messages) == MAX_SERVICES
    assert max(map(len, caplog.messages)) < 200


def test_spans_that_were_not_stored_are_not_announced(caplog):
    def full(_):
        raise HandspanError("the disk is full")

    with pytest.raises(HandspanError):
        announcing(full)(sent_by("shop"))
    assert not caplog.messages
