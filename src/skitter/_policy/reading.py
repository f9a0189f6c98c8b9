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
    names = takewhile(
        lambda name: name not in _BACK_OFFICES, (folder.lower().replace("-", "") for folder in folders)
    )
    found = set(names) & words.READING
    return found | {"docs"} if folders and host.startswith(("docs.", "developer.", "developers.")) else found


def mounted_in(address: str) -> str | None:
    """The folder, such as `blog`, if the URL is where an application in it would keep its own tools."""
    *folders, name = address.lower().rstrip("/").split("/")[2:]
    folders = [
        folder for folder in folders[1:] if folder in words.READING or not re.fullmatch(_LOCALE, folder)
    ]
    # Anywhere else, /account/ and /auth/ are chapters.
    if len(folders) > 1 and folders[-1] in OWNERS and (folders[-2] == "blog" or "." in name):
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
