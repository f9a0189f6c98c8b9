"""Skitter's own routes."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable
from functools import cache, partial
from importlib.resources import files
from typing import IO, Any

import yaml
from msgspec import json
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute, Route

from skitter._job.metrics import CONTENT_TYPE
from skitter._model.version import VERSION
from skitter._service.errors import ApiError
from skitter._service.http.downloads import attachment
from skitter._service.http.messages import (
    base_url,
    number,
    own_url_with,
    required,
    service_of,
    success,
    with_body,
)
from skitter._service.jobs.jobs import Jobs
from skitter._service.jobs.reading import Indexing
from skitter._service.jobs.records import Job

_MOST_ROWS = 1000
# Seconds that a search waits for the index before it is told to ask again.
_SEARCH_PATIENCE = 5.0
# An export's errors name the command's flags.
_PARAMETERS = {"strip-template": "stripTemplate", "chunk-size": "chunkSize"} | {
    name: name for name in ("format", "fields", "since", "links", "unique")
}
_FLAG = re.compile(rf"--({'|'.join(_PARAMETERS)})\b")


def routes() -> list[BaseRoute]:
    job = "/skitter/jobs/{id}"
    return [
        Route("/skitter/jobs", _jobs),
        Route(job, partial(_described, Jobs.get)),
        Route(f"{job}/pause", partial(_described, Jobs.pause), methods=["POST"]),
        Route(f"{job}/resume", partial(_described, Jobs.resume), methods=["POST"]),
        Route(f"{job}/refresh", partial(_described, Jobs.refresh), methods=["POST"]),
        Route(f"{job}/seeds", with_body(_add), methods=["POST"]),
        Route(f"{job}/changes", _changes),
        Route(f"{job}/pages", _pages),
        Route(f"{job}/page", _page),
        Route(f"{job}/search", _search),
        Route(f"{job}/explain", _explain),
        Route(f"{job}/export", _export, methods=["GET", "POST"]),
        Route("/metrics", _metrics),
        Route("/openapi.json", _openapi),
    ]


async def health(request: Request) -> Response:
    """It shows that the event loop turns and the list of jobs can be read."""
    await service_of(request).jobs.newest(limit=1)
    return PlainTextResponse("ok\n")


async def _jobs(request: Request) -> Response:
    jobs = service_of(request).jobs
    found, before = await jobs.newest(number(request, "before", 1), _limit(request, 50))
    return success(
        {"jobs": [*map(jobs.described, found)], "next": before and own_url_with(request, before=before)}
    )


async def _described(action: Callable[[Jobs, str], Awaitable[Job]], request: Request) -> Response:
    jobs = service_of(request).jobs
    return success({"job": jobs.described(await action(jobs, request.path_params["id"]))})


async def _add(request: Request, body: dict[str, Any]) -> Response:
    jobs = service_of(request).jobs
    return success({"job": jobs.described(await jobs.add(request.path_params["id"], body.get("urls")))})


async def _changes(request: Request) -> Response:
    return await _rows(request, "changes", service_of(request).reading.changes)


async def _pages(request: Request) -> Response:
    return await _rows(request, "pages", service_of(request).reading.pages)


async def _rows(
    request: Request, name: str, read: Callable[[str, int, int], Awaitable[tuple[list[dict[str, Any]], bool]]]
) -> Response:
    rows, has_more = await read(
        request.path_params["id"], number(request, "after") or 0, _limit(request, 100)
    )
    return success({name: rows, "next": own_url_with(request, after=rows[-1]["seq"]) if has_more else None})


async def _page(request: Request) -> Response:
    reading = service_of(request).reading
    return success({"page": await reading.page(request.path_params["id"], required(request, "url"))})


async def _explain(request: Request) -> Response:
    reading = service_of(request).reading
    return success(
        {"explanation": await reading.explain(request.path_params["id"], required(request, "url"))}
    )


async def _search(request: Request) -> Response:
    reading, query = service_of(request).reading, required(request, "q")
    found = await reading.search(request.path_params["id"], query, _limit(request, 20), _SEARCH_PATIENCE)
    return success(found._asdict(), 202) if isinstance(found, Indexing) else success({"hits": found})


async def _export(request: Request) -> Response:
    try:
        file, name = await _exported(request)
    except ApiError as error:
        raise ApiError(error.status, _FLAG.sub(lambda flag: _PARAMETERS[flag[1]], str(error))) from None
    if request.method == "POST":
        return success({"url": base_url(request) + request.app.state.downloads.offer(file, name)})
    return attachment(file, name)


async def _exported(request: Request) -> tuple[IO[bytes], str]:
    query = request.query_params
    return await service_of(request).reading.export(
        request.path_params["id"],
        query.get("kind", "pages"),
        query.get("format", "jsonl").lower(),
        fields=query.get("fields") or (),
        since=query.get("since") or None,
        links=query.get("links") or None,
        unique=_switch(request, "unique"),
        strip_template=_switch(request, "stripTemplate"),
        chunk_size=number(request, "chunkSize", 1),
    )


async def _metrics(request: Request) -> Response:
    return Response(request.app.state.metrics.text(), media_type=CONTENT_TYPE)


def _openapi(request: Request) -> Response:
    return Response(_description(), media_type="application/json")


@cache
def _description() -> bytes:
    document = yaml.safe_load(files(__package__).joinpath("openapi.yaml").read_bytes())
    document["info"]["version"] = VERSION
    return json.encode(document)


def _limit(request: Request, default: int) -> int:
    return number(request, "limit", 1, _MOST_ROWS) or default


def _switch(request: Request, name: str) -> bool:
    if (text := request.query_params.get(name, "false").lower()) not in ("true", "false"):
        raise ApiError(400, f"{name} must be true or false")
    return text == "true"
