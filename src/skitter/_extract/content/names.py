# cython: annotation_typing=False, infer_types=True, boundscheck=False, wraparound=False, initializedcheck=False
"""What an element's tag, role, class and id say about it, as a set of bits. Compiled with names.pxd."""

from __future__ import annotations

from array import array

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


CLUTTER = bits("navigation footer overlay advert hidden")
# Authors use these names for content too.
AMBIGUOUS = bits("menu sidebar sharing offer related")
SUSPECT = CLUTTER | AMBIGUOUS | bits("unspoken")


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
_HIDING = bits("hidden unspoken")
# These bits say how to read the rest of a name. "has-sidebar" describes the layout, and "tag-social" the subject.
_DESCRIBES, _SUBJECT, _UTILITY, _SHOWS = (bits(KINDS[len(KINDS) - 1]) << n for n in (1, 2, 3, 4))
_HOW_TO_READ = {
    _DESCRIBES: "has with without no not and hide show is",
    _SUBJECT: "tag category topic",
    _UTILITY: "d",
    _SHOWS: "block flex grid inline table contents cell row",
}
_WHOLE_NAMES = {
    "hidden": "hidden hide d-none is-hidden",
    "unspoken": "sr-only visually-hidden visuallyhidden screen-reader-text show-for-sr",
}
_LONGEST = 400
_HASH = (1 << 48) - 1
_SLOTS = 2048


class Vocabulary:
    """Bits by a word's hash, so that reading a name makes no strings."""

    def __init__(self, words_by_bit: dict[int, str]) -> None:
        self._keys, self._bits = array("q", [0]) * _SLOTS, array("q", [0]) * _SLOTS
        for bit, words in words_by_bit.items():
            for word in words.split():
                key = 0
                for character in word:
                    key = _next_hash(key, ord(character))
                slot = self._slot(key)
                self._keys[slot] = key
                self._bits[slot] |= bit

    def bits_of(self, key: int) -> int:
        return self._bits[self._slot(key)]

    def has_any(self, names: str) -> bool:
        """Whether it holds one of the words that spaces set apart."""
        key = 0
        for character in names:
            if character > " ":
                key = _next_hash(key, ord(character))
            elif self.bits_of(key):
                return True
            else:
                key = 0
        return self.bits_of(key) != 0

    def _slot(self, key: int) -> int:
        slot = key & _SLOTS - 1
        while self._keys[slot] and self._keys[slot] != key:
            slot = slot + 1 & _SLOTS - 1
        return slot


def _next_hash(key: int, code: int) -> int:
    return (key * 131 + code) & _HASH


_BY_WORD = Vocabulary({bits(kind): words for kind, words in _WORDS.items()} | _HOW_TO_READ)
_BY_NAME = Vocabulary({bits(kind): names for kind, names in _WHOLE_NAMES.items()})


def kinds_of(names: str) -> int:
    """The bits for a class attribute or an id."""
    kinds = start = 0
    size = min(len(names), _LONGEST)
    for at in range(size + 1):
        if at == size or ord(names[at]) <= 32:
            if at > start:
                kinds |= _kinds_of_name(names, start, at)
            start = at + 1
    # "hidden md:block" is hidden only on a phone.
    return kinds & ~(_HIDING | _SHOWS) if kinds & _SHOWS else kinds


def _kinds_of_name(names: str, start: int, end: int) -> int:
    """Words end at anything but a letter, and where a capital follows a small letter."""
    kinds = last = name = word = previous = 0
    is_utility = is_subject = False
    for at in range(start, end + 1):
        code = ord(names[at]) if at < end else 0
        is_letter = 97 <= code | 32 <= 122
        if word and (not is_letter or code < 97 <= previous):
            last = _BY_WORD.bits_of(word)
            kinds |= last
            if word == name and code == 45:  # The first word, before a hyphen.
                is_utility, is_subject = last & _UTILITY != 0, last & _SUBJECT != 0
            word = 0
        if is_letter:
            word = _next_hash(word, code | 32)
        is_utility = is_utility or code in (58, 91)  # A colon or a bracket.
        name = _next_hash(name, code) if code else name
        previous = code
    if whole := _BY_NAME.bits_of(name):
        return whole
    if is_utility:  # It sets a style.
        return last & _SHOWS
    return 0 if is_subject or kinds & _DESCRIBES else kinds & _DESCRIBES - 1
