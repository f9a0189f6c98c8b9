"""Where a few lines of script send the browser, if they do so plainly: to a fixed URL, on no condition."""

from __future__ import annotations

import re
from collections.abc import Iterator

LONGEST_SCRIPT = 4096
# Seconds. A page that waits longer before it leaves is there to be read.
LONGEST_WAIT = 10

_STRING = r"""(?:"(?:[^"\\\n]|\\.|(?!))*+"|'(?:[^'\\\n]|\\.|(?!))*+'|`[^`$\\]*+`)"""
# Most crawls need none of these patterns, so they are left for `re` to compile at their first use.
# An unclosed string or comment takes the rest, which keeps the time linear.
_TOKEN = rf"""(?s){_STRING}|(?://|<!--)[^\n]*+|/\*.*?(?:\*/|\Z)|["'`].*|[\w$.]++|\s++|."""
_WINDOW = r"(?:(?:window|document|self|top|parent)\.){0,2}"
_KEPT = rf"""\s?\+\s?(?:{_WINDOW}location\.(?:hash|search)|\({_WINDOW}location\.(?:hash|search) ?\|\| ?["']{{2}}\))"""
_TARGET = rf"""(?:{_WINDOW}location\.origin ?\+ ?(?=["'`]/))?({_STRING}|[\w$]++)(?:{_KEPT}|(?!))*+"""
_GOES = (
    rf"(?:return )?{_WINDOW}location(?:(?:\.href)? ?= ?{_TARGET}|\.(?:replace|assign) ?\( ?{_TARGET},?\s?\))"
)
_OPENS = rf"(?:return !?|void ?\(? ?|(?:var |let |const )?[\w$]++ ?= ?)?{_WINDOW}open ?\( ?{_TARGET} ?[,)]"
_DEFINES = rf"(?:var |let |const )?([\w$]++) ?= ?({_STRING}$)?"
_FUNCTION = r"(?:function ?\w*+ ?\(\w*+\) ?|\(\w*+\) ?=> ?)"
_SOON = rf"(?s){_WINDOW}setTimeout ?\( ?(?:{_FUNCTION}(.*)|({_STRING}) ?), ?(\d{{1,9}}) ?\)"
_ON_LOAD = (
    rf"""(?s)(?:{_WINDOW}onload ?= ?|{_WINDOW}addEventListener\( ?["'](?:load|DOMContentLoaded)["'], ?"""
    r"|(?:\$|jQuery)(?:\(document\)\.ready)?\(|\()"
    rf"{_FUNCTION}(\{{.*\}})[ ()]*+"
)
_ESCAPE = r"(?s)\\(?:u([\da-fA-F]{4})|x([\da-fA-F]{2})|(.))"
_GOES_ON = ("&", "|", "?", ":", "=", "+", ",", ">", "else")
_HAS_BODY = ("if", "else", "for", "while")


def destination_of(script: str, opens: bool = False, depth: int = 0) -> str | None:
    """With `opens`, a new window counts too."""
    if len(script) > LONGEST_SCRIPT or depth > 3 or not ("location" in script or "open" in script):
        return None
    known: dict[str, str | None] = {}
    for statement in _statements(script):
        if goes := re.fullmatch(_GOES, statement) or (opens and re.match(_OPENS, statement)):
            target = goes[goes.lastindex or 1]
            return _value_of(target) if target[0] in "\"'`" else known.get(target)
        inner = None
        if (soon := re.fullmatch(_SOON, statement)) and int(soon[3]) <= 1000 * LONGEST_WAIT:
            inner = _value_of(soon[2]) if soon[2] else soon[1]
        elif loads := re.fullmatch(_ON_LOAD, statement):
            inner = loads[1]
        elif defines := re.match(_DEFINES, statement):
            known[defines[1]] = defines[2] and _value_of(defines[2])
        elif re.search(r"\b(?:return|location)\b", statement) and statement.startswith(
            ("return", *_HAS_BODY)
        ):
            # What follows is only the other branch.
            return None
        if inner and (
            found := destination_of(inner.strip().removeprefix("{").removesuffix("}"), opens, depth + 1)
        ):
            return found
    return None


def clicked_destination(code: str) -> str | None:
    """Of an `onclick`, or of a `javascript:` URL."""
    found = destination_of(re.sub(r"(?i)^\s*javascript:", "", code), opens=True)
    return found if found and not found.startswith("#") else None


def _statements(script: str) -> Iterator[str]:
    """Those at the top level, without comments, and with one space or line break for any run of them."""
    tokens: list[str] = []
    depth, is_awaiting_body = 0, False
    for token in re.findall(_TOKEN, script):
        if token.startswith(("//", "/*", "<!--")):
            continue
        ends_line = token.isspace() and "\n" in token
        if tokens and not depth and (token == ";" or (ends_line and not is_awaiting_body)):
            yield "".join(tokens).strip()
            tokens, is_awaiting_body = [], False
        elif not token.isspace():
            depth = max(0, depth + (token in "([{") - (token in ")]}"))
            tokens += [token] if tokens or token != ";" else []
            is_awaiting_body = token in _GOES_ON or (token == ")" and tokens[0] in _HAS_BODY)
        elif tokens and not tokens[-1].isspace():
            tokens.append("\n" if ends_line and tokens[-1] not in "({," and depth else " ")
    if tokens:
        yield "".join(tokens).strip()


def _value_of(literal: str) -> str:
    text = re.sub(_ESCAPE, lambda m: m[3] or chr(int(m[1] or m[2], 16)), literal[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
