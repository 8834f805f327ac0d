"""The door that every record passes: it removes secrets, and shares text that repeats."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Literal

import msgspec

from handspan import secrets
from handspan_collector.model.raw import Attributes, Batch, JsonArray, Source, Value
from handspan_collector.otlp import content
from handspan_collector.otlp.memo import Memo
from handspan_collector.otlp.patterns import PERSONAL_DATA, Patterns

_split = msgspec.json.Decoder(list[msgspec.Raw]).decode


class RedactionSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The `[redaction]` section of handspan.toml."""

    enabled: bool = True
    patterns: dict[str, str] = {}  # name in the tag: regular expression
    personal_data: bool | tuple[Literal["card", "email", "iban", "ip", "phone", "ssn"], ...] = False
    drop_content: bool = False

    def __post_init__(self) -> None:
        for name, pattern in self.patterns.items():
            if not re.fullmatch(r"[\w-]+", name, re.ASCII):
                raise ValueError(f"pattern name {name!r} may hold only letters, digits, - and _")
            try:
                re.compile(pattern)
            except re.error as error:
                raise ValueError(f"pattern {name} is not a regular expression: {error}") from None


class Redactor:
    """Redacts each distinct text once. Idempotent, and safe to share between threads."""

    def __init__(self, settings: RedactionSettings | None = None) -> None:
        self.settings = settings = settings or RedactionSettings()
        personal = PERSONAL_DATA if settings.personal_data is True else settings.personal_data
        redact: Callable[[str], str] = secrets.redact
        if not settings.enabled:
            redact = str
        elif settings.patterns or personal:
            redact = Patterns(settings.patterns, personal or ()).redact
        self.text: Callable[[str], str] = Memo(redact).__getitem__
        self._keys = Memo(
            lambda key: (redact(key), settings.enabled and secrets.is_sensitive_key(key))
        )

    def string(self, text: str) -> str | JsonArray:
        """Redact a string attribute. A JSON array of objects comes back as its elements."""
        if text.startswith("[{") and text.endswith("}]"):
            try:
                items = [str(item, "utf-8") for item in _split(text)]
            except (ValueError, RecursionError):
                return self.text(text)
            for separator in (",", ", "):
                if sum(map(len, items)) + len(separator) * (len(items) - 1) + 2 == len(text) and (
                    separator == "," or text.startswith(separator.join(items), 1)
                ):
                    return JsonArray(tuple(map(self.text, items)), separator)
        return self.text(text)

    def attribute(self, key: str, value: Value) -> tuple[str, Value]:
        """Redact one attribute, by the shape of its value and by its name."""
        key, sensitive = self._keys[key]
        if sensitive:
            return key, self._credential(value)
        return key, self.string(value) if type(value) is str else self.value(value)

    def attributes(self, attributes: Attributes) -> dict[str, Value]:
        """Redact the attributes of one record."""
        return self.without_content(dict(self.attribute(*item) for item in attributes.items()))

    def without_content(self, attributes: dict[str, Value]) -> dict[str, Value]:
        """Leave out prompts, replies and tool data, if the settings say so."""
        return content.without_content(attributes) if self.settings.drop_content else attributes

    def body(self, body: Value) -> Value:
        """Redact the body of a log record."""
        return None if self.settings.drop_content else self.value(body)

    def status_message(self, message: str) -> str:
        """An error's text often quotes the input, so it counts as content."""
        return "" if self.settings.drop_content else self.text(message)

    def value(self, value: Value) -> Value:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            return [self.value(item) for item in value]
        if isinstance(value, dict):
            return self._fields(value)
        if isinstance(value, JsonArray):
            return JsonArray(tuple(map(self.text, value.items)), value.separator)
        if isinstance(value, bytes):
            return self.text(value.decode("latin-1")).encode("latin-1", "replace")
        return value

    def batch(self, batch: Batch) -> Batch:
        """Redact records that did not come through the decoders, which do so as they go."""
        text, attributes = self.text, self.attributes
        used = [span.source for span in batch.spans] + [log.source for log in batch.logs]
        distinct = {id(source): source for source in used}
        sources = {key: self.source(source) for key, source in distinct.items()}
        spans = [
            replace(
                span,
                name=text(span.name),
                attributes=attributes(span.attributes),
                source=sources[id(span.source)],
                status_message=self.status_message(span.status_message),
                trace_state=text(span.trace_state),
                events=tuple(
                    replace(event, name=text(event.name), attributes=attributes(event.attributes))
                    for event in span.events
                ),
                links=tuple(
                    replace(
                        link,
                        attributes=attributes(link.attributes),
                        trace_state=text(link.trace_state),
                    )
                    for link in span.links
                ),
            )
            for span in batch.spans
        ]
        logs = [
            replace(
                log,
                event_name=text(log.event_name),
                body=self.body(log.body),
                attributes=attributes(log.attributes),
                source=sources[id(log.source)],
                severity_text=text(log.severity_text),
            )
            for log in batch.logs
        ]
        return Batch(spans, logs, batch.conflicts)

    def source(self, source: Source) -> Source:
        return Source(
            self._fields(source.resource),
            self.text(source.scope_name),
            self.text(source.scope_version),
            self._fields(source.scope_attributes),
            self.text(source.resource_schema_url),
            self.text(source.scope_schema_url),
        )

    def _fields(self, fields: Mapping[str, Value]) -> dict[str, Value]:
        return dict(self._field(key, value) for key, value in fields.items())

    def _field(self, key: str, value: Value) -> tuple[str, Value]:
        key, sensitive = self._keys[key]
        return key, self._credential(value) if sensitive else self.value(value)

    def _credential(self, value: Value) -> Value:
        if isinstance(value, str):
            return secrets.redact_credential(self.text(value))
        if isinstance(value, list):  # HTTP headers are recorded as lists
            return [self._credential(item) for item in value]
        return self.value(value)
