"""Where a URL that names an action is more likely a page about it: in a manual, a help centre or a blog."""

from __future__ import annotations

import re
from itertools import takewhile

from skitter._policy import action_words as words

_LOCALE = r"[a-z]{2}(?:[-_][a-zA-Z]{2,4})?"
_BACK_OFFICES = ("admin", "wpadmin", "administrator", "dashboard", "manage")
OWNERS = words.CARTS | {
    "account",
    "accounts",
    "user",
    "users",
    "profile",
    "auth",
    "session",
    "admin",
    "member",
}


def reading_folders(address: str) -> set[str]:
    """What shows that a URL with no query lies among documentation or articles. Empty if nothing does."""
    host, *folders = address.rstrip("/").split("/")[2:]
    name = folders.pop() if folders else ""
    if folders[-1:] == ["wiki"]:
        # Its articles have capitals, and its tools have none or a namespace.
        return {"wiki"} if not name.islower() and ":" not in name else set()
    if name == "sign_out" or folders[-1:] == ["accounts"]:
        return set()
    # Within an application's back office, "articles" and "docs" are records.
    found = set(takewhile(lambda name: name not in _BACK_OFFICES, map(_plain, folders))) & words.READING
    # A help centre's own sign-out is spelled as code, and an article's address spaces its words.
    if host.startswith(("help.", "support.")) and "-" in name:
        found.add("help")
    return found | {"docs"} if folders and host.startswith(("docs.", "developer.", "developers.")) else found


def _plain(folder: str) -> str:
    return folder.lower().replace("-", "")


def mounted_in(address: str, is_signed_in: bool = False) -> str | None:
    """The folder, such as `blog`, if the URL is where an application in it would keep its own tools."""
    host, *folders = address.lower().rstrip("/").split("/")[2:]
    name = folders.pop() if folders else ""
    folders = [_plain(each) for each in folders if each in words.READING or not re.fullmatch(_LOCALE, each)]
    if host.startswith(("help.", "support.")) and words.READING.isdisjoint(folders):
        folders.insert(0, "help")
    if len(folders) > 1 and folders[-1] in OWNERS:
        # A support desk has accounts. Anywhere else, /account/ and /auth/ are chapters.
        is_desk = (folders[-2] == "support" and "-" not in name) or (
            is_signed_in and folders[-2] in words.HELP
        )
        if is_desk or folders[-2] == "blog" or "." in name:
            folders.pop()
    if not folders or is_file(name) or not words.READING.isdisjoint(folders[:-1]):
        return None
    folder = folders[-1]
    return folder if folder == "blog" or folder in words.HELP or folder in words.MANUALS else None


def has_token(query: str) -> bool:
    """No article needs one."""
    return re.search(r"(?i)(?:^|&)[\w-]{0,40}(?:token|nonce|sid|key|csrf|sess\w{0,6})=", query) is not None


def is_file(address: str) -> bool:
    return (
        re.search(r"(?i)\.(?:html?|md|rst|txt|pdf|xml|js|css|py|c|h|java|png|svg|gif|jpe?g)$", address)
        is not None
    )
