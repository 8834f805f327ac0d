"""What kind of answer a brief asks for."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache

from handspan_evals.evidence.languages import Cue, Language

_EVERY_ONE = Cue(
    "all|every~|each|complete|full list",
    "alle|jede~|sämtliche|tous|toutes|chaque|tod[oa]s|cada|tutt[ie]|все",
    "所有|全部|すべて|全て|모든",
)
_A_LIST = Cue(
    r"""any|list|which|who|enumerate|identify|name|what (?:\w+ )?\w+[^s]s (?:are|do|were|will|would)
    (?:report|find|extract|return|get|collect|what are)(?= (?:the )?(?:[\w-]+ ){0,2}\w+s\b)""",
    "welche|liste~|quel~|cuáles|qué|quais|quali|перечисли~|какие",
    "列出|哪些|一覧",
)
_A_SUMMARY = Cue(
    """few|some|examples?|relevant|summary|summari[sz]e|highlights?|overview|briefly|themes?|gist
    two|three|four|five|single|latest|newest|next|first|last|current~|only|just""",
    "zusammen~|résum~|resum~|riassum~|кратко",
    "总结|要約|요약",
)
_A_COUNT = Cue("how many|count|total|sum|average", "wie viele|combien|cuánt~|quant~|сколько")
_A_CHOICE = Cue("best|recommend~|pick|choose|shortlist|suitable|suggest|book|options?|available")
_THE_LEAST = Cue("(?:cheap|low|fast|near|clos|earli|small|short|soon)est|least")
_THE_MOST = Cue("main|top|(?:bigg|larg|high|slow|long)est|most|major|worst|dr[io]v(?:e|es|ing)")
_TROUBLE = Cue(
    r"""risks?|issues?|problems?|concerns?|anything|flags?|warnings?|vulnerab~|break~|block~|safe~
    abnormal|anomal~|audit|review|health~|conflicts?|interactions?|restrictions?|violations?
    alerts?|unusual|fail~|errors?|complian~|recalls?|findings|defects?|screen|inspect~|vet|hazards?
    check(?! whether| if)|regressions?|reservations?|closures?|precautions?|wrong|assess
    serious|history""",
    r"prüf~|fehler|auffällig~|vérifi~|anomali~|revis~|indebid~|problem~|verific~|controll~|проверь~",
    "检查|异常|確認|異常|점검",
)
_CONDITIONS = Cue(
    """requir~|restrictions?|conditions?|terms|rules|obligations?|caveats?|penalt~|exclusions?
    prerequisites?|eligib~|limit~|cover(?:s|ed|age)?|allowed|policy|must|have to|deadlines?
    steps""",
    "bedingung~|voraussetzung~|kündig~|condi[czçt]~|requisit~|услови~",
    "条件|조건",
)
_A_CAUSE = Cue(
    """why|caus(?:e|es|ed|ing)|diagnose|debug|explain|behind|reasons?|dr[io]v(?:e|es|ing)
    investigate|account for|what (?:changed|happened|went wrong)""",
    "warum|ursache|grund|pourquoi|por qué|por que|motivo|causa|perché|waarom|почему|причин~",
    "原因|为什么|なぜ|理由|원인|왜",
)
CHARGES = Cue(
    "charge[sd]?|levy|fees?|costs?|surcharges?|expenses|pay|prices?|penalt~|deductions?",
    "kosten|gebühr~|coûts?|frais|cost[eo]s?|custos?|стоимость",
    "费用|料金|費用|비용",
)
_A_REPORT = Cue("report|tell me|list|give|return")
_TO_REPORT = re.compile(
    r"(?:\b(?:report|tell me|give(?: me)?|return|get|find|look up|need|want|what(?:'s| is| are))|:)"
    r" (?=([^.?:]{3,200}))"
)
_NEXT_ITEM = re.compile(r",? and |, ")
_OF_WHAT = re.compile(r" (?:of|for|on|in|from|at|to) ")
_A_PRICE = Cue("how much|prices?|costs?|fares?|fees?")
_A_DATE = Cue(r"when (?:is|was|are|does|do|did|will|it|the)|dates?|deadlines?|by when")
_BOUND = re.compile(
    r"\b(?:(?P<floor>over|above|at least|exceed\w*|(?:more|longer|older|larger|greater) than)"
    r"|under|below|at most|up to|within|next|(?:less|fewer|shorter|cheaper) than)"
    r" \W?(?P<amount>\d[\d,]{0,12}(?:\.\d{1,6})?)"
)
_A_YES_OR_NO = Cue(
    r"whether|if|confirm|^(?:is|are|does|do|did|can|has|was)|(?<=\. )(?:is|are|does)"
)


@dataclass(frozen=True, slots=True)
class Bound:
    amount: float
    is_a_floor: bool

    def admits(self, value: float) -> bool:
        return value >= self.amount if self.is_a_floor else value <= self.amount


@dataclass(frozen=True, slots=True)
class Asks:
    every_one: bool
    a_list: bool
    a_summary: bool
    a_count: bool
    a_choice: bool
    the_least: bool
    the_most: bool
    trouble: bool
    conditions: bool
    a_cause: bool
    charges: bool
    a_report: bool
    a_price: bool
    a_date: bool
    a_yes_or_no: bool
    bounds: tuple[Bound, ...]
    to_report: tuple[str, ...]  # where it lists several things

    @property
    def a_whole_list(self) -> bool:
        is_narrowed = self.a_summary or self.a_choice or self.the_least or self.the_most
        return self.every_one or (self.a_list and not is_narrowed)


@lru_cache(maxsize=64)
def asks_of(request: str, language: Language) -> Asks:
    def has(cue: Cue) -> bool:
        return cue.search(request, language) is not None

    return Asks(
        every_one=has(_EVERY_ONE),
        a_list=has(_A_LIST),
        a_summary=has(_A_SUMMARY),
        a_count=has(_A_COUNT),
        a_choice=has(_A_CHOICE),
        the_least=has(_THE_LEAST),
        the_most=has(_THE_MOST),
        trouble=has(_TROUBLE),
        conditions=has(_CONDITIONS),
        a_cause=has(_A_CAUSE),
        charges=has(CHARGES),
        a_report=has(_A_REPORT),
        a_price=has(_A_PRICE),
        a_date=has(_A_DATE),
        a_yes_or_no=has(_A_YES_OR_NO),
        to_report=tuple(
            _OF_WHAT.split(item)[0]
            for wanted in _TO_REPORT.findall(request)
            if len(items := _NEXT_ITEM.split(wanted)) > 1
            for item in items
        ),
        bounds=tuple(
            Bound(float(bound["amount"].replace(",", "")), bool(bound["floor"]))
            for bound in _BOUND.finditer(request)
        ),
    )
