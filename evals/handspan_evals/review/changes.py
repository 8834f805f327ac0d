"""Say what moved beyond noise, in plain sentences."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from handspan_collector.display import plural
from handspan_evals.review.causes import Sessions, Split, label_behind, version_behind
from handspan_evals.review.columns import Labels
from handspan_evals.review.model import Change, Direction, Measure
from handspan_evals.review.tables import Series, Table
from handspan_evals.review.words import amount

EVERY_SERVICE = "all services"
_MOSTLY = 0.6
_AS_GOOD = 0.8  # a version and a model that fit this much alike are both named


def find_changes(
    whole: Table | None, services: Table, agents: Table, threshold: float
) -> list[Change]:
    """What got worse comes first. A change that narrower ones account for is left out."""
    models = _model_of_each_cell(agents)
    changes = [_change(agents, *move, models=models) for move in agents.moves(threshold)]
    told = {(c.service, c.agent, c.measure, c.direction) for c in changes}
    for series, group, direction in services.moves(threshold):
        service = services.names[group][0]
        shares = _agents_shares(series, group, service, agents)
        named = [
            s
            for agent, s in shares.items()
            if (service, agent, series.measure.key, direction) in told
        ]
        if sum(named) < _MOSTLY:
            main = [agent for agent, share in shares.items() if share >= _MOSTLY]
            mostly = main[0] if len(main) == 1 else None
            changes.append(_change(services, series, group, direction, mostly=mostly))
    for series, _, direction in whole.moves(threshold) if whole else ():
        if not any((c.measure, c.direction) == (series.measure.key, direction) for c in changes):
            changes.append(_change_of_all(series, services.series[series.measure.key], direction))
    rank = {key: position for position, key in enumerate(services.series)}
    changes.sort(key=lambda c: (c.direction, -rank[c.measure], abs(c.now - c.before)), reverse=True)
    # Keep each agent's changes together, where its first one stands.
    places = list(dict.fromkeys((c.direction, c.service, c.agent) for c in changes))
    return sorted(changes, key=lambda c: places.index((c.direction, c.service, c.agent)))


def _change(
    table: Table,
    series: Series,
    group: int,
    direction: Direction,
    *,
    models: Labels | None = None,
    mostly: str | None = None,
) -> Change:
    columns, measure = table.columns, series.measure
    own = np.flatnonzero((table.cells.group == group) & (series.sample.count > 0))
    session = table.cells.session[own]
    sessions = Sessions(
        series.sample.total[own],
        series.sample.count[own],
        columns.current[session],
        columns.started[session],
    )
    version = version_behind(
        sessions, Labels(columns.version.codes[session], columns.version.names)
    )
    model = label_behind(sessions, Labels(models.codes[own], models.names)) if models else None
    best = max((split.fit for split in (version, model) if split), default=0)
    version, model = (s if s and s.fit >= _AS_GOOD * best else None for s in (version, model))
    return replace(
        _plain_change(series, group, direction, *table.names[group]),
        cause=_cause(measure, version, model, mostly),
        version=version.name if version and not version.rivals else None,
        likely_versions=version.rivals if version else (),
        model=model.name if model else None,
        mostly_agent=mostly,
    )


def _change_of_all(series: Series, by_service: Series, direction: Direction) -> Change:
    """It may be that no service changed, and only their shares of the traffic did."""
    before, now = by_service.before, by_service.now
    within = ((now.mean - before.mean) * now.count * (before.count > 0)).sum() / now.count.sum()
    if within / (series.now.mean[0] - series.before.mean[0]) >= 1 - _MOSTLY:
        cause = "It is spread over the services."
    else:
        cause = "Most of it comes from a shift in traffic between the services."
    return replace(_plain_change(series, 0, direction, None, None), cause=cause)


def _plain_change(
    series: Series, group: int, direction: Direction, service: str | None, agent: str | None
) -> Change:
    measure = series.measure
    before, now = (round(float(sums.mean[group]), 6) for sums in (series.before, series.now))
    sessions, earlier = (round(sums.sessions[group]) for sums in (series.now, series.before))
    sentence = (
        f"{_subject(measure, agent or service or EVERY_SERVICE, agent is not None)} "
        f"{'rose' if now > before else 'fell'} from {amount(measure, before)} to "
        f"{amount(measure, now)} ({plural(sessions, 'session')}, against {earlier:,} before)."
    )
    return Change(
        service=service,
        agent=agent,
        measure=measure.key,
        direction=direction,
        before=before,
        now=now,
        sentence=sentence,
    )


def _subject(measure: Measure, who: str, is_agent: bool) -> str:
    if measure.key.startswith("rule:"):
        return f"Sessions with {measure.label} in {who}"
    if measure.unit == "score":
        return f"The {measure.label} of {who}"
    if measure.unit == "share":
        return f"In {who}, the {measure.label}"
    return f"{measure.label.capitalize()} per {'run of' if is_agent else 'session in'} {who}"


def _cause(
    measure: Measure, version: Split | None, model: Split | None, agent: str | None
) -> str | None:
    sentences = [f"Most of it comes from {agent}."] if agent else []
    if version and version.rivals:
        first, *_, last = version.rivals
        sentences.append(
            f"It arrived between versions {first} and {last}, most likely with {version.name}."
        )
        version = None
    if split := version or model:
        what = [f"version {version.name}"] if version else []
        what += [f"the model {model.name}"] if model else []
        where = "from it onward" if split.onward else "with them" if len(what) > 1 else "with it"
        sentences.append(
            f"It goes with {' and '.join(what)}: {amount(measure, split.inside)} {where}, "
            f"{amount(measure, split.outside)} {'before it' if split.onward else 'without'}."
        )
    return " ".join(sentences) or None


def _model_of_each_cell(agents: Table) -> Labels:
    models, cell = agents.columns.runs.labels("model"), agents.cells.of_runs
    codes = np.zeros(len(agents.cells.group), dtype=np.int64)
    np.maximum.at(codes, cell[cell >= 0], models.codes[cell >= 0])
    return Labels(codes, models.names)


def _agents_shares(
    series: Series, group: int, service: str | None, agents: Table
) -> dict[str | None, float]:
    """How much of a service's change each of its agents accounts for, be it new or just busier."""
    own = agents.series[series.measure.key]
    adds_up = series.measure.unit not in ("score", "share") or series.measure.key.startswith(
        "rule:"
    )
    centre = 0.0 if adds_up else series.before.mean[group]
    now, before = (
        (part.total - centre * part.count) / whole.count[group]
        for part, whole in ((own.now, series.now), (own.before, series.before))
    )
    shares = (now - before) / (series.now.mean[group] - series.before.mean[group])
    pairs = zip(agents.names, shares.tolist(), strict=True)
    return {agent: share for (its_service, agent), share in pairs if its_service == service}
