"""The parts of a request that concern the job, and not its pages. Nothing here does I/O."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Mapping
from typing import Any

from msgspec import json

from skitter._model.errors import URLError
from skitter._model.text import redact
from skitter._model.urls import login_in, seed_url
from skitter._service.errors import ApiError
from skitter._service.jobs.records import JobRequest, Kind, Webhook
from skitter._service.options import batch_work, crawl_work
from skitter._service.page_options import header_line
from skitter._service.work import Work, Workspace
from skitter._settings.settings import Settings

EVENTS = ("started", "page", "completed", "failed")
_SHOWN = (
    *("limit", "maxDiscoveryDepth", "includePaths", "excludePaths", "regexOnFullURL", "crawlEntireDomain"),
    *("allowSubdomains", "allowExternalLinks", "sitemap", "ignoreQueryParameters", "delay", "maxConcurrency"),
    *("ignoreRobotsTxt", "robotsUserAgent"),
)
_SHOWN_OF_PAGES = ("formats", "onlyMainContent", "includeTags", "excludeTags", "timeout", "waitFor", "mobile")
# The options of every open job are in memory.
_LONGEST_SHOWN = 1000
# It is unsealed for, and sent with, every event.
_LONGEST_WEBHOOK = 64_000
_OWN_HEADERS = ("host", "content-length", "content-type", "transfer-encoding", "x-firecrawl-signature")
# What shapes a document, each with its default.
_PAGE_FIELDS: dict[str, Any] = {
    "onlyMainContent": True,
    "includeTags": [],
    "excludeTags": [],
    "headers": {},
    "actions": [],
    "waitFor": 0,
    "mobile": False,
    "location": {},
    "removeBase64Images": True,
    "skipTlsVerification": False,
}


def work_for(kind: Kind, request: JobRequest, server: Settings, workspace: Workspace) -> Work:
    if kind is Kind.BATCH:
        added = {"urls": [*request.body["urls"], *request.added]} if request.added else {}
        return batch_work(request.body | added, server, workspace)
    work = crawl_work(request.body, server, workspace)
    return work._replace(seeds=[*work.seeds, *request.added])


def holds_secret(request: JobRequest) -> bool:
    body = request.body
    pages = body.get("scrapeOptions")
    fields = [body, pages] if isinstance(pages, dict) else [body]
    urls = json.encode([body.get("url"), body.get("urls"), request.invalid, request.added]).decode()
    has_field = any(each.get(name) for each in fields for name in ("headers", "actions", "webhook", "proxy"))
    return has_field or "@" in urls or redact(urls) != urls


def shown_options(body: Mapping[str, Any]) -> dict[str, Any]:
    """Only fields that are known to hold no secret."""

    def among(fields: Any, names: tuple[str, ...]) -> dict[str, Any]:
        found = {name: fields.get(name) for name in names} if isinstance(fields, dict) else {}
        return {k: v for k, v in found.items() if v is not None and len(json.encode(v)) <= _LONGEST_SHOWN}

    pages = among(body.get("scrapeOptions"), _SHOWN_OF_PAGES)
    return among(body, _SHOWN + _SHOWN_OF_PAGES) | ({"scrapeOptions": pages} if pages else {})


def refuse_other_pages(job_body: Mapping[str, Any], body: Mapping[str, Any]) -> None:
    """All pages of a job are read alike, so URLs that are appended cannot ask for something else."""

    def formats(fields: Mapping[str, Any]) -> list[Any]:
        return [{"type": f} if isinstance(f, str) else f for f in fields.get("formats") or ["markdown"]]

    differing = [
        name
        for name, default in _PAGE_FIELDS.items()
        if body.get(name) not in (None, default if job_body.get(name) is None else job_body[name])
    ]
    if body.get("formats") and any(each not in formats(job_body) for each in formats(body)):
        differing.append("formats")
    if differing:
        raise differs(differing[0])


def differs(name: str) -> ApiError:
    return ApiError(
        400, f"{name} differs from that of the job in appendToId; leave it out, or start a new job"
    )


def webhook_of(body: Mapping[str, Any]) -> Webhook | None:
    given = body.get("webhook")
    if given is None or given == "":
        return None
    fields = {"url": given} if isinstance(given, str) else given
    if not (isinstance(fields, dict) and isinstance(fields.get("url"), str)):
        raise ApiError(400, "webhook must be a URL, or an object with a url")
    if len(json.encode(fields)) > _LONGEST_WEBHOOK:
        raise ApiError(
            400, f"webhook is longer than {_LONGEST_WEBHOOK:,} bytes, with its headers and metadata"
        )
    try:
        url, login = seed_url(fields["url"]), login_in(fields["url"])
    except URLError:
        # It is not shown, since a webhook's URL is often its password.
        raise ApiError(400, "the webhook's url is not a valid http or https URL") from None
    metadata, events = fields.get("metadata") or {}, fields.get("events") or list(EVENTS)
    if not isinstance(metadata, dict):
        raise ApiError(400, "the webhook's metadata must be an object")
    if not isinstance(events, list) or any(event not in EVENTS for event in events):
        raise ApiError(400, f"the webhook's events must be a list of some of {', '.join(EVENTS)}")
    headers = _header_lines(fields.get("headers") or {})
    if login:
        headers.append(f"Authorization: Basic {b64encode(login.encode()).decode()}")
    return Webhook(url, headers, metadata, tuple(event for event in EVENTS if event in events))


def _header_lines(headers: Any) -> list[str]:
    if not isinstance(headers, dict) or not all(isinstance(value, str) for value in headers.values()):
        raise ApiError(400, "the webhook's headers must be an object of strings")
    lines = [header_line(name, value) for name, value in headers.items()]
    if not all(lines):
        raise ApiError(400, "one of the webhook's headers has a bad name, or a line break")
    return [line for line in lines if line and line.partition(":")[0].lower() not in _OWN_HEADERS]
