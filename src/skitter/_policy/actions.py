"""Links that do something when they are requested: sign out, buy or delete."""

from __future__ import annotations


def action_in(url: str) -> str | None:
    """What the URL itself says that it does. It is asked of every new link, so it must be quick."""
    return None
