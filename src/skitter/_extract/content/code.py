"""Making each code block one <pre> of bare text, however a highlighter built it."""

from __future__ import annotations

import re
from itertools import islice, takewhile

from turbohtml import Element, Node, Text

from skitter._extract.content.gutters import (
    drop_furniture,
    drop_inner_numbers,
    drop_leading_numbers,
    numbered_tables,
)
from skitter._extract.content.languages import is_language, language_of
from skitter._extract.content.marks import Found, Mark, has_mark
from skitter._extract.content.nodes import (
    HEADINGS,
    elements_in,
    has_more_children,
    has_own_text,
    is_hidden,
    neighbour,
    outermost,
    spell_exponent,
)

_LINE_TAGS = ("div", "p", "li", "tr", "pre")
_NOT_CODE = ("button", "input", "select", "textarea")
_MONOSPACE = re.compile(r"(?i)mono|courier|consol|menlo|code")
_INLINE = frozenset({"code", "tt", "kbd", "samp"})


def flatten_code(found: Found) -> None:
    candidates = [
        *found[Mark.PREFORMATTED],
        *[diagram for diagram in found[Mark.DIAGRAM] if diagram.tag == "div" and has_own_text(diagram)],
        *filter(_is_listing, found[Mark.LISTING]),
        *filter(_is_monospaced_block, found[Mark.MONOSPACED]),
    ]
    if snippets := found[Mark.SNIPPET]:
        grids = set(found[Mark.GRID])
        # In a grid's cell it stays inline, as in a table's.
        candidates += [
            code
            for code in filter(_is_snippet, dict.fromkeys(snippets))
            if grids.isdisjoint(islice(code.ancestors, 4))
        ]
    if candidates:
        blocks = outermost(candidates)
        if tables := numbered_tables(blocks):
            blocks = outermost([*blocks, *tables])
        drop_furniture(found, blocks)
        lines = set(found[Mark.LINE])
        for block in blocks:
            if block.parent:
                for part in _alternatives(block):
                    _flatten(part, lines)
                _drop_other_theme(block)
    for element in found[Mark.MONOSPACED]:
        # The writer would fence inline code that has this style.
        if element.tag == "code":
            element.attrs.pop("style", None)
    if found[Mark.SIGNATURE]:
        for signature in outermost(found[Mark.SIGNATURE]):
            _flatten_signature(signature)


def _drop_other_theme(block: Element) -> None:
    """Some highlighters write the code once for a light page and once for a dark one."""
    twin = neighbour(block.previous_siblings)
    if twin and twin.tag == "pre" and _is_dark(twin) != _is_dark(block) and twin.text == block.text:
        block.extract()


def _is_dark(block: Element) -> bool:
    return "dark" in (block.attr("class") or "")


def _is_listing(element: Element) -> bool:
    if element.select_one("p,h1,h2,h3,h4,pre:not(.CodeMirror-line)") or has_own_text(element):
        return False
    lines = islice(element.iter_elements(("div", "td", "pre", "span")), 2000)
    return any(has_mark(line, Mark.LINE) for line in lines) or element.matches(".enlighter,.dp-highlighter")


def _is_monospaced_block(element: Element) -> bool:
    """Chat messages and posts keep their white space too, so that alone does not make code."""
    is_code = element.tag == "code" or _MONOSPACE.search(f"{element.attr('class')} {element.attr('style')}")
    if not is_code:
        inside = neighbour(iter(element))
        if not inside or inside.tag != "code" or inside.text.strip() != element.text.strip():
            return False
    if element.tag not in ("code", "div") or element.select_one("pre,p,h1,h2,h3,h4,th"):
        return False
    if element.tag == "div" or "\n" in element.text.strip() or element.select_one("br,div"):
        return True
    parent = element.parent
    return isinstance(parent, Element) and parent.tag == "div" and not has_more_children(parent, 1)


def _is_snippet(code: Element) -> bool:
    """A <code> of several lines that has a paragraph to itself."""
    parent = code.parent
    if code.tag != "code" or not isinstance(parent, Element) or parent.tag not in ("p", "div", "blockquote"):
        return False
    if has_more_children(parent, 3) or (text := code.text.strip()) != parent.text.strip():
        return False
    return "\n" in text or code.find("br") is not None


def _alternatives(block: Element) -> list[Element]:
    """A <pre> that holds the same example in several forms, as one <pre> for each."""
    forms = _code_children(block)
    if not forms or not all("language-" in (form.attr("class") or "") for form in forms):
        return [block]
    if len({form.attr("class") for form in forms}) < len(forms):
        return [block]
    block.tag = "div"
    return [form.wrap(Element("pre")) for form in forms]


def _code_children(block: Element) -> list[Element]:
    """Its <code> elements, if it has several and nothing else."""
    if next(islice(block.iter_elements("code"), 1, 2), None) is None or has_own_text(block):
        return []
    children = elements_in(block)
    is_spaced = any(isinstance(child, Text) and "\n" not in child.data for child in block)
    return children if len(children) > 1 and not is_spaced and all(c.tag == "code" for c in children) else []


def _flatten(block: Element, marked_lines: set[Element]) -> None:
    _lift_header(block)
    language = language_of(block)
    text = _text_of(block, marked_lines) if next(block.iter_elements(), None) else block.text
    is_part = block.tag in ("td", "li", "tbody", "tr")
    block.tag = "pre" if not is_part else block.tag
    block.text = text
    if is_part:
        block = block.wrap_children(Element("pre"))
    names = [name for name in (block.attr("class") or "").split() if not name.startswith("language-")]
    if language or block.attr("class"):
        block.attrs["class"] = [f"language-{language}", *names] if language else names
    for wrapper in islice(block.ancestors, 3):
        if isinstance(wrapper, Element) and wrapper.tag in _INLINE:
            wrapper.tag = "div"


def _lift_header(block: Element) -> None:
    """A bar in the block before its one <code> names its language or its file."""
    header = next(block.iter_elements("div"), None)
    codes = list(islice(block.iter_elements("code"), 2)) if header else []
    if len(codes) != 1:
        return
    for holder in (codes[0], *takewhile(block.__ne__, codes[0].ancestors)):
        header = neighbour(holder.previous_siblings)
        if header and header.tag == "div" and not neighbour(header.previous_siblings):
            label = header.text.strip()
            if is_language(label):
                block.attrs.setdefault("data-lang", label)
                header.extract()
            elif len(label) < 120 and "\n" not in label and not has_mark(header, Mark.LINE):
                block.insert_before(header)


def _text_of(block: Element, marked_lines: set[Element]) -> str:
    if block.select_one("[style],[aria-hidden],[hidden],[data-nosnippet],[class*=num i],ul,ol,button"):
        drop_inner_numbers(block)
        for part in block.select("[hidden],[style*=none]"):
            if is_hidden(part) and part.tag != "code":
                part.extract()
        for part in list(block.iter_elements(_NOT_CODE)):
            part.extract()
    for raised in block.find_all("sup"):
        spell_exponent(raised)
    breaks = block.find_all("br")
    for line_break in breaks:
        line_break.replace_with(Text("\n"))
    ordered = [*block.iter_elements(_LINE_TAGS), *_code_children(block)]
    if marked_lines:
        ordered += filter(marked_lines.__contains__, block.iter_elements("span"))
    if not ordered and not breaks:
        text = block.text
        ordered = [] if "\n" in text else block.select("span[data-line]")
        if not ordered:
            return text
    drop_leading_numbers(ordered)
    text = _join_lines(block, set(ordered), marked_lines) if ordered else block.text
    # Code that is laid out by markup is indented with no-break spaces.
    return text.replace("\xa0", " ").replace("\u200b", "")


def _join_lines(block: Element, lines: set[Element], marked_lines: set[Element]) -> str:
    """Its text, with exactly one newline after each line whether or not the source has one."""
    holders: set[Node] = {block}
    for line in lines:
        for ancestor in line.ancestors:
            if ancestor in holders:
                break
            holders.add(ancestor)
    keeps_space = block.tag == "pre"
    pieces = ["\n"]
    was_ended = False
    # None stands for the end of a line that holds other lines.
    stack: list[Node | None] = [block]
    while stack:
        node = stack.pop()
        if node is None or node in lines:
            if not pieces[-1].endswith("\n"):
                pieces.append("\n")
                was_ended = True
            if node is None:
                continue
        if node in holders:
            stack += [None] if node in lines else []
            stack += reversed(list(node))
        elif node in lines and isinstance(node, Element):
            text = _line_text(node)
            if text or node in marked_lines or node.tag not in ("div", "p") or node.find("span"):
                was_ended = not text.endswith("\n")
                pieces.append(text + "\n" * was_ended)
        elif isinstance(node, (Text, Element)) and (text := node.text):
            if not keeps_space and text.isspace() and pieces[-1].endswith("\n"):
                continue
            if text := text.removeprefix("\n") if was_ended else text:
                pieces.append(text)
            was_ended = False
    return "".join(pieces[1:])


def _line_text(line: Element) -> str:
    if line.tag == "tr":
        return "".join(cell.text for cell in elements_in(line))
    text = line.text
    return "\n" if text in ("\xa0", "\n\n") else text


def _flatten_signature(signature: Element) -> None:
    """As inline code, since its emphasis and links would break it up."""
    tag = signature.tag
    if tag not in ("dt", "div", "table", *HEADINGS) or (tag == "div" and signature.has_class("sig")):
        return
    parts = signature.select("pre,p,math,br,div,.where")
    if parts and any(part.tag in ("pre", "p", "math") for part in parts):
        return
    for part in parts:
        part.insert_before(Text(" "))
    text = " ".join(signature.text.split())
    if tag == "table":
        signature.tag = "div"
        text = text.replace(" ( ", "(").replace(" )", ")")
    signature.text = text
    if text:
        signature.wrap_children(Element("code"))
