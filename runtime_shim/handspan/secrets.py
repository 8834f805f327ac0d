"""Secrets of well-known shapes, and the stable tags that replace them.

Text may be prose, or JSON at any depth of quoting, or JSON that was cut short. No shape takes in
a quote or half of an escape, so JSON stays valid without being parsed.
"""

from __future__ import annotations

import hashlib
import re
import string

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

# Name, prefix, and the rest. Each holds 20 token characters in a row, which `_may_hold` seeks.
_TOKENS = (
    ("anthropic-key", r"sk-ant-", r"[\w-]{20,}"),
    ("api-key", r"sk-(?:proj|svcacct|admin|or|lf)-", rf"{_HAS_DIGIT}[\w-]{{20,}}"),
    ("api-key", r"sk-", r"(?:(?=[A-Za-z]{0,64}\d)[A-Za-z0-9]{20}|[A-Za-z0-9]{32})[\w-]*"),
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
    ("password", r"://[^\s:/@\"'\\\[]{0,128}:", r"(?![$<{%*\[])[^\s/\"\\\[]{1,128}(?=@[\w\[])"),
    (
        "password",
        rf"(?:[Pp]assword|PASSWORD)={_QUOTE}",
        r"(?=[\w!#%*+/@^~-]{0,64}\d)[\w!#%*+/@^~-]{6,}+(?![(.\[])",
    ),
)

_NAMES = [name for name, _, _ in _TOKENS + _IN_CONTEXT]
_SHAPES = (
    _START + "(?:" + "|".join(f"((?:{prefix}){rest})" for _, prefix, rest in _TOKENS) + ")",
    "|".join(f"{context}({secret})" for _, context, secret in _IN_CONTEXT),
)
_PEM_EDGE = r"-----{} [A-Z0-9 ]{{0,20}}PRIVATE KEY(?: BLOCK)?-----"
_PEM = (
    _PEM_EDGE.format("BEGIN")
    + rf"(?s:(?:(?!-----BEGIN).){{0,16384}}?{_PEM_EDGE.format('END')}"
    + r"|(?:.{0,24}?[A-Za-z0-9+/=]{16,}+)+)"  # a key that was cut short
)
_ESCAPE_OR_PEM_LINE = r"\\+u[0-9A-Fa-f]{4}|\\+.|([A-Za-z0-9+/=]{16,})"

_SHORTEST = 20
_LONGEST_CONTEXT = 24  # from a hint such as "key" to the secret
_TOKEN_CHARACTERS = string.ascii_letters + string.digits + "_-+/.~"
_MASK = bytes(ord("x" if chr(byte) in _TOKEN_CHARACTERS + "\\" else " ") for byte in range(256))
_RUN_END = b"x" * _SHORTEST + b" "  # `find` skips further when the last byte is the rare one
# Every alternative starts with a literal, which lets `re` skip ahead.
_CONTEXT_HINT = r"earer|EARER|Basic|oken|OKEN|Key|key|KEY|ecret|ECRET|assw|ASSW|\\/|\\u00[2-7]"
_HINT = re.compile("|".join([_CONTEXT_HINT, *(prefix for _, prefix, _ in _TOKENS)]).encode())
_SENSITIVE_KEY = re.compile(rf"(?:{_KEY_NAME}|(?i:authorization|cookie))$")


def tag(name: str, secret: str, *, guessable: bool = False) -> str:
    """The same secret always gets the same tag, so a claim still matches its evidence.

    The hash of a guessable value is too short to confirm a guess.
    """
    digest = hashlib.sha256(secret.encode(errors="replace")).hexdigest()
    return f"[REDACTED:{name}:{digest[: 4 if guessable else 8]}]"


def redact(text: str) -> str:
    """Replace each secret with its tag. Redacting again changes nothing."""
    if len(text) < 8 or not _may_hold(text):
        return text
    plain = _unescape(text) if "\\" in text else text
    cleaned = _replace_shapes(plain)
    # A tag can bring to light the start of a secret that was glued to the one before it.
    return text if cleaned == plain else redact(cleaned)


def is_sensitive_key(key: str) -> bool:
    """Whether an attribute or field of this name, such as `x-api-key`, holds a credential."""
    return _SENSITIVE_KEY.search(key[-24:]) is not None


def redact_credential(text: str) -> str:
    """Redact the value of a sensitive key, whatever its shape."""
    cleaned = redact(text)
    if not text or TAG.search(cleaned):
        return cleaned
    if len(text) < _SHORTEST:
        return tag("password", text, guessable=True)
    return tag("credential", text)


def _may_hold(text: str) -> bool:
    """A test many times cheaper than the shapes, which nearly all text fails.

    Single characters are sought first, since that search is the fastest by far.
    """
    if "@" in text and ("://" in text or "\\/" in text):
        return True
    if "=" in text and ("assword=" in text or "ASSWORD=" in text):
        return True
    if "V" in text and "PRIVATE KEY" in text:
        return True
    data = text.encode(errors="replace")
    mask = data.translate(_MASK) + b" "
    end = 0
    while (found := mask.find(_RUN_END, end)) >= 0:
        start, end = mask.rfind(b" ", 0, found), found + _SHORTEST
        if _HINT.search(data, max(start - _LONGEST_CONTEXT, 0), end):
            return True
    return False


def _unescape(text: str) -> str:
    """Undo the escapes that some JSON writers give to the characters of a token."""

    def character(match: re.Match[str]) -> str:
        meant = chr(int(match[1], 16)) if match[1] else "/"
        return meant if meant in _TOKEN_CHARACTERS or meant in "=:@ '" else match[0]

    return re.sub(r"(?<!\\)\\++(?:/|u00([2-7][0-9A-Fa-f]))", character, text)


def _replace_shapes(text: str) -> str:
    # The patterns are compiled on first use, by `re`'s cache: most programs never need them.
    if "PRIVATE KEY" in text:
        text = re.sub(_PEM, _replace_private_key, text)
    text = re.sub(_SHAPES[0], lambda match: _replace(match, 0), text, flags=re.ASCII)
    return re.sub(_SHAPES[1], lambda match: _replace(match, len(_TOKENS)), text, flags=re.ASCII)


def _replace(match: re.Match[str], first_shape: int) -> str:
    group = match.lastindex or 0
    name = _NAMES[first_shape + group - 1]
    context = match.string[match.start() : match.start(group)]
    return context + tag(name, match[group], guessable=name == "password")


def _replace_private_key(match: re.Match[str]) -> str:
    block = match[0]
    lines = [line for line in re.findall(_ESCAPE_OR_PEM_LINE, block) if line]
    if not any(len(line) >= 40 for line in lines):
        return block  # code that only names the markers
    label = tag("private-key", "".join(lines))
    if '"' not in block:
        return label
    return re.sub(_ESCAPE_OR_PEM_LINE, lambda part: label if part[1] else part[0], block)
