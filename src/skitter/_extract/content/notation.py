"""Markdown for what the library's writer has none for: formulas, raised and lowered text, and task boxes."""

from __future__ import annotations

import re
from collections.abc import Callable

from turbohtml import Element

from skitter._extract.content.formulas import FORMULA

_COMMENT = re.compile(r"(\\.)|%[^\n]*\n", re.S)
_NESTED = re.compile(r"(\\.)|\$((?:[^\\$]|\\.)*+)(\$?)")
# The start of a tag, and the middle of a link or of its definition. TeX ignores a space there.
_MARKUP = re.compile(r"<(?=[A-Za-z/!?])|\](?=[(:])")


def one_line(tex: str) -> str:
    """TeX that means the same, and that is only text to a Markdown reader that knows no formulas."""
    if "%" in tex:
        tex = _COMMENT.sub(r"\1", tex)
    tex = " ".join(tex.split())
    if "$" in tex:
        tex = _NESTED.sub(lambda m: m[1] or (rf"\({m[2]}\)" if m[3] else rf"\${m[2]}"), tex)
    # A backtick could pair with one that opens code, and lay that code bare.
    tex = _MARKUP.sub(r"\g<0> ", tex).replace("`", "‘")
    if tex.startswith("~~~"):
        tex = "{}" + tex
    return tex + " {}" if (len(tex) - len(tex.rstrip("\\"))) % 2 else tex


def _formula(formula: Element, _: str) -> str:
    tex = one_line(formula.text)
    if not tex:
        return ""
    holder = formula.closest("td,th,a,h1,h2,h3,h4,h5,h6")
    if holder and formula.closest("td,th"):
        tex = tex.replace("|", r"\|")
    if formula.attr("display") != "block":
        return f"${tex}$"
    return f"$${tex}$$" if holder else f"$$\n{tex}\n$$"


def _script(element: Element, inner: str) -> str:
    # A tag that is alone on its line would open a block of raw HTML.
    return f"<{element.tag}>{inner}</{element.tag}>" if inner.strip() and "\n" not in inner else inner


def _task_box(box: Element, _: str) -> str:
    return "[ ]" if box.attr("checked") is None else "[x]"


CONVERTERS: dict[str, Callable[[Element, str], str]] = {
    FORMULA: _formula,
    "sup": _script,
    "sub": _script,
    "input": _task_box,
}
