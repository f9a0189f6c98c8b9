# cython: annotation_typing=False, infer_types=True
"""The marks by which generators and widgets say what an element is, and finding them. Compiled with marks.pxd."""

from __future__ import annotations

import re
from collections import defaultdict
from enum import IntEnum, auto

from turbohtml import Element

from skitter._extract.content import names


class Mark(IntEnum):
    """What an element may be. A name can mean something else on another site, so each rule checks."""

    NEVER_TEXT = auto()
    SCRIPT = auto()
    TEMPLATE = auto()
    DRAWING = auto()
    DECORATION = auto()
    BLOCK = auto()
    FORM = auto()
    CONTROL = auto()
    FALLBACK = auto()
    PREFORMATTED = auto()
    LISTING = auto()
    DIAGRAM = auto()
    MONOSPACED = auto()
    SNIPPET = auto()
    BREAK = auto()
    LINE = auto()
    GUTTER = auto()
    TOOLBAR = auto()
    SIGNATURE = auto()
    MATHML = auto()
    TYPESET = auto()
    TEX = auto()
    DISPLAY = auto()
    EQUATION_NUMBER = auto()
    TAB_STRIP = auto()
    TAB = auto()
    TOGGLE = auto()
    PANEL = auto()
    ADMONITION = auto()
    ASIDE = auto()
    GRID = auto()
    ROW_GROUP = auto()
    HEADER_CELL = auto()
    IMAGE = auto()
    EMOJI = auto()
    ICON = auto()
    EMBED = auto()
    PLAYER = auto()
    MASKED_ADDRESS = auto()
    STRUCK = auto()
    RAISED = auto()
    LOWERED = auto()
    READING = auto()
    MAIN = auto()
    CLUTTER = auto()


# A mark is a tag, a .class, an @role or a style:declaration.
_MARKS = {
    Mark.NEVER_TEXT: "style noembed noframes title datalist",
    Mark.SCRIPT: "script",
    Mark.TEMPLATE: "template",
    Mark.DRAWING: "svg",
    # Permalinks, edit links, tooltips, and second copies of code and formulas.
    Mark.DECORATION: """
        .headerlink .hash-link .anchorjs-link .mw-editsection .viewcode-link .viewcode-back
        .ttc .notable-traits .twoslash-popup-container .MathJax_Preview
        .CodeMirror-measure .CodeMirror-cursors .cm-announced .enlighter-raw .enlighter-origin .theCode
        .crayon-plain-wrap .urvanov-syntax-highlighter-plain-wrap .code-block-pro-copy-button .dark-mode-visible""",
    # Blocks that the Markdown writer would run together.
    Mark.BLOCK: "center fieldset legend dialog hgroup search option sl-tab sl-tab-panel",
    Mark.FORM: "form",
    Mark.CONTROL: "button select textarea input canvas rp",
    Mark.FALLBACK: "noscript",
    Mark.PREFORMATTED: "pre xmp listing plaintext",
    # Code that is made of one element for each line.
    Mark.LISTING: """
        .fragment .syntaxhighlighter .dp-highlighter .CodeMirror-code .cm-content .ace_text-layer
        .view-lines .js-file-line-container .react-code-lines .crayon-pre .urvanov-syntax-highlighter-pre
        .enlighter .hljs-ln .code-block .codeblock .prism-code""",
    Mark.DIAGRAM: ".mermaid",
    Mark.MONOSPACED: """
        white-space:pre white-space:pre-wrap white-space:break-spaces .whitespace-pre .whitespace-pre-wrap
        .hljs .shiki .prettyprint .codecolorer .w3-code""",
    Mark.BREAK: "br",
    Mark.LINE: """
        .line .code-line .token-line .ec-line .cm-line .CodeMirror-line .ace_line .view-line .giallo-l
        .blob-code .react-file-line .crayon-line .urvanov-syntax-highlighter-line .hljs-ln-code .fmt-newline""",
    Mark.GUTTER: """
        .linenos .lineno .linenodiv .ln .lnt .gl .gutter .rouge-gutter .line-number .line-numbers .linenumber
        .line-num .line-numbers-rows .line-numbers-wrapper .src-line-numbers .source-line-no .pre-numbering
        .linenr .hljs-ln-numbers .blob-num .react-line-numbers .code-snippet__line-index .crayon-nums
        .urvanov-syntax-highlighter-nums .CodeMirror-gutter-wrapper .CodeMirror-gutters .cm-gutters
        .ace_gutter .line_numbers""",
    Mark.TOOLBAR: """
        .copy .copybtn .copy-button .copy-btn .copy-code-button .copy-to-clipboard .clipboard .btn-copy
        .code-copy .hljs-button .md-clipboard .zeroclipboard-container .toolbar .buttons .lang .language-name
        .code-lang .test-arrow .tooltip .gist-meta .hideme .enlighter-toolbar .crayon-language
        .crayon-tools""",
    Mark.SIGNATURE: ".sig .sig-object .code-header .member-signature .type-signature .memname",
    Mark.MATHML: "math mml:math m:math",
    # A drawing of one formula, which may hold the source too.
    Mark.TYPESET: """
        .katex .katex-display .mwe-math-element mjx-container .MathJax .MathJax_Display .MathJax_CHTML
        .MJXc-display .MathJax_SVG .MathJax_SVG_Display .MathJax_MathML .ztext-math .ql-formula""",
    # TeX as an element's text or as an image's alt.
    Mark.TEX: """
        .math .maths .tex .latex .arithmatex .math-container .math-tex .mathjax .math-inline .math-display
        .stemblock .formulaInl .formulaDsp .katex-eq .wp-katex-eq .ql-img-inline-formula .equation_image
        .ql-img-displayed-equation .mwe-math-fallback-image-inline .mwe-math-fallback-image-display
        .mwe-math-fallback-source-inline .mwe-math-fallback-source-display math-renderer d-math @math
        .language-math .texrender""",
    Mark.DISPLAY: """
        .display .math-display .katex-display .MathJax_Display .MJXc-display .MathJax_SVG_Display .formulaDsp
        .js-display-math .ql-img-displayed-equation .mwe-math-element-block .mwe-math-fallback-image-display
        .mwe-math-fallback-source-display""",
    Mark.EQUATION_NUMBER: ".eqno",
    Mark.TAB_STRIP: """
        @tablist .tabs .tablist .tab-list .tab-nav .tabs-nav .tab-buttons .tab-labels .tab-titles .tab-header
        .tabs-header .nav-tabs .tabbed-labels .ui-tabs-nav .wc-tabs""",
    Mark.TAB: "@tab .tab",
    Mark.TOGGLE: """
        .accordion .accordion-button .accordion-trigger .accordion-toggle .accordion-header .accordion-title
        .accordion__button .collapsible .faq-question""",
    Mark.PANEL: """
        @tabpanel .tabpanel .tab-pane .tab-panel .tabcontent .tabbed-block .accordion-collapse .accordion-content
        .accordion-panel .accordion-body .accordion__panel .panel-collapse .faq-answer .mw-collapsible-content""",
    Mark.ADMONITION: """
        @note @doc-tip @doc-notice .admonition .admonitionblock .theme-admonition .starlight-aside .callout
        .markdown-alert .custom-block .notecard .book-hint .note .tip .warning .caution .danger .important""",
    Mark.ASIDE: "aside",
    Mark.GRID: """
        @table @grid @treegrid display:table .table .div-table .divTable .rTable .rt-table
        .summary-table .details-table .item-table""",
    Mark.ROW_GROUP: """
        @rowgroup display:table-row-group display:table-header-group .thead .tbody .table-head .table-body
        .divTableHeading .divTableBody .rTableHeading .rTableBody""",
    Mark.HEADER_CELL: "@columnheader @rowheader .th .table-header .divTableHead .rTableHead",
    Mark.IMAGE: "img amp-img",
    Mark.EMOJI: ".emoji .wp-smiley .twemoji .emojione",
    Mark.ICON: """
        @img .icon .fa .fas .far .fa-solid .fa-regular .bi .glyphicon .octicon .dashicons .codicon""",
    # These name a video by its id.
    Mark.PLAYER: "lite-youtube amp-youtube lite-vimeo amp-vimeo",
    Mark.EMBED: "iframe video audio embed object amp-iframe amp-video amp-audio",
    Mark.MASKED_ADDRESS: ".__cf_email__",
    Mark.STRUCK: "del s strike text-decoration:line-through text-decoration-line:line-through .line-through",
    Mark.RAISED: "vertical-align:super",
    Mark.LOWERED: "vertical-align:sub",
    Mark.READING: "rt",
    Mark.MAIN: "main @main",
    # Class names too, as `names` reads them.
    Mark.CLUTTER: "nav footer dialog aside display:none visibility:hidden "
    + " ".join([f"@{role}" for role, kinds in names.BY_ROLE.items() if kinds & names.SUSPECT]),
}


def _by_name() -> dict[str, tuple[Mark, ...]]:
    meanings: dict[str, tuple[Mark, ...]] = {}
    for mark, listed in _MARKS.items():
        for name in listed.split():
            meanings[name] = (*meanings.get(name, ()), mark)
    return meanings


_MEANINGS = _by_name()
_TAGS = frozenset(name for name in _MEANINGS if re.fullmatch(r"[a-z-]+|\w+:math", name))
_CLASSES = names.Vocabulary({1: " ".join([name[1:] for name in _MEANINGS if name.startswith(".")])})
_SUSPECT, _CLUTTER = names.SUSPECT, (Mark.CLUTTER,)
_attr = Element.attr  # Quicker to call than the bound method.

Found = defaultdict[Mark, list[Element]]


_remembered: dict[str, tuple[Mark, ...]] = {}


def _of_classes(classes: str) -> tuple[Mark, ...]:
    # Not lru_cache, whose call costs more than all else that is done for an element.
    marks = _remembered.get(classes)
    if marks is not None:
        return marks
    marks = ()
    if _CLASSES.has_any(classes):
        marks = tuple({mark for name in classes.split() for mark in _MEANINGS.get(f".{name}", ())})
    if names.kinds_of(classes) & _SUSPECT:
        marks += _CLUTTER
    if "language-" in classes:
        marks += (Mark.SNIPPET,)
    if len(classes) < 500:
        if len(_remembered) >= 8192:
            _remembered.clear()
        _remembered[classes] = marks
    return marks


def _of_attributes(element: Element) -> list[Mark]:
    marks: list[Mark] = []
    if role := _attr(element, "role"):
        marks += _MEANINGS.get(f"@{role}", ())
    if style := _attr(element, "style"):
        for declaration in "".join(style.lower().split()).replace("!important", "").split(";"):
            if ":" in declaration:
                marks += _MEANINGS.get(declaration, ())
    return marks


def has_mark(element: Element, mark: Mark) -> bool:
    return mark in _of_classes(element.attr("class") or "") or mark in _of_attributes(element)


def survey(body: Element) -> Found:
    """The elements that bear each mark. One with two marks of a kind may be listed twice."""
    found: Found = defaultdict(list)
    for element in body.iter_elements(_TAGS):
        for mark in _MEANINGS[element.tag]:
            found[mark].append(element)
    with_class: list[Element] = body.select("[class]")
    for element in with_class:
        for mark in _of_classes(_attr(element, "class") or ""):
            found[mark].append(element)
    for element in body.select("[role],[style],[aria-expanded],[aria-hidden],[hidden]"):
        for mark in _of_attributes(element):
            found[mark].append(element)
        attributes = element.attrs
        if "aria-expanded" in attributes:
            found[Mark.TOGGLE].append(element)
        if "hidden" in attributes or "aria-hidden" in attributes:
            found[Mark.PANEL if element.attr("hidden") == "until-found" else Mark.CLUTTER].append(element)
    for line_break in found[Mark.BREAK]:
        if isinstance(code := line_break.parent, Element) and code.tag == "code":
            found[Mark.SNIPPET].append(code)
    return found
