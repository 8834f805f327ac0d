"""The collector's access rules, in front of the dashboard's pages, files and WebSocket."""

from __future__ import annotations

import hmac
from http import HTTPStatus
from urllib.parse import parse_qs

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from handspan_collector.server.access import Access, same
from handspan_collector.server.refusals import RefusedError, headers_for

_HEADERS = {
    "X-Frame-Options": "SAMEORIGIN",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}
_LONGEST_FORM = 4096
_SIGN_IN = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Sign in · Handspan</title>
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<style>
body { font: 16px/1.5 system-ui, sans-serif; display: grid; place-items: center; height: 90vh }
form { display: grid; gap: .75rem; width: 22rem }
h1, p { margin: 0 }
input, button { font: inherit; padding: .5rem .75rem; border-radius: 6px; border: 1px solid gray }
button { background: #3b5bdb; border-color: #3b5bdb; color: white; cursor: pointer }
</style>
<form method="post"><h1>Handspan</h1><p><label for="token">%s</label></p>
<input id="token" name="token" type="password" autocomplete="current-password" autofocus required>
<button>Sign in</button></form></html>"""


class DashboardGuard:
    """A browser signs in once with the token, and is then known by a cookie."""

    def __init__(self, app: ASGIApp, access: Access, port: int) -> None:
        self._app = app
        self._access = access
        self._cookie = f"handspan-{port}"  # a host's cookies go to all its ports
        self._pass = hmac.new((access.token or "").encode(), b"dashboard", "sha256").hexdigest()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._app
        if scope["type"] != "lifespan":
            try:
                self._check(HTTPConnection(scope))
            except RefusedError as refusal:
                is_http = scope["type"] == "http"
                app = (
                    await self._refuse(Request(scope, receive), refusal)
                    if is_http
                    else WebSocketClose(code=1008)
                )
        await app(scope, receive, send_with_headers)

    def _check(self, connection: HTTPConnection) -> None:
        self._access.check_origin(connection.headers)
        if not same(connection.cookies.get(self._cookie, ""), self._pass):
            self._access.check_token(connection.headers.get("authorization"), reads=True)

    async def _refuse(self, request: Request, refusal: RefusedError) -> Response:
        if refusal.status != HTTPStatus.UNAUTHORIZED:
            return PlainTextResponse(str(refusal), refusal.status)
        prompt = "Enter this server's token (HANDSPAN_TOKEN)."
        length = int(request.headers.get("content-length", 0))
        if request.method == "POST" and 0 < length <= _LONGEST_FORM:
            form = parse_qs((await request.body()).decode(errors="replace"))
            if same(form.get("token", [""])[0].strip(), self._access.token or ""):
                return self._admit(request)
            prompt = "That token cannot read this store. Try again."
        return HTMLResponse(_SIGN_IN % prompt, refusal.status, headers_for(refusal.status))

    def _admit(self, request: Request) -> Response:
        # A relative address, so that the link that was opened is kept, and cannot lead elsewhere.
        response = RedirectResponse(f"?{request.url.query}", HTTPStatus.SEE_OTHER)
        secure = request.headers.get("origin", str(request.url)).startswith("https:")
        response.set_cookie(self._cookie, self._pass, httponly=True, secure=secure)
        return response
