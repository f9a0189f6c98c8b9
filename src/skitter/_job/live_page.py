"""The page of `--listen`: the report, with a search box."""

from __future__ import annotations

from importlib.resources import files

from skitter._analysis.report import page
from skitter._analysis.report.figures import Figures

POLICY = (
    "default-src 'none'; style-src 'self' 'unsafe-inline'; script-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'"
)
FILES = {
    "/search.css": "text/css; charset=utf-8",
    "/search.js": "text/javascript; charset=utf-8",
    "/reload.js": "text/javascript; charset=utf-8",
}

_RELOAD = f'<meta http-equiv="refresh" content="{page.RELOAD_EVERY}">'
# Loading the page again would empty the box, so a script replaces the figures.
_HEAD = (
    f'<noscript>{_RELOAD}</noscript><link rel="stylesheet" href="search.css">'
    '<script src="search.js" defer></script>'
    f'<script src="reload.js" data-seconds="{page.RELOAD_EVERY}" defer></script>'
)
_BOX = '<div class="search" data-source="search"></div>'


def live_page(figures: Figures, live: page.Live) -> str:
    report = page.page_of(figures, live).replace(page.POLICY, POLICY, 1)
    return report.replace(_RELOAD, _HEAD, 1).replace("</header>", f"</header>{_BOX}", 1)


def static_file(path: str) -> bytes:
    return files(__package__).joinpath(f"static{path}").read_bytes()
