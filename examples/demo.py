"""Serve the sample site on loopback, and run a few commands on it."""

import shlex
import subprocess
import sys
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

COMMANDS = (
    "crawl {url} -o pages.jsonl",
    "export pages --fields url,title -f csv",
    "search 'green tea' -n 2",
    "export items --each .product --select name=h2::text --select price=.price::text",
    "export broken",
    "refresh --delay 0",
)


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def main() -> None:
    handler = partial(QuietHandler, directory=str(Path(__file__).parent / "site"))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, tempfile.TemporaryDirectory() as folder:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for command in COMMANDS:
            line = command.format(url=f"http://127.0.0.1:{server.server_port}/")
            print(f"\n$ skitter {line}", flush=True)
            subprocess.run([sys.executable, "-m", "skitter", *shlex.split(line)], cwd=folder, check=True)
        server.shutdown()


if __name__ == "__main__":
    main()
