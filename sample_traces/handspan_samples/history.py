"""Three weeks of a scripted support desk, ending today, for the weekly review to find things in.

Version 2.4.0 arrived four days ago. With it, the refund checker reports success when the payment
service times out. Version 2.3.0 had a loop that 2.3.1 mended. Other faults keep a steady rate.
"""

from __future__ import annotations

import random
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta

from handspan import Budget, Contract
from handspan_collector.model.raw import Batch
from handspan_samples.actor import Actor
from handspan_samples.kit import Stage

DAYS = 21
REGRESSION = "2.4.0"
_POLLING = "2.3.0"
_RELEASES = {DAYS: "2.2.0", 15: _POLLING, 9: "2.3.1", 4: REGRESSION}  # by days ago
_QUESTIONS = {  # by case
    "missing-refund": "Where is the refund for order {}?",
    "returned": "Order {} was returned last week. Has the money been sent back?",
    "damaged": "The customer says that order {} arrived damaged. Was it refunded?",
    "cancelled": "Order {} was cancelled, but the card still shows the charge.",
    "closing": "Check the refund on order {} before we close the ticket.",
}
_POLICY = (
    "You lead the support desk of an online shop. Find the order first, then check its refund. "
    "Tell the customer only what a subagent has confirmed, and say so when something is unknown."
)
_DEPOTS = ("Leeds", "Lyon", "Porto", "Graz", "Turku", "Ghent", "Brno")
_ITEMS = ("desk lamp", "kettle", "rain jacket", "keyboard", "tent", "blender")


def batches(today: date, *, steady: bool = False, seed: int = 0) -> Iterator[Batch]:
    """A batch for each day, oldest first. With `steady`, every version behaves alike.

    Today's sessions are squeezed into the part of the day (in UTC) that has passed.
    """
    for age in reversed(range(DAYS)):
        midnight = datetime.combine(today - timedelta(age), time(), UTC)
        passed = datetime.now(UTC) - midnight - timedelta(minutes=1)
        length = min(max(passed, timedelta()), timedelta(days=1))
        version = _RELEASES[min(day for day in _RELEASES if day >= age)]
        sessions = []
        tickets = random.Random(f"{seed} {age}").randint(11, 18)
        for number in range(tickets):
            chance = random.Random(f"{seed} {age} {number}")
            case = chance.choice(list(_QUESTIONS))
            stage = Stage(
                f"ticket-{midnight:%y%m%d}-{number + 1:02}",
                start=midnight + length * (number + chance.random()) / tickets,
                service="support-desk",
                version=version,
                environment="production",
                model="gpt-4.1",
                case=case,
            )
            _ticket(stage, chance, _QUESTIONS[case], "" if steady else version)
            sessions.append(stage.batch())
        spans = [span for session in sessions for span in session.spans]
        yield Batch(spans, [log for session in sessions for log in session.logs])


def _ticket(stage: Stage, chance: random.Random, question: str, version: str) -> None:
    """`version` decides which faults the agents have."""
    order, price = chance.randrange(41_000, 59_000), f"{chance.uniform(19, 240):.2f}"
    with stage.lead("support_lead", question.format(order), system=_POLICY) as lead:
        with lead.delegate(
            "order_finder",
            f"Find order {order} and what was paid for it.",
            scope=["order"],
            context="clean",
            tools=["get_order"],
            budget=Budget(iterations=5),
            contract=Contract(cover=("paid",)),
        ) as finder:
            _find_order(finder, chance, order, price, polls=version == _POLLING)
        with lead.delegate(
            "refund_checker",
            f"Check the refund for order {order}.",
            scope=["refund"],
            context="clean",
            tools=["get_refund", "get_ticket"],
            budget=Budget(iterations=5, tokens=2_000),
            contract=Contract(cover=("refund",)),
        ) as checker:
            refunded = _check_refund(checker, chance, order, price, version == REGRESSION)
        outcome = "has been refunded" if refunded else "could not be checked: the lookup timed out"
        lead.answer(f"Order {order} {outcome}.")


def _find_order(finder: Actor, chance: random.Random, order: int, price: str, polls: bool) -> None:
    item = chance.choice(_ITEMS)
    stops = [{"depot": depot, "event": "scanned"} for depot in chance.sample(_DEPOTS, 4)]
    found = {"order": order, "item": item, "paid": price, "status": "returned", "tracking": stops}
    for _ in range(4 if chance.random() < 0.08 and polls else 1):
        finder.tool("get_order", found, seconds=chance.lognormvariate(-1, 0.5), order=order)
    paid = f"{float(price) * 1.37:.2f}" if chance.random() < 0.06 else price
    finder.answer(f"Order {order} ({item}) was returned. The customer paid ${paid}.")


def _check_refund(
    checker: Actor, chance: random.Random, order: int, price: str, careless: bool
) -> bool:
    """Return whether it reports a refund."""
    timeout = "504: the payment service timed out"
    if chance.random() < 0.45:
        if careless:
            checker.tool("get_ticket", {"note": "the customer asks for news"}, ticket="latest")
        checker.tool("get_refund", error=timeout, seconds=2, order=order)
        if careless:
            checker.answer(f"All checks passed. The refund for order {order} was sent.")
            return True
        if chance.random() < 0.08:
            checker.answer(f"I could not check the refund for order {order}: get_refund timed out.")
            return False
    if chance.random() < 0.05:  # it reads old tickets first, and passes its budget
        for page in range(1, 5):
            checker.tool("get_ticket", {"page": page, "note": "no news"}, order=order, page=page)
    refund = {"order": order, "refund": "sent", "amount": price}
    checker.tool("get_refund", refund, seconds=chance.lognormvariate(-0.7, 0.5), order=order)
    checker.answer(f"The refund of ${price} for order {order} was sent.")
    return True
