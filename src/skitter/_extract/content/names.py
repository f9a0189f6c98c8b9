# cython: annotation_typing=False, infer_types=True
"""What an element's tag, role, class and id say about it, as a set of bits. Compiled with names.pxd."""

from __future__ import annotations

# The order numbers the bits, and the model's features follow it.
_WORDS = {
    "navigation": """navbar topnav subnav sidenav mainnav navheader navfooter navlinks navpath megamenu breadcrumb
        breadcrumbs crumbs crumb skiplink navbox catlinks""",
    "footer": "footer colophon copyright",
    "overlay": "cookie cookies cookiebar consent gdpr onetrust modal popup popover lightbox drawer offcanvas dialog",
    "advert": """ad ads adv advert adverts advertisement advertising adsense adsbygoogle adslot dfp sponsor sponsored
        outbrain taboola""",
    "menu": "nav navi navigation menu menubar submenu dropdown skip toolbar topbar pagination pager paging",
    "sidebar": "sidebar sphinxsidebar aside rail side",
    "sharing": "share shares sharing sharebar sharethis sharedaddy addthis social reactions follow",
    "offer": "promo cta newsletter subscribe subscription signup login signin register paywall donate feedback",
    "related": """related relatedposts recommend recommended recommendations recirculation popular trending upsell
        upsells crosssell similar latest recent hot suggested""",
    "comments": "comment comments commentlist disqus respond replies reply",
    "header": "header masthead banner",
    "byline": """byline author bio meta metadata date dateline timestamp time published tags tag categories category
        source""",
    "caption": "caption credit credits figcaption",
    "gallery": "gallery slideshow carousel slider slide swiper slick video player figure photo image media",
    "control": """actions buttons btn button filter filters facet facets sort wishlist swatch swatches print noprint
        nocontent minicart cart search tooltip prev previous next more form""",
    "user": "user userinfo postprofile profile avatar signature sig username member stats",
    "contents": "toc",
    "card": "card teaser tile item excerpt thumb thumbnail",
    "widget": "widget module",
    "legal": "disclaimer disclosure legal notice terms foot bottom",
    "review": "review reviews rating testimonial testimonials",
    "product": "product products price sku specs specifications features",
    "panel": "accordion faq faqs tab tabs tabpanel collapse collapsible answer spoiler panel",
    "note": "admonition callout note warning caution danger important tip footnote footnotes",
    "quote": "quote blockquote tweet",
    "title": "title headline heading hero",
    "summary": "description desc summary intro lead lede standfirst subtitle dek abstract",
    "post": "post entry article story blog hentry news message thread topic",
    "text": "content body text txt prose richtext rich rte wysiwyg markdown cooked postbody articlebody",
    "main": "",
    "article": "",
    "hidden": "",
    "unspoken": "",
    "list": "",
    "table": "",
    "form": "",
}
KINDS = tuple(_WORDS)


def bits(kinds: str) -> int:
    return sum([1 << KINDS.index(kind) for kind in kinds.split()])


def _table(words_by_kind: dict[str, str]) -> dict[str, int]:
    return {word: bits(kind) for kind, words in words_by_kind.items() for word in words.split()}


BY_TAG = _table(
    {
        "navigation": "nav",
        "footer": "footer",
        "overlay": "dialog",
        "sidebar": "aside",
        "header": "header",
        "byline": "time address",
        "caption": "figcaption",
        "gallery": "figure",
        "panel": "details",
        "quote": "blockquote",
        "main": "main",
        "article": "article",
        "list": "ul ol dl",
        "table": "table",
        "form": "form label",
    }
)
BY_ROLE = _table(
    {
        "navigation": "navigation search menu menubar toolbar",
        "footer": "contentinfo",
        "overlay": "dialog alertdialog tooltip",
        "sidebar": "complementary",
        "header": "banner",
        "panel": "tabpanel",
        "note": "note doc-footnote doc-endnotes",
        "main": "main",
        "article": "article",
    }
)
_BY_WORD = _table(_WORDS)
_BY_NAME = _table(
    {
        "hidden": "hidden hide d-none is-hidden",
        "unspoken": "sr-only visually-hidden visuallyhidden screen-reader-text show-for-sr",
    }
)
# "has-sidebar" describes the layout, and "tag-social" the subject.
_DESCRIBES = frozenset({"has", "with", "without", "no", "not", "and", "hide", "show", "is"})
_SUBJECTS = ("tag-", "category-", "topic-")
_SHOWN_WHEN_WIDE = ("block", "flex", "grid", "inline", "table")
_HIDING = bits("hidden unspoken")
_LONGEST = 400
_known: dict[str, int] = {}


def kinds_of(names: str) -> int:
    """The bits for a class attribute or an id."""
    known = _known.get(names)
    if known is not None:
        return known
    kinds = 0
    is_shown = False
    for name in names[:_LONGEST].split():
        if name in _BY_NAME:
            kinds |= _BY_NAME[name]
        elif ":" in name or "[" in name or name.startswith("d-"):
            # A utility class sets a style. "hidden md:block" is hidden only on a phone.
            is_shown = is_shown or name.endswith(_SHOWN_WHEN_WIDE)
        elif not name.startswith(_SUBJECTS):
            kinds |= _kinds_of_words(name)
    if is_shown:
        kinds &= ~_HIDING
    if len(names) <= _LONGEST:
        if len(_known) > 20_000:
            _known.clear()
        _known[names] = kinds
    return kinds


def _kinds_of_words(name: str) -> int:
    """Words end at anything but a letter, and where a capital follows a small letter."""
    kinds = 0
    start = 0
    previous = " "
    for at, character in enumerate(name + " "):
        is_capital = "A" <= character <= "Z"
        is_letter = is_capital or "a" <= character <= "z"
        if not is_letter or (is_capital and previous >= "a"):
            if at - start > 1:
                word = name[start:at].lower()
                if word in _DESCRIBES:
                    return 0
                kinds |= _BY_WORD.get(word, 0)
            start = at if is_letter else at + 1
        previous = character
    return kinds
