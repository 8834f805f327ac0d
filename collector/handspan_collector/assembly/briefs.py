"""What went down to a run: its task, and how much context came with it."""

from __future__ import annotations

from handspan.policy import ContextMode
from handspan_collector.assembly.drafts import Run
from handspan_collector.assembly.texts import bare_name, holds
from handspan_collector.dialects.envelopes import TASK_KEYS
from handspan_collector.dialects.values import fields, label, mapping, parsed
from handspan_collector.model.messages import Message
from handspan_collector.model.session import DelegationKind


def find_task(run: Run) -> None:
    if run.follows is not None:  # a transfer passes the conversation, with at most a note
        note = mapping(run.started_by.arguments if run.started_by else None)
        run.task = label(note.get("message") or note.get("reason"))
        if run.resumes is not None:
            run.task = run.resumes.task
        return
    said = [m for m in run.first_window or () if m.role == "user" and m.text]
    use = run.started_by
    declared = run.reading.brief or (use.reading.brief if use and use.reading else None)
    given = run.reading.input
    texts = _texts_in(use.arguments, run.name) if use else []
    # Frameworks add reminders after the task, so the last message need not be it.
    wanted = declared or given or _likeliest(texts)
    if not wanted and run.parent is not None and run.parent.is_workflow:
        wanted = run.parent.task
    holding = (m for m in reversed(said) if wanted and wanted.strip()[:200] in m.text)
    run.prompt = next(holding, said[-1] if said else None)
    prompt = run.prompt.text if run.prompt else None
    if run.kind is DelegationKind.STATE:
        run.task = given or prompt
    elif declared or use is None:
        run.task = declared or given or prompt
    else:
        run.task = _brief(texts, given or prompt)


def _texts_in(arguments: str | None, agent_name: str) -> list[tuple[str, str]]:
    name = bare_name(agent_name)
    return [
        (key, value)
        for key, value in fields(parsed(arguments))
        if isinstance(value, str)
        and value.strip()
        and (len(value) > 80 or bare_name(value) != name)
    ]


def _likeliest(texts: list[tuple[str, str]]) -> str | None:
    def rank(item: tuple[str, str]) -> tuple[int, int]:
        key, value = item
        return TASK_KEYS.index(key) if key in TASK_KEYS else len(TASK_KEYS), -len(value)

    return min(texts, key=rank)[1] if texts else None


def _brief(texts: list[tuple[str, str]], prompt: str | None) -> str | None:
    """The one argument that became the child's prompt; else that prompt, made from several."""
    if prompt is None:
        return _likeliest(texts)
    if any(value.strip() == prompt.strip() for _, value in texts):
        return prompt.strip()
    passed = [value for _, value in texts if len(value) > 15 and holds(prompt, value)]
    passed = [v for v in passed if not any(v != other and v in other for other in passed)]
    return passed[0] if len(passed) == 1 else prompt


def inherited(run: Run) -> list[Message]:
    """The messages of the first window that are neither instructions nor the task."""
    return [m for m in run.first_window or () if m.role != "system" and m is not run.prompt]


def observed_context(run: Run, parent_keys: set[int]) -> ContextMode | None:
    window = run.first_window
    if not window or run.turns[0].window_is_cut:
        return None
    extra = inherited(run)
    if run.kind is DelegationKind.TRANSFER:
        return "shared" if len(extra) > 1 else "clean"
    summary = run.reading.context_summary
    if summary and any(holds(message.text, summary) for message in window):
        return "summary"
    if any(message.key in parent_keys and message.role != "tool" for message in extra):
        return "shared" if run.kind is DelegationKind.STATE else "fork"
    if any(message.role != "user" for message in extra):
        return "shared"  # turns that the parent never saw: its own earlier ones, or other agents'
    return "summary" if extra else "clean"
