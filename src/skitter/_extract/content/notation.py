"""Markdown for what the library's writer has none for: formulas, raised and lowered text, and task boxes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from itertools import chain, islice

from turbohtml import Element, Text

from skitter._extract.content.formulas import FORMULA
from skitter._extract.content.nodes import has_more_children

_COMMENT = re.compile(r"(\\.)|%[^\n]*\n", re.S)
_NESTED = re.compile(r"(\\.)|\$((?:[^\\$]|\\.|(?!))*+)(\$?)")
# The start of a tag, and the middle of a link or of its definition. TeX ignores a space there.
_MARKUP = re.compile(r"<(?=[A-Za-z/!?])|\](?=[(:])")
# At the start of a line, these would be read as a heading, a quotation, a list, a rule or a fence.
_BLOCK_START = re.compile(r"[-+*#>=~_<|:]|\d+[.)](?!\S)")
_DOLLAR = "dollar-sign"
_MOST_ON_A_LINE = 1000
_EMPHASIS = frozenset({"b", "strong", "i", "em"})


def set_apart(formula: Element) -> None:
    """Give it a paragraph if it is displayed, and else a space after a formula that it touches."""
    if not formula.parent:
        return
    if formula.attr("display"):
        for wrapper in list(islice(formula.wrap(Element("div")).ancestors, 3)):
            if not isinstance(wrapper, Element):
                break
            is_plain = wrapper.tag == "span" or "-" in wrapper.tag
            if wrapper.tag not in _EMPHASIS and (not is_plain or has_more_children(wrapper, 3)):
                break
            wrapper.tag = "div"
        return
    siblings = (node.previous_sibling for node in (formula, *islice(formula.ancestors, 3)))
    before = next(filter(None, siblings), None)
    for _ in range(4):
        if isinstance(before, Text) and not before.data:
            before = before.previous_sibling
        elif isinstance(before, Element) and before.tag != FORMULA:
            before = before[-1] if len(before) else None
    if isinstance(before, Element) and before.tag == FORMULA:
        formula.insert_before(Text(" "))


def break_long_lines(scripts: list[Element]) -> None:
    """For each of these the writer rereads its line, so a line with thousands would take quadratic time."""
    if len(scripts) > _MOST_ON_A_LINE:
        counts: Counter[Element | None] = Counter()
        for script in scripts:
            block = script.closest("p,li,dd,td,th,div")
            counts[block] += 1
            if counts[block] % _MOST_ON_A_LINE == 0 and script.parent:
                script.insert_after(Element("br"))


def escape_dollars(root: Element) -> None:
    """On a page with formulas, a price could be taken for the start of one."""
    if "$" not in root.text:
        return
    for node in [node for node in root.descendants if isinstance(node, Text) and "$" in node.data]:
        if node.parent and not node.parent.closest(f"pre,code,kbd,samp,tt,{FORMULA}"):
            first, *others = node.data.split("$")
            pairs = [(Element(_DOLLAR, None, [Text("$")]), Text(other)) for other in others]
            node.replace_with(Text(first), *chain.from_iterable(pairs))


def one_line(tex: str) -> str:
    """TeX that means the same, and that is only text to a Markdown reader that knows no formulas."""
    if "%" in tex:
        tex = _COMMENT.sub(r"\1", tex)
    tex = " ".join(tex.split())
    if "$" in tex:
        tex = _NESTED.sub(lambda m: m[1] or (rf"\({m[2]}\)" if m[3] else rf"\${m[2]}"), tex)
    # A backtick could pair with one that opens code, and lay that code bare.
    tex = _MARKUP.sub(r"\g<0> ", tex).replace("`", "‘")
    return tex + " {}" if (len(tex) - len(tex.rstrip("\\"))) % 2 else tex


def _formula(formula: Element, _: str) -> str:
    tex = one_line(formula.text)
    if not tex:
        return ""
    if formula.attr("display") != "block":
        return f"${tex}$"
    is_confined = _BLOCK_START.match(tex) or formula.closest("td,th,a,h1,h2,h3,h4,h5,h6")
    return f"$${tex}$$" if is_confined else f"$$\n{tex}\n$$"


def _script(element: Element, inner: str) -> str:
    # A tag that is alone on its line would open a block of raw HTML.
    return f"<{element.tag}>{inner}</{element.tag}>" if inner.strip() and "\n" not in inner else inner


def _task_box(box: Element, _: str) -> str:
    return "[ ]" if box.attr("checked") is None else "[x]"


CONVERTERS: dict[str, Callable[[Element, str], str]] = {
    FORMULA: _formula,
    _DOLLAR: lambda _, inner: inner.replace("$", r"\$"),
    "sup": _script,
    "sub": _script,
    "input": _task_box,
}
