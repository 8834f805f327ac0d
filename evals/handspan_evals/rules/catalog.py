"""Every rule and scorer: built in, installed, and in the user's own files."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from graphlib import CycleError, TopologicalSorter
from typing import get_args

import handspan_evals.rules
from handspan_collector import assembly
from handspan_collector.model.results import Crash
from handspan_evals.rules.api import Family, Rule, Scorer
from handspan_evals.rules.plugins import Plugin, installed_plugins, load_file, members

# Raised whenever shared code (scoring, or the evidence layer) changes what rules find.
VERSION = 2


@dataclass(frozen=True)
class Catalog:
    rules: Mapping[str, Rule]  # in the order in which they run
    scorers: Mapping[str, Scorer]
    crashes: tuple[Crash, ...]  # plug-ins that did not load
    version: str  # of all but the user's files, which the settings hash

    @property
    def has_plugins(self) -> bool:
        return bool(self.scorers) or len(self.rules) > len(built_in_rules())


@cache
def built_in_rules() -> Mapping[str, Rule]:
    """By family, then by name."""
    package = handspan_evals.rules
    modules = (
        importlib.import_module(f"{package.__name__}.{module.name}")
        for module in pkgutil.iter_modules(package.__path__)
    )
    rules = [item for module in modules for item in members(module) if isinstance(item, Rule)]
    families = get_args(Family)
    return {r.name: r for r in sorted(rules, key=lambda r: (families.index(r.family), r.name))}


def build_catalog(files: Iterable[str]) -> Catalog:
    rules = dict(built_in_rules())
    versions = [f"{assembly.version()}/{VERSION}", *(f"{n}={r.version}" for n, r in rules.items())]
    installed = installed_plugins()
    for plugin in installed:
        versions += [plugin.name, *(f"{item.name}={item.version}" for item in plugin.items)]
    scorers: dict[str, Scorer] = {}
    crashes = []
    for plugin in (*installed, *map(load_file, files)):
        if fault := plugin.error or _add(plugin, rules, scorers):
            crashes.append(Crash(plugin.name, fault))
    return Catalog(_in_running_order(rules), scorers, tuple(crashes), " ".join(versions))


def _add(plugin: Plugin, rules: dict[str, Rule], scorers: dict[str, Scorer]) -> str | None:
    """Add all of a plug-in, or none of it and say why."""
    new_rules, new_scorers = dict(rules), dict(scorers)
    for item in plugin.items:
        holder = (
            new_rules.setdefault(item.name, item)
            if isinstance(item, Rule)
            else new_scorers.setdefault(item.name, item)
        )
        if holder is not item:
            return f"the name {item.name} is taken"
    try:
        _in_running_order(new_rules)
    except CycleError as error:
        return f"rules wait for each other: {' → '.join(error.args[1])}"
    rules.update(new_rules)
    scorers.update(new_scorers)
    return None


def _in_running_order(rules: Mapping[str, Rule]) -> dict[str, Rule]:
    order = TopologicalSorter({name: rule.after for name, rule in rules.items()}).static_order()
    return {name: rules[name] for name in order if name in rules}
