"""Telling a mistyped href from one for another program, and from one that only looks like a link."""

from __future__ import annotations

import re

from skitter._model.urls import resolve

# A stored link is this and the href as written. As a scheme that is never requested, it keeps the href out of
# every queue: `http//host` alone would resolve, to a path.
BAD = "bad-url:"

_WEB = ("http", "https")
_IGNORED_ENDS = "".join(map(chr, range(0x21)))
_IGNORED_INSIDE = dict.fromkeys(map(ord, "\t\n\r"))
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*+):").match
_LOST_COLON = re.compile(r"([a-z]*+)([ ;:.,]*+)//").match
_BAD_START = re.compile(r"[:; ]++/|//https?:?//|/?$").match
_ONE_SLASH = re.compile(r"/(?![/\\])([^/?#]*+)").match
# The letters of "https" in a wrong number or order, or with another letter doubled.
_JUMBLED = re.compile(r"h++t++p*+s*+|h*+t++p++s*+|h++p++t++s*+|h(.)\1ps?").fullmatch
# A browser takes the host of `localhost:8000/`, and the drive of `C:\`, for a scheme.
_NO_SCHEME = re.compile(
    r"(?:localhost|[a-z0-9-]++(?:\.[a-z0-9-]++|(?!))++):\d{2,5}(?:[/?#]|$)|[a-z]:\\"
).match


def is_bad(href: str, base: str) -> bool:
    """Whether it does not parse, or is a typo. The schemes of other programs, such as `tel:`, are not judged."""
    text = href.strip(_IGNORED_ENDS).translate(_IGNORED_INSIDE).lower()
    if not (named := _SCHEME(text)):
        if (lost := _LOST_COLON(text)) and (_resembles_web(lost[1]) if lost[1] else ":" in lost[2]):
            return True
        return text.startswith(("//", "\\", "/\\")) and resolve(base, href) is None
    scheme, rest = named[1], text[named.end() :]
    if scheme not in _WEB:
        misspells_mailto = scheme != "mailto" and _is_within_one_edit(scheme, "mailto")
        return _resembles_web(scheme) or misspells_mailto or bool(_NO_SCHEME(text))
    # On a page of the same scheme, `http:/docs/` is a path. `http:/example.com/` was not meant as one.
    if (slash := _ONE_SLASH(rest)) and (not base.startswith(named[0]) or "." in slash[1] or ":" in slash[1]):
        return True
    return bool(_BAD_START(rest)) or resolve(base, href) is None


def is_hidden_email(url: str) -> bool:
    """Cloudflare puts this in place of a `mailto:`, and its script puts the address back."""
    return url.partition("#")[0].partition("?")[0].endswith("/cdn-cgi/l/email-protection")


def _resembles_web(word: str) -> bool:
    return (len(word) > 2 and bool(_JUMBLED(word))) or any(_is_within_one_edit(word, web) for web in _WEB)


def _is_within_one_edit(word: str, right: str) -> bool:
    """An edit adds, drops or changes a letter, or swaps two neighbours."""
    while word and right and word[0] == right[0]:
        word, right = word[1:], right[1:]
    swapped = word[1:2] + word[:1] + word[2:]
    return word[1:] in (right, right[1:]) or word == right[1:] or swapped == right
