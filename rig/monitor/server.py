"""The monitor's web server. It only reads sessions, and leaves letters in their inboxes."""

import asyncio
import ipaddress
import json
import multiprocessing
import secrets
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

import uvicorn
from pydantic import BaseModel, Field, ValidationError
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route

from rig.errors import SongrigError
from rig.monitor.guard import guard
from rig.monitor.news import Desk, News
from rig.session import inbox

LOOPBACK = "127.0.0.1"
MAX_NOTE_LETTERS = 2000
MAX_ORDER_BYTES = 16 * MAX_NOTE_LETTERS
STATIC = Path(__file__).with_name("static")
# The registry of a Windows computer may have other ideas.
TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


class Order(BaseModel):
    kind: Literal["note", "disarm", "arm"]
    text: str = Field("", max_length=MAX_NOTE_LETTERS)


def application(folders: Sequence[Path], address: str) -> Starlette:
    url = urlsplit(address)
    token = url.path.strip("/")
    desk, reader = Desk(folders), ThreadPoolExecutor(1)
    desk.overview()  # The first look is the long one.

    async def read(news: Callable[..., News], *arguments: object) -> Response:
        found = await asyncio.wrap_future(reader.submit(news, *arguments))
        return Response(json.dumps(found, allow_nan=False), media_type="application/json")

    async def overview(request: Request) -> Response:
        return await read(desk.overview)

    async def bird(request: Request) -> Response:
        return await read(desk.bird, request.path_params["key"])

    async def song(request: Request) -> Response:
        return await read(desk.song, request.path_params["key"], request.path_params["after"])

    async def tell(request: Request) -> Response:
        order = await _order(request)
        folder = desk.folder(request.path_params["key"])
        if await asyncio.to_thread(inbox.tell, folder, order.kind, order.text):
            return Response(status_code=204)
        return PlainTextResponse("The rig has not answered. It will obey if it wakes.", 504)

    files = [Route(f"/{f.name}", partial(_file, f)) for f in STATIC.iterdir() if f.suffix in TYPES]
    routes = [
        Route("/", partial(_file, STATIC / "overview.html")),
        Route("/api/birds", overview),
        Route("/api/birds/{key}", bird),
        Route("/api/birds/{key}/song/{after:int}", song),
        Route("/api/birds/{key}/tell", tell, methods=["POST"]),
        *files,
    ]
    guarded = partial(guard, url.hostname or "", token)
    return Starlette(
        routes=[Mount(url.path, routes=routes)],
        middleware=[Middleware(BaseHTTPMiddleware, dispatch=guarded)],
        exception_handlers={SongrigError: _refusal, OSError: _refusal},
    )


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """The socket, and its address for a browser. Off the loopback, that ends in a new token."""
    family, name = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise SongrigError(
            f"cannot listen on {name}:{port}; choose another --port or --host. {error}"
        ) from None
    bound, port = listener.getsockname()[:2]
    token = "" if ipaddress.ip_address(bound).is_loopback else f"{secrets.token_hex(16)}/"
    return listener, f"http://{name or bound}:{port}/{token}"


def serve(folders: Sequence[Path], listener: socket.socket, address: str) -> None:
    """Until Ctrl-C, or the end of the process that started this one by `served`."""
    with suppress(KeyboardInterrupt):
        app = application(folders, address)
        config = uvicorn.Config(app, log_level="warning", proxy_headers=False, ws="none")
        server = uvicorn.Server(config)
        if parent := multiprocessing.parent_process():

            def follow_parent() -> None:
                parent.join()
                server.should_exit = True

            threading.Thread(target=follow_parent, daemon=True).start()
        server.run([listener])


@contextmanager
def served(folders: Sequence[Path]) -> Iterator[str]:
    """A monitor in a process of its own, on any free port of this computer. Yields its address."""
    listener, address = listen(LOOPBACK, 0)
    process = multiprocessing.get_context("spawn").Process(
        target=serve, args=(folders, listener, address), name="monitor"
    )
    with listener:
        process.start()
    try:
        yield address
    finally:
        process.terminate()
        process.join()


async def _file(path: Path, request: Request) -> Response:
    return FileResponse(path, media_type=TYPES[path.suffix])


async def _order(request: Request) -> Order:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > MAX_ORDER_BYTES:
            break
    try:
        return Order.model_validate_json(body)
    except ValidationError:
        raise SongrigError(
            f"an order is disarm, arm, or a note of up to {MAX_NOTE_LETTERS} letters"
        ) from None


def _refusal(request: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error).encode(errors="replace"), 400)
