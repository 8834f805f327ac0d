"""Secrets of well-known shapes, and the stable tags that replace them.

Text may be prose, or JSON at any depth of quoting, or JSON that was cut short. No shape takes in
a quote or half of an escape, so JSON stays valid without being parsed.
"""

from __future__ import annotations

import hashlib
import re
import string
from collections.abc import Iterator
from functools import cache

TAG = re.compile(r"\[REDACTED:[\w-]+:[0-9a-f]+\]")

# The start of a word, which may follow an escape such as \n or %20, or a terminal's colour code.
_START = (
    r"(?:(?<![A-Za-z0-9\\])|(?<=\\\\)|(?<=\\[nrtbf])|(?<=\\u[0-9A-Fa-f]{4})|(?<=%[0-9A-F]{2})"
    r"|(?<=[\[;]\dm)|(?<=[\[;]\d\dm)|(?<=\\)(?![nrtbfu]))"
)
_END = r"(?![A-Za-z0-9])"
_HAS_DIGIT = r"(?=[\w+/=.~-]{0,64}\d)"
_QUOTE = r"""\\*+(?:["']|u0022)?"""
_ASSIGN = rf"{_QUOTE}\s{{0,4}}[:=]\s{{0,4}}{_QUOTE}"

# Name, prefix, and the rest. Each holds 20 token characters in a row, which `_long_runs` finds.
_TOKENS = (
    ("anthropic-key", r"sk-ant-", r"[\w-]{20,}"),
    ("api-key", r"sk-(?:proj|svcacct|admin|or-v1|lf)-", r"[\w-]{20,}"),
    ("api-key", r"sk-(?:[a-z]{2,10}-)?", r"(?=[A-Za-z]{0,31}\d|\w{32})[A-Za-z0-9]{20}[\w-]*"),
    ("github-token", r"gh[pousr]_", r"[A-Za-z0-9]{30,}"),
    ("github-token", r"github_pat_", r"\w{30,}"),
    ("gitlab-token", r"gl(?:pat|rt|dt|ptt)-", r"[\w-]{20,}"),
    ("aws-key-id", r"A[KS]IA", rf"[A-Z0-9]{{16}}{_END}"),
    ("google-key", r"AIza", r"[\w-]{35,40}(?![\w+/-])"),
    ("google-token", r"ya29\.", r"[\w-]{20,}(?:\.[\w-]{8,})*"),
    ("google-secret", r"GOCSPX-", r"[\w-]{20,}"),
    ("slack-token", r"x(?:ox[abeprs]|app)-", r"\d[A-Za-z0-9-]{16,}"),
    ("slack-webhook", r"hooks\.slack\.com/services/", r"[A-Za-z0-9/]{24,}"),
    ("stripe-key", r"sk_(?:live|test)_|rk_(?:live|test)_", r"[A-Za-z0-9]{16,}"),
    ("webhook-secret", r"whsec_", r"[A-Za-z0-9+/]{24,}=*"),
    ("huggingface-token", r"hf_", r"[A-Za-z0-9]{30,}"),
    ("npm-token", r"npm_", r"[A-Za-z0-9]{36,}"),
    ("pypi-token", r"pypi-AgE", r"[\w-]{40,}"),
    ("sendgrid-key", r"SG\.", r"[\w-]{20,24}\.[\w-]{40,}"),
    ("groq-key", r"gsk_", r"[A-Za-z0-9]{40,}"),
    ("api-key", r"xai-|pplx-|tvly-(?:dev-|prod-)?|r8_", r"[A-Za-z0-9]{30,}"),
    ("langsmith-key", r"lsv2_(?:pt|sk)_", r"\w{30,}"),
    ("databricks-token", r"dapi", r"[0-9a-f]{32,}"),
    ("digitalocean-token", r"do[opr]_v1_", r"[0-9a-f]{60,}"),
    ("shopify-token", r"shp(?:at|ca|pa|ss)_", r"[0-9a-fA-F]{32,}"),
    ("vault-token", r"hv[sb]\.", r"[\w-]{24,}"),
    ("jwt", r"eyJ", r"[\w-]{8,2048}+\.eyJ[\w-]{4,}+\.[\w-]{16,}"),
)
_KEY_NAME = r"(?i:api[_-]?key|secret(?:[_-]?(?:access[_-]?)?key)?|account_?key|passw(?:or)?d"
_KEY_NAME += r"|(?:access|auth|refresh|session|api)[_-]?token)"
_OPAQUE = rf"{_HAS_DIGIT}[\w+/~-]{{20,}}(?:\.[\w+/~-]{{8,}})*=*"

# Name, what precedes the secret, and the secret. Only the context says that these are secrets.
_IN_CONTEXT = (
    ("bearer-token", r"(?i:bearer) ", _OPAQUE),
    ("credential", rf"(?i:authorization){_ASSIGN}(?:Basic|Token) ", r"[\w+/-]{20,}=*"),
    ("credential", _KEY_NAME + _ASSIGN, _OPAQUE),
)
# How the last word of each context ends, and what may stand between it and the secret.
_CONTEXT_ENDINGS = {"key", "ret", "ord", "swd", "ken", "rer", "sic", "022"}
_SEPARATORS = " \t\r\n:=\"'\\"
_URL_PASSWORD = (
    r"""://[^\s:/@"'\\\[]{0,128}:"""
    r"(?![$<{%*]|\d+[?#',;])"  # not a placeholder or a port
    r"""([^\s/"\\\[]{1,128})(?=@[\w\[])"""
)
_PASSWORD = (
    rf"{_ASSIGN}((?=[\w!#%&*+/@^~-]{{0,64}}\d)[\w!#%*+/@^~-]{{6,}}+)(?![(\[]|\.\w)"  # not code
)

_PEM_EDGE = r"-----{} [A-Z0-9 ]{{0,20}}PRIVATE KEY(?: BLOCK)?-----"
_PEM = (
    _PEM_EDGE.format("BEGIN")
    + rf"(?s:(?:(?!-----BEGIN).){{0,16384}}?{_PEM_EDGE.format('END')}"
    + r"|(?:.{0,24}?[A-Za-z0-9+/=]{16,}+)+)"  # a key that was cut short
)
_ESCAPE_OR_PEM_LINE = r"\\+u[0-9A-Fa-f]{4}|\\+.|([A-Za-z0-9+/=]{16,})"

_SHORTEST = 20
_TOKEN_CHARACTERS = string.ascii_letters + string.digits + "_-+/.~"
_MASK = bytes(ord("x" if chr(byte) in _TOKEN_CHARACTERS else " ") for byte in range(256))
_RUN_END = b"x" * _SHORTEST + b" "  # `find` skips further when the last byte is the rare one
_CONTEXT_LENGTH = 64


class _Patterns:
    """Compiled on first use, which most programs that import this never reach."""

    def __init__(self) -> None:
        tokens = "|".join(f"((?:{prefix}){rest})" for _, prefix, rest in _TOKENS)
        in_context = "|".join(f"{context}({secret})" for _, context, secret in _IN_CONTEXT)
        self.prefix = re.compile("|".join(prefix for _, prefix, _ in _TOKENS))
        self.word_start = re.compile(_START)
        self.token = re.compile(tokens, re.ASCII)
        self.in_context = re.compile(in_context, re.ASCII)
        self.sensitive_key = re.compile(rf"(?:{_KEY_NAME}|(?i:authorization|cookie))$")


_patterns = cache(_Patterns)


def tag(name: str, secret: str, *, guessable: bool = False) -> str:
    """The same secret always gets the same tag, so a claim still matches its evidence.

    The hash of a guessable value is too short to confirm a guess.
    """
    digest = hashlib.sha256(secret.encode(errors="replace")).hexdigest()
    return f"[REDACTED:{name}:{digest[: 4 if guessable else 8]}]"


def redact(text: str) -> str:
    """Replace each secret with its tag. Redacting again changes nothing."""
    # This runs on every text that is stored, so each costly step has a cheap test before it.
    # The search for one character is by far the fastest.
    if len(text) < 8:
        return text
    cleaned = plain = text
    if "\\" in text and ("\\u00" in text or ("/" in text and "\\/" in text)):
        cleaned = plain = _unescape(text)
    if "V" in cleaned and "PRIVATE KEY" in cleaned:
        cleaned = re.sub(_PEM, _replace_private_key, cleaned)
    if runs := _long_runs(cleaned):
        cleaned = _replace_tokens(cleaned, runs)
    if "@" in cleaned:
        cleaned = re.sub(_URL_PASSWORD, _replace_password, cleaned)
    if "assword" in cleaned:
        cleaned = re.sub(f"assword{_PASSWORD}", _replace_password, cleaned, flags=re.ASCII)
    if "W" in cleaned and "ASSWORD" in cleaned:
        cleaned = re.sub(f"ASSWORD{_PASSWORD}", _replace_password, cleaned, flags=re.ASCII)
    # A tag changes the context of its neighbours, so what changed is looked at again.
    return text if cleaned == plain else redact(cleaned)


def is_sensitive_key(key: str) -> bool:
    """Whether an attribute or field of this name, such as `x-api-key`, holds a credential."""
    return _patterns().sensitive_key.search(key[-24:]) is not None


def redact_credential(text: str) -> str:
    """Redact the value of a sensitive key, whatever its shape."""
    cleaned = redact(text)
    if not text or TAG.search(cleaned):
        return cleaned
    if len(text) < _SHORTEST:
        return tag("password", text, guessable=True)
    return tag("credential", text)


def _long_runs(text: str) -> list[tuple[int, int]]:
    """Where token characters run long enough to hold a token; in prose, nearly nowhere."""
    mask = text.encode("ascii", "replace").translate(_MASK) + b" "
    runs, end = [], 0
    while (found := mask.find(_RUN_END, end)) >= 0:
        end = found + _SHORTEST
        runs.append((mask.rfind(b" ", 0, found) + 1, end))
    return runs


def _replace_tokens(text: str, runs: list[tuple[int, int]]) -> str:
    pieces: list[str] = []
    done = 0
    for name, (start, end) in _tokens_in(text, runs):
        pieces += text[done:start], tag(name, text[start:end])
        done = end
    return "".join([*pieces, text[done:]]) if pieces else text


def _tokens_in(text: str, runs: list[tuple[int, int]]) -> Iterator[tuple[str, tuple[int, int]]]:
    """A token's own prefix names it before its context does."""
    patterns, done = _patterns(), 0
    for start, end in runs:
        at = max(start, done)
        while prefix := patterns.prefix.search(text, at, end):
            at = prefix.start() + 1
            starts_word = prefix.start() == done or patterns.word_start.match(text, prefix.start())
            if starts_word and (token := patterns.token.match(text, prefix.start())):
                yield _TOKENS[(token.lastindex or 0) - 1][0], token.span()
                at = done = token.end()
        before = max(start - _CONTEXT_LENGTH, done)
        if text[before:start].rstrip(_SEPARATORS)[-3:].lower() in _CONTEXT_ENDINGS:
            for match in patterns.in_context.finditer(text, before, end + len("==")):
                if match.end() > start:
                    group = match.lastindex or 0
                    yield _IN_CONTEXT[group - 1][0], match.span(group)
                    done = match.end()


def _unescape(text: str) -> str:
    """Undo the escapes that some JSON writers give to the characters of a token."""

    def character(match: re.Match[str]) -> str:
        meant = chr(int(match[1], 16)) if match[1] else "/"
        return meant if meant in _TOKEN_CHARACTERS or meant in "=:@ '" else match[0]

    return re.sub(r"(?<!\\)\\++(?:/|u00([2-7][0-9A-Fa-f]))", character, text)


def _replace_password(match: re.Match[str]) -> str:
    return match.string[match.start() : match.start(1)] + tag("password", match[1], guessable=True)


def _replace_private_key(match: re.Match[str]) -> str:
    block = match[0]
    lines = [line for line in re.findall(_ESCAPE_OR_PEM_LINE, block) if line]
    if not any(len(line) >= 40 for line in lines):
        return block  # code that only names the markers
    label = tag("private-key", "".join(lines))
    if '"' not in block:
        return label
    return re.sub(_ESCAPE_OR_PEM_LINE, lambda part: label if part[1] else part[0], block)
