"""Whether a text addresses a topic, and how much of a fact it keeps."""

from __future__ import annotations

import re
from functools import lru_cache

from handspan_evals.evidence.text import find_token, fold, stem, terms, tokens, values, words

_SHORT_FORMS = {
    stem(short): stem(full)
    for short, full in re.findall(
        r"(\w+)=(\w+)",
        """db=database config=configuration cfg=configuration auth=authentication conn=connection
        repo=repository env=environment deps=dependencies docs=documentation perf=performance
        mem=memory prod=production msg=message pkg=package dir=directory vuln=vulnerability
        perms=permissions cert=certificate temp=temperature qty=quantity license=licence""",
    )
}
_PATH_LIKE = re.compile(r"\S*[/\\]\S*|\S+\.\w{1,5}")
_MAX_TEXT = 200_000
_MAX_REMEMBERED = 600


def meanings(text: str) -> frozenset[str]:
    """Tokens, with short forms written out."""
    return _remembered(text) if len(text) <= _MAX_REMEMBERED else _meanings(text)


def _meanings(text: str) -> frozenset[str]:
    found = tokens(text)
    short = [token for token in found if token in _SHORT_FORMS]
    return found.difference(short).union(map(_SHORT_FORMS.__getitem__, short)) if short else found


_remembered = lru_cache(maxsize=2048)(_meanings)  # several rules read each brief and sentence


def share_kept(fact: frozenset[str], held: frozenset[str]) -> float:
    return len(fact & held) / len(fact) if fact else 0.0


def addresses(text: str, topic: str) -> bool:
    """Whether `text` speaks of `topic`, in any inflection or as part of a name in code.

    A topic of one or two words needs all of them; a longer one, most. A path needs its last part.
    """
    folded, wanted = fold(text[:_MAX_TEXT]), fold(topic).strip()
    if not wanted:
        return False
    if _PATH_LIKE.fullmatch(wanted):
        parts = [part for part in re.split(r"[/\\]", wanted) if part.strip("*.")]
        return bool(parts) and find_token(folded, parts[-1].strip("*")) >= 0
    needed = meanings(topic) or frozenset(words(topic))
    if not needed:
        return wanted in folded
    held = meanings(text[:_MAX_TEXT]) | frozenset(words(folded) if not terms(topic) else ())
    if "".join(words(topic)) in held or (len(needed) > 1 and wanted.replace(" ", "") in folded):
        return True
    if not values(topic) <= held:
        return False
    return len(needed & held) >= (len(needed) if len(needed) <= 2 else 0.6 * len(needed))
