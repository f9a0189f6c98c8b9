"""The fields of a request, with their types and ranges, and the features that are refused by name."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from skitter._model.text import printable
from skitter._service.errors import ApiError

T = TypeVar("T")

LONGEST_TIMEOUT = 300_000
MOST_LINKS = 100_000
_MOST_LISTED = 100
_DEEPEST = 8

_Count = Annotated[int, Meta(ge=1, le=2**53)]
_Text = Annotated[str, Meta(max_length=1000)]
_Texts = Annotated[list[_Text], Meta(max_length=_MOST_LISTED)]
_Language = Annotated[str, Meta(pattern=r"^[A-Za-z]{1,8}(?:[-_][A-Za-z0-9]{1,8}){0,5}\Z")]
_Sitemap = Literal["include", "skip", "only"]

_NEEDS_MODEL = "it needs a language model, and Skitter has none"
_NOT_OFFERED = "Skitter does not offer it"
_NOT_KEPT = "it is a promise that Skitter does not keep, and so must not ignore"
_REFUSED_FORMATS = dict.fromkeys(
    ("json", "summary", "question", "query", "highlights", "branding", "product", "menu"), _NEEDS_MODEL
) | dict.fromkeys(("audio", "video"), _NOT_OFFERED)
_REFUSED_FIELDS = {"onlyCleanContent": _NEEDS_MODEL} | dict.fromkeys(
    (
        "zeroDataRetention",
        "lockdown",
        "minAge",
        "redactPII",
        "threatProtection",
        "checkPromptInjection",
        "profile",
    ),
    _NOT_KEPT,
)
_FORMATS = ("markdown", "html", "rawHtml", "links", "images", "screenshot", "attributes", "changeTracking")
_ALIASES = {"raw_html": "rawHtml", "change_tracking": "changeTracking", "screenshot@fullPage": "screenshot"}


class AttributeSelector(Struct, frozen=True):
    selector: _Text
    attribute: Annotated[str, Meta(min_length=1, max_length=200)]


class Format(Struct):
    type: str
    selectors: Annotated[list[AttributeSelector], Meta(max_length=_MOST_LISTED)] = []
    modes: list[Literal["git-diff", "json"]] = []
    tag: _Text = ""


class Location(Struct):
    languages: Annotated[list[_Language], Meta(max_length=10)] = []


class PageFields(Struct, rename="camel"):
    """The browser's fields are read in `actions.py`."""

    formats: Annotated[list[str | Format], Meta(max_length=_MOST_LISTED)] = []
    only_main_content: bool | None = None
    include_tags: _Texts = []
    exclude_tags: _Texts = []
    headers: Annotated[dict[str, str], Meta(max_length=_MOST_LISTED)] = {}
    timeout: Annotated[int, Meta(ge=1000, le=LONGEST_TIMEOUT)] | None = None
    skip_tls_verification: bool | None = None
    remove_base64_images: bool = True
    location: Location | None = None
    # A page is always fetched, and a document always read.
    max_age: Annotated[float, Meta(ge=0)] = 0
    store_in_cache: bool = True
    parsers: list[str | dict[str, Any]] = []


class ScrapeFields(Struct):
    url: str


class JobFields(Struct, rename="camel", kw_only=True):
    delay: Annotated[float, Meta(ge=0, le=3600)] = 0
    max_concurrency: _Count | None = None


class BatchFields(JobFields):
    urls: Annotated[list[str], Meta(min_length=1)]
    ignore_invalid_urls: bool = msgspec.field(default=True, name="ignoreInvalidURLs")


class CrawlFields(JobFields):
    url: str
    limit: _Count | None = None
    max_discovery_depth: Annotated[int, Meta(ge=0, le=2**53)] | None = None
    include_paths: _Texts = []
    exclude_paths: _Texts = []
    regex_on_full_url: bool = msgspec.field(default=False, name="regexOnFullURL")
    crawl_entire_domain: bool | None = None
    allow_subdomains: bool | None = None
    allow_external_links: bool | None = None
    sitemap: _Sitemap = "include"
    ignore_query_parameters: bool = False
    ignore_robots_txt: bool | None = None
    robots_user_agent: Annotated[str, Meta(pattern=r"^[ -~]{0,200}\Z")] = ""
    scrape_options: dict[str, Any] = {}
    prompt: str = ""


class MapFields(Struct, rename="camel"):
    url: str
    limit: Annotated[int, Meta(ge=1, le=MOST_LINKS)] = 5000
    search: _Text = ""
    sitemap: _Sitemap = "include"
    include_subdomains: bool = True
    ignore_query_parameters: bool = True
    timeout: Annotated[int, Meta(ge=1)] | None = None
    location: Location | None = None


def read_fields(body: Mapping[str, Any], kind: type[T], within: str = "") -> T:
    """`within` is the path to `body` in the request, such as "scrapeOptions.". No message holds a value."""
    try:
        fields = msgspec.convert(_plain(body, _DEEPEST), kind)
    except msgspec.ValidationError as error:
        cause, _, path = str(error).partition(" - at `")
        name = within + path.removeprefix("$").lstrip(".").rstrip("`")
        if missing := re.fullmatch(r"Object missing required field `(\w+)`", cause):
            raise ApiError(400, f"The field {f'{name}.{missing[1]}'.lstrip('.')} is missing.") from None
        subject = f"The field {name}" if name else "The request"
        raise ApiError(400, f"{subject} is not valid: {printable(cause[:200])}.") from None
    for name, why in _REFUSED_FIELDS.items():
        if _is_on(body.get(name)):
            raise refusal(within + name, why)
    if isinstance(fields, CrawlFields) and fields.prompt.strip():
        raise refusal("prompt", _NEEDS_MODEL)
    return fields


def formats_of(page: PageFields, within: str) -> list[Format]:
    formats = [Format(each) if isinstance(each, str) else each for each in page.formats or ["markdown"]]
    for each in formats:
        name = each.type = _ALIASES.get(each.type, each.type)
        if name in _REFUSED_FORMATS:
            raise refusal(f"The format {name}", _REFUSED_FORMATS[name])
        if name not in _FORMATS:
            raise ApiError(
                400, f"The field {within}formats names {name[:50]!r}, which is none of {', '.join(_FORMATS)}."
            )
        if name == "changeTracking" and "json" in each.modes:
            raise refusal("changeTracking in json mode", _NEEDS_MODEL)
        if name == "attributes" and not each.selectors:
            raise ApiError(400, "The format attributes needs selectors: [{selector, attribute}].")
    return formats


def refusal(feature: str, why: str) -> ApiError:
    return ApiError(400, f"{feature} is not supported: {why}.")


def _is_on(value: Any) -> bool:
    """Clients send these unasked, switched off."""
    if isinstance(value, Mapping):
        return value.get("mode") != "off" and (not value or any(part is not None for part in value.values()))
    return bool(value)


def _plain(value: Any, depth: int) -> Any:
    """Without nulls, and with 2.0 as 2, which JSON does not tell apart."""
    if isinstance(value, Mapping) and depth:
        return {key: _plain(part, depth - 1) for key, part in value.items() if part is not None}
    if isinstance(value, list) and depth:
        return [_plain(part, depth - 1) for part in value if part is not None]
    if isinstance(value, str) and not value.isascii():
        return value.encode(errors="replace").decode()
    return int(value) if isinstance(value, float) and value.is_integer() else value
