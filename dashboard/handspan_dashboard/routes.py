"""What the browser fetches beside Streamlit: its modules, and a replay piece by piece.

These routes serve the dashboard's own pages. They are not part of the public API.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from handspan_collector.errors import HandspanError, NotFoundError, StoreUnavailableError
from handspan_dashboard import assets, backend
from handspan_dashboard.export import replay_html
from handspan_dashboard.replay.source import Replay, to_json
from handspan_evals.views.stored import recall

_POLICY = (
    "default-src 'self' blob: data:; script-src 'self' blob: 'unsafe-inline' 'unsafe-eval'; "
    "style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"
)
_PIECES: dict[str, Callable[[Replay, str], object]] = {
    "run": Replay.run,
    "span": Replay.span,
    "text": Replay.text,
    "trail": Replay.trail,
}


def routes() -> list[BaseRoute]:
    return [
        Route("/api/replay/{piece}", _endpoint),
        Mount(assets.URL, StaticFiles(directory=assets.WEB)),
    ]


def _endpoint(request: Request) -> Response:
    try:
        return _answer(request.path_params["piece"], request.query_params)
    except NotFoundError as error:
        return _json({"message": str(error)}, 404)
    except StoreUnavailableError as error:
        return _json({"message": str(error)}, 503)
    except HandspanError as error:
        return _json({"message": str(error)}, 422)


def _answer(piece: str, query: Mapping[str, str]) -> Response:
    replays = backend.replays
    session, project = query.get("session", ""), query.get("project") or None
    if piece == "revision":
        return _json(replays.revision(session, project))
    if piece == "outline":
        return _json(replays.current(session, project).outline())
    if piece == "export":
        page = replay_html(recall(backend.store(), session, project).explained())
        return Response(page, headers={"content-disposition": "attachment"})
    if piece not in _PIECES:
        raise NotFoundError(f"A replay has no {piece}")
    return _json(_PIECES[piece](replays.last_opened(session, project), query.get("id", "")))


def _json(value: object, status: int = 200) -> Response:
    return Response(to_json(value), status, {"cache-control": "no-store"}, "application/json")


class OwnOriginOnly:
    """Has the browser refuse any request to another host, should trace text ever slip through."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["content-security-policy"] = _POLICY
                if scope["path"].startswith(assets.URL):
                    # Modules of two releases must never mix.
                    headers["cache-control"] = "no-cache"
            await send(message)

        await self._app(scope, receive, send_with_policy)
