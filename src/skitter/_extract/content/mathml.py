"""TeX for a formula whose source is not on the page."""

from __future__ import annotations

import re
from unicodedata import normalize

from turbohtml import Element, Text

from skitter._extract.content.nodes import elements_in

# In characters of markup. The library builds a Python object for each node.
_LONGEST = 200_000
_INVISIBLE_OPERATORS = dict.fromkeys(range(0x2061, 0x2065))
# Private characters that pass through the library, for what it does not write.
_BEGIN, _END, _BACKSLASH = "\ue000", "\ue001", "\ue002"
_STAND_INS = str.maketrans({_BEGIN: r"\begin{matrix}", _END: r"\end{matrix}", _BACKSLASH: "\\"})
_FUNCTION = re.compile(r"(?<=>)(?=(?:(?:arc)?(?:sin|cos|tan)h?|log|ln|exp|lim|max|min|det)</m[io]>)")
# It writes each bracket as half of a pair that is otherwise empty.
_BRACKET = re.compile(r"\\left(\S)\\right\.|\\left\.\\right(\S)")
_BARE_BRACE = re.compile(r"(\\left|\\right)([{}])")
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
    """Failing all else, its symbols with a gap between each two."""
    math.remove("annotation,annotation-xml")
    symbols = r" \; ".join(math.stripped_strings)
    for table in math.select("mtable:not(mfenced > *, mfenced > mrow > *, mtd *)"):
        row = table.wrap(Element("mrow"))
        row.insert(0, Element("mi", None, [Text(_BEGIN)]))
        row.append(Element("mi", None, [Text(_END)]))
    markup = math.inner_xml
    return (len(markup) < _LONGEST and _convert(markup)) or symbols


def _convert(markup: str) -> str:
    from mathml_to_latex.converter import MathMLToLaTeX

    markup = re.sub(r"(</?)\w+:", r"\1", markup).translate(_INVISIBLE_OPERATORS)
    try:
        tex = str(MathMLToLaTeX.convert(f"<math>{_FUNCTION.sub(_BACKSLASH, markup)}</math>"))
    except Exception:  # The library raises several kinds for markup that it does not know.
        return ""
    tex = _BRACKET.sub(lambda match: re.sub("[{}]", r"\\\g<0>", match[1] or match[2]), tex)
    return _BARE_BRACE.sub(r"\1\\\2", tex).translate(_STAND_INS)


def tex_of_mathjax(drawing: Element) -> str:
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
    if part.tag == "munderover" and len(children) == 2 and children[1].tag == "munder":
        children[1].unwrap()
        children = elements_in(part)
    if part.tag == "msqrt" and children:
        children[0 if is_html else -1].extract()
    elif (orders := _DRAWN_ORDER.get(part.tag)) and len(children) > max(orders[is_html]):
        part.clear()
        part.extend([children[at] for at in orders[is_html]])


def tex_of_katex(drawing: Element) -> str:
    """KaTeX stacks the parts of a fraction or of a pair of scripts from the bottom up."""
    for stack in reversed(drawing.select(".mfrac,.msupsub,.op-limits,.sqrt")):
        layers = stack.select(".vlist > span")
        parts = [text for layer in layers if (text := layer.text.replace("\u200b", ""))]
        if stack.has_class("sqrt") and parts:
            stack.text = rf"\sqrt[{parts[0]}]{{{parts[1]}}}" if parts[1:] else rf"\sqrt{{{parts[0]}}}"
        elif stack.has_class("mfrac") and len(parts) == 2:
            stack.text = rf"\frac{{{parts[1]}}}{{{parts[0]}}}"
        elif stack.has_class("msupsub") and parts:
            marks = "_^" if stack.select_one(".vlist-t2") else "^"
            stack.text = "".join(f"{mark}{{{part}}}" for mark, part in zip(marks, parts, strict=False))
        else:
            stack.text = r" \; ".join(parts)
    for layer in drawing.select(".vlist > span"):
        layer.append(Text(r" \; "))
    return drawing.text.replace("\u200b", "")
