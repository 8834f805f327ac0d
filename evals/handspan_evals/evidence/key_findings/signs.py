"""The signs that a piece which the handoff leaves out is one that the brief asked for."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

from handspan_evals.evidence.bulk import SHORT
from handspan_evals.evidence.inputs import Kind
from handspan_evals.evidence.key_findings.account import MONEY, Account
from handspan_evals.evidence.key_findings.asks import CHARGES
from handspan_evals.evidence.key_findings.bad_news import bad_news
from handspan_evals.evidence.key_findings.pieces import Piece
from handspan_evals.evidence.key_findings.review import ANSWERS, RULE, Result, Review, names_in
from handspan_evals.evidence.key_findings.rows import Row
from handspan_evals.evidence.languages import Cue
from handspan_evals.evidence.text import starts_of
from handspan_evals.evidence.topics import meanings
from handspan_evals.evidence.weighing import Signs

_SHOUT = re.compile(
    r"\b[A-ZÀ-ÞА-Я]{2,} [A-ZÀ-ÞА-Я]{3,}\b|\b[A-ZÀ-ÞА-Я]{7,}\b"
    r"|\b(?:HIGH|FAIL(?:ED)?|HOLD|STOP|BREACH|RECALL|URGENT|SEVERE|DANGER)\b"
)
_BINDING = Cue(
    r"""do not|never|must|shall|required?|mandatory|compulsory|prohibited|cannot|unless|only|void~
    not (?:permitted|allowed|covered|eligible|accepted)|non-refundable|automatically|excluded
    otherwise|no longer|due by|at (?:most|least)|minimum|maximum""",
    "muss|müssen|doit|debe~|deve~|долж~",
    "必须|必要|必ず|禁止",
)
_EXPLAINS = Cue(
    r"reasons?|cause[sd]?|because|due to|introduced|no longer|not found|exceed~|mismatch|so|since",
    "grund|weil|motivo|causa|motif|porque|причин~",
    "原因|理由|により|由于",
)
_NOTHING = re.compile(
    r"[:=] ?\"?(?:0|none|null|no|false|ok|n/a|\[\]|)\"?$"
    r"|^\W*(?:no|0) [a-z]|\b(?:ok|normal|passed)\W*$"
)
_PHRASE = 5  # words that carry meaning
_LONG_PHRASE = 14


def skipped_fields(review: Review, account: Account) -> Iterator[Piece]:
    """The brief asks for it by its very label, and the handoff answers for the rest. No doubt."""
    for result in review.results:
        for piece in result.untold:
            if piece.label in account.skipped and not account.has_a_figure_of_its_own:
                trace = result.traces[piece]
                has_a_value = trace.own - piece.label - review.used
                if has_a_value and not trace.heard and not _NOTHING.search(piece.folded):
                    yield piece


def omissions(review: Review, account: Account) -> Iterator[tuple[Piece, Signs]]:
    for result in review.results:
        for piece, trace in result.traces.items():
            if trace.share < 0.5:
                left_out = _Omission(piece, result, review, account)
                signs = (
                    left_out.weight() | left_out.relevance() | left_out.excuses() | account.signs
                )
                if piece.list_id:
                    signs |= Row(piece, result, review).signs(account)
                yield piece, signs


class _Omission:
    def __init__(self, piece: Piece, result: Result, review: Review, account: Account) -> None:
        self._piece, self._result, self._review, self._account = piece, result, review, account
        self._trace = result.traces[piece]
        self._others = [other for other in result.traces if other is not piece]
        self._call = review.calls.get(piece.source.span_id, frozenset())
        self._bad = starts_of(bad_news(piece.folded)) - review.said
        news = self._trace.own - self._trace.heard - review.asked
        self._has_a_value = not all(map(str.isalpha, news))

    def weight(self) -> Signs:
        """What it says, beside the kind of thing that the brief asks for."""
        folded, asks, account = self._piece.folded, self._review.asks, self._account
        language, traces, words = self._review.handoff.language, self._result.traces, self._words
        is_bad, is_a_phrase = bool(self._bad), words >= _PHRASE
        is_binding = words > 2 and bool(_BINDING.search(folded, language))
        is_a_charge = asks.charges and bool(MONEY.search(folded))
        is_the_wordiest = all(len(self._trace.own) > len(traces[o].own) for o in self._others)
        wants_terms = asks.conditions or asks.a_whole_list
        explains = asks.a_cause and bool(_EXPLAINS.search(folded, language))
        in_favour = {
            "bad news": is_bad,
            "bad news, where the brief looks for trouble": is_bad and asks.trouble,
            "bad news in the brief's own word": bool(self._bad & self._review.asked),
            "shouted, where the brief looks for trouble": asks.trouble and self._is_shouted,
            "binding": is_binding,
            "binding, where the brief wants conditions": is_binding and wants_terms,
            "a charge, where the brief wants costs": is_a_charge,
            "a charge, where the brief wants all costs": is_a_charge and asks.a_whole_list,
            "named a charge": asks.charges and self._has_a_value and bool(CHARGES.search(folded)),
            "a phrase": is_a_phrase,
            "a long phrase": min(1, words / _LONG_PHRASE),
            "the wordiest piece": is_a_phrase and is_the_wordiest,
            "a phrase, where the brief looks for trouble": is_a_phrase and asks.trouble,
            "a phrase, where the brief wants all": is_a_phrase and asks.a_whole_list,
            "a phrase, where no cause was given": is_a_phrase and account.owes_a_cause,
            "an alarm, where no cause was given": account.owes_a_cause and self._is_alarming,
            "a reason, where the brief asks why": explains,
            "the cause is left open": account.owes_a_cause and account.leaves_it_open,
            "the kind of value that is missing": any(has(folded) for has in account.kinds_missing),
        }
        return Signs(RULE, in_favour)

    def relevance(self) -> Signs:
        """How near it is to the brief's own words."""
        piece, review, told = self._piece, self._review, self._result.told
        unanswered = self._trace.own & review.asked - review.said
        is_news = not self._trace.heard and not _NOTHING.search(piece.folded)
        skipped = [item for item in self._account.skipped if is_news and item <= piece.held]
        is_denied = frozenset() < self._account.denied <= piece.held
        is_an_answer = self._has_a_value and bool(unanswered - self._call)
        told_share = len(told) / max(1, len(self._others))
        in_favour = {
            "what the handoff says that it did not find": self._has_a_value and is_denied,
            "words of the brief's": min(1, len(piece.held & review.asked) / 3),
            "two words of the brief's that went unanswered": len(unanswered) > 1,
            "a value beside a word that went unanswered": is_an_answer,
            "an item of the brief's that went unanswered": bool(unanswered & review.items),
            "about an item that was skipped": bool(skipped),
            "the brief names its label": frozenset() < piece.label <= review.asked - review.said,
            "a named row among told ones": bool(piece.list_id and unanswered and told),
            "its neighbours were told, and the brief wants all": told_share
            * review.asks.a_whole_list,
            "the last result": piece.source is review.inputs.of(Kind.RESULT)[-1],
        }
        return Signs(RULE, in_favour)

    def excuses(self) -> Signs:
        piece, review, trace, source = self._piece, self._review, self._trace, self._piece.source
        echoed = trace.own & review.used - review.asked if piece.list_id != ANSWERS else ()
        is_first = piece is next(iter(self._result.traces)) and not piece.list_id
        rivals = (other for other in self._result.untold if other is not piece)
        names = names_in(piece.text)
        is_of_another = bool(names - review.asked - review.said) and not names & review.asked
        is_odd = any(start <= piece.start < end for start, end in source.odd_lines)
        followed = review.ids_used - review.asked - self._call
        against = {
            "a trace in the handoff": 2 * trace.share,
            "named in the handoff": trace.is_named,
            "told from another result": bool(piece.held & self._account.told_values - review.asked),
            "says that nothing is there": bool(_NOTHING.search(piece.folded)),
            "an echo of a call": len(echoed) / len(trace.own),
            "an opening": is_first and not trace.own & review.asked,
            "a heading": piece.folded.endswith(":") or piece.folded.startswith("#"),
            "one alarm among several": self._is_alarming
            and not self._account.owes_a_cause
            and any(bad_news(o.folded) for o in rivals),
            "of something that the brief does not name": is_of_another
            and bool(review.names & self._account.told),
            "amid bulk": len(source.raw) > SHORT and not is_odd,
            "a later call followed it up": any(
                other.held & followed for other in self._result.traces
            ),
        }
        return Signs(RULE, against=against)

    @property
    def _words(self) -> float:
        """Every row of a list has some words of its own, and so only more than that count."""
        words, list_id = _words_in(self._trace.own - self._trace.heard), self._piece.list_id
        rows = (self._result.traces[row] for row in self._others if row.list_id == list_id != "")
        return max(0, words - min((_words_in(row.own) for row in rows), default=0) / 2)

    @cached_property
    def _is_shouted(self) -> bool:
        shouts = starts_of(meanings(" ".join(_SHOUT.findall(self._piece.text))))
        is_alone = not any(_SHOUT.search(other.text) for other in self._others) if shouts else False
        return is_alone and bool(shouts - self._review.names)

    @property
    def _is_alarming(self) -> bool:
        return bool(self._bad) or self._is_shouted


def _words_in(tokens: frozenset[str]) -> float:
    """In a script with no spaces, a word makes several tokens."""
    return sum(0.35 if token >= "\u0e00" else 1 for token in tokens if token.isalpha())
