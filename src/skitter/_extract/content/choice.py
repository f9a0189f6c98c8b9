"""Choosing a page's main content."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING

from skitter._extract.content import clutter, keeping
from skitter._extract.content.blocks import Layout
from skitter._extract.content.features import Features
from skitter._extract.content.footer_lines import drop_footer_lines
from skitter._extract.content.marks import Found, Mark
from skitter._extract.content.model import Model, shipped
from skitter._extract.content.nodes import outermost
from skitter._extract.content.pruning import prune
from skitter._extract.content.title import find_title

if TYPE_CHECKING:
    from turbohtml import Element

    from skitter._extract.content.declared import Declared

# With less ink than this, nothing shows which part of a page matters.
_SUBSTANTIAL = 800
# A page with no more than these has few widgets, so what has no name there is the author's.
_FEW_SCRIPTS, _FEW_BLOCKS = 5, 100


def choose_content(body: Element, found: Found, declared: Declared, model: Model | None) -> Element:
    """The element that holds the content, cleared of everything else."""
    main = _titled_main(body, found[Mark.MAIN]) if declared.is_manual or declared.is_plain else None
    root = (
        main
        if main and not clutter.has_suspects(main, found[Mark.CLUTTER])
        else _choose(main or body, declared, model)
    )
    drop_footer_lines(root)
    return root


def _choose(scope: Element, declared: Declared, model: Model | None) -> Element:
    layout = Layout(scope)
    title = find_title(layout, declared.title)
    clutter.mark(layout, title)
    root = layout.root
    is_all_fragments = not root.prose and root.linked * 10 < root.ink
    if scope.tag != "body" or root.ink < _SUBSTANTIAL or is_all_fragments:
        keeping.keep_whole(layout, root)
    else:
        (model or shipped()).judge(layout, Features(layout, declared, title))
        if declared.is_article:
            keeping.doubt_clutter(layout)
            keeping.rule_out_comments(layout, title)
            keeping.rule_out_captions(layout, title)
        keeping.keep_likeliest(layout)
        # The model has learnt from the commercial web. Elsewhere it is trusted only to say where the content is.
        if declared.is_manual or declared.is_plain:
            keeping.keep_whole(layout, keeping.container(layout, title))
            if not declared.is_manual:
                keeping.drop_outer_links(layout, title)
        else:
            if declared.is_thread:
                keeping.keep_replies(layout)
                keeping.keep_posts_whole(layout)
            else:
                keeping.fill_gaps(layout)
            if declared.scripts <= _FEW_SCRIPTS and len(layout.blocks) <= _FEW_BLOCKS:
                keeping.keep_unnamed(layout, keeping.container(layout, title), title)
            keeping.keep_structure(layout, title, declared.is_thread)
    return prune(layout, title)


def _titled_main(body: Element, marked: list[Element]) -> Element | None:
    """The one <main>, if it has the title and more."""
    mains = outermost([main for main in marked if body in main.ancestors])
    if len(mains) != 1 or not (mains[0].find("h1") and mains[0].select_one("p,li,pre,td,dl,a")):
        return None
    # It may be only a banner above the text.
    is_small = next(islice(mains[0].iter_elements(), 10, None), None) is None
    paragraphs = body.iter_elements("p") if is_small else ()
    outside = sum(len(p.text) for p in paragraphs if not p.closest("main,[role=main],footer,aside,nav"))
    return None if outside > _SUBSTANTIAL and outside > 3 * len(mains[0].text) else mains[0]
