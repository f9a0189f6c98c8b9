"""TeX for a formula whose source is not on the page."""

from __future__ import annotations

import re
from unicodedata import normalize

from turbohtml import Element

from skitter._extract.content.nodes import elements_in

# In characters of markup. The library builds a Python object for each node.
_LONGEST = 200_000
_INVISIBLE_OPERATORS = dict.fromkeys(range(0x2061, 0x2065))
_BARE_BRACE = re.compile(r"(\\left|\\right)([{}])")
_ROW_MARK = re.compile(r"(?<!\\)&|\\\\")
_TOKENS = frozenset({"mi", "mn", "mo", "ms", "mtext"})
_GLYPH = re.compile(r"(?:^|mjx-c)([0-9A-F]{1,5})\b")
# For each child in MathML's order, its place in what MathJax draws in SVG and in HTML.
_DRAWN_ORDER = {
    "msubsup": ((0, 2, 1), (0, 2, 1)),
    "munderover": ((0, 1, 2), (1, 2, 0)),
    "mover": ((0, 1), (1, 0)),
    "mroot": ((0, 1), (2, 0)),
}


def tex_of_mathml(math: Element) -> str:
    math.remove("annotation,annotation-xml")
    if next(math.iter_elements(), None) and len(markup := math.inner_xml) < _LONGEST:
        from mathml_to_latex.converter import MathMLToLaTeX

        markup = re.sub(r"(</?)\w+:", r"\1", markup).translate(_INVISIBLE_OPERATORS)
        try:
            tex = str(MathMLToLaTeX.convert(f"<math>{markup}</math>"))
        except Exception:  # The library raises several kinds for markup that it does not know.
            tex = ""
        if tex:
            # It leaves braces unescaped, and writes no environment for a table without brackets.
            tex = _BARE_BRACE.sub(r"\1\\\2", tex)
            is_bare_table = "\\begin" not in tex and _ROW_MARK.search(tex)
            return rf"\begin{{matrix}} {tex} \end{{matrix}}" if is_bare_table else tex
    return r" \; ".join(math.stripped_strings)


def tex_of_drawing(drawing: Element) -> str:
    """MathJax 3 draws with glyphs and no text, but names the MathML node that each part stands for."""
    top = drawing.select_one("[data-mml-node=math],mjx-math")
    if top is None:
        return ""
    is_html = top.tag == "mjx-math"
    for part in reversed(list(top.iter_elements())):
        name = part.attr("data-mml-node") or part.tag.removeprefix("mjx-")
        if glyph := _GLYPH.search(part.attr("class" if name == "c" else "data-c") or ""):
            part.text = normalize("NFKC", chr(int(glyph[1], 16))).encode(errors="replace").decode()
        if name in _TOKENS:
            part.text = part.text
        elif name.lower() == "texatom":
            name = "mrow"
        elif not name.startswith("m") or name == "mark":
            part.unwrap()
            continue
        part.tag = name
        part.attrs.clear()
        _restore_order(part, is_html)
    return tex_of_mathml(top)


def _restore_order(part: Element, is_html: bool) -> None:
    children = elements_in(part)
    if part.tag == "msqrt" and children:
        children[0 if is_html else -1].extract()
    elif (orders := _DRAWN_ORDER.get(part.tag)) and len(children) > max(orders[is_html]):
        part.clear()
        part.extend([children[at] for at in orders[is_html]])
