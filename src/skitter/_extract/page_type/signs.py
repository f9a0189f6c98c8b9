"""The signs that the model weighs. None is a word of the page's text, so they hold in any language.

After a change here or in the files that this imports, run benchmarks/train_page_type.py.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING
from urllib.parse import unquote

from skitter._extract.head import meta_tags
from skitter._extract.json_ld import listed, read_json_ld, things_in
from skitter._extract.page_type.manuals import is_manual
from skitter._extract.page_type.structure import Structure
from skitter._extract.page_type.vocabulary import (
    CLASS_GROUPS,
    SCHEMA_GROUPS,
    URL_GROUPS,
    groups_of,
    words_in,
)

if TYPE_CHECKING:
    from turbohtml import Document

# The training set has too few pages with these to learn from, and they leave no doubt.
MANUAL_SIGNS = frozenset({"manual", "schema~documentation"})

_LONGEST_NAME = 200
_URL = re.compile(r"[^:]*:/*(?P<host>[^/?#]*)(?P<path>[^?#]*)\??(?P<query>[^#]*)")
# A language, or the name that a folder's own page goes by.
_NO_STEP = re.compile(r"[a-z]{2}[-_][a-zA-Z]{2,4}|en|de|fr|es|it|pt|nl|pl|ru|ja|ko|zh|us|index\.\w+|")


def signs_of(tree: Document, url: str) -> set[str]:
    structure = Structure(tree)
    return {
        *(["manual"] if is_manual(tree) else []),
        *_of_url(url),
        *_declared(tree),
        *_of_classes(structure.classes),
        *(sign for name, count in structure.counts.items() for sign in _at_least(name, count)),
    }


def is_blank(signs: set[str]) -> bool:
    """Less than a paragraph of text, and nothing that names a type. The sign of a group of words has a "~"."""
    return signs.isdisjoint(("text>=1", "og:article", "og:product")) and not any(
        "~" in sign for sign in signs
    )


def _at_least(name: str, count: int) -> Iterator[str]:
    """A sign for each power of two that the count reaches, so that near counts share most of theirs."""
    return (f"{name}>={1 << power}" for power in range(count.bit_length()))


def _words(place: str, words: Iterable[str], groups: dict[str, str]) -> Iterator[str]:
    for word in words:
        yield f"{place}:{word}"
        if word in groups:
            yield f"{place}~{groups[word]}"


def _of_url(url: str) -> Iterator[str]:
    parts = _URL.match(url)
    if parts is None:
        return
    steps = [step for step in unquote(parts["path"]).split("/") if not _NO_STEP.fullmatch(step)]
    *folders, last = steps or [""]
    stem = re.sub(r"\.[a-z]{3,5}$", "", last)
    slug = words_in(stem)
    # A longer name is a headline or a product's, and its words say nothing of the page's type.
    name = slug if len(slug) < 3 else []
    subdomains = [word for label in parts["host"].split(".")[:-2] for word in words_in(label)]
    places = [*subdomains, *(word for step in folders if len(words := words_in(step)) < 3 for word in words)]
    yield from _words("url.folder", places, URL_GROUPS)
    yield from _words("url.last", name, URL_GROUPS)
    yield from _words("url.key", re.findall(r"(?:^|&)(\w+)=", parts["query"].lower()), {})
    yield from (f"url~{group}" for group in groups_of(places + name, URL_GROUPS))
    yield f"url.depth={min(len(steps), 4)}"
    yield from _at_least("url.words", len(slug))
    if re.search(r"/(?:19|20)\d\d[-/]\d\d?[-/]", parts["path"]):
        yield "url.date"
    if re.search(r"\d{5}", last):
        yield "url.number"
    if stem != last:
        yield "url.extension"


def _declared(tree: Document) -> Iterator[str]:
    tags = meta_tags(tree)
    yield from (
        f"meta:{name}" for name in tags if name.startswith(("article:", "product:", "og:price", "author"))
    )
    yield from (f"og:{word}" for word in words_in(tags.get("og:type", "")[:_LONGEST_NAME]))
    yield from (f"generator:{word}" for word in words_in(tags.get("generator", "")[:_LONGEST_NAME])[:1])
    things = list(things_in(read_json_ld(tree)))
    types = [name for thing in things for name in listed(thing.get("@type")) if isinstance(name, str)]
    types += [element.attr("itemtype") or "" for element in tree.select("[itemtype]")]
    counts = Counter(name.strip().rpartition("/")[2] for name in types)
    for name, count in counts.items():
        # A listing declares each thing that it lists.
        yield from _words("schema" if count < 4 else "schema.many", [name], SCHEMA_GROUPS)


def _of_classes(classes: Counter[str]) -> Iterator[str]:
    uses: Counter[str] = Counter()
    for names, count in classes.items():
        for word in set(words_in(names[:_LONGEST_NAME])):
            uses[word] += count
    for word, count in uses.items():
        yield f"class:{word}"
        if count >= 6:
            yield f"class.many:{word}"
    for group, count in Counter(groups_of(uses, CLASS_GROUPS)).items():
        yield from _at_least(f"class~{group}", count)
