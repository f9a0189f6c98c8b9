"""Finished crawls for a later release to refresh. Run it with a release's Python and a new folder:

PYTHONPATH=tests python tests/release/finished_crawls.py RELEASE/.venv/bin/python tests/release/finished/NAME
"""

import gzip
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from support.web import Reply, Web

FINISHED = Path(__file__).resolve().with_name("finished")
# Reached through a proxy, so that the stored URLs hold no port.
SITE = "http://teas.example/"
NAMES = ("token", "edited", "retitled", "tagged", "feed")
PROSE = "<p>This tea is picked by hand in the spring, and dried slowly over a low fire for three days.</p>"
# Release 1.0 wrote other Markdown for each of these.
MARKUP = '<pre class="brush: python">boil()</pre><p>Water is H<sub>2</sub>O.</p>'
FEED = """<feed><!-- {token} --><entry><title>Harvest</title>
<content type="xhtml"><div><img src="/leaf.png" alt="Leaf"/></div></content></entry></feed>"""


def serve(proxy, token, edited=(), retitled=()):
    """Every body holds `token`, apart from that of the one page with an ETag."""
    for name in NAMES[:-1]:
        title = f"{name}, renamed" if name in retitled else name
        price = f"<p>A tin costs {7 if name in edited else 5} crowns.</p>"
        hidden = "" if name == "tagged" else f"<input type=hidden value={token}>"
        body = f"<title>{title}</title><article><h1>{name}</h1>{PROSE * 3}{MARKUP}{price}{hidden}</article>"
        proxy.replies(SITE + name, _tagged(body) if name == "tagged" else Reply(body=body))
    proxy.file(SITE + "feed", FEED.format(token=token), "application/atom+xml")


def _tagged(body):
    tag = '"dear"' if "7 crowns" in body else '"cheap"'
    return lambda seen: (
        Reply(304) if seen.headers["If-None-Match"] == tag else Reply(200, {"ETag": tag}, body)
    )


def crawl(python, state, proxy, flag, **options):
    serve(proxy, token=1)
    words = [
        *(SITE + name for name in NAMES),
        flag,
        "--delay",
        "0",
        "--state",
        state,
        "--proxy",
        proxy.origin,
    ]
    subprocess.run(
        [python, "-m", "skitter", "crawl", *words], check=True, stdout=subprocess.DEVNULL, **options
    )


def main(python, folder):
    folder.mkdir(parents=True)
    for flag in ("--bodies", "--no-bodies"):
        with closing(Web()) as proxy, tempfile.TemporaryDirectory() as scratch:
            crawl(python, state := f"{scratch}/crawl.skitter", proxy, flag)
            with closing(sqlite3.connect(state)) as connection:
                connection.execute("VACUUM INTO ?", [whole := f"{scratch}/whole"])
            (folder / f"{flag[2:]}.sqlite.gz").write_bytes(gzip.compress(Path(whole).read_bytes()))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
