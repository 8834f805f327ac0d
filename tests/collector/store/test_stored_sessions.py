"""The benchmarks' workload means what it says, and scores the same from the store as in memory."""

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from benchmarks.workload import Workload
from handspan_collector.assembly import assemble
from handspan_collector.otlp.encode import to_json_lines
from handspan_collector.store import own
from handspan_evals.reading import merged, score_batch
from handspan_evals.session_json import session_json
from handspan_evals.settings import Settings


@pytest.mark.parametrize("dialect", ["genai", "openinference"])
def test_the_workload_is_valid_otlp_of_the_stated_shape(dialect):
    workload = Workload(dialect, interleaved=3)
    requests = list(workload.requests(700))
    assert requests == list(workload.requests(700))
    for request in requests:
        (resource,) = ExportTraceServiceRequest.FromString(request.body).resource_spans
        assert len(resource.scope_spans[0].spans) == request.spans
    spans = sum(request.spans for request in requests)
    assert 7500 < sum(len(request.body) for request in requests) / spans < 9500

    sessions = assemble(merged(list(workload.batches(700))))
    assert {s.id for s in sessions} == {id for request in requests for id in request.finished}
    for session in sessions:
        assert 3 <= len(session.delegations) <= 5
        assert all(d.received == d.produced is not None for d in session.delegations)
        assert not session.gaps


def test_a_session_with_long_request_bodies_is_the_same_from_the_store(tmp_path):
    batch = merged(list(Workload("openinference-bodies", turns=20).batches(1)))
    with own(tmp_path / "traces.duckdb") as owner:
        owner.store.write(batch)
        stored = owner.store.read(owner.store.trace_ids())
    assert any(not isinstance(span.attributes, dict) for span in stored.spans)
    assert list(to_json_lines(stored)) == list(to_json_lines(batch))
    direct, from_store = (session_json(*score_batch(b, Settings())) for b in (batch, stored))
    assert from_store == direct
