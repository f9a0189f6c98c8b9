"""Every command: its help, its flags and its module. Nothing heavy is imported until one runs."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable, Iterable
from importlib import import_module
from itertools import groupby
from typing import Any, NamedTuple

from skitter._model.errors import UsageError
from skitter._model.wording import suggest
from skitter._settings import values
from skitter._settings.declaration import Setting
from skitter._settings.settings import SETTINGS

_STATE = ("state", "name", "config")
_LOGGING = ("quiet", "verbose", "log_format")
_RUNNING = ("Scope", "Pace", "Identity", "Requests", "Content", "Rendering", "Limits", "Output", "sitemaps")
_SENDING = (
    *("user_agent", "contact", "header", "user", "cookie", "cookie_jar", "proxy", "proxy_file", "timeout"),
    *("connect_timeout", "low_speed", "retries", "retry_delay", "max_size", "cacert", "capath", "insecure"),
    *("proxy_cacert", "proxy_insecure", "resolve", "allow_private", "max_bandwidth", "max_redirects"),
)
# What a service's operator may set for all of its jobs.
SERVING = (
    *("data", "config", "key_file", "sitemaps", "Pace", "Identity", "Limits", *_LOGGING),
    *(setting.name for setting in SETTINGS.values() if setting.group == "Scope" and setting.name != "next"),
    *(name for name in _SENDING if name not in ("header", "user", "cookie", "cookie_jar")),
    *("whole_page", "extractor", "media", "render", "wait_for", "scroll", "tabs", "browser", "keep_changes"),
)
_MOVED_PACKS = "bodies_at", "Where the crawl's packs are now, if they were moved."
_STORED = "state", "The crawl: a SQLite file or a postgresql:// URL. Default: the only *.skitter file here."


class Command(NamedTuple):
    summary: str
    examples: str
    # Names of settings, or of whole groups of them.
    settings: tuple[str, ...]
    # A module of this package. Its `NAME_arguments(parser)` adds what is not a setting, and its
    # `run_NAME(arguments, settings)` returns the exit code. It may have `refuse_flag(command, word)`, to
    # explain a flag that the command does not take.
    module: str
    # Settings that have no default here, each with the help that fits this command.
    without_default: tuple[tuple[str, str], ...] = ()
    # The settings that `--help` shows first, before the groups of the others. With none, it has one list.
    common: tuple[str, ...] = ()

    def load(self) -> Any:
        return import_module(f"{__package__}.{self.module}")

    @property
    def own_settings(self) -> list[Setting]:
        own = {s.name: s for s in SETTINGS.values() if s.name in self.settings or s.group in self.settings}
        for name, text in self.without_default:
            own[name] = own[name]._replace(default=False if own[name].default is False else None, help=text)
        return list(own.values())


COMMANDS = {
    "crawl": Command(
        "Start a crawl, or continue it",
        """skitter crawl https://docs.python.org/3/ -o docs.jsonl
        skitter crawl https://shop.example/ --each .tea --select name=h2 -o teas.csv
        skitter crawl -i seeds.txt --state postgresql://db/crawl""",
        ("State", "Seeds", *_RUNNING, "min_revisit", "max_revisit", "keep_changes"),
        "running",
        common=(
            *("output", "fields", "max_pages", "depth", "scope", "include", "exclude", "delay", "render"),
            *("each", "select", "input", "state", "fresh"),
        ),
    ),
    "get": Command(
        "Print one page or document as Markdown",
        """skitter get https://example.com/report.pdf
        skitter get https://example.com/ --render always --fields title,links""",
        (
            *("config", "fields", "whole_page", "each", "select", "extractor", "media", "format"),
            *("links", "webhook_secret"),
            *("Requests", "Identity", "Rendering", "Pace", "Limits", *_LOGGING),
        ),
        "get",
        common=("fields", "select", "whole_page", "links", "render", "header"),
    ),
    "refresh": Command(
        "Revisit a crawl, and output what is new, changed or gone",
        """skitter refresh -o changes.jsonl
        skitter refresh --watch --max-revisit 1d --fields change,url,diff""",
        (*_STATE, "lease", "key_file", *_RUNNING, "Refresh"),
        "running",
        (_STORED,),
        common=("output", "fields", "due", "watch", "min_revisit", "max_revisit", "item_key", "state"),
    ),
    "check": Command(
        "Find broken links, and the pages that hold them",
        """skitter check https://example.com/
        skitter check https://example.com/ --fragments -o broken.csv
        skitter check https://example.com/ --accept 403,500-599 -o junit.xml""",
        ("State", "Seeds", *_RUNNING, "Checking"),
        "running",
        common=("output", "fragments", "accept", "exclude", "depth", "delay", "fresh"),
    ),
    "export": Command(
        "Write rows from a stored crawl, with no network",
        """skitter export pages --unique --strip-template -o site/
        skitter export chunks --chunk-size 1000 -o 'chunks.sqlite?sync=true'
        skitter export changes --since 7d -f csv
        skitter export items --select 'heading=h1::text'""",
        (
            *_STATE,
            "fields",
            "whole_page",
            "chunk_size",
            "each",
            "select",
            *("parse", "parse_timeout", "parse_memory", "processes"),
            "item_key",
            "bodies_at",
            "Checking",
            "output",
            "format",
            "links",
            "save_files",
            "webhook_secret",
            *_LOGGING,
        ),
        "stored",
        (
            _STORED,
            _MOVED_PACKS,
            ("parse", "Run this function on the stored pages, and write its items."),
            ("item_key", "Items with one value in this field are one item."),
            ("save_files", "Save each stored file that is not an HTML page, as it is."),
        ),
        common=("output", "format", "fields", "state"),
    ),
    "search": Command(
        "Search the pages of a stored crawl",
        """skitter search 'retry after'
        skitter search '"exactly once" cursor' --json""",
        (*_STATE, "bodies_at", *_LOGGING),
        "search",
        (_STORED, _MOVED_PACKS),
    ),
    "status": Command(
        "Show a crawl's counts and progress", "skitter status --json", _STATE, "stored", (_STORED,)
    ),
    "explain": Command(
        "Say why a URL was or was not fetched",
        "skitter explain https://example.com/missing",
        _STATE,
        "stored",
        (_STORED,),
    ),
    "copy": Command(
        "Copy a crawl, such as from SQLite to PostgreSQL",
        "skitter copy docs.skitter postgresql://db/crawls --name docs",
        ("name", "fresh", "bodies_at", *_LOGGING),
        "stored",
        (
            ("fresh", "Replace the crawl that TO holds."),
            (
                "bodies_at",
                "Where the copy keeps its bodies; none: in its state. Default: as the original does.",
            ),
        ),
    ),
    "report": Command(
        "Write a report on a crawl, as one HTML page",
        "skitter report -o report.html",
        (*_STATE, "bodies_at"),
        "stored",
        (_STORED, _MOVED_PACKS),
    ),
    "stream": Command(
        "Read records from SSE, a WebSocket, or a huge JSON or XML body",
        """skitter stream https://example.com/events --max-items 100
        skitter stream wss://example.com/feed --send '{"subscribe": "trades"}'
        skitter stream https://example.com/big.json --path results.item -o big.csv""",
        (
            *_STATE,
            "fresh",
            "Streams",
            "max_time",
            *_SENDING,
            "fields",
            "output",
            "format",
            "webhook_secret",
            *_LOGGING,
        ),
        "running",
        (
            (
                "state",
                "A SQLite file or a postgresql:// URL, so that the next run goes on from the last event.",
            ),
            ("timeout", "Longest time for one connection."),
            ("max_size", "Most decoded bytes from one connection."),
            ("fresh", "Discard the stored stream and start over."),
            ("allow_private", "Follow redirects to private and loopback addresses."),
        ),
        common=("output", "fields", "path", "send", "max_items", "max_time", "state"),
    ),
    "serve": Command(
        "Take scrapes and crawls over HTTP, by Firecrawl's v2 API",
        """skitter serve
        skitter serve --listen 0.0.0.0:3002 --api-key "$KEY" --max-pages 50000""",
        (*SERVING, "listen", "api_key", "webhook_secret"),
        "serving",
        (
            ("listen", "Where to listen. Any address but loopback needs --api-key. Default: 127.0.0.1:3002."),
            ("allow_private", "Let callers reach private and loopback addresses, with webhooks too."),
            (
                "key_file",
                "The key that seals jobs' headers and cookies. Default: ~/.local/state/skitter/key.",
            ),
            ("rate", "Requests a second, for all jobs and scrapes together."),
            ("max_pages", "Most pages in one job."),
            ("max_time", "Longest time for which one job runs."),
        ),
        common=("listen", "api_key", "data", "allow_private", "max_pages", "delay", "render"),
    ),
    "mcp": Command(
        "Offer scrape, map, crawl and search to a language model, by MCP",
        """skitter mcp
        skitter mcp --data ~/crawls --max-pages 2000 --render auto""",
        tuple(name for name in SERVING if name != "keep_changes"),
        "serving",
        (
            (
                "data",
                "Where the crawls are kept. Default: the first free folder in ~/.local/state/skitter/mcp.",
            ),
            ("allow_private", "Let the model reach private and loopback addresses."),
            ("key_file", "The key that seals URLs with a secret. Default: ~/.local/state/skitter/key."),
            ("rate", "Requests a second, for all crawls and scrapes together."),
            ("max_pages", "Most pages in one crawl."),
            ("max_time", "Longest time for which one crawl runs."),
        ),
        common=("data", "allow_private", "max_pages", "delay", "render"),
    ),
    "plan": Command(
        "Estimate the time, bandwidth, disk and machines for a crawl",
        """skitter plan --pages 1e9 --days 30
        skitter plan --pages 1e7 --machines 2 --state pilot.skitter""",
        (*_STATE, "delay", "host_concurrency", "ip_concurrency", "concurrency", "rate", "max_bandwidth"),
        "plan",
        (("state", "A pilot crawl to take measurements from: a SQLite file or a postgresql:// URL."),),
    ),
    "url": Command(
        "Show the parts of a URL",
        """skitter url 'https://example.com/search/?q=green+tea'
        skitter url --base https://example.com/a/b ../c --json""",
        (),
        "url",
    ),
    "completion": Command(
        "Print a completion script for bash, zsh or fish",
        'eval "$(skitter completion bash)"',
        (),
        "completion",
    ),
}


def add_flags(parser: argparse.ArgumentParser, command: Command) -> None:
    settings = {setting.name: setting for setting in command.own_settings}
    for name in command.common or list(settings):
        _add_flag(parser.add_argument, settings.pop(name))
    for title, members in groupby(settings.values(), lambda setting: setting.group):
        group = parser.add_argument_group(title.lower())
        for setting in members:
            _add_flag(group.add_argument, setting)


def _add_flag(add: Callable[..., object], setting: Setting) -> None:
    flags = [*filter(None, [setting.short]), setting.flag]
    shared = {"dest": setting.name, "default": argparse.SUPPRESS}
    text = setting.help.replace("%", "%%").removesuffix(".")
    if setting.read is not values.switch:
        shown = "" if setting.default in (None, ()) else f". Default: {setting.default}"
        action = "append" if setting.repeatable else "store"
        add(*flags, action=action, metavar=setting.metavar, help=text + shown, **shared)
    elif setting.default is False:
        add(*flags, action="store_true", help=text, **shared)
        # Undoes what the state or a config file has turned on.
        add(f"--no-{setting.flag[2:]}", action="store_false", help=argparse.SUPPRESS, **shared)
    else:
        shown = ". Default: on" if setting.default else ""
        add(*flags, action=argparse.BooleanOptionalAction, help=text + shown, **shared)


def from_environment(settings: Iterable[Setting]) -> dict[str, Any]:
    """A repeatable setting takes one value a line."""
    variables = {setting.variable: setting for setting in SETTINGS.values()}
    variables |= {f"SKITTER_NO_{s.name.upper()}": s for s in SETTINGS.values() if s.read is values.switch}
    wanted, found = {setting.name for setting in settings}, {}
    for name, text in os.environ.items():
        if not name.startswith("SKITTER_") or not text:
            continue
        if name not in variables:
            # Only a near miss is a mistake: other programs may use this prefix for their own ends.
            if hint := suggest(name[8:], [known[8:] for known in variables], 0.8):
                raise UsageError(f"unknown setting {name}", hint.replace("mean ", "mean SKITTER_"))
        elif (setting := variables[name]).name in wanted:
            try:
                value = setting.value_of(text.splitlines() if setting.repeatable else text)
            except UsageError as error:
                raise UsageError(str(error).replace(setting.flag, name, 1)) from None
            found[setting.name] = value if name == setting.variable else not value
    return found
