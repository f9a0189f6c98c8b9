"""Rewriting what generators and widgets build into plain HTML, before the content is chosen."""

from __future__ import annotations

from turbohtml import Element, Text

from skitter._extract.content.addresses import unmasked
from skitter._extract.content.code import flatten_code
from skitter._extract.content.folds import Ids, open_folds, place_segments, show_shadow_trees
from skitter._extract.content.formulas import find_delimited, gather_formulas
from skitter._extract.content.grids import build_tables
from skitter._extract.content.marks import Found, Mark, survey
from skitter._extract.content.media import choose_source, link_to, use_fallback_image
from skitter._extract.content.nodes import is_hidden, outermost

_TEXT_FIELD = "input:is([type=email],[type=search],[type=password],[type=text]),textarea"
_INLINE_STYLES = ((Mark.STRUCK, "s"), (Mark.RAISED, "sup"), (Mark.LOWERED, "sub"))


def normalise(body: Element, *, whole_page: bool) -> None:
    """Each rule sees only the elements that bear its marks, so a page pays only for what it has."""
    found, ids = survey(body), Ids(body)
    if found[Mark.TEMPLATE] and show_shadow_trees(found[Mark.TEMPLATE]):
        found = survey(body)
    place_segments(found[Mark.TEMPLATE], ids)
    for element in (*found[Mark.NEVER_TEXT], *found[Mark.TEMPLATE], *found[Mark.DECORATION]):
        element.extract()
    gather_formulas(found)
    for script in found[Mark.SCRIPT]:
        script.extract()
    for drawing in outermost(found[Mark.DRAWING]):
        _keep_labels(drawing)
    _mend_inline(found)
    open_folds(found, ids)
    flatten_code(found)
    find_delimited(body, found[Mark.SCRIPT])
    if found[Mark.GRID]:
        build_tables(found)
    for image in found[Mark.IMAGE]:
        choose_source(image)
    for embed in outermost(found[Mark.EMBED]):
        link_to(embed)
    fallbacks = [fallback for fallback in found[Mark.FALLBACK] if not use_fallback_image(fallback)]
    if not whole_page:
        _drop_forms(found[Mark.FORM])
        _drop_fallbacks(body, fallbacks)
    for control in found[Mark.CONTROL]:
        _settle_control(control, whole_page)
    for block in found[Mark.BLOCK]:
        if block.tag == "dialog" and block.attr("role") is None:
            block.attrs["role"] = "dialog"
        block.tag = "div"


def _keep_labels(drawing: Element) -> None:
    labels = outermost(drawing.select("text,foreignObject")) if drawing.text.strip() else []
    if words := " ".join(" ".join(label.stripped_strings) for label in labels).strip():
        kept = {
            name: drawing.attr(name) for name in ("class", "id", "role", "hidden", "aria-hidden", "style")
        }
        attributes = {name: value for name, value in kept.items() if value is not None}
        drawing.insert_before(Element("span", attributes, [Text(f" {words} ")]))
    drawing.extract()


def _mend_inline(found: Found) -> None:
    for masked in found[Mark.MASKED_ADDRESS]:
        if address := unmasked(masked.attr("data-cfemail") or ""):
            masked.tag = "span"
            masked.text = address
    for mark, tag in _INLINE_STYLES:
        for element in found[mark]:
            if element.tag == "span":
                element.tag = tag
            elif mark is Mark.STRUCK and element.tag in ("p", "a", "td", "b", "strong", "div"):
                element.wrap_children(Element(tag))


def _size(element: Element) -> int:
    return len(element.text.encode(errors="replace").translate(None, b" \t\r\n"))


def _drop_forms(forms: list[Element]) -> None:
    for form in forms:
        if form.select_one(_TEXT_FIELD) and not form.select_one("h1,th,[itemprop]") and _size(form) <= 500:
            form.extract()


def _drop_fallbacks(body: Element, fallbacks: list[Element]) -> None:
    half = None
    for fallback in fallbacks:
        # An application may put its whole content here, for clients like us.
        if (size := _size(fallback)) > 200:
            half = half or _size(body) // 2
            if size > half:
                break
        fallback.extract()


def _settle_control(control: Element, whole_page: bool) -> None:
    tag = control.tag
    if tag == "input":
        if _is_task_box(control):
            control.insert_after(Text(" "))
        else:
            control.extract()
    elif tag == "textarea" and control.matches("[readonly],[disabled]") and not is_hidden(control):
        control.tag = "pre"
    elif whole_page or tag in ("span", "div"):
        return
    # The headings and questions of an accordion are buttons.
    elif tag != "button" or not (control.closest("h2,h3,h4,h5,dt") or "?" in control.text):
        control.extract()


def _is_task_box(box: Element) -> bool:
    """A checkbox that starts a list item, and is not a form's field or a menu's switch."""
    if box.attr("type") != "checkbox" or not box.matches("[disabled],[class*=task],:not([name],[id])"):
        return False
    node = box
    for _ in range(3):
        before, parent = node.previous_sibling, node.parent
        if before and (before.text.strip() or before.previous_sibling or isinstance(before, Element)):
            return False
        if not isinstance(parent, Element):
            return False
        if parent.tag == "li":
            return True
        node = parent
    return False
