"""What the user's files, variables and seeds gave. None of it is ever stored."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(repr=False)
class Secrets:
    # The proxies for "http" and "https" URLs, and the entries of no_proxy.
    proxies: dict[str, list[str]] = field(default_factory=dict)
    no_proxy: list[str] = field(default_factory=list)
    cookie_lines: list[str] = field(default_factory=list)
    cookie_header: str = ""
    sign_in_url: str | None = None
    logins_by_origin: dict[str, str] = field(default_factory=dict)
