"""Plain-text basics: escapes, sentences, words and stems."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache

from handspan_evals.evidence.languages import FUNCTION_WORDS

Range = tuple[int, int]

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # matched by pairs of characters

_ESCAPE = re.compile(r'\\+(?:u[0-9a-fA-F]{4}|[nrt"/])?')
_ESCAPED = {"n": "\n", "r": "", "t": "\t", '"': '"', "/": "/"}
_ENTITIES = {"&amp;": "&", "&nbsp;": " ", "&quot;": '"', "&#39;": "'", "&lt;": "<", "&gt;": ">"}
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}m")
_BLOB = re.compile(r"base64,[A-Za-z0-9+/=]{200,}")
_PLAIN_FORMS = {
    **{code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F) if chr(code) not in "，！？；"},
    **dict.fromkeys(map(ord, "\u00a0\u2007\u2009\u202f\u3000"), " "),
    **dict.fromkeys(map(ord, "\u2010\u2011\u2012\u2013\u2212"), "-"),
    **dict.fromkeys(map(ord, "‘’"), "'"),
    **dict.fromkeys(map(ord, "“”„"), '"'),
    **{zero + digit: str(digit) for zero in (0x660, 0x6F0, 0x966) for digit in range(10)},
    0x130: "I",  # the one letter whose lower case is longer
}
_SENTENCE_END = re.compile(r'\n|[。！？]|[.!?][*_")]{0,3}(?= +[^a-z ])|["\]}], ?(?=["{])')
_NO_END = re.compile(
    r"(?:\b(?:[A-Za-z]|Dr|Mrs?|Ms|Prof|St|No|Nr|vs|ca|approx|incl|Inc|Jan|Feb|Aug|Sept?|Oct|Nov|Dec)"
    r"|^\W{0,4}\d{1,2}|\b(?:am|vom|zum|bis|den|dem|der|ab|seit) \d{1,2})$"
)
_WORD = re.compile(rf"[{UNSPACED}]+|[^\W\d_{UNSPACED}]+")
_ASCII_WORD = re.compile(r"[a-z]+")
_HUMP = re.compile(r"[A-Z](?<=[a-z].)[a-z]")
_SUFFIXES = ("ations", "ation", "ments", "ment", "ings", "ing", "ures", "ure", "ions", "ion", "ies")
_ENDINGS = (*_SUFFIXES, "ied", "est", "ly", "ed", "es", "s", "e", "y")
_MAX_TRIES = 5000  # near misses, in text made of little else
_STEM_LENGTH = 7
_ALIKE = 5  # letters at the start of two words


def readable(text: str) -> str:
    """Text out of its escapes, with one form for each digit, dash, quote and space."""
    if _is_escaped(text):
        text = _ESCAPE.sub(_unescape, text)
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if "&" in text:
        for entity, character in _ENTITIES.items():
            text = text.replace(entity, character)
    if "[.]" in text:
        text = text.replace("[.]", ".")
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    if "base64," in text:
        text = _BLOB.sub("base64,", text)
    return text if text.isascii() else unicodedata.normalize("NFC", text).translate(_PLAIN_FORMS)


def levelled(text: str) -> str:
    """Like `readable`, but every character keeps its offset."""
    if _is_escaped(text):
        text = _ESCAPE.sub(lambda match: _unescape(match)[:1].ljust(len(match[0])), text)
    return text if text.isascii() else text.translate(_PLAIN_FORMS)


def fold(text: str) -> str:
    return readable(text).lower()


def _is_escaped(text: str) -> bool:
    """A backslash outside JSON or a string literal belongs to a Windows path or a pattern."""
    return "\\" in text and (
        '\\"' in text or "\\u" in text or '":' in text or "':" in text or text[0] in '["'
    )


def _unescape(match: re.Match[str]) -> str:
    code = match[0].lstrip("\\")
    slashes = len(match[0]) - len(code)
    if not code or (slashes == 2 and code in "nrt"):
        return "\\" + code
    return chr(int(code[1:], 16)) if code[0] == "u" else _ESCAPED[code]


def sentences(text: str) -> list[Range]:
    """Sentences, lines and the members of JSON objects, without surrounding space."""
    found: list[Range] = []
    start = 0
    for match in _SENTENCE_END.finditer(text):
        at = match.start()
        if match[0] == "." and _NO_END.search(text[max(start, at - 12) : at]):
            continue
        found.append((start, match.end()))
        start = match.end()
    found.append((start, len(text)))
    return list(_trimmed(text, found))


def _trimmed(text: str, ranges: Iterable[Range]) -> Iterator[Range]:
    for start, end in ranges:
        piece = text[start:end]
        if stripped := piece.strip():
            start += len(piece) - len(piece.lstrip())
            yield start, start + len(stripped)


def split_sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentences(text)]


def words(text: str) -> list[str]:
    """Lower-case words; `maxPoolSize` and `max_pool_size` are three each."""
    text = _HUMP.sub(r" \g<0>", text).lower()
    if text.isascii():
        return _ASCII_WORD.findall(text)
    found: list[str] = []
    for word in _WORD.findall(text):
        if word[0] >= "\u0e00" and re.match(f"[{UNSPACED}]", word):
            found += (word[at : at + 2] for at in range(max(1, len(word) - 1)))
        else:
            found.append(word)
    return found


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """A prefix of the word that its inflections share, so that `str.find` can look for it."""
    for ending in _ENDINGS:
        if word.endswith(ending) and len(word) - len(ending) >= (4 if len(ending) > 2 else 3):
            if ending != "s" or not word.endswith(("ss", "us")):
                word = word[: -len(ending)]
            if ending in ("ed", "ing") and word[-1] == word[-2] and word[-1] not in "slf":
                word = word[:-1] if len(word) > 3 else word
            break
    return word[:_STEM_LENGTH]


def stems(text: str) -> list[str]:
    """The stems of the words that carry meaning, in order."""
    return [stem(word) for word in words(text) if word not in FUNCTION_WORDS]


def terms(text: str) -> frozenset[str]:
    return frozenset(stems(text))


_TOKEN = re.compile(r"[a-z0-9]+(?:[-_.:/@,][a-z0-9]+)*")
_DIGIT = re.compile("[0-9]")
_SEPARATOR = re.compile(r"[-_:/@]")


def values(text: str) -> frozenset[str]:
    """Tokens with a digit, such as ids and numbers, and their numeric parts."""
    found = set()
    for token in _TOKEN.findall(text.lower()) if _DIGIT.search(text) else ():
        if not token.isalpha():
            simple = token.replace(".", "").isalnum()
            for part in [token] if simple else (token, *_SEPARATOR.split(token), *_fields(token)):
                if _DIGIT.search(part):
                    found.add(_plain_number(part))
    return frozenset(found)


def _fields(token: str) -> list[str]:
    return [] if re.fullmatch(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?", token) else token.split(",")


def _plain_number(token: str) -> str:
    bare = token.replace(",", "")
    if not bare.replace(".", "", 1).isdigit():
        return token
    return (bare.rstrip("0").rstrip(".") if "." in bare else bare.lstrip("0")) or "0"


def tokens(text: str) -> frozenset[str]:
    return terms(text) | values(text)


def starts_of(tokens: Iterable[str]) -> frozenset[str]:
    """Equal for words that stems keep apart, such as "succeeded" and "success"."""
    return frozenset([token[:_ALIKE] if token.isalpha() else token for token in tokens])


def find_word(folded: str, prefix: str, start: int = 0) -> int:
    """Where a word begins with `prefix`, or -1. A short prefix must be nearly the whole word."""
    at = folded.find(prefix, start)
    if not prefix.isascii():
        return at
    while at >= 0:
        end = at + len(prefix)
        if len(prefix) >= 6 or not folded[at - 1 : at].isalpha():
            rest = _ASCII_WORD.match(folded, end, end + 8)
            if len(prefix) >= 5 or rest is None or stem(prefix + rest[0]) == prefix:
                return at
        at = folded.find(prefix, end)
    return -1


def find_token(folded: str, token: str, start: int = 0) -> int:
    """Where `token` stands with no further digit on either side, or -1."""
    at = folded.find(token, start)
    for _ in range(_MAX_TRIES):
        if at < 0:
            break
        end = at + len(token)
        longer_before = token[0].isdigit() and folded[at - 1 : at].isdigit()
        if not longer_before and not (token[-1].isdigit() and folded[end : end + 1].isdigit()):
            return at
        at = folded.find(token, at + 1)
    return -1


def line_around(text: str, start: int, end: int, reach: int = 70) -> Range:
    """The line that holds a range, to at most `reach` characters on either side."""
    low, high = max(0, start - reach), min(len(text), end + reach)
    before, after = text.rfind("\n", low, start), text.find("\n", end, high)
    return (low if before < 0 else before + 1), (high if after < 0 else after)


def excerpt(text: str, start: int, end: int, reach: int = 70) -> str:
    """A quote around a range, cut at a break between words where there is one."""
    low, high = line_around(text, start, end, reach)
    if low == start - reach and (space := text.find(" ", low, start)) >= 0:
        low = space + 1
    if high == end + reach and (space := text.rfind(" ", end, high)) >= 0:
        high = space
    return text[low:high].strip()
