"""Checks the ids, paths and URLs of a handoff, which are copied and never worked out."""

from __future__ import annotations

import re
from urllib.parse import unquote

from handspan_evals.evidence.bulk import SHORT
from handspan_evals.evidence.claims.checking import UNSUPPORTED, Case, Ruling, supported, unchecked
from handspan_evals.evidence.inputs import Kind
from handspan_evals.evidence.languages import Cue
from handspan_evals.evidence.mentions import Mention
from handspan_evals.evidence.results import Citation, ClaimKind, Verdict
from handspan_evals.evidence.text import find_token, stem

_ABSENCE = Cue(
    r"no|not|\w+n't|never|without|missing|absent|lacks?|instead of|rather than|neither|nor",
    r"kein~|nicht|fehl~|pas|aucun~|sans|sin|ningún|não|sem|non|geen|niet|нет|не",
    "没有|不存在|未|ない|ません|없",
)
_STANDARD = re.compile(
    r"(?:iso|iec|rfc|pep|sha|aes|rsa|utf|http|tls|ieee|ansi|nist|soc|cwe|fips|md|ed|hs|rs|es|x"
    r"|int|uint|float|base|win|amd|arm|fy|cy|ip|covid|hmac-sha|[pqh])[-_. ]?\d.*|\d+[a-z]{1,2}"
)
_WELL_KNOWN = ("0.0.0.0", "127.0.0.1", "/dev/null")
_YEAR = re.compile(r"20[0-4]\d")
_HOST = re.compile(r"[a-z]+(?:-[a-z]+){1,3}-\d+")
_PARTS = re.compile(r"[a-z]+|\d+")


def check_literal(case: Case, mention: Mention) -> Ruling | None:
    """None for what only looks like an id, such as `p95`, when no input holds it."""
    token = mention.token.removesuffix("()")
    if mention.kind is ClaimKind.ID and case.statement.folded.startswith('":', mention.end):
        return None  # a key of the handoff's own JSON
    if source := case.inputs.find(token):
        return supported(source)
    if token in _WELL_KNOWN or token.startswith("255.255."):
        return None
    if mention.kind is ClaimKind.URL:
        return _check_url(case, token)
    ruling = (
        _check_path(case, token) if mention.kind is ClaimKind.PATH else _check_id(case, mention)
    )
    if ruling is UNSUPPORTED and not is_serial(mention):
        start = case.statement.sentence_at(mention.start)[0]
        around = case.statement.folded[max(start, mention.start - 40) : mention.end + 25]
        if _ABSENCE.search(around, case.statement.language):
            return unchecked("it is said to be absent")
    return ruling


def is_serial(mention: Mention) -> bool:
    """A reference that a system issued, which nobody proposes: a ticket, a hash, a URL."""
    if mention.kind is ClaimKind.URL:
        return not any(host in mention.token for host in ("localhost", "127.0.0.1", "{", "your"))
    token = mention.token
    numbered = "." not in token and "_" not in token and sum(map(str.isdigit, token)) >= 3
    return mention.kind is ClaimKind.ID and (numbered or "@" in token)


def _check_url(case: Case, url: str) -> Ruling:
    bare = url.partition("://")[2].removeprefix("www.").partition("#")[0].rstrip("/")
    for form in (bare, unquote(bare), bare.partition("?")[0]):
        if form and (source := case.inputs.find(form)):
            return supported(source)
    host, _, path = bare.partition("/")
    if path and case.inputs.find(host) and (source := _joined(case, path.split("/"))):
        return Ruling(Verdict.DERIVED, source, "a known host and a known path")
    return UNSUPPORTED


def _check_path(case: Case, path: str) -> Ruling:
    segments = [part for part in re.split(r"[\\/]+", path) if part.strip(".~")]
    if source := _joined(case, segments):
        return Ruling(Verdict.DERIVED, source, "a known folder and a known name")
    module = ".".join(segments).rpartition(".")[0]
    if len(segments) > 1 and (source := case.inputs.find(module)):
        return Ruling(Verdict.DERIVED, source, "the file of a known module")
    return UNSUPPORTED


def _joined(case: Case, segments: list[str]) -> Citation | None:
    found = [case.inputs.find(segment) for segment in segments if segment]
    return found[-1] if found and all(found) else None


def _check_id(case: Case, mention: Mention) -> Ruling | None:
    token = mention.token.removesuffix("()")
    parts = _PARTS.findall(token)
    if not parts:
        return None
    if source := _loosely(case, token, parts):
        return supported(source)
    numbers = [part for part in parts if part.isdigit()]
    if numbers == parts and "." not in token:  # a telephone number, with or without its prefix
        digits = list("".join(parts)[-7:])
        source = _loosely(case, "", digits)
        return supported(source) if source else UNSUPPORTED
    if "@" in token or re.fullmatch(r"v?\d+(?:\.\d+)+.*", token):
        return UNSUPPORTED
    if "_" in token or mention.token.endswith("()"):
        return _check_name_in_code(case, mention, token, parts)
    if token.endswith("s") and (source := case.inputs.find(token[:-1])):
        return supported(source)
    if source := _both_ends(case, token):
        return supported(source)
    if _has_a_namesake(case, token, parts):
        return UNSUPPORTED
    if (
        sum(map(len, numbers)) < 3
        or _STANDARD.fullmatch(token)
        or all(map(_YEAR.fullmatch, numbers))
    ):
        return None
    if len(parts) <= 3 and (source := _bare_number(case, max(numbers, key=len))):
        return supported(source)
    return UNSUPPORTED


def _loosely(case: Case, token: str, parts: list[str]) -> Citation | None:
    """With other separators, without a `v`, or as the start of a longer hash."""
    parts = parts[1:] if parts[0] == "v" and len(parts) > 1 else parts
    longest = max(parts, key=len)
    pattern = None
    for source in case.inputs.sources:
        if longest in source.folded:
            if len(token) >= 7 and (at := source.folded.find(token)) >= 0 and len(parts) > 2:
                return source.cite(at, at + len(token))
            pattern = pattern or re.compile(r"[\W_]{0,4}".join(parts) + r"(?!\d)")
            if match := pattern.search(source.folded):
                return source.cite(*match.span())
    return None


def _both_ends(case: Case, token: str) -> Citation | None:
    """Of a range, such as `AB100-AB250`."""
    middle = len(token) // 2
    is_a_range = token[middle] == "-" and token[0] == token[middle + 1]
    return _joined(case, [token[:middle], token[middle + 1 :]]) if is_a_range else None


def _has_a_namesake(case: Case, token: str, parts: list[str]) -> bool:
    """A result has a name of the same series, as `cache-ams-03` is to `cache-lon-07`."""
    if not _HOST.fullmatch(token):
        return False
    series = re.compile(rf"\b{parts[0]}(?:-[a-z]+){{{len(parts) - 2}}}-\d")
    return any(series.search(source.folded, 0, SHORT) for source in case.inputs.of(Kind.RESULT))


def _bare_number(case: Case, digits: str) -> Citation | None:
    """`PR-482` may name what a tool called `"number": 482`, but not `INC-482`."""
    for source in case.inputs.sources:
        at = find_token(source.folded, digits)
        before = source.folded[max(0, at - 2) : at].rstrip("-")[-1:]
        if at >= 0 and not before.isalnum() and case.is_near(source, at):
            return source.cite(at, at + len(digits))
    return None


def _check_name_in_code(
    case: Case, mention: Mention, token: str, parts: list[str]
) -> Ruling | None:
    folded = case.statement.folded
    if source := _joined(case, token.split(".")):
        return Ruling(Verdict.DERIVED, source, "a known name within another")
    if not any(map(str.isdigit, token)):
        quoted = folded[mention.start - 1 : mention.start] == '"'
        if quoted or len(parts) < 2 or all(case.inputs.has_word(stem(part)) for part in parts):
            return unchecked("a label made of known words, or a common function")
    return UNSUPPORTED
