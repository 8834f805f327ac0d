"""Keep trace text inert in CI logs and in Markdown."""

from __future__ import annotations

import re

from handspan_collector.display import plain

# GitHub's `::error::` and `##[error]`, Azure's `##vso[…]` and TeamCity's `##teamcity[…]`.
_LOG_COMMAND = re.compile(r"(?<![\w\]]:)(?<=:)(?=:)|(?<=#)(?=#\w*\[)")
_MARKDOWN = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[-+#=]")
# Addresses, mentions and issue numbers become links even when their punctuation is escaped.
_AUTOLINK = re.compile(r"(?<=@)(?=\w)|(?<=#)(?=\d)|(?<=:)(?=//)|(?<=www)(?=\.)", re.IGNORECASE)
_INVISIBLE_BREAK = "\u200b"


def for_log(text: str, limit: int | None = None) -> str:
    """One line that neither a terminal nor a CI runner will act on."""
    return _LOG_COMMAND.sub(" ", plain(text, limit).replace("\ufffe", "").replace("\uffff", ""))


def for_markdown(text: str, limit: int | None = None) -> str:
    """One line that renders as itself, also in a table's cell: no link, image, tag or mention."""
    line = _AUTOLINK.sub(_INVISIBLE_BREAK, for_log(text, limit))
    line = _MARKDOWN.sub(r"\\\g<0>", line)
    return line.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def markdown_table(header: list[str], rows: list[list[str]], text_columns: int = 1) -> list[str]:
    """The lines of a table whose cells are already escaped. Later columns align right."""
    rule = ["---"] * text_columns + ["--:"] * (len(header) - text_columns)
    return [f"| {' | '.join(cells)} |" for cells in (header, rule, *rows)]
