"""Pages that do nothing but send the browser on: by a meta refresh, a Refresh header or a script."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from skitter._extract.links import Outline, hrefs_of, refresh_of, resolve_link
from skitter._extract.navigation import LONGEST_SCRIPT, LONGEST_WAIT, destination_of
from skitter._model.records import Parsed
from skitter._policy.not_found import says_not_found

if TYPE_CHECKING:
    from turbohtml import Document

# A page with more distinct links than this is not forwarded by its script.
MOST_LINKS = 3
# Characters of text. "This page has moved", with its address, takes fewer.
MOST_TEXT = 300
_SETS_LOCATION = re.compile(rb"location(?:(?:\.href)?\s*+=|\.replace|\.assign)").search
_TEXT = (
    "//body//text()[not(ancestor::script or ancestor::style or ancestor::noscript or ancestor::template"
    " or ancestor::nav or ancestor::header or ancestor::footer)]"
)
_SHOWN = "iframe, frame, video, audio, object, embed, textarea, input:not([type=hidden i])"
_RUNS = re.compile(r"module|(?:\w+/(?:x-)?(?:java|ecma)script)?", re.I).fullmatch


def may_forward_by_script(body: bytes, links: int) -> bool:
    return links <= MOST_LINKS and _SETS_LOCATION(body) is not None


def forwarded(
    tree: Document, outline: Outline, url: str, charset: str, header: str, scripts: bool, routes: bool
) -> Parsed | None:
    """A redirect, if the page is no more. `header` is its Refresh header, and `scripts` whether to read those."""
    ways = [(refresh_of(header), "a Refresh header")]
    if any(link.rel == "refresh" for link in outline.others):
        tags = tree.select("meta[http-equiv=refresh i]:not(noscript *, template *)")
        ways += [(refresh_of(tag.attr("content") or ""), "a meta refresh") for tag in tags[:1]]
    if scripts and (href := _scripted(tree) or _with_fallback(tree)):
        ways.insert(0, ((1.0, href), "a script that sets location"))
    for refresh, way in ways:
        if refresh is None or refresh[0] > LONGEST_WAIT:
            continue
        target = resolve_link(outline.base, refresh[1], charset, routes)
        if not target or target == url:
            continue
        if not _says_little(tree):
            return None
        # One that waits, or that runs a script, may do so beside what it has to show.
        is_bare = refresh[0] < 1 or (
            _leads_only_to(tree, outline, charset, target, url) and not _says_not_found(tree, url)
        )
        if is_bare:
            return Parsed(location=target, detail=f"by {way}")
    return None


def forwarded_by_header(url: str, header: str, body: bytes) -> Parsed | None:
    """For a response that is not HTML."""
    refresh = refresh_of(header)
    if refresh is None or refresh[0] > LONGEST_WAIT or len(body) > MOST_TEXT:
        return None
    target = resolve_link(url, refresh[1], "UTF-8")
    return Parsed(location=target, detail="by a Refresh header") if target and target != url else None


def _scripted(tree: Document) -> str | None:
    return next(filter(None, map(destination_of, _codes(tree))), None)


def _with_fallback(tree: Document) -> str | None:
    """However a script gets there, it goes where a browser without scripts is sent, if it names that URL too."""
    tag = tree.select_one("noscript meta[http-equiv=refresh i]")
    wait, href = (tag is not None and refresh_of(tag.attr("content") or "")) or (0, "")
    # An application sends old browsers to the same place, and the others stay.
    if not href or wait > LONGEST_WAIT or tree.select_one("script[src]") is not None:
        return None
    codes = (code for code in _codes(tree) if any(f"{mark}{href}{mark}" in code for mark in "\"'`"))
    return href if any(map(_leaves_either_way, codes)) else None


def _leaves_either_way(code: str) -> bool:
    if len(code) > LONGEST_SCRIPT or re.search(r"&&|\bcatch\b|\bfunction\b|=>", code):
        return False
    branches = re.split(r"\belse\b", code)
    has_all = len(re.findall(r"\bif\b", code)) < len(branches)
    return has_all and all(_SETS_LOCATION(branch.encode()) for branch in branches)


def _codes(tree: Document) -> list[str]:
    scripts = tree.select("script:not([src], noscript *, template *)")
    codes = [script.text for script in scripts if _RUNS((script.attr("type") or "").strip())]
    return codes + [body.attr("onload") or "" for body in tree.select("body[onload]")]


def _says_little(tree: Document) -> bool:
    texts: list[str] = tree.xpath(_TEXT)  # type: ignore[assignment]
    return sum(len(" ".join(str(text).split())) for text in texts) <= MOST_TEXT


def _says_not_found(tree: Document, url: str) -> bool:
    """A soft 404 may send its reader home after a few seconds."""
    return any(says_not_found(each.text, url) for each in tree.select("title, h1")[:3])


def _leads_only_to(tree: Document, outline: Outline, charset: str, target: str, url: str) -> bool:
    if any(element.closest("noscript") is None for element in tree.select(_SHOWN)[:20]):
        return False
    ends = {target.partition("#")[0], url, None}
    others = {resolve_link(outline.base, href, charset) for href in set(hrefs_of(tree))} - ends
    # A logo may lead home, and a picture with no words on the way out is a slide.
    is_slide = tree.select_one("img:not(a *, noscript *)") is not None and not hrefs_of(tree)
    return all(other and other.count("/") == 3 and other.endswith("/") for other in others) and not is_slide
