"""The routes of Firecrawl's v2 API."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec import Raw, json
from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route, WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from skitter._service.errors import ApiError
from skitter._service.failures import as_api_error
from skitter._service.http.messages import base_url, number, service_of, success, while_wanted, with_body
from skitter._service.jobs.reading import Progress
from skitter._service.jobs.records import Kind, Status
from skitter._service.jobs.results import Cursor

_PATHS = {Kind.CRAWL: "/v2/crawl", Kind.BATCH: "/v2/batch/scrape"}
_PLENTY = 1_000_000_000
# A socket's documents are read in steps of this size, so that many sockets take little memory.
_SOCKET_BYTES = 500_000
_MODEL, _SEARCH = (
    "needs a language model, and Skitter has none",
    "needs a search engine, and Skitter has none",
)
_NOT_OFFERED = "is not offered by Skitter"
# Each with all that lies under it.
REFUSED = {
    "/v2/crawl/params-preview": _MODEL,
    "/v2/extract": _MODEL,
    "/v2/agent": _MODEL,
    "/v2/search": _SEARCH,
    "/v2/browser": _NOT_OFFERED,
    "/v2/scrape/{id}/interact": _NOT_OFFERED,
    "/v2/monitor": _NOT_OFFERED,
    "/v2/parse": _NOT_OFFERED,
    "/v2/feedback": _NOT_OFFERED,
}
_METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]


def refusals() -> list[BaseRoute]:
    async def refuse(path: str, request: Request) -> Response:
        raise ApiError(400, f"{path.removeprefix('/v2').replace('{id}', 'ID')} {REFUSED[path]}")

    return [
        Route(path + rest, partial(refuse, path), methods=_METHODS)
        for path in REFUSED
        for rest in ("", "/{rest:path}")
    ]


def routes() -> list[BaseRoute]:
    found: list[BaseRoute] = [
        Route("/v2/scrape", with_body(_scrape), methods=["POST"]),
        Route("/v2/map", with_body(_map), methods=["POST"]),
        # Dify tests its key here.
        Route("/v1/crawl", with_body(partial(_start, Kind.CRAWL)), methods=["POST"]),
        Route("/v2/crawl/active", _active),
        Route("/v2/concurrency-check", _concurrency),
        Route("/v2/team/queue-status", _queue),
        Route("/v2/team/credit-usage", _constant(data={"remainingCredits": _PLENTY})),
        Route("/v2/team/token-usage", _constant(data={"remainingTokens": _PLENTY})),
        Route("/v2/team/credit-usage/historical", _constant(periods=[])),
        Route("/v2/team/token-usage/historical", _constant(periods=[])),
    ]
    for kind, path in _PATHS.items():
        found += [
            Route(path, with_body(partial(_start, kind)), methods=["POST"]),
            Route(path + "/{id}", partial(_status_or_cancel, kind), methods=["GET", "DELETE"]),
            Route(path + "/{id}/errors", _errors),
            WebSocketRoute(path + "/{id}", _watch),
        ]
    return found


async def _scrape(request: Request, body: dict[str, Any]) -> Response:
    scraping = service_of(request).scrape(body, base_url(request))
    return success({"data": Raw(await while_wanted(request, request.receive, scraping))})


async def _map(request: Request, body: dict[str, Any]) -> Response:
    mapping = service_of(request).map(body)
    links, warning = await while_wanted(request, request.receive, mapping)
    return success({"links": links, "warning": warning} if warning else {"links": links})


async def _start(kind: Kind, request: Request, body: dict[str, Any]) -> Response:
    base, key = base_url(request), request.headers.get("x-idempotency-key")
    job, invalid = await service_of(request).jobs.start(kind, body, base, key)
    reply = {"id": job.id, "url": f"{base}{_PATHS[kind]}/{job.id}"}
    return success(reply | {"invalidURLs": invalid} if kind is Kind.BATCH else reply)


async def _status_or_cancel(kind: Kind, request: Request) -> Response:
    service, job_id = service_of(request), request.path_params["id"]
    if request.method != "DELETE":
        cursor = Cursor(number(request, "skip") or 0, number(request, "after"))
        return success(_status(request, await service.reading.progress(job_id, cursor)))
    if await service.jobs.cancel(job_id):
        return success({"status": Status.CANCELLED})
    status = (await service.jobs.get(job_id)).status
    # Clients read a 409 as "too late" for a crawl, but raise on it for a batch.
    if kind is Kind.CRAWL:
        raise ApiError(409, f"the job has ended: it is {status}")
    return success({"status": status})


def _status(connection: HTTPConnection, progress: Progress) -> dict[str, Any]:
    following = None
    if cursor := progress.next:
        # With no documents it is the very URL that was asked for, which is how clients know to stop.
        query = connection.scope["query_string"].decode("latin-1")
        if progress.documents:
            query = f"skip={cursor.skip}" + ("" if cursor.after is None else f"&after={cursor.after}")
        following = base_url(connection) + connection.scope["path"] + (query and f"?{query}")
    return {
        "status": progress.status,
        **progress.fields,
        "next": following,
        "data": [*map(Raw, progress.documents)],
    }


async def _errors(request: Request) -> Response:
    return success(await service_of(request).reading.errors(request.path_params["id"]))


async def _active(request: Request) -> Response:
    jobs = [
        job for job in service_of(request).jobs.runner.open.values() if job.kind is Kind.CRAWL and job.is_open
    ]
    return success(
        {"crawls": [{"id": j.id, "teamId": "skitter", "url": j.url, "options": j.options} for j in jobs]}
    )


async def _concurrency(request: Request) -> Response:
    service = service_of(request)
    return success(
        {"concurrency": service.totals.now().in_flight, "maxConcurrency": service.engine.concurrency}
    )


async def _queue(request: Request) -> Response:
    service = service_of(request)
    runner = service.jobs.runner
    return success(
        {
            "jobsInQueue": runner.running + runner.waiting,
            "activeJobsInQueue": runner.running,
            "waitingJobsInQueue": runner.waiting,
            "maxConcurrency": service.engine.concurrency,
        }
    )


def _constant(**fields: Any) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        return success(fields)

    return endpoint


async def _watch(socket: WebSocket) -> None:
    """The upgrade is always accepted: one client fails if it is refused, and all poll after a clean close."""
    state = socket.app.state
    await socket.accept(next(iter(socket.scope.get("subprotocols", ())), None))
    state.sockets += 1
    try:
        with suppress(WebSocketDisconnect, ClientDisconnect):
            if state.sockets <= service_of(socket).limits.sockets:
                # A stop of the server is no end of the job.
                with suppress(ApiError):
                    await while_wanted(socket, socket.receive, _follow(socket))
            await socket.close()
    finally:
        state.sockets -= 1


async def _follow(socket: WebSocket) -> None:
    async def send(kind: str, **fields: Any) -> None:
        await socket.send_text(json.encode({"type": kind, **fields}).decode())

    def reply(progress: Progress) -> dict[str, Any]:
        return {"success": True, **_status(socket, progress)}

    reading, job_id = service_of(socket).reading, socket.path_params["id"]
    try:
        version, progress = reading.version(job_id), await reading.progress(job_id, most_bytes=_SOCKET_BYTES)
        # Clients stop listening at any other status.
        await send("catchup", data=reply(progress._replace(status=Status.SCRAPING)))
        while progress.next:
            if not progress.has_more:
                await reading.news(job_id, version)
            version = reading.version(job_id)
            progress = await reading.progress(job_id, progress.next, _SOCKET_BYTES)
            for document in progress.documents:
                await send("document", data=Raw(document))
    except WebSocketDisconnect:
        raise
    except Exception as error:
        return await send("error", error=str(as_api_error(error)))
    if progress.status is Status.FAILED:
        return await send("error", error=progress.fields["error"])
    # Clients take `done` for completed.
    last = "done" if progress.status is Status.COMPLETED else "catchup"
    return await send(last, data=reply(progress._replace(documents=[])))
