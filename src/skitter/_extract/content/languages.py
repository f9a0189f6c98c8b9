"""The language that a code block's markup names. Nothing is guessed from the code."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import islice

from turbohtml import Element

from skitter._extract.content.nodes import has_more_children

_NAME = r"([A-Za-z][\w+#-]{0,29})"
_DECLARED = re.compile(
    rf"(?:^|\s)(?:language-|lang[-:]|brush:\s*|mw-highlight-lang-|highlight-(?:source|text)-){_NAME}(?![^\s;:])"
)
# These prefixes have other uses, so they count only with a known language or a generator's class.
_HINTED = re.compile(
    rf"(?:^|\s)(?:highlight|src|source|code|syntax|sh|hljs|type|enlighter-l)[-_]{_NAME}(?!\S)"
)
_HINTING_CLASSES = frozenset({"notranslate", "src"})
_KNOWN = frozenset(
    """bash c c# c++ clojure cmake console cpp cs csharp css dart diff dockerfile elixir erlang fortran go
    graphql groovy haskell hs html ini java javascript js json jsx julia kotlin kt latex lisp lua makefile
    markdown matlab md mermaid nginx objc ocaml perl php powershell py pycon python python3 r rb rs ruby rust scala
    scheme scss sh shell sql swift toml ts tsx typescript vb xml yaml yml zsh""".split()  # noqa: SIM905
)
_NONE = frozenset(
    {"default", "none", "text", "txt", "plain", "plaintext", "nohighlight", "undefined", "auto"}
)
_HUMAN = re.compile(r"[a-z]{2}(?:[-_][a-z]{2,4})?")
_ATTRIBUTES = (
    *("data-lang", "data-language", "data-code-language", "data-enlighter-language", "data-tagsearch-lang"),
    *("language", "lang", "syntax"),
)
_WRAPPERS = frozenset({"div", "figure", "code", "span", "pre", "table", "tbody", "tr", "td"})


def language_of(block: Element) -> str:
    """From the block, its <code> or its wrappers, whichever is nearest; "" if there is none."""
    places = [block, *islice(block.iter_elements("code"), 1)]
    for wrapper in islice(block.ancestors, 8):
        # One with many children is a part of the page, and not of this block.
        if not isinstance(wrapper, Element) or wrapper.tag not in _WRAPPERS or has_more_children(wrapper, 12):
            break
        places.append(wrapper)
    for place in places:
        if name := _in_classes((place.attr("class") or "")[:500]) or _in_attributes(place):
            return "" if name in _NONE else name
    return ""


def is_language(label: str) -> bool:
    return label.lower() in _KNOWN or label.lower() in _NONE


def _in_attributes(element: Element) -> str:
    if settings := element.attr("data-syntaxhighlighter-params"):
        return _in_classes(settings[:500])
    for attribute in _ATTRIBUTES:
        if (value := element.attr(attribute)) and re.fullmatch(_NAME, value) and not _is_human(value.lower()):
            return value.lower()
    return ""


@lru_cache(maxsize=1024)
def _in_classes(classes: str) -> str:
    names = classes.lower().split()
    for name in _DECLARED.findall(classes):
        if not _is_human(name.lower()):
            return str(name.lower())
    for name in _HINTED.findall(classes.lower()):
        if name in _KNOWN or not _HINTING_CLASSES.isdisjoint(names):
            return str(name)
    # Pandoc and highlight.js write any language bare, after their own class.
    if len(names) == 2 and names[0] in ("sourcecode", "hljs") and re.fullmatch(r"[a-z0-9]+", names[1]):
        return names[1]
    return next((name for name in names if name in _KNOWN), "")


def _is_human(name: str) -> bool:
    return name not in _KNOWN and _HUMAN.fullmatch(name) is not None
