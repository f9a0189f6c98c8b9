"""Where our Markdown differs from the library's: formulas, raised and lowered text, task boxes and escapes."""

from __future__ import annotations

import re
from collections.abc import Callable

from turbohtml import Element

from skitter._extract.content.formulas import FORMULA

_COMMENT = re.compile(r"(\\.)|%[^\n]*\n", re.S)
_NESTED = re.compile(r"(\\.)|\$((?:[^\\$]|\\.)*+)(\$?)")
# The start of a tag, and the middle of a link or of its definition. TeX ignores a space there.
_MARKUP = re.compile(r"<(?=[A-Za-z/!?])|\](?=[(:])")
_BLANK_PARAGRAPH = re.compile(r"\n\n(?:&#160;)+(?=\n\n|\Z)")
_EMPHASIS_TAG = re.compile(r"<(?<!\\<)/?(strong|em|del|s)>")
_LONE_BREAK = re.compile(r"(\n[ >]*)\\(?=\n)")
# One that is escaped, or that a closing backtick or dollar follows on its line.
_SPACE_AS_TEXT = re.compile(r"&#160;(?:(?<=\\&#160;)|(?:[^\n`$&]|&(?!#160;))*+[`$])")


def tidy(markdown: str, root: Element) -> str:
    """Undo the writer's escapes into HTML. A sign that the text holds too may be in code, and is left."""
    if "&" in markdown and "&#160;" in markdown:
        may_be_text = "```" in markdown or "$$" in markdown or _SPACE_AS_TEXT.search(markdown)
        if not may_be_text or "&#160;" not in root.text:
            markdown = _BLANK_PARAGRAPH.sub("", markdown).replace("&#160;", "\xa0")
    if "<" in markdown and _EMPHASIS_TAG.search(markdown) and not _EMPHASIS_TAG.search(root.text):
        markdown = _EMPHASIS_TAG.sub(lambda tag: "~~" if tag[1] in ("del", "s") else "", markdown)
    if "\\" in markdown and "\\\n" in markdown and "\\" not in root.text:
        markdown = _LONE_BREAK.sub(r"\1", f"\n{markdown}")
    return markdown.strip("\n")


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
