"""Rewriting what generators and widgets build into plain HTML, before the content is chosen."""

from __future__ import annotations

from itertools import islice

from turbohtml import Element, Text

from skitter._extract.content.addresses import unmasked
from skitter._extract.content.code import flatten_code
from skitter._extract.content.folds import Ids, open_folds, place_segments, show_shadow_trees
from skitter._extract.content.formulas import find_delimited, gather_formulas
from skitter._extract.content.grids import build_tables
from skitter._extract.content.marks import Found, Mark, survey
from skitter._extract.content.media import as_frame, link_to, spell_emoji, use_fallback_image
from skitter._extract.content.nodes import is_hidden, neighbour, outermost

_TEXT_FIELD = "input:is([type=email],[type=search],[type=password],[type=text]),textarea"
_CELL = "td,[role=cell],[role=gridcell]"
_INLINE_STYLES = ((Mark.STRUCK, "s"), (Mark.RAISED, "sup"), (Mark.LOWERED, "sub"))


def normalise(body: Element, *, whole_page: bool) -> Found:
    """Each rule sees only the elements that bear its marks, so a page pays only for what it has."""
    found, ids = survey(body), Ids(body)
    if found[Mark.TEMPLATE] and show_shadow_trees(found[Mark.TEMPLATE]):
        found = survey(body)
    place_segments(found[Mark.TEMPLATE], ids)
    for title in found[Mark.NEVER_TEXT]:
        if title.tag == "title" and isinstance(drawing := title.parent, Element) and drawing.tag == "svg":
            drawing.attrs.setdefault("aria-label", title.text)
    for element in (*found[Mark.NEVER_TEXT], *found[Mark.TEMPLATE], *found[Mark.DECORATION]):
        element.extract()
    gather_formulas(found)
    for script in found[Mark.SCRIPT]:
        script.extract()
    for icon in (*found[Mark.ICON], *found[Mark.DRAWING]):
        if icon.parent and (cell := icon.closest(_CELL)):
            _name_icon(icon, cell)
    for drawing in outermost(found[Mark.DRAWING]):
        _keep_labels(drawing)
    _mend_inline(found)
    open_folds(found, ids)
    flatten_code(found)
    find_delimited(body, found[Mark.SCRIPT])
    if found[Mark.GRID]:
        build_tables(found)
    for image in found[Mark.EMOJI]:
        spell_emoji(image)
    for image in found[Mark.IMAGE]:
        image.tag = "img"
    for embed in outermost([*found[Mark.EMBED], *map(as_frame, found[Mark.PLAYER])]):
        link_to(embed)
    fallbacks = [fallback for fallback in found[Mark.FALLBACK] if not use_fallback_image(fallback)]
    if not whole_page:
        _drop_forms(body, found[Mark.FORM])
        _drop_fallbacks(body, fallbacks)
    for control in found[Mark.CONTROL]:
        _settle_control(control, whole_page)
    for block in found[Mark.BLOCK]:
        if block.tag == "dialog" and block.attr("role") is None:
            block.attrs["role"] = "dialog"
        block.tag = "div"
    return found


def _name_icon(icon: Element, cell: Element) -> None:
    """A tick or a cross may be all that a cell says."""
    name = icon.attr("aria-label") or icon.attr("title")
    if name and icon.tag != "img" and _is_alone(icon, cell):
        icon.replace_with(Text(name))


def _is_alone(element: Element, cell: Element) -> bool:
    is_small = next(islice(cell.descendants, 40, None), None) is None
    return is_small and not cell.text.strip() and not element.closest("a,button")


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
            elif element.tag in ("del", "s", "strike") and neighbour(iter(element)):
                _strike_blocks(element)
    for reading in found[Mark.READING]:
        reading.text = f"({reading.text.strip()})" if reading.text.strip() else ""


def _strike_blocks(struck: Element) -> None:
    """Markdown strikes only within a line."""
    if not struck.select_one("del,s,strike") and (blocks := struck.select("p,li:not(:has(p,li))")):
        struck.tag = "div"
        for block in blocks:
            block.wrap_children(Element("s"))


def _size(element: Element) -> int:
    return len(element.text.encode(errors="replace").translate(None, b" \t\r\n"))


def _drop_forms(body: Element, forms: list[Element]) -> None:
    for form in forms:
        if form.select_one(_TEXT_FIELD) and not form.select_one("h1,th,[itemprop]") and _size(form) <= 500:
            # Some frameworks wrap the whole page in one.
            is_page = form.parent == body and len(forms) == 1 and _size(form) > max(100, _size(body) // 2)
            if not is_page:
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
        elif not _is_tick(control):
            control.extract()
    elif tag == "textarea" and control.matches("[readonly],[disabled]") and not is_hidden(control):
        control.tag = "pre"
    elif whole_page or tag in ("span", "div"):
        return
    elif tag == "button" and _is_in_sentence(control):
        control.tag = "span"
    # The headings and questions of an accordion are buttons, and so are the headers of a table that sorts.
    elif tag != "button" or not (control.closest("h2,h3,h4,h5,dt,th") or "?" in control.text):
        control.extract()


def _is_tick(box: Element) -> bool:
    """A checkbox that is a cell's value, and not a way to select its row."""
    if box.attr("type") != "checkbox" or box.attr("disabled") is None:
        return False
    return (cell := box.closest("td")) is not None and _is_alone(box, cell)


def _is_in_sentence(element: Element) -> bool:
    sides = element.previous_sibling, element.next_sibling
    return all(isinstance(side, Text) and side.data.strip() for side in sides)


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
