"""examples/knowledge_base.py, against a PostgreSQL with pgvector."""

import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from support.command import rows
from support.needs import ROOT, absent
from support.services import Postgres
from support.web import Reply

MODEL = """
def embed(texts):
    with open("embedded", "a") as log:
        log.writelines(text.splitlines()[-1] + "\\n" for text in texts)
    return [[text.count(word) + 0.01 for word in ("green", "black", "white")] for text in texts]
"""


def test_only_changed_chunks_are_embedded_again(web):
    programs = (ROOT / ".cache" / "pgvector" / "bin").resolve()
    if not (programs / "initdb").exists():
        absent("PostgreSQL with pgvector in .cache/pgvector (see .ci/run)")
    Path("model.py").write_text(MODEL)

    def run(second):
        sections = f"<h2 id=one>One</h2><p>Sencha is green.</p><h2 id=two>Two</h2><p>{second}</p>"
        web.file("/", f"<main>{sections}</main><nav><a href=/old>Old</a></nav>", "text/html")
        Path("embedded").write_text("")
        command = [
            sys.executable,
            ROOT / "examples/knowledge_base.py",
            web.url,
            server.url,
            "model:embed",
            "white",
        ]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": "."})
        assert done.returncode == 0, done.stderr
        return [hit["link"] for hit in rows(done)], Path("embedded").read_text().splitlines()

    with closing(Postgres(programs=programs)) as server:
        server.start()
        web.page("/old", text="Silver needle is white.")
        links, embedded = run("Assam is black.")
        assert links[0] == web.origin + "/old" and len(embedded) == 4
        web.replies("/old", Reply(404))
        links, embedded = run("Shou mei is white.")
        assert links == [web.url + "#two", web.url + "#one"]
        assert embedded == ["Shou mei is white.", "white"]
