"""Claude Code transcripts, turned into spans in the GenAI conventions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from handspan_collector.model.raw import Batch
from handspan_collector.otlp.redaction import Redactor
from handspan_collector.otlp.streams import Warn
from handspan_collector.transcripts.files import is_transcript_record, read_sessions
from handspan_collector.transcripts.spans import session_spans

__all__ = ["is_transcript_record", "read_transcripts"]

_BATCH_SPANS = 1000


def read_transcripts(paths: Sequence[Path], redactor: Redactor, warn: Warn) -> Iterator[Batch]:
    """One trace for each session, with ids that are the same on every reading."""
    for session_id, threads in read_sessions(paths, warn):
        spans = session_spans(session_id, threads)
        while chunk := list(islice(spans, _BATCH_SPANS)):
            yield redactor.batch(Batch(chunk))
