"""A session's replay as one HTML file that works offline."""

from __future__ import annotations

import base64
import re
from functools import cache
from html import escape
from pathlib import Path

from handspan_collector.display import plain
from handspan_collector.model.results import ScoredSession
from handspan_dashboard import assets
from handspan_dashboard.replay.source import Replay, to_json
from handspan_dashboard.replay.texts import Json

_MAX_TRAILS = 100
_ENTRY = "replay/saved.js"
_RELATIVE_IMPORT = re.compile(r'from "(\.\.?/[^"]+)"')
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; \
script-src 'unsafe-inline' data:; style-src 'unsafe-inline'">
<title>{title} · Handspan</title>
<style>{styles}</style>
<body class="saved">
<div class="root"></div>
<noscript>This replay needs JavaScript.</noscript>
<script type="application/json" id="replay">{data}</script>
<script type="importmap">{modules}</script>
<script type="module">import "handspan/{entry}";</script>
</body>
</html>
"""


def replay_html(scored: ScoredSession) -> str:
    """The dashboard's own replay, with all of the session inside. It holds whole prompts."""
    return _PAGE.format(
        title=escape(plain(scored.session.task or scored.session.id, 80)),
        styles=assets.styles("replay"),
        # With no "<" left, nothing in a trace can end the script element.
        data=to_json(_pieces(Replay(scored))).replace("<", "\\u003c"),
        modules=_import_map(),
        entry=_ENTRY,
    )


def _pieces(replay: Replay) -> Json:
    session = replay.scored.session
    span_ids = dict.fromkeys((*session.run_by_id, *(p.span.span_id for p in session.spans)))
    runs = {id: replay.run(id) for id in ("", *session.run_by_id)}
    spans = {id: replay.span(id) for id in span_ids}
    for piece in (*runs.values(), *spans.values()):
        del piece["heads"]
    claims = [claim for run in runs.values() for claim in run.get("result", {}).get("claims", ())]
    claims.sort(key=lambda claim: "source" in claim)  # the doubtful ones first
    facts = list(dict.fromkeys(claim["text"] for claim in claims))[:_MAX_TRAILS]
    return {
        "outline": replay.outline(),
        "runs": runs,
        "spans": spans,
        "trails": [(fact, replay.trail(fact)) for fact in facts],
        "texts": replay.texts,
    }


@cache
def _import_map() -> str:
    """Each module as a data URL. Those cannot import by relative path, so they import by name."""
    imports: dict[str, str] = {}
    waiting = [assets.WEB / _ENTRY]
    while waiting:
        path = waiting.pop()
        if _name(path) in imports:
            continue
        source = path.read_text(encoding="utf-8")
        for relative in _RELATIVE_IMPORT.findall(source):
            waiting.append(target := (path.parent / relative).resolve())
            source = source.replace(f'from "{relative}"', f'from "{_name(target)}"')
        encoded = base64.b64encode(source.encode()).decode()
        imports[_name(path)] = f"data:text/javascript;charset=utf-8;base64,{encoded}"
    return to_json({"imports": imports})


def _name(module: Path) -> str:
    return f"handspan/{module.relative_to(assets.WEB).as_posix()}"
