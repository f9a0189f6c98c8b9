"""Links that do something when they are requested: sign out, buy or delete."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from itertools import groupby
from urllib.parse import unquote

from skitter._policy import action_words as words


def letters_of(text: str) -> str:
    """Without case, accents, digits, spaces and punctuation."""
    return "".join(filter(str.isalpha, unicodedata.normalize("NFKD", text.lower().replace("\u0131", "i"))))


_SIGNS_OUT, _BUYS, _DELETES = "signs out", "adds to a cart", "deletes"
# In a URL these are as often a subject: an article on going out, or on cancelling a registration.
_ONLY_LABELS = {"keluar", "abmeldung", "signoff", "trash", "sil", "poista", "remover", "apagar", "خروج"}
_NAMES = {
    name: action
    for action, phrases in (
        (_SIGNS_OUT, (*words.SIGN_OUT, "deconnection", "destroysession", "killsession")),
        (_BUYS, (*words.BUY, "addcart", "cartadd", "basketadd", "addbasket")),
        (_DELETES, (*words.DELETE, "del", "loeschen", "removefromcart", "removefrombasket", "clearcart")),
    )
    for name in map(letters_of, phrases)
    if name not in _ONLY_LABELS
}
_THINGS = ("item", "post", "comment", "account", "user", "file", "entry", "record", "product", "id")
_NAMES |= {verb + thing: _DELETES for verb in ("delete", "remove") for thing in _THINGS}
_SIGN_OUT_NAME = re.compile(
    r"(?:do|wp|users?|account|member|customer|admin|auth|sso|saml|oidc|ajax|app|j?(?:spring)?security|specialuser)?"
    r"(?:logout|signout|logoff)(?:user|action|servlet|handler|now|all)?"
).fullmatch
_CARTS = frozenset({"cart", "basket", "bag", "shoppingcart", "wishlist", "warenkorb", "panier", "carrito"})
_OWNERS = _CARTS | {"account", "accounts", "user", "users", "profile", "auth", "session", "admin", "member"}
_COMMANDS = frozenset({"action", "act", "a", "do", "op", "cmd", "command", "mode", "task", "func", "event"})
_ROUTES = frozenset({"route", "r", "page", "p", "mainpage", "controller", "module", "view", "go"})
_FILE = re.compile(r"\.(?:html?|md|rst|txt|pdf|xml|js|css|py|c|h|java|png|svg|gif|jpe?g)$", re.I).search
_HANDLER = re.compile(r"(?:\.(?:php\d?|aspx?|ashx|jspa?|jsf|do|action|cgi|pl|cfm|x?html?))?(?:;.*)?", re.I)
_ID = re.compile(r"\d+|(?=.*\d)[\da-f-]{8,40}", re.I).fullmatch
_MOST_PARTS = 40


def _starts(names: Iterable[str], length: int) -> str:
    """A pattern for the first letters of any name. As a tree, it takes one branch for each letter."""
    branches = []
    for letter, group in groupby(sorted(names), key=lambda name: name[0]):
        rests = [name[1:] for name in group]
        branches.append(letter + (f"[-_+]?{_starts(rests, length - 1)}" if length > 1 and all(rests) else ""))
    return f"(?:{'|'.join(branches)})"


@cache
def _hint(before: str) -> re.Pattern[str]:
    names = [name for name in _NAMES if name.isascii()] + ["add", "out", "end"]
    return re.compile(before + _starts(names, 4))


_in_path = _hint("/").search


def action_in(url: str) -> str | None:
    """What the URL itself says that it does. It is asked of every new link, so it must be quick."""
    low = url.lower()
    if "?" in low:
        if not (_hint("[/?&=;.]").search(low, 8) or "out" in low or "off" in low or "%" in low):
            return None
    elif not (_in_path(low, 8) or "out" in low or "off" in low or "%" in low):
        return None
    address, _, query = url.partition("#")[0].partition("?")
    parts = [part for part in address.split("/")[3:] if part][-_MOST_PARTS:]
    if query and (found := _in_query(query, _name_of(parts[-1]) if parts else "")):
        return f"{found[1][:60]} in its query {found[0]}"
    found = _in_parts(parts, bool(query), is_reading(address))
    return f"{found[1][:60]} in its path {found[0]}" if found else None


def is_reading(address: str) -> bool:
    """Whether a URL with no query lies among documentation or articles."""
    host, *folders = address.rstrip("/").split("/")[2:]
    name = folders.pop() if folders else ""
    if folders[-1:] == ["wiki"]:
        # Its articles have capitals, and its tools have none or a namespace.
        return not name.islower() and ":" not in name
    if name == "sign_out" or folders[-1:] == ["accounts"]:
        return False
    return not words.READING.isdisjoint(map(str.lower, folders)) or (
        host.startswith(("docs.", "developer.", "developers.")) and bool(folders)
    )


def is_file(address: str) -> bool:
    return _FILE(address) is not None


def is_id(part: str) -> bool:
    return _ID(part) is not None


def _name_of(part: str) -> str:
    name = re.split("[.;]", part, maxsplit=1)[0]
    is_plain = (
        len(part) < 400 and _HANDLER.fullmatch(part, len(name)) and not re.search(r"\d\d", unquote(name))
    )
    return letters_of(unquote(name)) if is_plain else ""


def _action_named(name: str) -> str | None:
    return _NAMES.get(name) or (_SIGNS_OUT if _SIGN_OUT_NAME(name) else None)


def _in_parts(parts: list[str], has_query: bool, reading: bool) -> tuple[str, str] | None:
    before = ""
    for at, part in enumerate(parts):
        name, rest = _name_of(part), parts[at + 1 : at + 3]
        action = _action_named(name)
        if before in _CARTS and name in ("add", "additem", "addproduct"):
            action = _BUYS
        elif (before, name) in (("session", "end"), ("session", "destroy"), ("sign", "out"), ("log", "out")):
            action = _SIGNS_OUT
        if action and not (reading and not (has_query and ".php" in part)):
            is_owned = before in _OWNERS
            # Not a date or a version, as in /2024/05/delete and /15/delete.
            follows_id = at > 1 and is_id(parts[at - 1]) and not is_id(parts[at - 2])
            ends = not rest or is_id(rest[0]) or before in _CARTS or rest[0].startswith(("uenc", "all"))
            if is_file(parts[-1]) and not has_query:
                acts = action == _SIGNS_OUT and not rest and (at == 0 or is_owned)
            elif action == _DELETES:
                has_object = has_query or is_owned or follows_id or (bool(rest) and is_id(rest[0]))
                acts = ends and has_object
            else:
                acts = ends and not (at > 1 and is_id(parts[at - 1]) and is_id(parts[at - 2]))
            if acts:
                return action, unquote(part)
        before = name
    return None


def _in_query(query: str, script: str) -> tuple[str, str] | None:
    for pair in re.split("[&;]", query, maxsplit=_MOST_PARTS)[:_MOST_PARTS]:
        written, _, value = unquote(pair[:200]).partition("=")
        key, action = letters_of(written), None
        if key in _COMMANDS:
            name = letters_of(value.rpartition(".")[2])
            action = _BUYS if name == "add" and script in _CARTS else _action_named(name)
        elif key in _ROUTES or (key == "q" and "/" in value) or (key == "title" and ":" in value):
            parts = value.split("/")
            found = _in_parts(parts, len(parts) > 1 and "&" in query, is_reading(f"x://x/{value}"))
            action = found[0] if found else None
        elif value.lower() not in ("0", "false", "no", "off"):
            action = _BUYS if key == "add" and script in _CARTS else _action_named(key)
            # A bare word may be a search, and "del" is also Spanish for "from".
            if action == _DELETES and not (is_id(value) or (value and key not in ("del", "excluir"))):
                action = None
        if action:
            return action, unquote(pair[:200])
    return None
