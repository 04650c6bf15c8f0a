"""Lets in only a browser on this machine that has the token, and only from our own pages."""

import secrets
from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse

from matlore.text import valid_text

LOOPBACK = ("127.0.0.1", "localhost", "::1")
MOST_BYTES = 20 * 2**20
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; form-action 'self'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    """Middleware that refuses every other request, and adds the security headers to each response."""

    def __init__(self, token: str) -> None:
        self._token = token

    def _is_token(self, given: str) -> bool:
        return secrets.compare_digest(valid_text(given).encode(), self._token.encode())

    def _refusal(self, request: Request, cookie: str) -> Response | None:
        headers = request.headers
        our_origin = f"http://{headers.get('host')}"
        # Another port of this machine is another site. A foreign host name is one that was pointed at loopback.
        is_foreign = headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
        if is_foreign or headers.get("origin", our_origin) != our_origin or request.url.hostname not in LOOPBACK:
            return PlainTextResponse("Requests from other sites are refused. Paste the address into a new tab.", 403)
        given = [request.query_params.get("token"), request.cookies.get(cookie), headers.get("authorization")]
        if not any(self._is_token(token.removeprefix("Bearer ")) for token in given if token):
            return PlainTextResponse(
                "This needs a token. Open the whole address that `matlore ui` printed at its last start.", 401
            )
        length = headers.get("content-length", "")
        if request.method == "POST" and not (length.isdecimal() and int(length) <= MOST_BYTES):
            return PlainTextResponse(f"A form has at most {MOST_BYTES // 2**20} MB. Use `matlore submit`.", 413)
        return None

    async def __call__(self, request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        """Answer one request."""
        cookie = f"matlore-{request.url.port}"
        refusal = self._refusal(request, cookie)
        if refusal:
            response = refusal
        elif request.method == "GET" and "token" in request.query_params:  # So that it leaves the address bar.
            response = RedirectResponse(str(request.url.remove_query_params("token")), 303)
            response.set_cookie(cookie, self._token, httponly=True, samesite="strict")
        else:
            response = await answer(request)
        response.headers.update(HEADERS)
        return response
