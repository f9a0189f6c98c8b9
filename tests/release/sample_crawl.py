"""The crawl that is kept of each state format. Run it to write formats/N/ for the current one:

    PYTHONPATH=tests python tests/release/sample_crawl.py

It is the sample site, scraped, refreshed once after an edit, and stopped with URLs still queued.
"""

import json
import shutil
import sqlite3
import subprocess
import tempfile
import threading
from contextlib import chdir, closing, contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import skitter
from skitter._model.fields import KINDS
from skitter._store.schema import FORMAT
from support.services import Postgres

FORMATS = Path(__file__).resolve().with_name("formats")
SITE = Path(__file__).resolve().parents[2] / "examples" / "site"
# Reached through a proxy, so that the stored URLs hold no port.
SEED = "http://teas.example/"
SCRAPING = {"each": ".product", "select": ["name=h2::text", "price=.price::text"]}


@contextmanager
def serve(folder):
    """Yields the options that reach the site, and the URLs that are asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=folder)

        def do_GET(self):
            asked.append(self.path)
            self.path = self.path.removeprefix(SEED[:-1])
            super().do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield {"proxy": f"http://127.0.0.1:{server.server_port}", "delay": 0}, asked
        finally:
            server.shutdown()


def contents(state):
    """Every kind of row that a state holds."""
    found = {}
    with skitter.open(state) as stored, tempfile.TemporaryDirectory() as folder:
        for kind in KINDS:
            stored.export(kind, path := Path(folder, f"{kind}.json"))
            found[kind] = json.loads(path.read_text())
        found["html"] = [page.html for page in stored.pages()]
    return found


def make(state):
    site = Path(shutil.copytree(SITE, "site"))
    with serve(site) as (options, _):
        skitter.crawl(SEED, state=state, depth=1, host_concurrency=1, **SCRAPING, **options).run()
        home = site / "index.html"
        home.write_text(home.read_text().replace("</h1>", "</h1><p>The shop is shut for the harvest.</p>"))
        subprocess.run(["touch", "-d", "+1 minute", home], check=True)
        skitter.refresh(state=state, **options).run()
        pages = skitter.crawl(state=state, **options).run().pages
        skitter.crawl(state=state, depth=None, max_pages=pages + 1, **options).run()


def main():
    folder, postgres = FORMATS / str(FORMAT), Postgres()
    folder.mkdir(parents=True)
    postgres.start()
    with closing(postgres), tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        make("crawl.skitter")
        with closing(sqlite3.connect("crawl.skitter")) as connection:
            connection.execute("VACUUM INTO ?", [str(folder / "state.sqlite")])
        skitter.copy("crawl.skitter", database := postgres.new_database())
        dump = ["pg_dump", "--no-owner", "--no-privileges", "--inserts", database]
        lines = subprocess.check_output(dump, text=True).splitlines(keepends=True)
        kept = (line for line in lines if line.strip() and not line.startswith(("--", "\\")))
        (folder / "state.sql").write_text("".join(kept))
        (folder / "contents.json").write_text(json.dumps(contents("crawl.skitter"), indent=1) + "\n")


if __name__ == "__main__":
    main()
