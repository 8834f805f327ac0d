"""The pytest plugin. Every pytest run imports this file, so it loads nothing more until used."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from handspan_evals.testing import CapturedSessions

_CASE_VARIABLE = "HANDSPAN_CASE"


def _under_gate() -> bool:
    return os.environ.get("HANDSPAN_GATE") == "1"


@pytest.fixture
def handspan_sessions(request: pytest.FixtureRequest) -> Iterator[CapturedSessions]:
    """The sessions that this test records, scored in process, with assertions on them."""
    import handspan
    from handspan_evals.testing import CapturedSessions, send

    with handspan.capture(case=request.node.nodeid) as capture:
        yield CapturedSessions(capture.to_json_lines)
    if _under_gate():  # a capture sends nothing, and the gate must judge these sessions too
        send(capture.to_json_lines(), os.environ["HANDSPAN_ENDPOINT"])


def pytest_configure(config: pytest.Config) -> None:
    if _under_gate():
        config.pluginmanager.register(_Cases(config), "handspan-cases")


class _Cases:
    """Gives each test's sessions its node id as their case, so that a baseline can pair them."""

    def __init__(self, config: pytest.Config) -> None:
        from opentelemetry.sdk.trace import Span

        from handspan.conventions import CASE, SCOPE

        start = Span.start

        def start_with_case(span: Span, *args: Any, **kwargs: Any) -> None:
            case = os.environ.get(_CASE_VARIABLE)
            declared = CASE in (span.attributes or {}) or CASE in span.resource.attributes
            is_shims = getattr(span.instrumentation_scope, "name", None) == SCOPE
            if case and span.parent is None and not (declared or is_shims):
                span.set_attribute(CASE, case)
            start(span, *args, **kwargs)

        # A span processor would miss the providers that tests and frameworks make for themselves.
        patch = pytest.MonkeyPatch()
        patch.setattr(Span, "start", start_with_case)
        config.add_cleanup(patch.undo)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv(_CASE_VARIABLE, item.nodeid)  # the shim reads it, in child processes too
            return (yield)
