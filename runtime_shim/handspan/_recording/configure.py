"""Turns recording on. The SDK and its exporters are loaded here, and not before."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from handspan import conventions as names
from handspan._guard import guard
from handspan._recording.recorder import Recorder, private_tracer, process

if TYPE_CHECKING:
    from opentelemetry.sdk.resources import Resource

    from handspan._export.pipeline import Destination


def configure(
    service: str | None = None,
    *,
    project: str | None = None,
    environment: str | None = None,
    version: str | None = None,
    endpoint: str | None = None,
    file: str | os.PathLike[str] | None = None,
    enforce: bool = False,
    content: bool | None = None,
    share: bool = False,
) -> None:
    """Starts recording, here and from other instrumentors. A later call replaces this one.

    Call it after the application sets its own tracer provider, if it has one.

    Args:
        service, project, environment, version: what sessions are selected by.
        endpoint: a collector's base URL. `HANDSPAN_ENDPOINT` overrides it. The default comes
            from the `OTEL_EXPORTER_OTLP_*` variables, and else is `http://localhost:4318`.
        file: appends OTLP/JSON lines here. With no `endpoint`, nothing is sent.
        enforce: raise a `PolicyError` for what a policy forbids, and not only record it.
        content: False leaves out prompts, replies, arguments, results and error messages.
        share: make the shim's spans with the application's provider. Its other back ends then
            get them, prompts included, and its sampler and limits apply.
    """
    previous, process.configured = process.configured, None
    process.enforce, process.was_configured = enforce, True
    with guard:
        from opentelemetry import trace

        from handspan._export.pipeline import Pipeline
        from handspan._recording.foreign import watch_application

        if previous is not None and isinstance(previous.sink, Pipeline):
            previous.sink.retire()
        if os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true":
            return
        resource = describe_process(service, project, environment, version)
        watch_application(resource)
        process.configured = Recorder(
            sink=Pipeline(_destinations(endpoint, file)),
            tracer=trace.get_tracer(names.SCOPE) if share else private_tracer(resource),
            resource=resource,
            content=_content_by_default() if content is None else content,
            shared=share,
        )


def flush(timeout: float = 5.0) -> bool:
    """Waits until all that has ended is sent or written, and says whether it was.

    What the collector has not taken in `timeout` seconds goes to the spool. A normal exit
    flushes by itself; call this before `os._exit`, or at the end of a serverless handler.
    """
    with guard:
        return process.configured is None or process.configured.sink.flush(timeout)
    return False


def describe_process(
    service: str | None = None,
    project: str | None = None,
    environment: str | None = None,
    version: str | None = None,
) -> Resource:
    """These arguments over the application's own resource, over the `OTEL_*` variables."""
    from opentelemetry.sdk.resources import Resource

    from handspan._recording.foreign import application_resource

    given = {
        "service.name": service,
        "service.namespace": project,
        "deployment.environment.name": environment,
        "service.version": version,
    }
    theirs = application_resource()
    chosen = {key: str(value) for key, value in given.items() if value is not None}
    return Resource.create({**(theirs.attributes if theirs else {}), **chosen})


def _destinations(endpoint: str | None, file: str | os.PathLike[str] | None) -> list[Destination]:
    from handspan._export.files import TraceFile

    destinations: list[Destination] = [] if file is None else [TraceFile(Path(file))]
    endpoint = os.environ.get("HANDSPAN_ENDPOINT") or endpoint
    if endpoint or (file is None and os.environ.get("OTEL_TRACES_EXPORTER") != "none"):
        from handspan._export.outbox import Outbox

        destinations.append(Outbox(endpoint))
    return destinations


def _content_by_default() -> bool:
    setting = os.environ.get("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "")
    return setting.strip().lower() not in ("false", "no_content")
