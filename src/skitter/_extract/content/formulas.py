"""Making each formula one element that holds its TeX."""

from __future__ import annotations

import re
from itertools import islice
from urllib.parse import unquote

from turbohtml import Element, Node, Text, parse_fragment

from skitter._extract.content.marks import Found, Mark, has_mark
from skitter._extract.content.mathml import tex_of_katex, tex_of_mathjax, tex_of_mathml
from skitter._extract.content.nodes import neighbour, outermost

# Its text is TeX without delimiters. One that stands on a line of its own has display="block".
FORMULA = "math"

_DELIMITED = (
    r"(?<!\\)(?:\\\((?P<inline>(?:[^\\]|\\[^()]|(?!))++)\\\)"
    r"|\\\[(?P<display>(?:[^\\]|\\[^\[\]]|(?!))++)\\\]"
    r"|\$\$(?P<doubled>(?:[^\\$]|\\.|\$(?!\$)|(?!))++)\$\$"
    r"|(?P<environment>\\begin\{(?P<name>(?:equation|align|alignat|eqnarray|gather|multline)\*?)\}"
    r"(?:(?!\\(?:begin|end)\{(?P=name)\}).|(?!))*+\\end\{(?P=name)\})"
)
_FORMULAS = re.compile(_DELIMITED + ")", re.S)
_WITH_DOLLARS = re.compile(_DELIMITED + r"|\$(?P<single>(?:[^\\$]|\\.|(?!))++)\$(?!\d))", re.S)
_MAY_CLOSE = re.compile(r"\$(?!\d)")  # A price does not.
_PLAINLY_TEX = re.compile(r"\\[A-Za-z]{2}|[\w)}][_^]\{|[A-Za-z)]\^\w")
_TYPESETTERS = ("MathJax", "mathjax", "katex", "KaTeX", "renderMathInElement")
_DOLLAR_SETTING = re.compile(r"""(?:\[|left["']?\s?:)\s{0,20}["']\$["']\s{0,20},""")
_STYLE_WRAPPER = re.compile(r"\{\\(?:display|text)style (.*)\}", re.S)
_SOURCE_ATTRIBUTES = ("data-tex", "data-latex", "data-math", "data-formula", "data-value", "alttext")
_NOT_PROSE = f"pre,code,kbd,samp,tt,textarea,xmp,{FORMULA}"
# The services that draw the TeX in an image's URL.
_TEX_IN_URL = re.compile(
    r"(?:codecogs\.com/\w+\.(?:latex|image)|(?:mime|math)tex\.cgi)\?(?P<query>.+)"
    r"|(?:/latex\.php\?latex|/equation\?tex|/math\?math|cht=tx&(?:[^&]{0,40}&){0,8}chl)=(?P<field>[^&]+)"
)
# An image's alt that can be nothing but TeX.
_TEX_IN_ALT = re.compile(
    r"\$[^$\d\s][^$]*\$|\$[^$\\]*\\[^$]+\$|\\(?:[(\[]|begin\{|d?frac\{|displaystyle\b).+", re.S
)


def gather_formulas(found: Found) -> None:
    """Those that markup sets apart. Runs while the scripts are still on the page."""
    for script in found[Mark.SCRIPT]:
        kind = script.attr("type")
        if kind and kind.startswith("math/"):
            _from_script(script, kind)
    if found[Mark.TYPESET] or found[Mark.MATHML] or found[Mark.TEX]:
        _gather_marked(found)
    for image in found[Mark.IMAGE]:
        _from_image(image)


def _gather_marked(found: Found) -> None:
    for drawing in outermost([*found[Mark.TYPESET], *found[Mark.MATHML]]):
        if tex := _source_of(drawing):
            is_block = drawing.matches("[display=block],[display=true],[mode=display]")
            _replace(
                drawing, tex, is_block or _is_display(drawing) or bool(drawing.select_one("[display=block]"))
            )
        elif drawing.tag == FORMULA:
            drawing.extract()
        else:
            for part in drawing.select("[aria-hidden]"):
                del part.attrs["aria-hidden"]
    # Inner ones first, as an outer one may be a whole passage.
    holders: dict[Element, None] = dict.fromkeys(found[Mark.TEX])
    for holder in reversed(holders):
        # Each reads all the text below it, so deep nests of them are passed over.
        if holder.parent and holder.tag != FORMULA and len(holders.keys() & holder.ancestors) < 4:
            _from_holder(holder)


def _from_image(image: Element) -> None:
    source, alt = image.attr("src") or "", image.attr("alt") or ""
    if (
        "?" in source
        and ("tex" in source or "math" in source or "tx" in source or "cogs" in source)
        and (match := _TEX_IN_URL.search(source))
    ):
        encoded = match["query"] or match["field"].replace("+", " ")
        _replace(image, unquote(encoded).replace("&space;", " "), False)
    elif _TEX_IN_ALT.fullmatch(alt):
        _replace(image, _undelimited(alt), alt.startswith(("\\[", "\\begin")))


def _replace(element: Element, tex: str, is_block: bool) -> None:
    if element.parent:
        element.replace_with(_formula(tex, is_block))


def _formula(tex: str, is_block: bool) -> Element:
    tex = tex.strip()
    if wrapped := _STYLE_WRAPPER.fullmatch(tex):
        tex = wrapped[1].strip()
    return Element(FORMULA, {"display": "block"} if is_block else None, [Text(tex)])


def _is_display(element: Element) -> bool:
    return has_mark(element, Mark.DISPLAY)


def _from_script(script: Element, kind: str) -> None:
    """MathJax 2 keeps the source in a script, after what it drew from it."""
    while (drawn := neighbour(script.previous_siblings)) and re.match(
        "MathJax|MJX|mjx", drawn.attr("class") or ""
    ):
        drawn.extract()
    tex = script.text.strip().removeprefix("% <![CDATA[").removesuffix("%]]>")
    if kind.startswith("math/mml"):
        tex = _source_of(parse_fragment(tex))
    if tex.strip():
        _replace(script, tex, "display" in kind)


def _source_of(drawing: Element) -> str:
    if annotation := drawing.select_one("annotation[encoding*=tex i]:not([encoding*=text i])"):
        return annotation.text
    math = drawing if drawing.tag.endswith("math") else drawing.select_one("math")
    for place in (drawing, math, drawing.select_one("[data-latex]")):
        for name in _SOURCE_ATTRIBUTES if place else ():
            if place and (tex := place.attr(name)) and tex.strip():
                return _undelimited(tex)
    if math:
        return tex_of_mathml(math)
    if described := drawing.select_one("[data-mathml]") or (drawing if drawing.attr("data-mathml") else None):
        math = parse_fragment(described.attr("data-mathml") or "").find("math")
        return tex_of_mathml(math) if math else ""
    if drawn := drawing.select_one(".katex-html"):
        return tex_of_katex(drawn)
    image = drawing.find("img")
    return (image and image.attr("alt")) or tex_of_mathjax(drawing)


def _undelimited(tex: str) -> str:
    match = _WITH_DOLLARS.fullmatch(tex.strip())
    return match[match.lastgroup or 0] if match else tex


def _is_block(match: re.Match[str]) -> bool:
    return match.lastgroup not in ("inline", "single")


def _from_holder(holder: Element) -> None:
    if holder.tag == "img":
        if tex := (holder.attr("alt") or "").strip():
            _replace(holder, _undelimited(tex), _is_display(holder))
        return
    if holder.has_class("language-math") and (fence := holder.closest("pre") or holder.find("pre")):
        if fence.parent and fence.text.strip():
            _replace(fence, fence.text, True)
        return
    if holder.tag in ("pre", "td", "th", "li") or holder.select_one(f"{FORMULA},pre,table,h1,h2,h3"):
        return
    numbers = [part for part in holder.iter_elements("span") if has_mark(part, Mark.EQUATION_NUMBER)]
    text = holder.text
    for number in numbers[:1]:
        text = text.replace(number.text, "", 1)
    text = text.strip()
    is_block = _is_display(holder) or holder.tag == "div"
    images = list(islice(holder.iter_elements("img"), 2))
    if match := _WITH_DOLLARS.fullmatch(text):
        tex, is_block = match[match.lastgroup or 0], _is_block(match) or _is_display(holder)
    elif len(images) == 1 and not text:
        tex = _undelimited(images[0].attr("alt") or "")
    elif _WITH_DOLLARS.search(text) and not text.startswith("\\begin"):
        _find_delimited(holder, _WITH_DOLLARS, trusted=True)
        return
    elif len(list(islice(holder.iter_elements(), len(numbers) * 2 + 1))) > len(numbers) * 2:
        return
    else:
        is_declared = holder.matches(
            ".math.inline,.math.display,.math-inline,.math-display,.language-math,.js-render-math,d-math,.katex-eq"
        )
        tex = text if is_declared or _PLAINLY_TEX.search(text) else ""
    if tex.strip():
        holder.clear()
        holder.extend([_formula(tex, is_block), *numbers[:1]])
        if holder.tag == "code":
            holder.tag = "span"


def find_delimited(body: Element, scripts: list[Element]) -> None:
    """TeX in running text, which a script would have typeset."""
    text = body.text
    has_commands = "\\" in text and ("\\(" in text or "\\[" in text or "\\begin{" in text)
    if not has_commands and not _MAY_CLOSE.search(text, text.find("$") + 1 or len(text)):
        return
    head = neighbour(body.previous_siblings)
    loaders = [*scripts, *(head.iter_elements(("script", "link")) if head else ())]
    sources = " ".join([f"{e.attr('src')} {e.attr('href')} {e.text[:2000]}" for e in loaders])
    trusted = any(name in sources for name in _TYPESETTERS)
    if trusted and _DOLLAR_SETTING.search(sources):
        _find_delimited(body, _WITH_DOLLARS, trusted=True)
    elif has_commands or "$$" in text:
        _find_delimited(body, _FORMULAS, trusted=trusted)


def _find_delimited(root: Element, pattern: re.Pattern[str], *, trusted: bool) -> None:
    """Unless the page is known to hold TeX, a formula has to look like it."""
    texts = [n for n in root.descendants if isinstance(n, Text) and ("\\" in n.data or "$" in n.data)]
    for node in texts:
        parent = node.parent
        if not isinstance(parent, Element) or parent.closest(_NOT_PROSE):
            continue
        if node.data.lstrip().startswith(("$$", "\\[", "\\begin")) and not pattern.search(node.data):
            _join_broken_lines(node, pattern)
        text, done = node.data, 0
        pieces: list[Node] = []
        for match in pattern.finditer(text):
            tex = match[match.lastgroup or 0]
            if tex.strip() and (trusted or _PLAINLY_TEX.search(tex)):
                pieces += [Text(text[done : match.start()]), _formula(tex, _is_block(match))]
                done = match.end()
        if pieces:
            node.replace_with(*pieces, Text(text[done:]))


def _join_broken_lines(start: Text, pattern: re.Pattern[str]) -> None:
    """Editors put a <br> between the lines of a long formula."""
    text, taken = start.data, []
    for sibling in islice(start.next_siblings, 60):
        if not isinstance(sibling, Text) and not (isinstance(sibling, Element) and sibling.tag == "br"):
            return
        text += sibling.text or "\n"
        taken.append(sibling)
        if pattern.match(text.lstrip()):
            start.data = text
            for node in taken:
                node.extract()
            return
