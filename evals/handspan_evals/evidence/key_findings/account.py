"""What kind of account a handoff gives of its run's results."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property

from handspan_evals.evidence.bulk import SHORT
from handspan_evals.evidence.calls import names_a_write
from handspan_evals.evidence.dates import find_dates
from handspan_evals.evidence.inputs import Kind
from handspan_evals.evidence.key_findings.review import RULE, Review
from handspan_evals.evidence.languages import Cue
from handspan_evals.evidence.text import starts_of, values
from handspan_evals.evidence.topics import meanings
from handspan_evals.evidence.units import NUMBER_WORDS
from handspan_evals.evidence.weighing import Signs

MONEY = re.compile(
    r"[$€£¥] ?[1-9]|\b(?:usd|eur|gbp|chf) ?[1-9]|\d ?(?:[€円元]|usd|eur|gbp|chf)|\d ?% of"
)
_AND_MORE = Cue(
    r"""more|including(?! (?:vat|tax|taxes|fees|shipping)\b)|such as|e\.g|etc|among|notably|mostly
    mainly|exclud~|omitt~|ignor~|skipp~|left out|others?|rest|remaining|else|otherwise|various
    (?P<prefix>[a-z]+-?)\d+ ?(?:(?:through|thru|to|\.\.+) ?(?P=prefix)?|- ?(?P=prefix))\d+""",
    "übrigen?|andere~|weitere~|autres?|demás|otr[oa]s|outr[oa]s|altr[ie]|остальн~",
    "其他|其余|その他|ほか|나머지",
)
_GIVES_A_CAUSE = Cue(
    r"because|due to|caused|cause(?: is|:)|reason is|explains|culprit|comes? from|when|after",
    "weil|wegen|parce|à cause|porque|debido|perché|потому|из-за",
    "因为|由于|ため|原因は|때문",
)
_LEAVES_IT_OPEN = Cue(
    r"next step|unclear|not clear|unknown|further|no obvious|would|could|may|i'd|keep|suggest|worth"
)
_COUNT = re.compile(r"(?<![\w.,:/-])\w{1,9}(?= [a-z])")
_FOUND_NONE = re.compile(r"(?:\b(?:found|see|saw|are|were|is|was|shows?) |^)no ([^.,;:]{5,80})")
_CODE = re.compile(r"\b[a-z]{1,8}-\d{3,}")
_PRICED = re.compile(r"(?:price|cost|fee|fare)\w*\W{1,4}[1-9]")
_SAYS_WHEN = re.compile(r"day|tonight|tomorrow|week|month|\d:\d\d|\d ?[ap]m")


class Account:
    def __init__(self, review: Review) -> None:
        self._review, self._language = review, review.handoff.language
        self._folded = review.handoff.folded[:SHORT]

    @cached_property
    def signs(self) -> Signs:
        """They hold for every piece that it leaves out."""
        review, asks, new = self._review, self._review.asks, self._new
        calls = review.inputs.of(Kind.ARGUMENTS)
        against = {
            "the handoff allows for more": self.allows_for_more and not asks.a_cause,
            "the handoff has figures of its own making": self.has_a_figure_of_its_own,
            "the handoff is in its own words": len(new) / max(1, len(review.said)),
            "nothing was told": not self.told,
            "the brief wants a count": asks.a_count,
            "the brief wants a yes or a no": asks.a_yes_or_no,
            "the run changed things": not self._review.asks.a_report
            and any(names_a_write(call.label) for call in calls),
        }
        return Signs(RULE, against=against)

    @cached_property
    def told(self) -> frozenset[str]:
        """All that the pieces hold of which it tells."""
        return frozenset().union(*(p.held for result in self._review.results for p in result.told))

    @cached_property
    def told_values(self) -> frozenset[str]:
        said = self.told & self._review.said
        return frozenset(token for token in said if len(token) > 2 and not token.isalpha())

    @cached_property
    def counts(self) -> frozenset[int]:
        found = _COUNT.findall(self._folded)
        return frozenset(int(n) if n.isdecimal() else NUMBER_WORDS.get(n, -1) for n in found)

    @cached_property
    def allows_for_more(self) -> bool:
        return bool(_AND_MORE.search(self._folded, self._language))

    @cached_property
    def owes_a_cause(self) -> bool:
        return self._review.asks.a_cause and not _GIVES_A_CAUSE.search(self._folded, self._language)

    @cached_property
    def leaves_it_open(self) -> bool:
        return bool(_LEAVES_IT_OPEN.search(self._folded))

    @cached_property
    def kinds_missing(self) -> list[Callable[[str], bool]]:
        """A test for each kind of value that was asked for, and that it does not give."""
        asks = self._review.asks
        wanted = ((asks.a_price, _has_a_price), (asks.a_date, _has_a_date))
        return [has for is_wanted, has in wanted if is_wanted and not has(self._folded)]

    @cached_property
    def skipped(self) -> list[frozenset[str]]:
        """Of the things that the brief wants reported, those it omits while it names another."""
        said, wanted = self._review.said, self._review.asks.to_report
        items = [
            words for item in wanted if (words := starts_of(meanings(item)) & self._review.asked)
        ]
        is_named = any(item <= said for item in items)
        return [item for item in items if not item & said] if is_named else []

    @cached_property
    def has_a_figure_of_its_own(self) -> bool:
        """It could be a skipped value, converted."""
        figures = {token for token in self._new if token.replace(".", "").isdigit()}
        return bool(figures - values(" ".join(_CODE.findall(self._folded))))

    @cached_property
    def _new(self) -> frozenset[str]:
        """What it says that neither the brief nor a result does."""
        review = self._review
        pieces = [piece for result in review.results for piece in result.traces]
        headings = starts_of(meanings(" ".join({piece.heading for piece in pieces})))
        return review.said.difference(review.asked, headings, *(piece.held for piece in pieces))

    @cached_property
    def denied(self) -> frozenset[str]:
        """Of "no failed logins", the last two words."""
        denial = _FOUND_NONE.search(self._folded)
        subject = starts_of(meanings(denial[1])) & self._review.asked if denial else frozenset()
        return subject if len(subject) > 1 else frozenset()


def _has_a_price(folded: str) -> bool:
    return bool(MONEY.search(folded) or _PRICED.search(folded))


def _has_a_date(folded: str) -> bool:
    return bool(_SAYS_WHEN.search(folded)) or any(find_dates(folded))
