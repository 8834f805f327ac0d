"""Weekly review: better or worse than last week, why, and which ten runs should we read?"""

from __future__ import annotations

from datetime import UTC, datetime
from functools import partial
from urllib.parse import urlsplit
from zoneinfo import available_timezones

import streamlit as st

from handspan_collector.model.rows import Selection
from handspan_dashboard import backend, filters, ui
from handspan_dashboard.pages import review_charts, review_work
from handspan_evals.reading import stored_settings
from handspan_evals.review import exports, sheets, words
from handspan_evals.review.compute import review
from handspan_evals.review.html import part, styles
from handspan_evals.review.model import Review
from handspan_evals.review.periods import Period, choose_period
from handspan_evals.settings.review import ReviewSettings

_WEEKS = {"Last 7 days": None, "This week": "this", "Last week": "last"}
_DOWNLOADS = {
    "HTML file": ("html", "", "html"),
    "Markdown for chat": ("markdown", "", "md"),
    "JSON": ("json", "", "json"),
    "Figures as CSV": ("csv", "figures", "figures.csv"),
    "Problems as CSV": ("csv", "problems", "problems.csv"),
}


def render() -> None:
    st.html(f"<style>{styles()}{review_work.STYLES}</style>")
    store = backend.store()
    settings = stored_settings(store).review
    address = st.query_params
    period = choose_period(
        settings,
        datetime.now(UTC),
        week=address.get("week"),
        first=address.get("from"),
        last=address.get("to"),
        timezone=address.get("timezone"),
    )
    title = st.container(horizontal=True, vertical_alignment="center")
    with st.container(horizontal=True, gap="xsmall", vertical_alignment="center"):
        _period_controls(period, settings)
        selection = filters.filter_bar((*filters.PLACES, "agent"))
    result = review(store, period, selection)
    with title:
        ui.heading("Weekly review", f"{period.label}, {words.scope(result)}")
        _downloads(period, selection, _public_url(settings), bool(result.pinned))
    st.html(part("lead", result))
    if result.overall.sessions:
        st.html(part("headlines", result))
        review_charts.show(result)
    _tabs(result)
    if result.tests:
        ui.text(words.method(result), "muted")


def _tabs(result: Review) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        ui.section("Go through the period", "What you enter here is shared with the team.")
        review_work.ask_name()
    names = ["Problems", "Sessions to read", "Agents", "Rules", "Pinned"]
    problems, queue, agents, rules, pinned = st.tabs(names, key="tab", bind="query-params")
    with problems:
        review_work.problems(result)
    with queue:
        review_work.queue(result)
    with agents:
        if result.groups:
            st.html(part("sheet", sheets.scores(result)) + part("sheet", sheets.spending(result)))
        else:
            ui.empty("No agent ran in this period")
    with rules:
        if found := part("sheet", sheets.rules(result)) + part("sheet", sheets.precision(result)):
            st.html(found)
        if not result.precision:
            ui.text("Confirm or dismiss findings to learn each rule's precision.", "muted")
    with pinned:
        review_work.pinned(result)


def _period_controls(period: Period, settings: ReviewSettings) -> None:
    """The address holds the period, and the widgets only show and change it."""
    now = datetime.now(UTC)
    weeks = {
        label: choose_period(settings, now, week=week, timezone=period.timezone)
        for label, week in _WEEKS.items()
    }
    state = st.session_state
    state["review_week"] = next((label for label in weeks if weeks[label] == period), None)
    state["review_zone"] = period.timezone
    if len(state.get("review_days", ())) != 1:  # a range that is half chosen
        state["review_days"] = (period.first, period.last)

    def choose_days() -> None:
        if len(days := state["review_days"]) == 2:
            _go_to(Period(days[0], days[1], period.timezone))

    st.segmented_control(
        "Week",
        list(weeks),
        key="review_week",
        on_change=lambda: _go_to(weeks.get(state["review_week"], period)),
        label_visibility="collapsed",
    )
    st.button("‹", help="The period before", on_click=_go_to, args=(period.shifted(-1),))
    st.date_input(
        "Days",
        key="review_days",
        on_change=choose_days,
        format="YYYY-MM-DD",
        label_visibility="collapsed",
        width=220,
    )
    st.button("›", help="The period after", on_click=_go_to, args=(period.shifted(1),))
    st.selectbox(
        "Time zone",
        sorted(_zones() | {period.timezone}),
        key="review_zone",
        on_change=lambda: st.query_params.update(timezone=state["review_zone"]),
        label_visibility="collapsed",
        width=170,
    )


@st.cache_resource(show_spinner=False)
def _zones() -> set[str]:
    return available_timezones()


def _go_to(period: Period) -> None:
    st.query_params.pop("week", None)
    st.query_params.update({"from": str(period.first), "to": str(period.last)})
    st.session_state["review_days"] = (period.first, period.last)


def _public_url(settings: ReviewSettings) -> str:
    """With none configured, files link to the address that this reader uses."""
    here = urlsplit(st.context.url or "")
    if settings.public_url != ReviewSettings().public_url or not here.netloc:
        return settings.public_url
    return f"{here.scheme}://{here.netloc}"


def _downloads(period: Period, selection: Selection, url: str, has_pins: bool) -> None:
    def make(format: str, table: str) -> str:
        result = review(backend.store(), period, selection, public_url=url)
        return exports.render(result, format, table)

    offer = partial(st.download_button, on_click="ignore", type="tertiary")
    with st.popover("Download"):
        for label, (format, table, suffix) in _DOWNLOADS.items():
            offer(label, partial(make, format, table), f"review-{period.last}.{suffix}")
        offer(
            "Pinned tasks as JSON lines",
            lambda: "".join(exports.pinned_tasks(backend.store(), selection)),
            "pinned.jsonl",
            disabled=not has_pins,
        )
