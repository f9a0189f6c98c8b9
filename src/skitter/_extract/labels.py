"""Links whose text or label says that they sign out, buy or delete."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby, islice
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from skitter._policy import action_words as words
from skitter._policy.action_words import letters_of
from skitter._policy.actions import is_id
from skitter._policy.reading import has_token, is_file, mounted_in, reading_folders

if TYPE_CHECKING:
    from turbohtml import Document, Element

LABELS = ("title", "aria-label", "alt", "value")
METHODS = ("data-method", "data-turbo-method")
_READ = frozenset((*LABELS, *METHODS))
# Stands for the label of a link that a script sends with another method than GET.
SENDS = "\0sends"

_LISTS = (words.SIGN_OUT, words.BUY, words.MAY_BUY, words.DELETE)
_KINDS = {letters: phrases for phrases in _LISTS for letters in phrases.values()}
# Digits, punctuation and icons, by their first byte in UTF-8. The scanner skips the same.
_NO_LETTERS = re.compile(
    rb"[\0-@\[-`{-\x7f]+|[\xc2\xe2\xee\xf0][\x80-\xbf]+|\xef(?!\xbf[\xbd-\xbf])[\x80-\xbf]+"
)
# Few labels get as far as these patterns, so they are left for `re` to compile when one does.
_ASIDE = (
    r"(?:\s[(\[]|\uff08)[^()\[\]]{1,60}[)\]\uff09]\W*$|,\s\w+\W*$|\s\S+@\S+$"
    r"""|:?\s["\u201c\u201e\xab].+$"""
)
_PRODUCT = r"(?i)(?:^|/)(?:produ[ck]t\w{0,2}|produits?|items?|p|dp)(?:/[^/]+|\.\w+)?$"
_ARTICLE = (
    r"\.(?:pdf|docx?|odt|epub)$|(?:^|/)(?:19|20)\d\d/[01]\d/(?:\d\d/)?[^/]+$"
    r"|(?:^|/)(?:how-to-|(?:why|wie|comment|como|come|hoe|hur|jak|kak)-[a-z]+-)[^/]+$"
)
INLINE_TAGS = frozenset(
    """abbr acronym b big br cite code em font i img kbd mark picture s samp small source span strong sub sup svg time
    tt u var wbr""".split()  # noqa: SIM905
)
_FORMATTING = frozenset(
    {"a", "b", "big", "code", "em", "font", "i", "nobr", "s", "small", "strike", "strong", "tt", "u"}
)
_LONGEST = 200
_START = 9
_MOST_INNER = 64


def _start_of(text: str) -> bytes:
    return _NO_LETTERS.sub(b"", text.encode(errors="surrogatepass")).lower()[:_START]


def _spellings(phrase: str, letters: str) -> Iterable[str]:
    """`_start_of` lowers only ASCII."""
    if phrase.isascii():
        return (letters,)
    return {
        phrase,
        phrase.upper(),
        phrase.capitalize(),
        phrase.title(),
        # Text that has been through macOS may have its accents apart from their letters.
        unicodedata.normalize("NFD", phrase.capitalize()),
        letters if letters.isascii() else phrase,
    }


# A label counts only if its letters begin with one of these, which is all that the scanner tests.
STARTS = frozenset(
    _start_of(spelling) for phrases in _LISTS for pair in phrases.items() for spelling in _spellings(*pair)
)
_BY_FIRST_TWO = {
    first: tuple(starts) for first, starts in groupby(sorted(STARTS), key=lambda start: start[:2])
}


def _kind_of(label: str) -> dict[str, str] | None:
    """The list of phrases that has the label."""
    label = " ".join(label.split())
    return _kind_of_line(label) if 0 < len(label) <= _LONGEST else None


@lru_cache(maxsize=4096)
def _kind_of_line(label: str) -> dict[str, str] | None:
    start = _start_of(label)
    # With a bracket straight after it, it names a function.
    if not start.startswith(_BY_FIRST_TWO.get(start[:2], ())) or re.search(r"\w\(|\(\)", label):
        return None
    said = [word for word in map(letters_of, re.sub(_ASIDE, "", label).split()) if word]
    for end in range(min(len(said), 5), 0, -1):
        # An icon font spells its picture's name before the text.
        phrase, rest = "".join(said[:end]), said[end:]
        kind = _KINDS.get(phrase) or _KINDS.get(re.sub("^(?:logout|delete)", "", phrase))
        names_site = kind is words.SIGN_OUT and rest[:1] in (["of"], ["as"]) and len(rest) <= 3
        names_item = kind is words.DELETE and "from" in rest[-3:] and rest[-1] in words.CARTS
        if kind and (names_site or names_item or words.FILLERS.issuperset(rest)):
            return kind
    return None


def says_action(label: str) -> bool:
    """Whether `acts` can be true for any URL."""
    return label == SENDS or _kind_of(label) is not None


def acts(url: str, label: str, page: str) -> bool:
    """Whether the label tells what the link does, and not what its page is about."""
    if label == SENDS:
        return True
    kind = _kind_of(label)
    address, _, query = url.partition("?")
    if kind is None or (url.count("/") == 3 and url.endswith("/")):
        return False
    if reading_folders(address) and not (has_token(query) or _is_tool(kind, address, query)):
        return False
    if _is_article(address, query):
        return False
    if kind is words.MAY_BUY:
        return bool(re.search("add|buy|cart|basket", query, re.I))
    if kind is words.BUY and _is_product(address, query):
        return False
    # It only takes a filter off the list.
    if kind is words.DELETE and set(re.split("[/?&,]", url)) <= {"", *re.split("[/?&,]", page)}:
        return False
    said = letters_of(re.sub(_ASIDE, "", " ".join(label.split())))
    # Alone, it is more often a folder of mail or a city's service.
    if said == "trash" and not re.search(r"(?i)trash.*\d|\d.*trash", url.split("/", 3)[3]):
        return False
    if query:
        is_subject = re.search(r"(?:^|&)(?:q|s|title|tag|topic|search|query)=([^&]*)$", query)
        return not (is_subject and letters_of(unquote(is_subject[1])) == said)
    name = unquote(address.rstrip("/").rpartition("/")[2])
    more = len(re.split("[-_ .]", name)) - max(len(label.split()), 2 if kind is words.SIGN_OUT else 1)
    if kind is not words.DELETE:
        return not (said in letters_of(name) and (is_file(address) or more > 0))
    echoes = said[:6] in letters_of(name)
    # "Remove" beside an advert leads to a page about subscribing.
    has_object = echoes or re.search(r"\d|del|remov|destroy|trash|erase|drop", address.split("/", 3)[3], re.I)
    if not has_object or is_file(address) or re.search("/(?:api|rest|sql)/", address):
        return False
    # A reference spells a name as the language does, and an article's address repeats its title.
    is_name = label.strip().isupper() or label.strip().islower()
    return not echoes or not (is_name or re.search("[-_ .]", name)) or is_id(re.split("[-_]", name)[-1])


def _is_article(address: str, query: str) -> bool:
    """A document, a post under its date, or a title that asks how. No button has such an address."""
    path = address.split("/", 3)[3].rstrip("/").lower()
    if query or re.search(r"cart|basket|(?<![a-z])(?:add|buy|del|delete|remove|destroy)/", path + "/"):
        return False
    return bool(re.search(_ARTICLE, path))


def _is_tool(kind: dict[str, str], address: str, query: str) -> bool:
    """Whether a link in a blog or a manual is still one of its tools. Its address is then no title or number."""
    if kind is not words.SIGN_OUT:
        is_blog = reading_folders(address) == {"blog"} and not re.search(r"(?:^|&)p=\d+$", query)
        return is_blog and bool(re.search(r"=\d", query) or re.search(r"/\d+/[a-z]{1,4}/?$", address))
    name = address.rstrip("/").rpartition("/")[2].partition(".")[0]
    names_article = re.search(r"(?i)(?:^|&)(?:\w*id|p|page|article|topic|doc)=", query)
    is_title = not re.fullmatch(r"[a-z]+\d?", name) or letters_of(name) in _KINDS
    return bool(mounted_in(address)) and not names_article and not is_title


def _is_product(address: str, query: str) -> bool:
    """The button of a product that has options leads to its page."""
    path = address.split("/", 3)[3].rstrip("/")
    if re.search(
        r"(?<![a-z])(?:add|buy|cart|basket|bag|order|qty|quantity)(?![a-z])", f"{path}?{query}", re.I
    ):
        return False
    return bool(re.search(_PRODUCT, path)) or (not query and "-" in path.rpartition("/")[2])


def is_resource(url: str) -> bool:
    """Rails and its like delete /posts/3 by sending DELETE to the URL that GET shows."""
    return "?" not in url and is_id(url.rstrip("/").rpartition("/")[2].partition("-")[0])


def labels_in(attributes: Iterable[tuple[str, str | None]]) -> Iterator[str]:
    for name, value in attributes:
        if value and name in LABELS:
            yield value
        elif value and name in METHODS and value.strip().lower() in ("delete", "post", "put", "patch"):
            yield SENDS


def labels_of(element: Element) -> list[str]:
    """Those that name an action, of its text, its attributes and those of its icons."""
    found = [element.text]
    found += labels_in((name, element.attr(name)) for name in element.attrs if name in _READ)
    has_block = False
    inner: Any
    for inner in islice(element.descendants, _MOST_INNER):
        if tag := getattr(inner, "tag", None):
            # Within a block, it may be the tree's copy of an element from around the link.
            if not (has_block and tag in _FORMATTING):
                found += filter(None, map(inner.attr, LABELS))
            has_block = has_block or (tag not in INLINE_TAGS and inner.namespace.value == "html")
    return [label for label in found if says_action(label)]


def labelled_anchors(tree: Document) -> Iterator[tuple[str, str]]:
    """(href, label). A link to a place within a page is no action, whatever it says."""
    for anchor in tree.select('a[href]:not([href*="#"])'):
        for label in labels_of(anchor):
            yield anchor.attr("href") or "", label
