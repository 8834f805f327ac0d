"""The parts of the weekly review that a reviewer acts on: problems, and sessions to read."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import streamlit as st

from handspan_collector.display import plural
from handspan_collector.errors import HandspanError
from handspan_collector.model.reviews import ReviewKind
from handspan_dashboard import backend, ui
from handspan_evals.review import ledger, words
from handspan_evals.review.html import part
from handspan_evals.review.model import Finding, Problem, Reading, Review

STYLES = '[class*="st-key-review-card"] { background: var(--surface); }'
_MOST_PINNED = 30
_VERDICTS = {"confirmed": "Confirm", "dismissed": "Dismiss"}


def ask_name() -> None:
    st.text_input(
        "Your name",
        key="reviewer",
        placeholder="Your name, to review",
        max_chars=ledger.NAME_CHARS,
        label_visibility="collapsed",
        width=190,
        persist_state="session",
    )


def problems(review: Review) -> None:
    if not review.problems:
        ui.empty("No recurring problem", "A problem is a finding that recurs with one fingerprint.")
        return
    _guide(words.unlisted(review), "give one an owner or a status")
    for problem in review.problems:
        key = f"review-card-{problem.fingerprint}"
        with st.container(border=True, horizontal=True, vertical_alignment="center", key=key):
            st.html(part("problem", problem, review.period.timezone))
            _tracking(problem)


def queue(review: Review) -> None:
    if not review.queue:
        ui.empty("No session to read in this period")
        return
    judged = [f.verdict is not None for item in review.queue for f in item.findings]
    _guide(f"{sum(judged)} of {plural(len(judged), 'finding')} judged.", "judge, note and pin")
    _sessions(review, review.queue, "queue")


def pinned(review: Review) -> None:
    def pin() -> None:
        id, st.session_state["pin-id"] = st.session_state["pin-id"], ""
        if id.strip():
            with _saving():
                ledger.pin(backend.store(), id, author=_name())

    with st.container(horizontal=True, vertical_alignment="center"):
        shown = (
            f" These are the newest {_MOST_PINNED}." if len(review.pinned) > _MOST_PINNED else ""
        )
        _guide(
            f"Retention keeps a pinned session, and its task exports as a test input.{shown}", "pin"
        )
        st.text_input(
            "Pin a session",
            key="pin-id",
            placeholder="Pin by session or trace id",
            on_change=pin,
            disabled=_nameless(),
            label_visibility="collapsed",
            width=260,
        )
    if not review.pinned:
        ui.empty("No session is pinned")
    _sessions(review, review.pinned[:_MOST_PINNED], "pinned")


def _sessions(review: Review, items: Sequence[Reading], place: str) -> None:
    timezone = review.period.timezone
    for number, item in enumerate(items, 1):
        key = f"{place}-{item.trace_id}"
        with st.container(border=True, key=f"review-card-{key}", gap="xsmall"):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.html(part("session", item, number, timezone))
                _note(item, key)
                _pin(item, key)
            for finding in item.findings:
                with st.container(horizontal=True, vertical_alignment="center"):
                    st.html(part("finding", finding, True))
                    _verdict(finding, key)
            if item.notes:
                st.html(part("notes", item, timezone))


def _name() -> str:
    return str(st.session_state.get("reviewer", "")).strip()


def _nameless() -> bool:
    return not _name()


@contextmanager
def _saving() -> Iterator[None]:
    try:
        yield
    except HandspanError as error:
        st.toast(ui.label(f"Not saved: {error}", 300))


def _guide(about: str, action: str) -> None:
    ui.text(f"{about} Enter your name above to {action}." if _nameless() else about, "muted")


def _recorder(
    kind: ReviewKind, target: str, key: str, *, trace_id: str | None = None, rule: str | None = None
) -> Callable[[], None]:
    """A callback that stores the value of the widget with this key."""

    def record() -> None:
        value = st.session_state[key]
        if kind == "pin":
            value = "pinned" if value else "unpinned"
        with _saving():
            store = backend.store()
            ledger.record(
                store, kind, target, value or "", author=_name(), trace_id=trace_id, rule=rule
            )

    return record


def _shown(key: str, stored: object) -> str:
    """Make a widget show what the store holds, which another reviewer may have changed."""
    st.session_state[key] = stored
    return key


def _tracking(problem: Problem) -> None:
    example = problem.examples[0].trace_id if problem.examples else None
    recorder = partial(_recorder, trace_id=example, rule=problem.rule)
    key = _shown(f"owner-{problem.fingerprint}", problem.owner or "")
    st.text_input(
        "Owner",
        key=key,
        placeholder="Owner",
        max_chars=ledger.NAME_CHARS,
        on_change=recorder("owner", problem.fingerprint, key),
        disabled=_nameless(),
        label_visibility="collapsed",
        width=130,
    )
    key = _shown(f"status-{problem.fingerprint}", problem.status)
    st.segmented_control(
        "Status",
        ledger.STATUSES,
        format_func=str.capitalize,
        key=key,
        on_change=recorder("status", problem.fingerprint, key),
        disabled=_nameless(),
        label_visibility="collapsed",
    )


def _verdict(finding: Finding, place: str) -> None:
    key = _shown(f"verdict-{place}-{finding.id}", finding.verdict)
    st.segmented_control(
        "Verdict",
        list(_VERDICTS),
        format_func=_VERDICTS.__getitem__,
        key=key,
        on_change=_recorder(
            "verdict", finding.id, key, trace_id=finding.trace_id, rule=finding.rule
        ),
        disabled=_nameless(),
        label_visibility="collapsed",
    )


def _pin(item: Reading, place: str) -> None:
    key = _shown(f"pin-{place}", item.pinned)
    st.toggle("Pin", key=key, on_change=_recorder("pin", item.trace_id, key), disabled=_nameless())


def _note(item: Reading, place: str) -> None:
    key = f"note-{place}"
    with (
        st.popover("Note", disabled=_nameless(), type="tertiary"),
        st.form(f"form-{place}", clear_on_submit=True, border=False, width=360),
    ):
        st.text_area("Note", key=key, max_chars=ledger.NOTE_CHARS, label_visibility="collapsed")
        st.form_submit_button("Add the note", on_click=_recorder("note", item.trace_id, key))
