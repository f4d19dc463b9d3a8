"""Keeps strangers out of the dashboard, and keeps its pages from reaching any other host."""

from __future__ import annotations

import hashlib
import hmac
from urllib.parse import parse_qs, quote, urlencode

import htpy as h
from markupsafe import Markup
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rotscope_collector import access
from rotscope_dashboard import assets

HEALTH_PATH = "/_stcore/health"
SIGN_OUT_PATH = "/sign-out"
MAX_FORM_BYTES = 8192
COOKIE_SECONDS = 30 * 24 * 3600
POLICY_VIOLATION = 1008  # the WebSocket close code
_HEADERS = {
    # Streamlit needs inline scripts and blobs. What matters here is that no source names a host.
    "Content-Security-Policy": (
        "default-src 'self' blob: data: 'unsafe-inline' 'wasm-unsafe-eval'; "
        "frame-ancestors 'none'; form-action 'self'; base-uri 'self'; object-src 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class AccessGate:
    """ASGI middleware. It checks Host and Origin as the collector does, then the token."""

    def __init__(self, app: ASGIApp, token: str | None, port: int) -> None:
        self._app = app
        self._token = token
        # Browsers send a host's cookies to all its ports, so the cookie is not the token itself.
        self._cookie_name = f"rotscope_{port}"
        self._cookie_value = hmac.new(
            (token or "").encode(), b"dashboard", hashlib.sha256
        ).hexdigest()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        connection = HTTPConnection(scope)
        headers = connection.headers
        refusal = access.cross_origin_problem(
            headers.get("host"), headers.get("origin"), has_token=bool(self._token)
        )
        answer: ASGIApp
        if not refusal and (scope.get("method"), scope["path"]) == ("POST", SIGN_OUT_PATH):
            answer = self._sign_out()
        elif not refusal and self._is_allowed(connection):
            answer = self._app
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": POLICY_VIOLATION})
            return
        elif refusal:
            answer = PlainTextResponse(refusal, 403)
        else:
            answer = await self._sign_in(Request(scope, receive))
        await answer(scope, receive, send_with_headers)

    def _is_allowed(self, connection: HTTPConnection) -> bool:
        if not self._token or connection.scope["path"] == HEALTH_PATH:
            return True
        if "token" in connection.query_params:  # sign in again, to take it out of the address
            return False
        return _equal_secrets(
            connection.cookies.get(self._cookie_name), self._cookie_value
        ) or access.authorized(connection.headers.get("authorization"), self._token)

    def _sign_out(self) -> Response:
        response = RedirectResponse("/", 303)
        response.delete_cookie(self._cookie_name)
        return response

    async def _sign_in(self, request: Request) -> Response:
        given = request.query_params.get("token") or await _posted_token(request)
        query = [item for item in request.query_params.multi_items() if item[0] != "token"]
        # One leading slash only: a browser reads two as another host.
        target = f"/{quote(request.scope['path'].lstrip('/'))}?{urlencode(query)}".rstrip("?")
        if not _equal_secrets(given and given.strip(), (self._token or "").strip()) or not given:
            return HTMLResponse(_sign_in_page(target, failed=given is not None), 401)
        response = RedirectResponse(target, 303)
        secure = request.scope["scheme"] == "https"
        response.set_cookie(
            self._cookie_name, self._cookie_value, COOKIE_SECONDS, httponly=True, secure=secure
        )
        return response


def _equal_secrets(given: str | None, expected: str) -> bool:
    return hmac.compare_digest((given or "").encode("utf-8", "replace"), expected.encode())


async def _posted_token(request: Request) -> str | None:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_FORM_BYTES:
            return None
    return parse_qs(body.decode("utf-8", "replace")).get("token", [None])[0]


def _sign_in_page(target: str, failed: bool) -> str:
    return str(
        h.html(lang="en")[
            h.head[
                h.meta(charset="utf-8"),
                h.meta(name="viewport", content="width=device-width, initial-scale=1"),
                h.title["rotscope"],
                h.style[Markup(assets.styles(standalone=True))],
            ],
            h.body(".rs")[
                h.form(".card.sign-in", method="post", action=target)[
                    h.h1["rotscope"],
                    h.label(for_="token")["Enter the token that this server was started with."],
                    h.input("#token", name="token", type="password", required=True, autofocus=True),
                    failed and h.p(role="alert")["That is not the token."],
                    h.button(".button.primary")["Sign in"],
                ]
            ],
        ]
    )
