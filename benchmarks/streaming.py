"""Time and memory of `skitter stream` on a huge JSON body and a huge XML body.

A loopback server makes each body as it sends it, and the records go to a pipe, so nothing touches the disk.
The run fails unless every record arrives, the first before the download ends, within the memory limit.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

from measure import COST, SKITTER, cost, note, require, row, run, table

MOST_MEMORY = 150_000_000
BLOCK = 1000
WORDS = "oak steel linen compact folding café outdoor R&D 茶碗 waterproof lamp table with and for the".split()  # noqa: SIM905

Product = dict[str, Any]


def product(rng: random.Random) -> Product:
    """An entry of a shop's feed. Its id is filled in as it is sent."""
    return {
        "id": "%d",
        "title": " ".join(rng.choices(WORDS, k=6)),
        "price": rng.randrange(100, 100_000) / 100,
        "stock": rng.randrange(500),
        "tags": rng.sample(WORDS, 3),
        "description": " ".join(rng.choices(WORDS, k=rng.randint(20, 100))),
    }


def as_json(item: Product) -> str:
    return json.dumps(item, ensure_ascii=False)


def as_xml(item: Product) -> str:
    fields = [(name, item[name]) for name in ("title", "price", "stock", "description")]
    fields += [("tag", tag) for tag in item["tags"]]
    inner = "".join(f"<{name}>{escape(str(value))}</{name}>" for name, value in fields)
    return f'<product id="{item["id"]}">{inner}</product>'


@dataclass(frozen=True)
class Format:
    write: Callable[[Product], str]
    start: bytes
    between: bytes
    end: bytes
    flags: tuple[str, ...]


FORMATS = {
    "json": Format(as_json, b'{"results": [', b",\n", b"]}", ("--path", "results.item")),
    "xml": Format(as_xml, b"<feed>", b"\n", b"</feed>", ("--path", "product")),
    "jsonl": Format(as_json, b"", b"\n", b"\n", ("--protocol", "jsonl")),
}


@dataclass
class Tally:
    """Both ends of one stream. Times are on time.monotonic's clock."""

    size: int = 0
    sent: int = 0
    sent_all_at: float = 0.0
    received: int = 0
    first_at: float = 0.0


def body(form: Format, size: int, tally: Tally) -> Iterator[bytes]:
    rng = random.Random(1)
    block = form.between.join(form.write(product(rng)).encode() for _ in range(BLOCK))
    while tally.size < size:
        lead = form.between if tally.sent else form.start
        piece = lead + block % tuple(range(tally.sent, tally.sent + BLOCK))
        tally.size += len(piece)
        tally.sent += BLOCK
        yield piece
    yield form.end
    tally.sent_all_at = time.monotonic()


def count_records(pipe: Path, tally: Tally) -> None:
    with pipe.open("rb", buffering=0) as records:
        while data := records.read(1 << 20):
            tally.first_at = tally.first_at or time.monotonic()
            tally.received += data.count(b"\n")


def measure(name: str, size: int, limit: float) -> None:
    form, tally = FORMATS[name], Tally()

    class Feed(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
            self.wfile.writelines(body(form, size, tally))

    with tempfile.TemporaryDirectory() as folder, HTTPServer(("127.0.0.1", 0), Feed) as server:
        os.mkfifo(pipe := Path(folder, "records.jsonl"))
        reader = threading.Thread(target=count_records, args=(pipe, tally), daemon=True)
        reader.start()
        threading.Thread(target=server.handle_request, daemon=True).start()
        command = (SKITTER, "stream", f"http://127.0.0.1:{server.server_port}/", *form.flags, "-o", pipe)
        result = run(command, folder=Path(folder), limit=limit).checked()
        reader.join()
    first, last = tally.first_at - result.started, tally.sent_all_at - result.started
    speed = f"{tally.size / 1e6 / result.seconds:.1f}"
    row(name, round(tally.size / 1e6), tally.received, *cost([result]), speed, f"{first:.2f}", f"{last:.2f}")
    require(tally.received == tally.sent, f"{tally.received:,} of {tally.sent:,} records arrived")
    require(
        first < last, "the first record came after the download ended; a small body fits in socket buffers"
    )
    require(result.memory < MOST_MEMORY, f"the peak is over {MOST_MEMORY / 1e6:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=1000, help="the size of each body (1000)")
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=["json", "xml"])
    parser.add_argument("--limit", type=float, default=600, help="seconds for one run (600)")
    options = parser.parse_args()
    columns = ("MB", "Records", *COST, "MB a second", "First record, s", "Download ends, s")
    table("A body parsed as it downloads", "Format", *columns)
    for name in options.formats:
        note(f"{name}: {options.megabytes:g} MB")
        measure(name, round(options.megabytes * 1e6), options.limit)


if __name__ == "__main__":
    main()
