"""Elements whose tag, role, class or id says that they are not content."""

from __future__ import annotations

import re
from enum import IntEnum
from functools import lru_cache

from turbohtml import Element

from skitter._extract.content.measures import HEADINGS


class Clutter(IntEnum):
    """Ordered by how sure the name makes us."""

    NONE = 0
    TRIMMING = 1  # Bylines, captions and tags: noise around an article, but substance on other pages.
    BANNER = 2  # The site's header, or a section's.
    FOLDED = 3  # Hidden until a click: a label for an icon, or the rest of the content.
    MENU = 4  # Of links, or of a restaurant.
    COMMENTS = 5  # The content itself on a forum.
    ASIDE = 6
    UNSEEN = 7
    CHROME = 8


def _words(kind: Clutter, words: str) -> dict[str, Clutter]:
    return dict.fromkeys(words.split(), kind)


_TAGS = {
    **_words(Clutter.CHROME, "dialog"),
    **_words(Clutter.ASIDE, "aside"),
    **_words(Clutter.BANNER, "header"),
    **_words(Clutter.TRIMMING, "figcaption figure"),
}
_ROLES = {
    **_words(Clutter.CHROME, "navigation contentinfo dialog alertdialog search menu menubar toolbar tooltip"),
    **_words(Clutter.ASIDE, "complementary"),
    **_words(Clutter.BANNER, "banner"),
}
_NAMES = {
    **_words(
        Clutter.CHROME,
        """navbar topnav subnav sidenav mainnav navheader navfooter navlinks megamenu breadcrumb breadcrumbs
        crumbs footer colophon copyright cookie cookies cookiebar consent gdpr skiplink adsbygoogle""",
    ),
    **_words(
        Clutter.ASIDE,
        """pagination pager paging foot toolbar topbar modal popup popover lightbox drawer offcanvas tooltip
        minicart noprint nocontent ad ads adv advert adverts advertisement advertising adsense adslot dfp
        sponsor sponsored promo cta share shares sharing sharebar sharethis sharedaddy addthis social
        newsletter subscribe signup login signin paywall sidebar aside rail related relatedposts
        recommended recommendations recirculation popular trending upsell upsells crosssell filter filters
        facet facets feedback actions buttons btn wishlist swatch swatches reactions userinfo postprofile""",
    ),
    **_words(Clutter.COMMENTS, "comment comments commentlist disqus respond replies"),
    **_words(Clutter.MENU, "nav navigation navi menu menubar submenu dropdown skip"),
    **_words(Clutter.BANNER, "header masthead banner"),
    **_words(
        Clutter.TRIMMING,
        """byline author bio meta metadata date dateline timestamp time published caption credit credits tags
        categories gallery slideshow carousel toc prev previous next disclaimer disclosure teaser more
        button print rating""",
    ),
}
_WHOLE_NAMES = {
    **_words(Clutter.UNSEEN, "sr-only visually-hidden visuallyhidden screen-reader-text show-for-sr"),
    **_words(Clutter.FOLDED, "hidden hide d-none is-hidden"),
}
# "has-sidebar" describes the layout, "tag-social" the subject, and "md:top-[nav]" a style.
_DESCRIPTIVE = re.compile(
    r"(?:^|[-_])(?:has|with|without|no|not|and|hide|show)[-_]|^(?:tag|category|topic|is)-|[:\[(]"
)
_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SHOWN_WHEN_WIDE = re.compile(r"(?:sm|md|lg|xl)[:-](?:block|flex|grid|inline|table)")
_CALLOUT = re.compile(r"note|admonition|callout|warning|caution|danger|important|\btip\b|\btopic\b|\bquote\b")
_PANEL = re.compile(r"(?i)panel|region|until-found|accordion|faq|\btabs?\b|collaps|answer|spoiler|more|desc")
_INVISIBLE_STYLE = re.compile(r"(?i)display\s*:\s*none|visibility\s*:\s*hidden")
_BOXES = frozenset({"div", "section", "ul", "ol", "table", "td", "p", "header"})
_LONGEST_NAME = 400


def find_clutter(root: Element) -> dict[Element, Clutter]:
    """Every element under `root` whose name suggests clutter."""
    found: dict[Element, Clutter] = {}
    for element in root.select("[class]:is(img, :not(:empty))"):
        if kind := _named((element.attr("class") or "")[:_LONGEST_NAME]):
            found[element] = kind
    for element in root.select("[id]:not(:empty)"):
        name = element.attr("id") or ""
        # The ids of a manual's entries are dotted names and signatures.
        if element.tag not in _BOXES or "." in name or "(" in name:
            continue
        if (kind := _name(name[:_LONGEST_NAME])) and not _is_chapter(element):
            found[element] = max(kind, found.get(element, kind))
    for element in root.iter_elements(_TAGS):
        if _is_callout(element):
            found.pop(element, None)
        else:
            found[element] = max(_TAGS[element.tag], found.get(element, Clutter.NONE))
    for element in root.select("[role],[hidden],[aria-hidden=true],[style*=none],[style*=hidden]"):
        if kind := _ROLES.get(element.attr("role") or "") or _hidden(element):
            found[element] = max(kind, found.get(element, kind))
    return found


@lru_cache(maxsize=8192)
def _named(names: str) -> Clutter:
    kind = max(map(_name, names.split()), default=Clutter.NONE)
    if kind and kind in (Clutter.FOLDED, Clutter.UNSEEN) and _SHOWN_WHEN_WIDE.search(names):
        return Clutter.NONE
    return kind


@lru_cache(maxsize=8192)
def _name(name: str) -> Clutter:
    if name in _WHOLE_NAMES:
        return _WHOLE_NAMES[name]
    kind = Clutter.NONE
    for word in _WORD.findall(name):
        if (named := _NAMES.get(word.lower())) and named > kind:
            kind = named
    return Clutter.NONE if kind and _DESCRIPTIVE.search(name) else kind


def _hidden(element: Element) -> Clutter:
    if element.attr("hidden") is not None or _INVISIBLE_STYLE.search(element.attr("style") or ""):
        names = " ".join(filter(None, map(element.attr, ("class", "id", "role", "hidden"))))
        return Clutter.FOLDED if _PANEL.search(names) else Clutter.UNSEEN
    return Clutter.FOLDED if element.attr("aria-hidden") == "true" else Clutter.NONE


def _is_callout(element: Element) -> bool:
    return element.tag == "aside" and bool(_CALLOUT.search(f"{element.attr('class')} {element.attr('role')}"))


def _is_chapter(element: Element) -> bool:
    """Whether the id names a subject: manuals have sections on cookies, menus and comments."""
    heading = next(element.iter_elements(HEADINGS), None)
    if heading is None:
        return False
    if heading.tag == "h1" or heading.select_one('a[href^="#"]'):
        return True
    return element.matches("section > section, div:is([class^=sect],[class^=refsect],.chapter)")
