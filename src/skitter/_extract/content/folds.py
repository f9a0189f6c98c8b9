"""Opening what a reader could open: tabs, accordions, admonitions and streamed segments."""

from __future__ import annotations

import re
from functools import cached_property
from itertools import islice

from turbohtml import Comment, DocumentFragment, Element, Node, Text

from skitter._extract.content.marks import Found, Mark, has_mark
from skitter._extract.content.nodes import HEADINGS, HIDING_STYLE, elements_in, neighbour

ADMONITION = "admonition"

_LABEL = "tab-label"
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


def show_shadow_trees(templates: list[Element]) -> bool:
    """Put a declared shadow tree in its host, and the host's children in its slots. False if there is none."""
    shadows = [template for template in templates if template.attr("shadowrootmode")]
    for template in shadows:
        host = template.parent
        if not isinstance(host, Element):
            continue
        assigned: dict[str, list[Node]] = {}
        for child in host:
            if child != template:
                name = child.attr("slot") if isinstance(child, Element) else None
                assigned.setdefault(name or "", []).append(child)
        shadow = Element("div", None, [node for part in list(template) for node in _content_of(part)])
        template.replace_with(shadow)
        for slot in list(shadow.iter_elements("slot")):
            if (nodes := assigned.pop(slot.attr("name") or "", None)) and slot.parent:
                slot.replace_with(*nodes)
        shadow.unwrap()
    return bool(shadows)


def _content_of(part: Node) -> list[Node]:
    return list(part) if isinstance(part, DocumentFragment) else [part]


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
    for tab in found[Mark.TAB]:
        if tab.parent and tab.attr("role") == "tab" and tab.attr("aria-expanded") is None:
            _open_lone_tab(tab, ids)
    measured: dict[Element, bool] = {}
    for toggle in dict.fromkeys(found[Mark.TOGGLE]):
        _open_section(toggle, ids, measured)
    if panels := found[Mark.PANEL]:
        tabs = {tab.attr("id"): tab for tab in found[Mark.TAB] if tab.parent}
        for panel in dict.fromkeys(panels):
            _reveal(panel)
            _find_label(panel, tabs, ids)
    for box in (*found[Mark.ADMONITION], *filter(_is_digression, found[Mark.ASIDE])):
        if box.tag in ("div", "aside", "section", "blockquote", "details"):
            _open_admonition(box)


def _is_digression(aside: Element) -> bool:
    """Prose of its own between two paragraphs, where a sidebar has links and a pull quote repeats the text."""
    sides = neighbour(aside.previous_siblings), neighbour(aside.next_siblings)
    if not all(side and side.tag == "p" for side in sides) or aside.attr("class") or aside.attr("id"):
        return False
    return aside.select_one("a,form,blockquote,aside") is None and aside.find("p") is not None


def _open_admonition(box: Element) -> None:
    if box.tag == "aside":
        # Its tag, and often its class, would pass for a sidebar's.
        box.tag = "div"
        for part in (box, *elements_in(box)):
            if "aside" in (names := part.attr("class") or ""):
                part.attrs["class"] = [name for name in names.split() if "aside" not in name]
    box.add_class(ADMONITION)
    first = neighbour(iter(box))
    if first and first.attr("aria-hidden") and first.text.strip():
        del first.attrs["aria-hidden"]
    # Asciidoctor and DocBook set the icon beside the text with a table.
    if first and first.tag == "table" and first.select_one("td.icon,td[rowspan] > img"):
        first.attrs["role"] = "presentation"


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
    tabs = tabs or _items_of(strip)
    if any(has_mark(tab, Mark.PANEL) or has_mark(tab, Mark.TAB_STRIP) for tab in tabs):
        return
    if not tabs or not strip.parent or any(len(tab.text.strip()) > 100 or tab.find("pre") for tab in tabs):
        return
    if strip.select_one('a[href]:not([href*="#"],[href^="javascript:"],[role=tab])'):
        return
    panels = [ids.target_of(tab.select_one("a,button") or tab) or ids.target_of(tab) for tab in tabs]
    if not any(panels):
        panels = [*_panels_after(strip, tabs)]
    for tab, panel in zip(tabs, panels, strict=False):
        if panel and panel.parent and tab not in panel.ancestors:
            _label(panel, tab.text)
            tab.extract()


def _open_lone_tab(tab: Element, ids: Ids) -> None:
    """One that is in no strip, but names its panel."""
    panel = ids.target_of(tab) if tab.attr("aria-controls") and len(tab.text) < 200 else None
    if panel and tab not in panel.ancestors:
        _label(panel, tab.extract().text)


def _items_of(strip: Element) -> list[Element]:
    items = elements_in(strip)
    if len(items) == 1 and items[0].tag in ("ul", "div"):
        items = elements_in(items[0])
    return [item for item in items if item.tag in ("label", "li", "button", "a", "span", "div")]


def _label(panel: Element, text: str) -> None:
    _reveal(panel)
    label = " ".join(text.split())
    if label and panel.parent and (any(panel.stripped_strings) or panel.find("img")):
        panel.insert_before(Element("p", {"class": _LABEL}, [Element("b", None, [Text(label)])]))


def _find_label(panel: Element, tabs: dict[str | None, Element], ids: Ids) -> None:
    """For a panel whose tabs are in no strip that says so."""
    before = neighbour(panel.previous_siblings)
    if before and before.has_class(_LABEL):
        return
    name = panel.attr("aria-labelledby")
    tab = tabs.pop(name, None) if name else None
    if tab and tab != before and tab.parent and len(tab.text) < 200:
        _label(panel, tab.extract().text if tab not in panel.ancestors else "")
    elif before and (buttons := elements_in(before))[1:] and all(b.tag == "button" for b in buttons):
        _open_tabs(before, ids)
    elif title := panel.attr("data-title") or panel.attr("data-label"):
        _label(panel, title)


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


def _open_section(toggle: Element, ids: Ids, measured: dict[Element, bool]) -> None:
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
    if panel not in measured:
        measured[panel] = _is_prose(panel)
    if not measured[panel]:
        return
    _reveal(panel)
    if toggle.tag == "button":
        toggle.tag = "span" if toggle.closest("h1,h2,h3,h4,h5,h6,dt,p,td,th") else "div"


def _is_prose(panel: Element) -> bool:
    # The start is enough to tell, and panels may nest.
    links = islice(panel.iter_elements("a"), 200)
    linked = sum(len("".join(link.text[:500].split())) for link in links)
    size = len("".join(panel.text[:20_000].split()))
    return size > 2 * linked and not panel.select_one("nav,input:not([type=checkbox]),select")
