"""Redaction by the user's own patterns, and by those for personal data."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from handspan import secrets


def _passes_luhn(text: str) -> bool:
    digits = [int(character) for character in reversed(text) if character.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def _passes_mod_97(text: str) -> bool:
    compact = text.replace(" ", "")
    return int("".join(str(int(each, 36)) for each in compact[4:] + compact[:4])) % 97 == 1


_OCTET = r"(?:25[0-5]|2[0-4]\d|1?\d?\d)"
PERSONAL_DATA: dict[str, tuple[str, Callable[[str], bool]]] = {
    "card": (r"(?<![\w.-])[3-6]\d{3}(?:[ -]?\d){9,15}(?![\w-])", _passes_luhn),
    "email": (r"(?<![\w.+-])[\w.+-]{1,64}@(?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z]{2,24}\b", bool),
    "iban": (r"\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b", _passes_mod_97),
    "ip": (rf"(?<![\w.]){_OCTET}(?:\.{_OCTET}){{3}}(?!\w|\.\d)", bool),
    "phone": (
        r"(?<![\w+.-])(?:\+[1-9](?:[ ()-]{0,2}\d){8,14}"
        r"|(?:\(\d{3}\) ?|\d{3}-)\d{3}-\d{4})(?![\w-])",
        bool,
    ),
    "ssn": (r"(?<![\w-])\d{3}-\d\d-\d{4}(?![\w-])", bool),
}

_JSON_STRING_OR_NUMBER = re.compile(r'"(?:[^"\\]++|\\.)*+"|-?\d[\d.eE+-]*')
_AROUND_TAGS = re.compile(f"({secrets.TAG.pattern})")


@dataclass(frozen=True, slots=True)
class _Pattern:
    name: str
    expression: re.Pattern[str]
    confirm: Callable[[str], bool] = bool

    def replace(self, match: re.Match[str]) -> str:
        group = "secret" if match.groupdict().get("secret") is not None else 0
        if not self.confirm(match[group]):
            return match[0]
        before = match.string[match.start() : match.start(group)]
        after = match.string[match.end(group) : match.end()]
        return before + secrets.tag(self.name, match[group], guessable=True) + after


class Patterns:
    """These may match anything, quotes included, so JSON is redacted string by string."""

    def __init__(self, own: Mapping[str, str], personal: Iterable[str]) -> None:
        self._patterns = [_Pattern(name, re.compile(pattern)) for name, pattern in own.items()]
        for name in personal:
            pattern, confirm = PERSONAL_DATA[name]
            self._patterns.append(_Pattern(name, re.compile(pattern), confirm))

    def redact(self, text: str) -> str:
        while (cleaned := self._redact_once(secrets.redact(text))) != text:
            text = cleaned
        return text

    def _redact_once(self, text: str) -> str:
        if not _is_json(text):
            return self._substitute(text)
        text = _JSON_STRING_OR_NUMBER.sub(self._redact_literal, text)
        # A pattern may also span a field's name and its value.
        spanning = self._substitute(text)
        return spanning if spanning == text or _is_json(spanning) else text

    def _redact_literal(self, match: re.Match[str]) -> str:
        literal = match[0]
        text = json.loads(literal) if literal.startswith('"') else literal
        cleaned = self._redact_once(text)
        return literal if cleaned == text else json.dumps(cleaned)

    def _substitute(self, text: str) -> str:
        for pattern in self._patterns:
            pieces = _AROUND_TAGS.split(text)
            pieces[::2] = [pattern.expression.sub(pattern.replace, piece) for piece in pieces[::2]]
            text = "".join(pieces)
        return text


def _is_json(text: str) -> bool:
    if not text.lstrip().startswith(("{", "[", '"')):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
