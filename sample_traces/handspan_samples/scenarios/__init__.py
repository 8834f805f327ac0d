"""Each module here holds scenarios: functions marked with `@scenario`."""

import pkgutil
from importlib import import_module

from handspan_samples.kit import Scenario


def all_scenarios() -> dict[str, Scenario]:
    found: dict[str, Scenario] = {}
    for module in pkgutil.iter_modules(__path__):
        for value in vars(import_module(f"{__name__}.{module.name}")).values():
            if isinstance(value, Scenario) and found.setdefault(value.name, value) is not value:
                raise ValueError(f"two scenarios are named {value.name}")
    return dict(sorted(found.items()))
