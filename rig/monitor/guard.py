"""Keeping strangers out: other web sites in the user's browser, and others on the network.

On a network, every path begins with a secret token. A cookie would not do, since a browser sends
a host's cookies to all of its ports.
"""

import ipaddress
import secrets
from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


async def guard(
    host: str, token: str, request: Request, answer: Callable[[Request], Awaitable[Response]]
) -> Response:
    """`host` is the name that the server was told to listen on. `token` may be empty."""
    objection = _objection(host, token, request)
    response = PlainTextResponse(objection, 403) if objection else await answer(request)
    response.headers.update(HEADERS)
    return response


def _objection(host: str, token: str, request: Request) -> str | None:
    given = request.scope["path"].removeprefix("/").partition("/")[0]
    if token and not secrets.compare_digest(given.encode(errors="replace"), token.encode()):
        return "This monitor needs its token. Use the whole address that it printed at its start."
    headers = request.headers
    asked = headers.get("host", "")
    if not _is_ours(asked, host):
        return "This monitor does not answer to that name. Use the address that it printed."
    foreign = headers.get("origin", f"http://{asked}") != f"http://{asked}"
    if foreign or headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
        return "This monitor answers only its own page. Type its address, or use a bookmark."
    # A form on another site cannot send this type, even from a browser that names no origin.
    if request.method == "POST" and headers.get("content-type") != "application/json":
        return "An order must be application/json."
    return None


def _is_ours(asked: str, host: str) -> bool:
    """A stranger can point his own name at this computer (DNS rebinding), but not a number."""
    try:
        name = urlsplit(f"//{asked}").hostname or ""
        return name in ("localhost", host.lower()) or bool(ipaddress.ip_address(name))
    except ValueError:
        return False
