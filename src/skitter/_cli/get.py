"""`skitter get`: pages as Markdown, or as records, in the order of their URLs."""

from __future__ import annotations

import gc
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, TypeAlias

from skitter._api.configure import configure
from skitter._api.get import get_all, page_or_error, refuse_local
from skitter._cli.logs import log, start_logging
from skitter._extract.page import Page
from skitter._model.errors import FetchError, UsageError
from skitter._model.fields import choose_fields, page_fields_among, refuse_unselected, selected_names
from skitter._model.records import Visit
from skitter._model.text import printable, redact
from skitter._settings.settings import Settings

Write: TypeAlias = Callable[[Page, Sequence[bytes]], None]

_MARKDOWN = ("md", "markdown", "txt")


def get_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "urls", nargs="+", metavar="URL", help="A page or document; https if it has no scheme"
    )
    # Not the `output` setting: a config file's outputs are a crawl's, and must not be overwritten.
    parser.add_argument(
        "-o", "--output", dest="target", metavar="FILE", default="-", help="Where it goes. Default: stdout"
    )


def run_get(arguments: Namespace, settings: Settings) -> int:
    gc.disable()
    refuse_local(getattr(arguments, "links", None))
    settings = configure(settings, {})
    start_logging(settings)
    urls, target, selected = arguments.urls, arguments.target, selected_names(settings.select)
    kind = "items" if settings.select or settings.each else "pages"
    fields = choose_fields(kind, settings.fields)
    refuse_unselected(settings.fields, selected)
    of_page = (fields or ()) if kind == "pages" else page_fields_among(settings.fields, selected)
    named = (settings.format or target.rpartition(".")[2]).lower()
    if named in _MARKDOWN or (named == "-" and kind == "pages" and settings.fields in ((), ("markdown",))):
        of_page, writer = ("markdown",), _markdown(target, names_each=len(urls) > 1)
    else:
        writer = _records(target, settings, kind, fields, of_page)
    ended: dict[int, Visit] = {}
    succeeded: list[bool] = []

    def deliver(place: int, visit: Visit) -> None:
        gc.enable()
        ended[place] = visit
        while len(succeeded) in ended:
            succeeded.append(_write(ended.pop(len(succeeded)), settings, write))

    with writer as write:
        get_all(urls, settings, of_page, deliver)
    return 0 if all(succeeded) else 1


def _write(visit: Visit, settings: Settings, write: Write) -> bool:
    try:
        page = page_or_error(visit, settings)
    except FetchError as error:
        log.error("%s", error, extra={"hint": error.hint})
        return False
    assert visit.parsed is not None
    if visit.parsed.script_built:
        log.warning("%s looks script-built; try --render auto", page.url)
    elif settings.select or settings.each:
        from skitter._analysis.items import never_matched

        for note in never_matched(settings, {*visit.parsed.matched, "--next"}):
            log.warning("%s", note.replace("any page", page.url))
        if visit.detail:
            log.warning("%s: %s", page.url, visit.detail)
    elif visit.detail:
        log.warning("%s: %s", page.url, visit.detail)
    write(page, visit.parsed.items)
    return True


@contextmanager
def _markdown(target: str, names_each: bool) -> Iterator[Write]:
    """A file is written at the end, so that a failure leaves an older one alone."""
    texts: list[str] = []
    if target != "-":
        from skitter._io.outputs.paths import check_file

        check_file(target := os.path.abspath(os.path.expanduser(target)), binary=False)

    def write(page: Page, _: Sequence[bytes]) -> None:
        text = page.markdown.rstrip("\n") + "\n"
        if not page.markdown:
            log.warning("%s has no text", page.url)
        if names_each:
            text = f"<!-- {redact(page.url)} -->\n\n{text}\n"
        if target != "-":
            texts.append(text)
            return
        if sys.stdout.isatty():
            text = "\n".join(printable(line.expandtabs()) for line in text.split("\n"))
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()

    yield write
    if texts:
        with open(target, "w", encoding="utf-8") as file:
            file.writelines(texts)


@contextmanager
def _records(
    target: str, settings: Settings, kind: str, fields: Sequence[str] | None, of_page: Sequence[str]
) -> Iterator[Write]:
    import json

    from skitter._analysis.log import page_record
    from skitter._io.outputs.registry import choose_output
    from skitter._model.delivery import Destination, Record

    chosen = choose_output(
        Destination(target, kind, fields), settings.format, Settings(webhook_secret=settings.webhook_secret)
    )
    if chosen.is_llms:
        raise UsageError("llms.txt describes a whole site", "write it with crawl or export pages")
    records: list[Record] = []
    run = os.urandom(8).hex()

    def write(page: Page, items: Sequence[bytes]) -> None:
        if kind == "pages":
            records.append(
                page_record(page, f"{run}-{len(records)}", chosen.fields or (), chosen.needs_exchange)
            )
        for item in items:
            row: dict[str, Any] = (page.to_dict(*of_page) if of_page else {}) | json.loads(item)
            records.append(Record(f"{run}-{len(records)}", {name: row.get(name) for name in fields or row}))

    yield write
    if records:
        with chosen.as_a_whole() as output, closing(output):
            output.open(None)
            output.write(records)
