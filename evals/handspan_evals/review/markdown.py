"""The review as a message for chat: short, in lists, since few chat programs draw tables."""

from __future__ import annotations

from collections.abc import Iterator

from handspan_collector.display import plain
from handspan_evals.markup import for_markdown as text
from handspan_evals.review import sheets, words
from handspan_evals.review.model import Review

_MOST_STORIES = 8
_MOST_PROBLEMS = 8


def to_markdown(review: Review) -> str:
    lines = [f"# Weekly review: {review.period.label}", "", text(words.scope(review)), ""]
    lines += [f"**{text(review.summary)}**"]
    if review.notices:
        lines += ["", f"_{' '.join(review.notices)}_"]
    for title, section in (
        ("What changed", _changes(review)),
        ("Figures", _figures(review)),
        ("Recurring problems", _problems(review)),
        ("Sessions to read", _queue(review)),
    ):
        if body := list(section):
            lines += ["", f"## {title}", "", *body]
    return "\n".join([*lines, "", f"[Open the full review](<{review.url}>)", ""])


def _changes(review: Review) -> Iterator[str]:
    stories = list(sheets.stories(review))
    for story in stories[:_MOST_STORIES]:
        sentences = " ".join(filter(None, (story.first.sentence, story.first.cause)))
        where = f" in {text(story.service or '', 60)}" if story.first.agent else ""
        yield f"- **{story.direction.capitalize()}{where}:** {text(sentences)}"
        yield from (f"  - {text(sentence)}" for sentence in story.rest)
    if len(stories) > _MOST_STORIES:
        yield f"- And {len(stories) - _MOST_STORIES:,} more in the full review."


def _figures(review: Review) -> Iterator[str]:
    if not review.overall.sessions:
        return
    for label, cell in sheets.headlines(review).items():
        details = "; ".join(filter(None, (cell.was and f"was {cell.was}", cell.note)))
        yield f"- {label}: **{text(cell.text)}**" + (f" ({text(details)})" if details else "")
    unscored, no_contract = (
        words.share(review.overall.figure(key).now.value)
        for key in ("unscored:handoff", "no_contract")
    )
    if review.overall.delegations:
        yield f"- Delegations: {text(unscored)} unscored, {text(no_contract)} with no contract"


def _problems(review: Review) -> Iterator[str]:
    shown = [p for n, p in enumerate(review.problems) if n < _MOST_PROBLEMS or p.status == "open"]
    for problem in shown:
        where = f" in {problem.agent_path}" if problem.agent_path else ""
        where += f" ({plain(problem.subject, 40)})" if problem.subject else ""
        standing = f"; {sheets.standing(problem)}" if problem.status else ""
        line = text(f"{problem.rule}{where}: {sheets.extent(problem)}{standing}.")
        example = f" [Example](<{problem.examples[0].url}>)" if problem.examples else ""
        yield f"- **{problem.trend.capitalize()}:** {line}{example}"
    if others := len(review.problems) - len(shown):
        yield f"- And {others:,} more in the full review."


def _queue(review: Review) -> Iterator[str]:
    for number, item in enumerate(review.queue, 1):
        task = text(item.task or item.session_id, 80)
        yield f"{number}. [{task}](<{item.url}>) {text(item.reason)}"
