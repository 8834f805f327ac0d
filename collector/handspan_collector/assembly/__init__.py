"""Raw spans and log records in, sessions out. Pure: no I/O, and no dependence on order."""

from handspan_collector.assembly.grouping import group, join_keys
from handspan_collector.assembly.prices import ModelSettings
from handspan_collector.assembly.session import assemble
from handspan_collector.dialects.registry import plugins

VERSION = 2  # raised whenever the same spans would assemble differently


def version() -> str:
    """Changes with this code, and with the dialect plug-ins that are installed."""
    return " ".join([str(VERSION), *(f"{d.name}={d.version}" for d in plugins())])


__all__ = ["VERSION", "ModelSettings", "assemble", "group", "join_keys", "version"]
