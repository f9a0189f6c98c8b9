"""The page of `--listen`: the report, with a search box."""

from __future__ import annotations

from importlib.resources import files

from skitter._analysis.report.figures import Figures
from skitter._analysis.report.markup import Markup
from skitter._analysis.report.page import Live, page_of

RELOAD_EVERY = 5
POLICY = (
    "default-src 'none'; style-src 'self' 'unsafe-inline'; script-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'"
)
FILES = {
    "/search.css": "text/css; charset=utf-8",
    "/elements.js": "text/javascript; charset=utf-8",
    "/search.js": "text/javascript; charset=utf-8",
    "/reload.js": "text/javascript; charset=utf-8",
}

# Loading the page again would empty the box, so a script replaces the figures.
_HEAD = (
    f'<noscript><meta http-equiv="refresh" content="{RELOAD_EVERY}"></noscript>'
    '<link rel="stylesheet" href="search.css">'
    '<script src="search.js" type="module"></script>'
    f'<script src="reload.js" data-seconds="{RELOAD_EVERY}" defer></script>'
)
_BOX = Markup('<div class="search" data-source="search"></div>')


def live_page(figures: Figures, live: Live) -> str:
    return page_of(figures, live, policy=POLICY, head=_HEAD, top=_BOX)


def static_file(path: str) -> bytes:
    return files(__package__).joinpath(f"static{path}").read_bytes()
