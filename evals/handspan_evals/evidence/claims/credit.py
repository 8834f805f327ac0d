"""How far to believe a derivation: the looser its operands, the more the handoff must say so."""

from __future__ import annotations

from functools import lru_cache

from handspan_evals.evidence.claims.arithmetic import Derivation, Kinship
from handspan_evals.evidence.languages import Cue, Language
from handspan_evals.evidence.mentions import Mention
from handspan_evals.evidence.results import Verdict
from handspan_evals.evidence.statement import Statement
from handspan_evals.evidence.units import SHARE

_TOTAL = Cue(
    "total~|sum|average~|avg|mean|combined|altogether|together|in all|all in|adds? up|subtotal",
    "gesamt~|insgesamt|summe|totale|totaal|итого|всего",
    "合计|总计|总共|共计|合計|총",
)
_CALCULATION = Cue(
    r"""overall|net|more|less|fewer|extra|than|differen~|gap|remain~|left|leav~|other|rest|average~
    avg|mean|median|per|each|an? (?:day|night|week|month|year|head|hour)|annual~|monthly|daily
    increas~|decreas~|sav~|short~|ahead|behind|late|earl~|ago|cheaper|higher|lower|longer|faster
    slower|times|comes? to|works? out|that is|that's|which is|makes|gives|so|includ~|plus|minus
    share|ratio|margin|headroom|spare|across|both|equal~|equivalent|needs?|for \d+"""
)
_ORDER_TO_CALCULATE = Cue(
    "calculate|compute|work out(?! wh)|scale|convert|(?:^|and |then )estimate|add up|^price|^cost"
)
_FEW = 12
_RELATION = Cue(
    "up|down|by|drop~|rose|rise|fell|grew|growth|over|under|lasts?|takes?|rate|free|balance|due"
    "|cover~|owe~|refund~|of|after|before|with|from"
)


@lru_cache(maxsize=16)  # asked for each number of a handoff
def asks_to_calculate(brief: str) -> bool:
    return bool(_ORDER_TO_CALCULATE.search(brief.lower()))


class Wording:
    """What the words around a number say of how it came about."""

    def __init__(self, statement: Statement, mention: Mention) -> None:
        start, end = statement.sentence_at(mention.start)
        around = statement.folded[max(start, mention.start - 45) : min(end, mention.end + 30)]
        after = statement.folded[mention.end : min(end, mention.end + 30)]
        self._around = around
        # Without its own digits: "for 3" is a cue to another number, and not to itself.
        before = statement.folded[max(start, mention.start - 45) : mention.start]
        self._clause = f"{before}#{after.partition(', ')[0]}"
        self._is_share = mention.unit is not None and mention.unit.dimension == SHARE
        self._is_exact_amount = mention.unit is not None and len(mention.token.strip("0.,")) >= 5
        self._is_precise = len(mention.token.replace(",", "").replace(".", "").strip("0")) >= 3
        self._was_told_to = asks_to_calculate(statement.context[:500])
        self._is_total = bool(_TOTAL.search(around, statement.language))
        self.is_cued = (
            self._is_total
            or statement.language is not Language.ENGLISH
            or statement.folded[start] == "|"
            or any(sign in around for sign in "=×≈→+")
            or bool(_CALCULATION.search(around))
            or self._was_told_to
        )

    @property
    def says_worked_out(self) -> bool:
        """But not as a plain sum or mean, which the search would have found."""
        return not self._is_total and bool(self._was_told_to or _CALCULATION.search(self._clause))

    def loosest(self, operands: int) -> Kinship:
        """Few operands seldom make a number by chance, so it needs no word to announce it."""
        needs_no_cue = operands <= _FEW and self._is_precise
        is_open = self.is_cued or self._is_exact_amount or needs_no_cue
        return Kinship.ANY if is_open else Kinship.RELATED

    def credit(self, found: Derivation) -> Verdict | None:
        """None if it is no more than a coincidence."""
        unlikely = found.chance <= 0.25
        if found.kinship is Kinship.ANY:
            if found.chance == 0:
                return Verdict.DERIVED
            return Verdict.UNCHECKED if self.is_cued and (unlikely or not self._is_total) else None
        hinted = self.is_cued or (found.chance <= 0.5 and _RELATION.search(self._around))
        if found.kinship is Kinship.CLOSE or hinted:
            return Verdict.DERIVED if unlikely else Verdict.UNCHECKED
        return Verdict.DERIVED if found.chance <= (0.25 if self._is_share else 0.125) else None
