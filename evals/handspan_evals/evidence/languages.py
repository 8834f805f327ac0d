"""Which language a text is in, and phrases that signal something in several of them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ENGLISH = word_set(
    """the of and to is are was were be been for with that this these those it its from at by or
    not has have had will would should which what when there they their you your we our but than
    about after before into if can could did does any all each how who why where out up"""
)
_EUROPEAN = word_set(
    """der die das und ist sind nicht ein eine einen mit für von auf dem den im zum zur wurde wurden
    bei aus nach wird ich wir sie auch oder kein keine über bitte le la les des du est sont une et
    pour dans sur pas avec aux été qui que je nous vous ce cette el los las es una por para con del
    se fue hay está están su al lo pero os uma não com foi são em da dos na il gli di che è sono
    della non nel alla het een van niet zijn voor naar bij wordt ik de en"""
)
_SLAVIC = word_set("и в на не что с по для это как из за к о от до был была было все при или но")

FUNCTION_WORDS = (
    _ENGLISH
    | _EUROPEAN
    | _SLAVIC
    | word_set(
        """a an as in on so no nor do i me my he she him her his us them also just very too then
        here
        now only both some such more most other over under per via may might must shall being am own
        same again once while because between during through off down since until whether yet still
        please ll ve re don doesn didn isn aren wasn weren hasn haven couldn won b c d e f g h j k
        l m
        n o p q r s t u v w x y z"""
    )
)

_LETTERS = re.compile(r"[^\W\d_]+")
_CJK = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_SAMPLE = 1500


class Language(StrEnum):
    ENGLISH = "english"
    # German, French, Spanish, Portuguese, Italian, Dutch, Russian, Chinese, Japanese or Korean.
    KNOWN = "known"
    OTHER = "other"  # no cue is known for it, so only numbers and ids can be read


def language_of(text: str, fallback: str = "") -> Language:
    """`fallback` decides when the text is too terse to tell, as a table or a bare value is."""
    sample = text[:_SAMPLE].lower()
    found = _LETTERS.findall(sample)
    english = sum(word in _ENGLISH for word in found)
    if not sample.isascii():
        if len(_CJK.findall(sample)) > max(1, 4 * english):
            return Language.KNOWN
        foreign = [word for word in found if word[0] > "\u036f"]
        if len(foreign) > max(1, 3 * english):
            russian = foreign[0][0] in "абвгдеёжзийклмнопрстуфхцчшщэюя" and "і" not in sample
            return Language.KNOWN if russian else Language.OTHER
    european = [word for word in found if word in _EUROPEAN]
    if len(european) > english and len(set(european)) >= max(2, min(len(found) / 12, 5)):
        return Language.KNOWN
    if english > len(european) and english >= min(len(found) / 25, 6):
        return Language.ENGLISH
    if fallback:
        together = language_of(f"{fallback[: _SAMPLE // 2]} {text}")
        # Two terse texts make a longer one with no function word, but no other language.
        both_terse = together is Language.OTHER and all(
            language_of(part) is Language.ENGLISH for part in (text, fallback)
        )
        return Language.ENGLISH if both_terse else together
    terse = len(found) < 12 and all(map(str.isascii, found))
    return Language.ENGLISH if terse or english > 1 else Language.OTHER


@dataclass(frozen=True)
class Cue:
    """Phrases that signal one thing, as alternatives of a pattern over lower-case text.

    `~` stands for the rest of a word, and a line break for `|`. Patterns compile on first use.
    """

    english: str
    foreign: str = ""
    unspaced: str = ""  # scripts with no word boundaries

    def search(self, folded: str, language: Language = Language.ENGLISH) -> re.Match[str] | None:
        return self.pattern(language).search(folded)

    def pattern(self, language: Language = Language.ENGLISH) -> re.Pattern[str]:
        return self._english if language is Language.ENGLISH else self._every

    @cached_property
    def _english(self) -> re.Pattern[str]:
        return re.compile(rf"\b(?:{_alternatives(self.english)})(?!\w)")

    @cached_property
    def _every(self) -> re.Pattern[str]:
        spaced = _alternatives(f"{self.english}\n{self.foreign}")
        unspaced = f"|{_alternatives(self.unspaced)}" if self.unspaced else ""
        return re.compile(rf"\b(?:{spaced})(?!\w){unspaced}")


def _alternatives(phrases: str) -> str:
    lines = (line.strip() for line in phrases.splitlines())
    return "|".join(filter(None, lines)).replace("~", r"\w{0,20}")
