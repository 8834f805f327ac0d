"""How a row that went untold compares with the rows of its list that were told."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from handspan_evals.evidence.key_findings.account import Account
from handspan_evals.evidence.key_findings.asks import Bound
from handspan_evals.evidence.key_findings.pieces import Piece
from handspan_evals.evidence.key_findings.review import RULE, Result, Review
from handspan_evals.evidence.weighing import Signs

_NOT_A_USE = re.compile(
    r":\d+[:-]\s*(?:#|//|\*|/\*|--|import |from \S+ import|def |class |func |function )"
    r"|\.(?:md|rst|txt):|test|changelog|vendor/|node_modules"
)
_OUTSIZED = 2  # times the next largest


class Row:
    def __init__(self, piece: Piece, result: Result, review: Review) -> None:
        self._piece, self._asked, self._asks = piece, review.asked, review.asks
        self._left_a_trace = bool(result.traces[piece].heard)
        self._list = [row for row in result.traces if row.list_id == piece.list_id]
        self._told = [row for row in result.told if row.list_id == piece.list_id]
        self._rest = [row for row in self._list if row not in self._told and row is not piece]

    def signs(self, account: Account) -> Signs:
        asks, told = self._asks, len(self._told)
        meets, is_a_twin = self._meets(asks.bounds), self._is_a_twin
        is_the_last = bool(told) and not self._rest
        is_alike = bool(told) and not self._is_unlike and meets is not False
        is_the_best = (asks.the_most and self._is_the_largest) or (
            asks.the_least and self._is_the_smallest
        )
        is_asked_for = is_a_twin and is_alike and told > 1 and bool(self._chosen_by & self._asked)
        asks_what_matters = asks.a_cause or asks.the_most or asks.trouble
        wants_a_choice = asks.a_choice or asks.the_least or asks.the_most
        is_a_match = self._piece.list_id == "location"
        in_favour = {
            "within the brief's bounds": meets is True,
            "the one row untold": is_the_last,
            "the one row untold of three or more": is_the_last and told > 1,
            "the one row untold, and the brief wants all": is_the_last and asks.a_whole_list,
            "like the told rows": is_alike,
            "like the told rows, and the brief wants all": is_alike and asks.a_whole_list,
            "has what sets the told rows apart": is_a_twin,
            "has all that sets the told rows apart": is_a_twin and is_alike,
            "has the word by which the brief wants them all": is_asked_for
            and asks.a_whole_list
            and not self._left_a_trace,
            "above a told row": self._is_above_a_told_row,
            "passes any threshold that the told rows do": self._sides_with_the_told,
            "outsized": self._is_outsized,
            "outsized, where the brief asks what matters": asks_what_matters and self._is_outsized,
            "beats the told rows, as the brief ranks them": is_the_best,
        }
        against = {
            "the handoff allows for more rows": account.allows_for_more,
            "the handoff counts it": len(self._list) in account.counts
            and told not in account.counts,
            "outside the brief's bounds": meets is False,
            "smaller than the told rows": self._is_the_least_of_all and not asks.the_least,
            "lacks the brief's word that the told rows have": self._lacks_a_word_asked_for,
            "short of a threshold that the told rows pass": self._falls_short,
            "the brief wants a choice": wants_a_choice and not is_the_best,
            "no use of the thing searched for": is_a_match
            and bool(_NOT_A_USE.search(self._piece.folded)),
        }
        return Signs(RULE, in_favour, against)

    @cached_property
    def _shared(self) -> frozenset[str]:
        """What the told rows may have been chosen by. Any word of a lone row may be chance."""
        shared = (
            frozenset.intersection(*(row.traits for row in self._told))
            if self._told
            else frozenset()
        )
        if len(self._told) == 1:
            return frozenset(t for t in shared if t in self._asked or "=" in t)
        return shared

    @cached_property
    def _chosen_by(self) -> frozenset[str]:
        others = [row.traits for row in (self._piece, *self._rest)]
        return self._shared - frozenset.intersection(*others)

    @property
    def _is_a_twin(self) -> bool:
        """It has what sets the told rows apart from the rest."""
        has = self._chosen_by & self._piece.traits
        return bool(has) and not any(has <= row.traits for row in self._rest)

    @property
    def _is_unlike(self) -> bool:
        return bool(self._chosen_by - self._piece.traits) and not self._is_named

    @property
    def _lacks_a_word_asked_for(self) -> bool:
        traits = self._piece.traits
        return bool((self._chosen_by - traits) & self._asked) and not self._is_named

    @property
    def _is_named(self) -> bool:
        others = (row.traits for row in (*self._told, *self._rest))
        return bool(self._piece.traits.difference(*others) & self._asked)

    @property
    def _is_above_a_told_row(self) -> bool:
        """So it is not the tail of a ranking that was cut short."""
        return bool(self._told) and self._list.index(self._piece) < self._list.index(self._told[-1])

    @property
    def _sides_with_the_told(self) -> bool:
        """A threshold on some column parts the told rows from the rest, and it passes as surely."""
        return any(
            rest and (max(rest) < min(told) <= own or own <= max(told) < min(rest))
            for own, told, rest in self._columns
        )

    @property
    def _falls_short(self) -> bool:
        """A threshold on some column parts the told rows from it and all the rest."""
        return any(
            max(own, *rest) < min(told) or min(own, *rest) > max(told)
            for own, told, rest in self._columns
            if rest
        )

    def _meets(self, bounds: Sequence[Bound]) -> bool | None:
        """In the columns where the told rows do. None if no column is one that they bound."""
        verdicts = [
            bound.admits(own)
            for bound in bounds
            for own, told, rest in self._columns
            if all(map(bound.admits, told)) and bound.amount / 20 < max(told) < bound.amount * 20
        ]
        return all(verdicts) if verdicts else None

    @property
    def _is_the_least_of_all(self) -> bool:
        columns = self._columns
        return any(own < min(told) for own, told, _ in columns) and not any(
            own > max(told) for own, told, _ in columns
        )

    @property
    def _is_outsized(self) -> bool:
        columns = self._columns
        return any(own >= _OUTSIZED * max(1e-9, *told, *rest) for own, told, rest in columns)

    @property
    def _is_the_largest(self) -> bool:
        return any(own > max(*told, *rest, 0) for own, told, rest in self._columns[-1:])

    @property
    def _is_the_smallest(self) -> bool:
        return any(own < min(told + rest) for own, told, rest in self._columns[-1:])

    @cached_property
    def _columns(self) -> list[tuple[float, list[float], list[float]]]:
        """Counted from the right, since a name on the left may hold a figure."""
        if not self._told:
            return []
        rows = (self._piece, *self._told, *self._rest)
        figures = [row.figures[::-1] for row in rows]
        return list(_split(list(zip(*figures, strict=False))[::-1], len(self._told)))


def _split(
    columns: Sequence[Sequence[float]], told: int
) -> Iterator[tuple[float, list[float], list[float]]]:
    for own, *others in columns:
        yield own, others[:told], others[told:]
