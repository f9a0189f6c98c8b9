"""Whether a page looks as if a script builds its content."""

from __future__ import annotations

import re

from turbohtml import Document, Element, SelectorSyntaxError, XPath, parse
from xxhash import xxh3_64_hexdigest

from skitter._model.errors import UsageError

# Characters of text, outside menus and footers, below which a page says next to nothing.
THIN = 200
_TEXT = XPath(
    "//body//text()[not(ancestor::script or ancestor::style or ancestor::noscript or ancestor::template"
    " or ancestor::nav or ancestor::header or ancestor::footer)]"
)
_RUNNABLE = re.compile(
    r"(?:module|(?:text|application)/(?:x-)?(?:java|ecma)script|text/babel)?(?:;.*)?", re.I
)
_MOUNTS = (
    "main, [role=main], #app, #root, #__next, #__nuxt, #___gatsby, #svelte, #main, #content, app-root,"
    " [data-reactroot], [ng-view], [ui-view], router-view, router-outlet"
)
_UNCOMPILED = "[v-cloak], [v-for], [v-if], [v-text], [v-html], [ng-app], [ng-repeat], [x-for], [x-text]"
_CONTAINERS = "div[id]:empty, section[id]:empty, ul[id]:empty, ol[id]:empty, table[id]:empty, tbody:empty"
_LOADING = re.compile(r"\s*(?:loading|please wait)\b[\w ]{0,20}(?:\.\.\.|…)\s*|\s*loading\s*", re.I)
_WRITES = re.compile(
    r"\.innerHTML\s*\+?=|\.(?:textContent|innerText)\s*=|insertAdjacentHTML|document\.write|\.(?:html|append)\("
)
_WITH_LABEL = re.compile(r"""([^,]*):(?:contains|has-text)\(\s*(?:"([^"]+)"|'([^']+)'|([^"'()]+))\s*\)\s*""")
_VARYING = re.compile(r"""\d+|"[^"\n]*"|'[^'\n]*'""")


def look_of(tree: Document, lacks_wanted: bool = False) -> str | None:
    """None for a page that needs no script. Otherwise a signature that pages built the same way share.

    `lacks_wanted` says that a selector of the user's found nothing.
    """
    scripts = [s for s in tree.select("script") if _RUNNABLE.fullmatch((s.attr("type") or "").strip())]
    if not scripts:
        return None
    texts = _texts(tree)
    code = " ".join(script.text[:20_000] for script in scripts)
    signs = (
        lacks_wanted,
        sum(len(text.strip()) for text in texts) < THIN,
        any(len(text) < 200 and _LOADING.fullmatch(text) for text in texts),
        any(not mount.text.strip() for mount in tree.select(_MOUNTS)[:20]),
        tree.select_one(_UNCOMPILED) is not None,
        tree.select_one(_CONTAINERS) is not None,
        _WRITES.search(code) is not None,
    )
    if not any(signs):
        return None
    return xxh3_64_hexdigest(repr((signs, sorted(set(map(_name, scripts))))).encode())


def is_shell(tree: Document) -> bool:
    """Whether a page has scripts and next to no text: enough to suggest rendering to the user."""
    if tree.find("script") is None:
        return False
    return sum(len(text.strip()) for text in _texts(tree)) < THIN


def css_and_label(selector: str) -> tuple[str, str]:
    """A button is often known only by its words, as in `button:contains("Load more")`. The label is in lower case."""
    found = _WITH_LABEL.fullmatch(selector)
    if found is None:
        return selector, ""
    css = found[1] + "*" * (found[1][-1:] in " >+~")
    return css, _plain(found[2] or found[3] or found[4])


def buttons_in(tree: Document | Element, selector: str) -> list[Element]:
    """Of nested elements that have the label, the innermost."""
    css, label = css_and_label(selector)
    if not label:
        return [*tree.select(css)]
    found = [each for each in tree.select(css) if label in _plain(each.text)]
    outer = {ancestor for each in found for ancestor in each.ancestors}
    return [each for each in found if each not in outer]


def _plain(text: str) -> str:
    return " ".join(text.split()).lower()


def check_selector(selector: str, name: str = "--wait-for") -> None:
    hint = "give plain CSS that names an element, such as '#app .item'"
    takes_label = name != "--wait-for"
    if takes_label:
        hint += """, or 'button:contains("Load more")'"""
    try:
        parse("").select_one(css_and_label(selector)[0] if takes_label else selector)
    except SelectorSyntaxError as error:
        raise UsageError(f"{name}: {selector!r} is not a CSS selector: {error}", hint) from None
    if re.search(r"::[\w-]+(?:\(.*\))?\s*$", selector):
        raise UsageError(f"{name}: {selector!r} can match no element", hint)


def _texts(tree: Document) -> list[str]:
    found = _TEXT(tree)
    return [str(text) for text in found] if isinstance(found, list) else []


def _name(script: Element) -> str:
    """What stays the same from page to page: a file's name, or inline code without its data."""
    if source := script.attr("src"):
        return source.partition("?")[0].rpartition("/")[2]
    return _VARYING.sub("", script.text[:2000])[:100]
