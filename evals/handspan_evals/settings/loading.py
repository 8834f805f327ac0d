"""Read `handspan.toml`, and everything that it names."""

from __future__ import annotations

import re
import tomllib
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace
from xxhash import xxh3_64_hexdigest

from handspan_collector.errors import HandspanError
from handspan_evals.settings.agents import AgentSettings
from handspan_evals.settings.checking import convert, problem, rule_names
from handspan_evals.settings.files import find_config, locate, read_text
from handspan_evals.settings.model import Sections, Settings
from handspan_evals.settings.rules import check_rules
from handspan_evals.settings.schemas import resolve_schema


def load_settings(path: Path | str | None = None) -> Settings:
    """The settings in `path`; with None, those of the nearest `handspan.toml`, else the defaults.

    It runs the plug-in files that they name. Anything wrong raises `HandspanError`.
    """
    found = find_config() if path is None else Path(path)
    if found is None:
        return Settings()
    text = read_text(found)
    try:
        return parse_settings(text, found.absolute().parent, str(found.absolute()))
    except HandspanError as error:
        raise HandspanError(f"{found}: {error}") from None


def parse_settings(text: str, folder: Path | None = None, path: str | None = None) -> Settings:
    """The settings in TOML text, whose paths start at `folder`."""
    data = _parse(text)
    sections = _with_files(convert(data, Sections), folder or Path.cwd())
    settings = Settings(**asdict(sections), path=path, plugin_digest=_digest(sections.plugins))
    check_rules(settings, list(rule_names(data, Sections)))
    return settings


def _parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise HandspanError("not valid TOML: it is nested too deeply") from None
    except ValueError as error:
        raise HandspanError(f"not valid TOML: {error}{_hint(text, str(error))}") from None


def _hint(text: str, error: str) -> str:
    """What usually lies behind the parser's words."""
    position = re.search(r"line (\d+)", error)
    line = text.split("\n")[int(position[1]) - 1] if position else ""
    for sign, hint in _HINTS:
        if re.search(sign, line):
            return f"; {hint}"
    return ""


_HINTS = (
    ("[“”‘’]", "use straight quotes"),
    ("[\u00a0\u200b\ufeff]", "the line holds an invisible character, such as a no-break space"),
    (r'"[^"]*\\', "write a path with forward slashes, or in single quotes"),
    (r"^\s*\[[^\"']*[*?]", 'a glob needs quotes, as in [agents."*"]'),
    (r"\d,\d{3}", "write a number as 8000 or 8_000"),
)


def _with_files(sections: Sections, folder: Path) -> Sections:
    """Make paths absolute and read schemas in, so that any process can use the result."""
    judge, nli = sections.judge, sections.nli
    if nli and (local := locate(nli.model, folder)).is_dir():
        nli = replace(nli, model=str(local))
    return replace(
        sections,
        plugins=tuple(dict.fromkeys(str(locate(name, folder)) for name in sections.plugins)),
        agents={glob: _with_schema(glob, a, folder) for glob, a in sections.agents.items()},
        judge=judge and replace(judge, cache=str(locate(judge.cache, folder))),
        nli=nli,
    )


def _with_schema(glob: str, agent: AgentSettings, folder: Path) -> AgentSettings:
    if agent.contract is None or agent.contract.schema is None:
        return agent
    try:
        schema = resolve_schema(agent.contract.schema, folder)
    except HandspanError as error:
        raise problem(("agents", glob, "contract", "schema"), str(error)) from None
    return replace(agent, contract=replace(agent.contract, schema=schema))


def _digest(plugins: tuple[str, ...]) -> str:
    texts = [read_text(Path(path)) for path in plugins]
    return xxh3_64_hexdigest("\0".join(texts).encode()) if texts else ""
