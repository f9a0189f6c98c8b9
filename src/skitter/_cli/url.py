"""`skitter url`."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

import skitter
from skitter._model.text import printable
from skitter._model.urls import with_scheme
from skitter._settings.settings import Settings


def url_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "urls", nargs="+", metavar="URL", help="https if it has no scheme and there is no --base"
    )
    parser.add_argument("--base", metavar="URL", help="Resolve relative URLs against this one")
    parser.add_argument("--json", action="store_true", help="Print JSON, one line for each URL")


def run_url(arguments: Namespace, settings: Settings) -> int:
    base = arguments.base and with_scheme(arguments.base)
    parsed = [skitter.parse_url(url if base else with_scheme(url), base) for url in arguments.urls]
    print(
        *(json.dumps(asdict(parts)) if arguments.json else _table(parts) for parts in parsed),
        sep="\n" if arguments.json else "\n\n",
    )
    return 0


def _table(parts: skitter.ParsedURL) -> str:
    rows = [(name, str(value)) for name, value in asdict(parts).items() if value and name != "params"]
    rows += [("param", f'{name} = "{value}"') for name, value in parts.params]
    return "\n".join(f"{name:<11}{printable(value)}" for name, value in rows)
