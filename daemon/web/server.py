"""The routes. All are GET."""

import asyncio
import logging
import socket
from collections.abc import Awaitable, Callable
from importlib.resources import files
from typing import TypeVar

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from motifd.daemon.requests import Answer, failure
from motifd.daemon.web import metrics
from motifd.daemon.web.guard import Guard
from motifd.daemon.web.views import Choice, Listing, Opening, Views, for_the_page
from motifd.daemon.web.vitals import Vitals
from motifd.kernels.errors import MotifdError
from motifd.store import StoreError

Query = TypeVar("Query", bound=Choice)

STATUS_PATIENCE = 2.0  # seconds; a scrape must not time out because the engine is busy
RATE_SAMPLES = 10_000  # shared among the streams
CONTENT_TYPES = {
    "html": "text/html",
    "css": "text/css",
    "js": "text/javascript",
    "svg": "image/svg+xml",
}
HTTP_STATUS = {"refused": 400, "unknown_stream": 404, "not_now": 503}

# A client's malformed request is answered with 400, and is no news for the daemon's log.
http_log = logging.getLogger("motifd.http")
http_log.addFilter(
    lambda entry: not (entry.exc_info and isinstance(entry.exc_info[1], HttpProcessingError))
)


async def serve(listening: socket.socket, guard: Guard, vitals: Vitals) -> None:
    app = web.Application(middlewares=[guard.admit])
    app.on_response_prepare.append(guard.add_headers)
    for path, handler in (await asyncio.to_thread(_files) | _routes(vitals)).items():
        app.router.add_get(path, handler)
    runner = web.AppRunner(
        app, access_log=None, logger=http_log, handler_cancellation=True, shutdown_timeout=0.1
    )
    await runner.setup()
    try:
        await web.SockSite(runner, listening).start()
        await asyncio.Future()
    finally:
        await runner.cleanup()


def _routes(vitals: Vitals) -> dict[str, Handler]:
    views = Views(vitals.engine, vitals.store)

    async def health(request: web.Request) -> web.Response:
        trouble = vitals.trouble
        return web.Response(status=503 if trouble else 200, text=f"{trouble or 'ok'}\n")

    async def measures(request: web.Request) -> web.Response:
        streams, accept = await views.streams(STATUS_PATIENCE), request.headers.get("Accept", "")
        body, content_type = await asyncio.to_thread(metrics.exposition, streams, vitals, accept)
        return web.Response(body=body, headers={"Content-Type": content_type})

    async def overview(request: web.Request) -> web.Response:
        streams = [for_the_page(each) for each in await views.streams(STATUS_PATIENCE)]
        samples = RATE_SAMPLES // max(1, len(streams))
        rates = {name: list(each)[-samples - 1 :] for name, each in vitals.rates.items()}
        return _json({"trouble": vitals.trouble, "streams": streams, "rates": rates})

    return {
        "/healthz": health,
        "/metrics": measures,
        "/api/streams": overview,
        "/api/alerts": _answering(Choice, views.alerts),
        "/api/patterns": _answering(Listing, views.page),
        "/api/pattern": _answering(Opening, views.pattern),
    }


def _answering(kind: type[Query], view: Callable[[Query], Awaitable[Answer]]) -> Handler:
    async def handle(request: web.Request) -> web.Response:
        try:
            return _json(await view(msgspec.convert(dict(request.query), kind, strict=False)))
        except (MotifdError, StoreError, msgspec.ValidationError) as error:
            answer = failure(error)
            return _json(answer, HTTP_STATUS[answer["kind"]])

    return handle


def _json(answer: Answer, status: int = 200) -> web.Response:
    body = msgspec.json.encode(answer)
    return web.Response(body=body, status=status, content_type="application/json")


def _files() -> dict[str, Handler]:
    """Each file is a route of its own, so no path that a client sends reaches the disk."""

    def serving(body: bytes, content_type: str) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            return web.Response(body=body, content_type=content_type, charset="utf-8")

        return handle

    return {
        f"/{file.name.removesuffix('index.html')}": serving(file.read_bytes(), content_type)
        for file in files(__package__).joinpath("static").iterdir()
        if (content_type := CONTENT_TYPES.get(file.name.rpartition(".")[2]))
    }
