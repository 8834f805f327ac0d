"""What a subagent hands up, and the checks on it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from handspan._guard import warn_once
from handspan._messages.plain import as_text, plain, to_json
from handspan._messages.replies import is_response, read_reply
from handspan.contracts import parse_json, validate
from handspan.errors import BudgetError, ContractError, PolicyError
from handspan.policy import Contract
from handspan.tokens import estimate_tokens

_ENDINGS = (*".!?…。！？)]}\"'”’`", "\n")


@dataclass(frozen=True, kw_only=True)
class Handoff:
    """Give `text` to the parent's model."""

    text: str
    data: Any = field(default=None, repr=False)  # the text as JSON, if it is an object or a list
    problems: tuple[str, ...] = ()  # breaches of the contract or the cap; raised if enforced
    truncated: bool = False

    @property
    def ok(self) -> bool:
        return not self.problems

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Draft:
    """A result or a summary as text, with what its provider said of it."""

    text: str
    finish_reason: str | None = None

    @classmethod
    def of(cls, result: object) -> Draft:
        data = plain(result)
        if not is_response(data):
            return cls("" if data is None else as_text(data))
        reply = read_reply(data)
        return cls(reply.text, reply.finish_reason)


def review(
    name: str,
    draft: Draft,
    *,
    summarised: bool,
    cap: int | None,
    contract: Contract | None,
    model: object,
) -> tuple[Handoff, list[PolicyError]]:
    try:
        data = parse_json(draft.text) if "{" in draft.text or "[" in draft.text else None
    except ValueError:
        data = None
    objections: list[PolicyError] = []
    tokens = estimate_tokens(draft.text)
    truncated = draft.finish_reason == "length"
    if summarised and cap is not None and draft.finish_reason is None and data is None:
        # A bare text does not say why it stopped, but one that fills the cap mid-sentence was cut.
        truncated = tokens >= 0.95 * cap and not draft.text.endswith(_ENDINGS)
    if truncated:
        message = f"the handoff of {name} was cut at its token cap"
        objections.append(ContractError(message, "truncated", "handoff_tokens"))
    if faults := list(_breaches(draft.text, contract, model)):
        more = f"; and {len(faults) - 5} more" if len(faults) > 5 else ""
        message = f"the handoff of {name} breaks its contract: {'; '.join(faults[:5])}{more}"
        objections.append(ContractError(message, "contract", "schema"))
    if cap is not None and tokens > cap:
        message = f"the handoff of {name} has about {tokens:,} tokens, over its cap of {cap:,}"
        objections.append(BudgetError(message, "budget", "handoff_tokens"))
    problems = tuple(map(str, objections))
    return Handoff(text=draft.text, data=data, problems=problems, truncated=truncated), objections


def _breaches(text: str, contract: Contract | None, model: Any) -> Iterator[str]:
    if contract is None or contract.schema is None:
        return
    validation = validate(contract.schema, text)
    if validation.unchecked:
        warn_once("a handoff was not checked: %s", validation.unchecked)
    yield from (problem.message for problem in validation.problems)
    if not validation.problems and hasattr(model, "model_validate_json"):
        try:  # a Pydantic model's own validators are not in its schema
            model.model_validate_json(to_json(validation.value))
        except ValueError as error:
            yield " ".join(str(error).split())[:240]
