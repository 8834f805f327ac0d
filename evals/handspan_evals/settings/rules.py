"""The `[rules]` section, checked against the rules that exist."""

from __future__ import annotations

import inspect
from typing import TYPE_CHECKING, Any, Literal, get_type_hints

from handspan_collector.errors import HandspanError
from handspan_evals.settings.checking import Key, convert, problem
from handspan_evals.settings.names import suggest

if TYPE_CHECKING:
    from handspan_evals.rules.api import Rule
    from handspan_evals.settings.model import Settings

_COMMON: dict[str, Any] = {"enabled": bool, "severity": Literal["error", "warning", "note"]}


def check_rules(settings: Settings, named: list[tuple[Key, str]]) -> None:
    """Raise for a plug-in file that does not load, an unknown rule, or a bad option."""
    if not named and not settings.plugins:
        return  # spare the commands that score nothing from importing the rules
    catalog = settings.catalog
    for crash in catalog.crashes:
        if crash.name in settings.plugins:
            raise HandspanError(f"plugins: {crash.name} did not load: {crash.message}")
    for key, name in named:
        if name not in catalog.rules:
            raise problem(key, f"unknown rule {name!r}; {suggest(name, catalog.rules)}")
    for name, table in settings.rules.items():
        options_for(catalog.rules[name], table)


def options_for(rule: Rule, table: dict[str, Any]) -> dict[str, Any]:
    """The arguments that a rule's table gives its function, as the types that it declares."""
    options = {}
    for key, value in table.items():
        at = ("rules", rule.name, key)
        if (key, value) == ("severity", "off"):
            raise problem(at, "to switch a rule off, write enabled = false")
        if key in _COMMON:
            convert(value, _COMMON[key], at)
        elif key in rule.options:
            options[key] = convert(value, _type_of(rule, key), at)
        else:
            raise problem(at, f"unknown key; {suggest(key, [*_COMMON, *rule.options])}")
    return options


def _type_of(rule: Rule, option: str) -> Any:
    """As annotated; else that of its default."""
    default = rule.options[option]
    try:
        hints = get_type_hints(inspect.unwrap(rule.check), include_extras=True)
    except NameError:  # an annotation names something imported only for type checkers
        hints = {}
    return hints.get(option, Any if default is None else type(default))
