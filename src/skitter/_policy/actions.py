"""Links that do something when they are requested: sign out, buy or delete."""

from __future__ import annotations

import re
from urllib.parse import unquote

from skitter._policy import action_words as words
from skitter._policy.action_words import CARTS, letters_of
from skitter._policy.reading import OWNERS, has_token, is_file, mounted_in, reading_folders
from skitter._policy.wiki_names import SPECIAL_NAMESPACES

_SIGNS_OUT, _BUYS, _DELETES = "signs out", "adds to a cart", "deletes"
# In a URL these are as often a subject: an article on going out, or on cancelling a registration.
_ONLY_LABELS = {
    "keluar",
    "abmeldung",
    "signoff",
    "trash",
    "sil",
    "poista",
    "remover",
    "apagar",
    "iesire",
    "kilepes",
    "desconexion",
    "خروج",
}
_NAMES = {
    name: action
    for action, names in (
        (_SIGNS_OUT, (*words.SIGN_OUT.values(), "deconnection", "destroysession", "killsession")),
        (_BUYS, (*words.BUY.values(), "addcart", "cartadd", "basketadd", "addbasket", "tobasket")),
        (_BUYS, ("addproducttocart", "checkoutadd")),
        (
            _DELETES,
            (*words.DELETE.values(), "del", "loeschen", "removefromcart", "removefrombasket", "clearcart"),
        ),
        (_DELETES, [name for it in words.THINGS for name in (f"delete{it}", f"remove{it}", f"{it}delete")]),
    )
    for name in names
    if name not in _ONLY_LABELS
}
# Few URLs get past `may_name_action`, so these patterns are left for `re` to compile when one does.
_SIGN_OUT_NAME = (
    r"(?:do|my|wp|users?|account|member|customer|admin|auth|sso|saml|oidc|ajax|app|j?(?:spring)?security)?"
    r"(?:logout|signout|logoff)(?:user|action|servlet|handler|now|all|default)?"
)
_HANDLER = r"(?i)(?:\.(?:php\d?|aspx?|ashx|jspa?|jsf|do|action|cgi|pl|cfm|json|x?html?))?(?:;.*)?"
_COMMAND = r"\w*action|act|a|do|op|cmd|command|mode|task|func|fnc|event|dispatch"
# Too common to tell of anything but signing out.
_SWITCHES = frozenset({"method", "m", "type", "logintype", "auth", "login", "account", "session"})
_DELETING = r"trash(?:post|comment|item)?|delete(?!d)\w+"
_ROUTES = frozenset({"route", "r", "page", "p", "mainpage", "controller", "module", "view", "go"})
# These say how a page is shown or was reached, and name nothing to act on.
_IDLE = (
    r"(?i)(?:(?:utm_\w+|ref|source|from|lang|language|locale|hl|view|\w*tab|v|version|highlight)=[^&]*&?)*"
)
_ITEM = r"(?i)(?:^|&)(?:id|pid|aid|sku|(?:product|item)s?_?id|id_product)=\w"
_WRITINGS = ("questions", "news", "posts", "stories", "threads")
_MOST_PARTS = 40

_OTHER_NAMES = (*CARTS, "session", "add", "buynow", "buy", "trash")
# Names such as "articledelete" are left to their telling part, as they start like common folders.
_STARTS = frozenset(
    f"{start[:at]}{gap}{start[at:]}"[:5]
    for start in {
        name[:5]
        for name in (*_NAMES, *_OTHER_NAMES)
        if name.isascii() and not ("delete" in name or "logout" in name or "signout" in name)
    }
    for at in (2, 3, 4)
    for gap in ("", "-", "_", "+")
)
_starts_in = re.compile(r"[/?&=;.:]([a-z][a-z_+-]{2,4})").findall


def may_name_action(path: str) -> bool:
    """A quick test, asked of every new link. `path` is any part of a URL from a slash on."""
    low = path.lower()
    if "%" in low or "delete" in low or not _STARTS.isdisjoint(_starts_in(low)):
        return True
    return ("out" in low or "off" in low) and ("log" in low or "sign" in low)


def action_in(url: str, is_signed_in: bool = False) -> str | None:
    """What the URL itself says that it does."""
    if not may_name_action(url[url.find("/", 8) :]):
        return None
    address, _, query = url.partition("#")[0].partition("?")
    if query and (found := _in_query(query, _name_of(address.rstrip("/").rpartition("/")[2]))):
        return f"{found[1][:60]} in its query {found[0]}"
    found = _in_path(address, "" if re.fullmatch(_IDLE, query[:400]) else query, is_signed_in)
    return f"{found[1][:60]} in its path {found[0]}" if found else None


def is_id(part: str) -> bool:
    return re.fullmatch(r"(?i)\d+|(?=.*\d)[\da-f-]{8,40}", part) is not None


def _name_of(part: str) -> str:
    namespace, _, title = unquote(part[:400]).partition(":")
    if title and namespace in SPECIAL_NAMESPACES:
        return "logout" if _action_named(letters_of(title)) == _SIGNS_OUT else ""
    name = part.partition(".")[0].partition(";")[0]
    is_plain = len(part) < 400 and re.fullmatch(_HANDLER, part[len(name) :])
    return letters_of(unquote(name)) if is_plain and not re.search(r"\d\d", unquote(name)) else ""


def _action_named(name: str, before: str = "") -> str | None:
    if before in CARTS and name in words.ADD:
        return _BUYS
    if before in CARTS and name in ("clear", "empty"):
        return _DELETES
    if (before, name) in (("session", "end"), ("session", "destroy"), ("sign", "out"), ("log", "out")):
        return _SIGNS_OUT
    return _NAMES.get(name) or (_SIGNS_OUT if re.fullmatch(_SIGN_OUT_NAME, name) else None)


def _in_path(address: str, query: str, is_signed_in: bool = False) -> tuple[str, str] | None:
    parts = [part for part in address.split("/")[3:] if part][-_MOST_PARTS:]
    names = ["", *map(_name_of, parts)]
    for at, part in enumerate(parts):
        action = _action_named(names[at + 1], names[at])
        # In capitals, it is a code such as an airport's.
        if (
            action
            and part != "DEL"
            and _is_in_place(action, parts, at, names[at], query)
            and not _is_subject(action, address, parts, at, query, is_signed_in)
        ):
            return action, unquote(part)
    return None


def _is_in_place(action: str, parts: list[str], at: int, before: str, query: str) -> bool:
    """Whether the word stands where a command would: at the end, or beside what it acts on."""
    rest, is_owned = parts[at + 1 :], before in OWNERS
    if is_file(parts[-1]) and not query:
        return action == _SIGNS_OUT and not rest and (at == 0 or is_owned)
    if rest and not (is_id(rest[0]) or before in CARTS or rest[0].startswith(("uenc", "all"))):
        if action == _BUYS:
            return is_id(rest[-1])
        # What follows is a token, a step or the name of an identity provider.
        is_detail = re.fullmatch(r"(?=.*\d)[^\W_]{12,}|confirm|now|sso|saml", rest[0])
        return action == _SIGNS_OUT and bool(is_detail or (is_owned and len(rest) == 1 and rest[0].isalpha()))
    # Not a date or a version, as in /2024/05/delete and /15/delete.
    ids = [is_id(part) for part in parts[at - 2 : at]] if at > 1 else []
    if action != _DELETES:
        return ids != [True, True]
    is_of_record = ids == [False, True] or (
        at > 1 and parts[at - 2][:-1] in words.THINGS and "-" in parts[at - 1]
    )
    return bool(query) or is_owned or is_of_record or (bool(rest) and is_id(rest[0]))


def _is_subject(action: str, address: str, parts: list[str], at: int, query: str, is_signed_in: bool) -> bool:
    """Whether the URL is that of a page about the action."""
    # A forum's topic, by its title and number.
    if at and parts[at - 1] == "t" and at + 1 < len(parts):
        return True
    # A question or a story, by its number and title.
    if action == _SIGNS_OUT and at > 1 and is_id(parts[at - 1]) and parts[at - 2] in _WRITINGS:
        return True
    folders = reading_folders(address)
    if not folders or has_token(query) or (query and ".php" in parts[at]):
        return False
    if action == _SIGNS_OUT:
        folder = mounted_in(address, is_signed_in)
        # An article's address spaces its words. A manual may well have a page "logout", and seldom a session.
        is_code = re.fullmatch(_SIGN_OUT_NAME, parts[at].lower().partition(".")[0].replace("_", ""))
        is_tool = is_signed_in or (is_code and (folder in words.HELP or query or "." in parts[at]))
        return not (folder == "blog" or (folder and is_tool))
    # A number beside it may be a manual's version, a help article's id or a blog's year.
    follows_id = at > 1 and is_id(parts[at - 1]) and not re.fullmatch(r"20[0-4]\d", parts[at - 1])
    has_object = follows_id or re.search(_ITEM, query) or (at + 1 < len(parts) and is_id(parts[-1]))
    owner = parts[at - 1 - follows_id]
    is_record = folders <= words.COLLECTIONS or owner.removesuffix("s") in words.THINGS or owner in CARTS
    return not (has_object and is_record)


def _in_query(query: str, script: str) -> tuple[str, str] | None:
    for pair in re.split("[&;]", query, maxsplit=_MOST_PARTS)[:_MOST_PARTS]:
        written, _, value = unquote(pair[:200]).partition("=")
        key, action = letters_of(written), None
        if re.fullmatch(_COMMAND, key):
            name = letters_of(value.rpartition(".")[2])
            action = _action_named(name, script) or _action_named(letters_of(value))
            # With no product, it is an estate agent's list.
            if name in ("buy", "buynow", "addproduct") and key == "action" and re.search(_ITEM, query):
                action = _BUYS
            elif name == "deleteall" or (re.fullmatch(_DELETING, name) and re.search(r"=\d", query)):
                action = _DELETES
            elif name == "signoff":
                action = _SIGNS_OUT
        elif written == "_method":
            action = _DELETES if value.lower() == "delete" else None
        elif key in _SWITCHES:
            action = _SIGNS_OUT if re.fullmatch(_SIGN_OUT_NAME, value.lower()) else None
        elif key in _ROUTES or (key == "q" and "/" in value) or (key == "title" and ":" in value):
            found = _in_path(f"x://x/{value}", query if "/" in value and "&" in query else "")
            action = found[0] if found else None
        elif value.lower() not in ("0", "false", "no", "off"):
            action = _action_named(key, script)
            # A bare word may be a search, and "del" is also Spanish for "from".
            if action == _DELETES and not (is_id(value) or (value and key not in ("del", "excluir"))):
                action = None
        if action:
            return action, unquote(pair[:200])
    return None
