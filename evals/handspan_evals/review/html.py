"""The review as one HTML file that loads nothing, and its parts for the dashboard."""

from __future__ import annotations

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from handspan_collector import display
from handspan_collector.model.results import BUILT_IN_SCORES
from handspan_evals.review import charts, sheets, words
from handspan_evals.review.model import Review


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("handspan_evals.review"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(plain=display.plain, plural=display.plural, when=words.when)
    environment.globals.update(sheets=sheets, words=words)
    return environment


def to_html(review: Review) -> str:
    drawn = [charts.score_chart(review, name) for name in BUILT_IN_SCORES]
    return (
        _templates()
        .get_template("report.html")
        .render(review=review, charts=drawn, legend=charts.LEGEND)
    )


def part(name: str, *arguments: Any) -> str:
    """A macro of `parts.html`. It needs `styles()`."""
    macro = getattr(_templates().get_template("parts.html").module, name)
    return str(macro(*arguments))


def styles() -> str:
    return _templates().get_template("parts.css").render()
