"""What users' programs may rely on, a line each. `python -m tests.public_surface` records it."""

import dataclasses
import enum
import importlib
import inspect
import json
import re
import tempfile
from contextlib import chdir
from pathlib import Path

import msgspec.inspect
import typer.main
from typer.testing import CliRunner

from handspan import conventions
from handspan_cli.main import build_app
from handspan_collector.store import connect
from handspan_collector.store.rpc import OPERATIONS
from handspan_evals.settings import Settings
from handspan_evals.settings.model import Sections
from handspan_samples import TRACES

ROOT = Path(__file__).parents[1]
RECORD = Path(__file__).with_suffix(".txt")
MODULES = (
    "handspan",
    "handspan.integrations.deepagents",
    "handspan.integrations.hermes",
    "handspan_collector.dialects",
    "handspan_evals",
    "handspan_evals.rules",
    "handspan_evals.testing",
)
_KEYED_BY_DATA = ("figures.", "measures.", "options.", "scores.", "score_details.")
SOURCES = [file for file in ROOT.glob("*/handspan*/**/*.py") if not file.parts[-2].startswith(".")]


def everything():
    parts = {
        "python": python_names(),
        "command": (
            f"{c} {f}".strip() for c, own in flags_by_command().items() for f in ["", *own]
        ),
        "setting": settings(),
        "variable": variables(),
        "rule": Settings().catalog.rules,
        "attribute": attributes(),
        "route": routes(),
        "output": outputs(),
    }
    return sorted({f"{kind} {line}" for kind, lines in parts.items() for line in lines if line})


def python_names():
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            yield from _described(f"{module.__name__}.{name}", getattr(module, name))


def _described(path, value):
    yield path
    if inspect.isfunction(value):
        yield from _parameters(path, value)
    elif inspect.isclass(value):
        ours = [base for base in value.__mro__ if base.__module__.startswith("handspan")]
        members = {name: member for base in ours[::-1] for name, member in vars(base).items()}
        if dataclasses.is_dataclass(value):
            members |= dict.fromkeys(field.name for field in dataclasses.fields(value))
            yield from _parameters(path, value)
        for name, member in members.items():
            if not name.startswith("_"):
                yield from _described(f"{path}.{name}", member)
    elif isinstance(value, enum.Enum):
        yield f"{path} = {value.value}"


def _parameters(path, function):
    """A line for each, so that adding an optional one removes no line."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for position, parameter in enumerate(parameters, 1):
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            yield f"{path}({position}: {parameter.name})"
        elif not inspect.isclass(function):  # a dataclass's fields are listed already
            bare = parameter.replace(annotation=parameter.empty, default=parameter.empty)
            yield f"{path}({bare})"


def flags_by_command():
    root = typer.main.get_command(build_app())
    return {
        name: [flag for p in command.params for flag in p.opts if flag.startswith("-")]
        for name, command in {"": root, **root.commands}.items()
    }


def settings():
    def keys(prefix, kind):
        for field in getattr(kind, "fields", ()):
            yield prefix + field.encode_name
            yield from keys(f"{prefix}{field.encode_name}.", field.type)
        for inner in getattr(kind, "types", ()):
            yield from keys(prefix, inner)
        if inner := getattr(kind, "value_type", None):
            yield from keys(f"{prefix}*.", inner)
        if inner := getattr(kind, "item_type", None) or getattr(kind, "type", None):
            yield from keys(prefix, inner)

    return sorted(set(keys("", msgspec.inspect.type_info(Sections))))


def variables():
    text = "".join(file.read_text() for file in SOURCES)
    return sorted(set(re.findall(r'"(HANDSPAN_[A-Z_]+)"', text)))


def attributes():
    named = (value for name, value in vars(conventions).items() if name.isupper())
    return [value for value in named if isinstance(value, str) and "." in value]


def routes():
    """A test asks a real server for each."""
    yield from ("GET /healthz", "GET /metrics", "POST /v1/traces", "POST /v1/logs")
    yield from ("POST /v1/metrics", *(f"POST /api/v1/{name}" for name in OPERATIONS))


def outputs():
    """The keys of each command's JSON, and the columns of each view."""
    commands = {
        "import": [TRACES],
        "show": [TRACES / "refund-failed.jsonl", TRACES / "runaway-search.jsonl"],
        "sessions": [],
        "eval": [],
        "explain": ["tool-loop"],
        "doctor": [],
        "gate": [TRACES],
        "report": ["--week", "2026-03-02"],
        "backup": ["copy.duckdb"],
        "prune": ["--session", "refund-clean"],
    }
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        env = {"HANDSPAN_DB": "traces.duckdb", "HANDSPAN_CONFIG": None, "GITHUB_STEP_SUMMARY": None}
        runner, app = CliRunner(env=env), build_app()
        for name, arguments in commands.items():
            done = runner.invoke(
                app, [name, *map(str, arguments), "--json"], catch_exceptions=False
            )
            assert done.stdout, f"{name}: {done.stderr}"
            yield from _keys(f"{name} ", json.loads(done.stdout))
        with connect("traces.duckdb") as store:
            for view in store.sql("show tables")["name"].to_pylist():
                columns = store.sql(f"select * from {view} limit 0").column_names
                yield from (f"view {view}.{column}" for column in columns)


def _keys(prefix, value):
    if isinstance(value, list):
        for item in value:
            yield from _keys(prefix, item)
    elif isinstance(value, dict):
        for name, item in value.items():
            key = "*" if prefix.endswith(_KEYED_BY_DATA) else name
            yield prefix + key
            yield from _keys(f"{prefix}{key}.", item)


if __name__ == "__main__":
    RECORD.write_text("".join(f"{line}\n" for line in everything()))
