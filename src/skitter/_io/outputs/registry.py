"""From an `-o` argument to an output. Nothing is created or contacted until the output is opened."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import Any, NamedTuple

from skitter._io.outputs.options import Options, file_options, url_options
from skitter._io.outputs.paths import STDOUT, check_file, check_folder, is_stream
from skitter._io.outputs.replacing import replacing
from skitter._model.delivery import Destination, Output
from skitter._model.errors import UsageError
from skitter._model.fields import DEFAULT_FIELDS, KEY_FIELDS, PAGE_KINDS, UnlinkedFields
from skitter._model.server_urls import check_credentials
from skitter._model.text import printable, redact
from skitter._model.wording import suggest
from skitter._settings.settings import Settings

PLUGIN_GROUP = "skitter.outputs"


@dataclass(frozen=True, slots=True)
class ChosenOutput:
    """An output, and what its exporter must know. `label` holds no secret and names the output's cursor."""

    output: Output
    label: str
    shared: bool
    needs_exchange: bool
    fields: Sequence[str] | None
    # It takes unverified links beside the broken ones, each row with the field `unverified`.
    is_test_report: bool = False
    # For a format that fills one file: the same output, at another path.
    at_path: Callable[[str], Output] | None = None
    kind: str = ""
    # How it is kept in step with the crawl, if it is: as a "table", as a "folder", or by "messages".
    sync: str | None = None
    # Each kind of row gets a table or a queue of its own there.
    has_room_for_more: bool = False
    # The name of its format or scheme, unless it is a plugin.
    format: str = ""

    @property
    def is_folder(self) -> bool:
        return self.format == "folder"

    @property
    def is_table(self) -> bool:
        return self.format in _TABLES

    @property
    def is_llms(self) -> bool:
        return self.format in _LLMS

    @contextmanager
    def as_a_whole(self) -> Iterator[Output]:
        """The output, for writing in one go. A file takes its place only once it is complete."""
        if self.at_path is None:
            yield self.output
        else:
            with replacing(self.label) as path:
                yield self.at_path(path)


class _Format(NamedTuple):
    maker: str
    options: tuple[Any, ...] = ()
    kinds: tuple[str, ...] | None = None
    needs: tuple[str, ...] = ()
    binary: bool = False


_DOCUMENTS = ("pages", "changes")
_FILES = {
    "jsonl": _Format("json:JsonLines"),
    "jsonl.gz": _Format("json:JsonLines", ("gz",), binary=True),
    "jsonl.zst": _Format("json:JsonLines", ("zst",), binary=True),
    "json": _Format("json:JsonArray"),
    "csv": _Format("csv:Csv", (",",)),
    "tsv": _Format("csv:Csv", ("\t",)),
    "parquet": _Format("parquet:Parquet", binary=True),
    "warc": _Format("warc:Warc", (None,), ("pages",), binary=True),
    "warc.gz": _Format("warc:Warc", ("gz",), ("pages",), binary=True),
    "junit": _Format("junit:JUnit", kinds=("broken",)),
    "llms": _Format("llms:Llms", (False,), ("pages",), ("url", "title", "description", "digest")),
    "llms-full": _Format(
        "llms:Llms", (True,), ("pages",), ("url", "title", "description", "digest", "markdown")
    ),
    "sqlite": _Format("sqlite:SqliteTable"),
    "folder": _Format("folder:Folder", kinds=_DOCUMENTS, needs=("url", "markdown")),
}
_OTHER_EXTENSIONS = {"ndjson": "jsonl", "sqlite3": "sqlite", "db": "sqlite"}
_SERVERS = {
    "postgresql": _Format("postgres:PostgresTable"),
    "redis": _Format("redis:RedisStream"),
    "kafka": _Format("kafka:KafkaTopic"),
    "amqp": _Format("amqp:AmqpQueue"),
}
_OTHER_SCHEMES = {"postgres": "postgresql", "rediss": "redis", "amqps": "amqp"}
_LLMS = ("llms", "llms-full")
_LLMS_FILE = re.compile(r"(?:^|[/._-])(llms(?:-full)?)\.txt$", re.IGNORECASE)
_WEBHOOKS = ("http", "https")
_TABLES = ("sqlite", "postgresql")
_SYNCED_AS = {
    **dict.fromkeys(_TABLES, "table"),
    **dict.fromkeys(("redis", "kafka", "amqp", "webhook"), "messages"),
    "folder": "folder",
}
_SCHEME = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]*)://")

FORMATS = tuple(_FILES)


def options_of(target: str) -> Options:
    """Skitter's own parameters in an `-o` argument."""
    scheme = _SCHEME.match(target)
    if scheme is None:
        return file_options(target)
    name = scheme[1].lower()
    return url_options(target, is_shared_query=_OTHER_SCHEMES.get(name, name) not in _SERVERS)


def choose_output(
    destination: Destination, format: str | None = None, settings: Settings | None = None
) -> ChosenOutput:
    """The output for a target that takes no `?rows=` or `?sync=`."""
    options = options_of(destination.target)
    if options.rows or options.sync:
        raise UsageError(
            f"?{'sync' if options.sync else 'rows'}= does not apply to this command",
            "it is for the outputs of crawl, refresh and export",
        )
    return output_for(options, destination.kind, destination.fields, format, settings or Settings())


def output_for(
    options: Options, kind: str, fields: Sequence[str] | None, format: str | None, settings: Settings
) -> ChosenOutput:
    """`format` overrides a file's extension; a server's scheme always decides."""
    if options.sync and kind not in PAGE_KINDS:
        raise UsageError(f"?sync=true is for pages, items and chunks, not {kind}", "leave it out")
    destination = Destination(options.target, kind, fields)
    if scheme := _SCHEME.match(options.target):
        chosen = _choose_server(destination, scheme[1].lower(), options, settings)
    else:
        chosen = _choose_file(destination, format and format.lower().lstrip("."), options)
    if settings.links == "none" and chosen.fields and (kind == "chunks" or "markdown" in chosen.fields):
        return replace(chosen, fields=UnlinkedFields(chosen.fields))
    return chosen


def names_llms(options: Options, format: str | None) -> bool:
    """Whether an output is llms.txt or llms-full.txt, which hold pages whatever the command."""
    if _SCHEME.match(options.target) or options.target.endswith("/"):
        return False
    return format.lower().lstrip(".") in _LLMS if format else bool(_LLMS_FILE.search(options.target))


def files_output(settings: Settings) -> ChosenOutput | None:
    """The output for --save-files."""
    if settings.save_files is None:
        return None
    from skitter._io.outputs.saved_files import SavedFiles

    if settings.save_files in ("", STDOUT) or _SCHEME.match(settings.save_files):
        raise UsageError("--save-files writes only to a folder on this machine", "give it a path")
    path = os.path.abspath(os.path.expanduser(settings.save_files))
    check_folder(path)
    return ChosenOutput(SavedFiles(path), path, False, True, ("url",), kind="files")


def refuse_local_links(links: str | None, outputs: Sequence[ChosenOutput] = ()) -> None:
    if links == "local" and not any(chosen.is_folder for chosen in outputs):
        raise UsageError(
            "--links local needs a folder of Markdown files",
            "add -o FOLDER/ to crawl, refresh or export pages, or use --links keep",
        )


def refuse_repeats(outputs: Sequence[ChosenOutput]) -> None:
    if len({(chosen.label, chosen.has_room_for_more and chosen.kind) for chosen in outputs}) < len(outputs):
        raise UsageError("the same output is named twice")


def _choose_server(
    destination: Destination, scheme: str, options: Options, settings: Settings
) -> ChosenOutput:
    url = scheme + destination.target[len(scheme) :]
    destination = replace(destination, target=url)
    if scheme in _WEBHOOKS and scheme not in _plugins():
        from skitter._io.outputs.webhook import label_of

        webhook = _Format("webhook:Webhook", (settings.webhook_secret, settings.cacert))
        return _build("webhook", webhook, destination, label_of(url), True, options)
    check_credentials(url)
    name = _OTHER_SCHEMES.get(scheme, scheme)
    if name not in _SERVERS and name not in _plugins():
        raise _unknown(f"no output speaks {scheme}://", scheme, [*_SERVERS, *_WEBHOOKS, *_plugins()])
    return _build(name, _SERVERS.get(name), destination, redact(url), True, options)


def _choose_file(destination: Destination, format: str | None, options: Options) -> ChosenOutput:
    target, table = options.target, options.table
    if not target or "\0" in target:
        raise UsageError(f"the output {target!r} is not a path", "name a file, or - for stdout")
    path = STDOUT if target in (STDOUT, "/dev/stdout") else os.path.abspath(os.path.expanduser(target))
    name = "folder" if target.endswith("/") else format or _format_of(path)
    name = _OTHER_EXTENSIONS.get(name, name)
    known = _FILES.get(name)
    if known is None and name not in _plugins():
        raise _unknown(f"there is no output format {name!r}", name, [*FORMATS, *_plugins()])
    if table is not None and not (name == "sqlite" and table and table.isprintable()):
        raise UsageError(
            f"{printable(f'{target}?table={table}')} names no table in a SQLite file",
            "write FILE.sqlite?table=NAME",
        )
    if known and name == "sqlite":
        known = known._replace(options=(table or destination.kind,))
    if name in ("folder", "sqlite", "parquet") and is_stream(path):
        raise UsageError(f"the {name} format cannot go to a pipe or a terminal", "give -o a path")
    if name == "folder":
        check_folder(path)
    else:
        check_file(path, binary=known is not None and known.binary)
    label = f"{path}?table={table}" if table else path
    return _build(name, known, replace(destination, target=path), label, False, options)


def _format_of(path: str) -> str:
    filename = os.path.basename(path).lower()
    if llms := _LLMS_FILE.search(filename):
        return llms[1]
    for name in (*_FILES, *_OTHER_EXTENSIONS):
        if filename.endswith(f".{name}"):
            return name
    if is_stream(path):
        return "jsonl"
    for name in _plugins():
        if filename.endswith(f".{name}"):
            return name
    # After the plugins, since one may write other XML.
    if filename.endswith(".xml"):
        return "junit"
    if os.path.isdir(path):
        raise UsageError(f"{printable(path)} is a folder", "end it with / to get one Markdown file a page")
    extension = filename.partition(".")[2]
    raise _unknown(
        f"cannot tell the format of {printable(path)} from its name", extension, [*FORMATS, *_plugins()]
    )


def _build(
    name: str, known: _Format | None, destination: Destination, label: str, shared: bool, options: Options
) -> ChosenOutput:
    kind, synced_as = destination.kind, known and _SYNCED_AS.get(name)
    if options.sync and not synced_as:
        raise UsageError(
            f"?sync=true cannot keep {'stdout' if label == STDOUT else printable(label)} current",
            "sync a SQLite or PostgreSQL table, a FOLDER/, a queue or a webhook",
        )
    if known is None:
        return ChosenOutput(
            _load_plugin(name)(destination), label, shared, False, destination.fields, kind=kind
        )
    if known.kinds and kind not in known.kinds:
        held = "the broken links of check or export broken" if name == "junit" else " or ".join(known.kinds)
        raise UsageError(
            f"the {name} format holds {held}, not {kind}",
            "write them to a .jsonl, .csv, .parquet or .sqlite file",
        )
    needs = (KEY_FIELDS[kind],) if name in _TABLES and kind in KEY_FIELDS else known.needs
    # A consumer could not tell otherwise which chunks are out of date.
    is_synced = (
        options.sync if options.sync is not None else synced_as == "messages" and options.rows == "chunks"
    )
    sync = synced_as if is_synced else None
    needs_exchange = name.startswith("warc")
    fields = ("url",) if needs_exchange else destination.fields or DEFAULT_FIELDS.get(kind)
    if name in _LLMS:
        fields = needs
    if fields is not None:
        fields = tuple(dict.fromkeys((*fields, *needs)))
    make = resolve_name(f"{__package__}.{known.maker}")
    if is_test_report := name == "junit":
        fields = None

    def at_path(target: str) -> Any:
        # An upsert and a delete have different fields.
        own = None if sync == "messages" else fields
        return make(replace(destination, target=target, fields=own), *known.options)

    is_one_file = not shared and name not in ("sqlite", "folder")
    output = at_path(destination.target)
    return ChosenOutput(
        output,
        label,
        shared,
        needs_exchange,
        fields,
        is_test_report,
        at_path if is_one_file else None,
        kind,
        sync,
        has_room_for_more=name in (*_TABLES, "redis", "amqp")
        and not re.search("[?&](table|stream|queue)=", label),
        format=name,
    )


def _plugins() -> dict[str, Callable[[], Any]]:
    from importlib.metadata import entry_points

    return {point.name.lower().lstrip("."): point.load for point in entry_points(group=PLUGIN_GROUP)}


def _load_plugin(name: str) -> Any:
    try:
        return _plugins()[name]()
    except Exception as error:
        raise UsageError(
            f"the output plugin {name!r} does not load: {error}", "reinstall or remove its package"
        ) from error


def _unknown(message: str, asked: str, choices: Iterable[str]) -> UsageError:
    names = list(choices)
    near = suggest(asked, names)
    listed = f"choose from {', '.join(names)}"
    return UsageError(message, f"{near} Otherwise {listed}" if near else listed)
