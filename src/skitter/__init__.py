"""Skitter: a fast, polite web crawler that loses nothing.

    for page in skitter.crawl("https://docs.python.org/3/", max_pages=100):
        print(page.url, page.title)

`__all__` is the whole public API; every module is private.
"""

from skitter._model.version import VERSION as __version__

# Each name is imported on first use, which keeps `import skitter` and `skitter --help` quick.
_HOMES = {
    "_api.copy": ("copy",),
    "_api.crawl": ("Crawl", "Progress", "check", "crawl", "refresh"),
    "_api.get": ("get",),
    "_api.plan": ("plan",),
    "_api.report": ("report",),
    "_api.stored": ("Stored", "open"),
    "_api.stream": ("Stream", "stream"),
    "_stream.run": ("StreamSummary",),
    "_job.summary": ("Summary",),
    "_extract.page": ("Page",),
    "_analysis.capacity": ("Plan",),
    "_model.delivery": ("Destination", "Output", "Record"),
    "_model.errors": (
        "FetchError",
        "MissingExtraError",
        "OutputError",
        "OutputUnavailableError",
        "SkitterError",
        "StateError",
        "StreamError",
        "URLError",
        "UsageError",
    ),
    "_model.extraction": ("Extracted", "Link", "Source"),
    "_model.request": ("Request",),
    "_settings.settings": ("Settings",),
    "_model.urls": ("ParsedURL", "parse_url"),
    "_analysis.status": ("Status",),
}

__all__ = [
    "Crawl",
    "Destination",
    "Extracted",
    "FetchError",
    "Link",
    "MissingExtraError",
    "Output",
    "OutputError",
    "OutputUnavailableError",
    "Page",
    "ParsedURL",
    "Plan",
    "Progress",
    "Record",
    "Request",
    "Settings",
    "SkitterError",
    "Source",
    "StateError",
    "Status",
    "Stored",
    "Stream",
    "StreamError",
    "StreamSummary",
    "Summary",
    "URLError",
    "UsageError",
    "__version__",
    "check",
    "copy",
    "crawl",
    "get",
    "open",
    "parse_url",
    "plan",
    "refresh",
    "report",
    "stream",
]

# Type checkers know this name, and importing `typing` for it would cost more than all the rest.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from skitter._analysis.capacity import Plan
    from skitter._analysis.status import Status
    from skitter._api.copy import copy
    from skitter._api.crawl import Crawl, Progress, check, crawl, refresh
    from skitter._api.get import get
    from skitter._api.plan import plan
    from skitter._api.report import report
    from skitter._api.stored import Stored, open
    from skitter._api.stream import Stream, stream
    from skitter._extract.page import Page
    from skitter._job.summary import Summary
    from skitter._model.delivery import Destination, Output, Record
    from skitter._model.errors import (
        FetchError,
        MissingExtraError,
        OutputError,
        OutputUnavailableError,
        SkitterError,
        StateError,
        StreamError,
        URLError,
        UsageError,
    )
    from skitter._model.extraction import Extracted, Link, Source
    from skitter._model.request import Request
    from skitter._model.urls import ParsedURL, parse_url
    from skitter._settings.settings import Settings
    from skitter._stream.run import StreamSummary
else:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = value = getattr(import_module(f"skitter.{home}"), name)
                return value
        raise AttributeError(f"module 'skitter' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
