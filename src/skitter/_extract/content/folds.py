"""Opening what a reader could open: tabs, accordions, admonitions and streamed segments."""

from __future__ import annotations

import re
from functools import cached_property
from itertools import islice

from turbohtml import Comment, Element, Node, Text

from skitter._extract.content.marks import Found, Mark, has_mark
from skitter._extract.content.nodes import HEADINGS, HIDING_STYLE, elements_in, neighbour

ADMONITION = "admonition"

_HIDING_CLASSES = ("hidden", "hide", "d-none", "is-hidden")
_REFERENCES = ("aria-controls", "data-bs-target", "data-target", "data-tab", "href")
_PLACEHOLDER = re.compile(r"(.*)[BP]:([0-9a-f]+)")
# As deep as the parser nests.
_DEEPEST = 512


class Ids:
    """A page's elements by id, gathered when first needed."""

    def __init__(self, body: Element) -> None:
        self._body = body

    @cached_property
    def elements(self) -> dict[str | None, Element]:
        return {element.attr("id"): element for element in reversed(self._body.select("[id]"))}

    def target_of(self, control: Element) -> Element | None:
        for name in _REFERENCES:
            reference = control.attr(name)
            if reference and (name != "href" or reference.startswith("#")):
                target = self.elements.get(reference.removeprefix("#"))
                if target and target.parent and target != control and target not in control.ancestors:
                    return target
        return None


def place_segments(templates: list[Element], ids: Ids) -> None:
    """React sends a slow part last and hidden, and a script puts it in place of its fallback."""
    for template in templates:
        match = _PLACEHOLDER.fullmatch(template.attr("id") or "")
        segment = match and ids.elements.pop(f"{match[1]}S:{match[2]}", None)
        if not segment or not template.parent:
            continue
        above = list(islice(template.ancestors, _DEEPEST))
        if segment in above or len(above) == _DEEPEST:
            continue
        opening = template.previous_sibling
        if isinstance(opening, Comment) and opening.data == "$?":
            for node in _fallback(template):
                node.extract()
        template.insert_before(*list(segment))
        segment.extract()


def _fallback(template: Element) -> list[Node]:
    nodes: list[Node] = []
    depth = 1
    for node in islice(template.next_siblings, 200):
        if isinstance(node, Comment):
            depth += node.data.startswith("$") - (node.data == "/$")
            if depth == 0:
                return nodes
        nodes.append(node)
    return []


def open_folds(found: Found, ids: Ids) -> None:
    for strip in dict.fromkeys(found[Mark.TAB_STRIP]):
        _open_tabs(strip, ids)
    for toggle in dict.fromkeys(found[Mark.TOGGLE]):
        _open_section(toggle, ids)
    for panel in found[Mark.PANEL]:
        _reveal(panel)
    for box in found[Mark.ADMONITION]:
        if box.tag in ("div", "aside", "section", "blockquote", "details"):
            box.add_class(ADMONITION)
            title = neighbour(iter(box))
            if title and title.attr("aria-hidden") and title.text.strip():
                del title.attrs["aria-hidden"]


def _reveal(element: Element) -> None:
    attributes = element.attrs
    attributes.pop("hidden", None)
    attributes.pop("aria-hidden", None)
    if style := element.attr("style"):
        attributes["style"] = HIDING_STYLE.sub("", style)
    for name in filter(element.has_class, _HIDING_CLASSES):
        element.remove_class(name)


def _open_tabs(strip: Element, ids: Ids) -> None:
    """Put each label before its panel."""
    tabs = strip.select("[role=tab]")
    if len(tabs) > 1 and tabs[0].attr("aria-controls") == tabs[1].attr("aria-controls") is not None:
        # These filter one panel, of which all is shown.
        for tab in tabs:
            tab.extract()
        return
    tabs = tabs or [c for c in elements_in(strip) if c.tag in ("label", "li", "button", "a", "span", "div")]
    if not tabs or not strip.parent or any(len(tab.text.strip()) > 100 or tab.find("pre") for tab in tabs):
        return
    if strip.select_one('a[href]:not([href*="#"],[href^="javascript:"],[role=tab])'):
        return
    panels = [ids.target_of(tab.select_one("a,button") or tab) or ids.target_of(tab) for tab in tabs]
    if not any(panels):
        panels = [*_panels_after(strip, tabs)]
    for tab, panel in zip(tabs, panels, strict=False):
        if panel and panel.parent and tab not in panel.ancestors:
            _reveal(panel)
            label = " ".join(tab.text.split())
            if label and (panel.text.strip() or panel.find("img")):
                panel.insert_before(Element("p", {"class": "tab-label"}, [Element("b", None, [Text(label)])]))
            tab.extract()


def _panels_after(strip: Element, tabs: list[Element]) -> list[Element | None]:
    """As many siblings as there are tabs, after the strip or its wrapper, or inside what follows it."""
    if len(tabs) < 2:
        return []
    for start in (strip, *islice(strip.ancestors, 2)):
        following = (node for node in start.next_siblings if isinstance(node, Element))
        panels = list(islice(following, len(tabs) + 1))
        if not panels:
            continue
        for _ in range(3):
            marked = [panel for panel in panels if has_mark(panel, Mark.PANEL)]
            if len(marked) == 1 and (chosen := [t.attr("aria-selected") == "true" for t in tabs]).count(True):
                return [marked[0] if is_chosen else None for is_chosen in chosen]
            if len(marked or panels) == len(tabs) and all(p.tag not in ("p", *HEADINGS) for p in panels[:1]):
                return [*(marked or panels)]
            panels = elements_in(panels[0]) if panels else []
        break
    return []


def _open_section(toggle: Element, ids: Ids) -> None:
    """A button that opens prose is its heading. One that opens a menu or a dialog is a control."""
    if toggle.attr("aria-haspopup") not in (None, "false") or toggle.closest("nav,[role=navigation]"):
        return
    if toggle.tag != "button" and toggle.attr("aria-expanded") is None and toggle.has_class("accordion"):
        return
    panel = ids.target_of(toggle) or neighbour(toggle.next_siblings)
    if panel is None and isinstance(parent := toggle.parent, Element):
        panel = neighbour(parent.next_siblings)
    if panel is None or panel.matches("nav,dialog,form,button,[role=menu],[role=dialog],[role=listbox]"):
        return
    size = len("".join(panel.text.split()))
    linked = sum(len("".join(link.text.split())) for link in panel.iter_elements("a"))
    if size <= 2 * linked or panel.select_one("nav,input:not([type=checkbox]),select"):
        return
    _reveal(panel)
    if toggle.tag == "button":
        toggle.tag = "span" if toggle.closest("h1,h2,h3,h4,h5,h6,dt,p,td,th") else "div"
