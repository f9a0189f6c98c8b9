"""From a request's fields to settings. Each function raises `ApiError`, and does no I/O."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from skitter._model.errors import UsageError
from skitter._model.urls import seed_url
from skitter._service.documents import document_of
from skitter._service.errors import ApiError
from skitter._service.work import Place, Work
from skitter._settings.settings import Settings, layered


def crawl_work(body: Mapping[str, Any], server: Settings, place: Place) -> Work:
    own = Settings(parse=document_of, max_pages=body.get("limit") or 10_000)
    return Work([_url(body.get("url"))], [], layered(server, own, _headers(body.get("scrapeOptions") or {})))


def batch_work(body: Mapping[str, Any], server: Settings, place: Place) -> Work:
    seeds, invalid = [], []
    for url in body["urls"]:
        try:
            seeds.append(_url(url))
        except ApiError:
            invalid.append(url)
    own = Settings(parse=document_of, depth=0, sitemaps=False)
    return Work(seeds, invalid, layered(server, own, _headers(body)))


def scrape_work(body: Mapping[str, Any], server: Settings, place: Place) -> Work:
    return Work([_url(body.get("url"))], [], layered(server, Settings(parse=document_of), _headers(body)))


def _headers(fields: Mapping[str, Any]) -> Settings:
    return Settings(header=fields.get("headers") or ())


def _url(typed: Any) -> str:
    try:
        return seed_url(str(typed))
    except UsageError as error:
        raise ApiError(400, str(error)) from None
