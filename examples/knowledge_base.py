"""Keep a site's chunks and their embeddings current in PostgreSQL with pgvector, and ask a question.

python knowledge_base.py https://docs.example/ postgresql://localhost/kb my_model:embed "How do I log in?"

`embed` is your own function. It takes a list of texts, and returns a list of numbers for each.
"""

import json
import pkgutil
import sys

import psycopg

import skitter

site, database, function, *questions = sys.argv[1:]
embed = pkgutil.resolve_name(function)


def vectors(texts):
    return [json.dumps([float(number) for number in vector]) for vector in embed(texts)]


output = f"{database}{'&' if '?' in database else '?'}rows=chunks&sync=true"
settings = {"state": "knowledge-base.skitter", "output": output}
summary = skitter.crawl(site, **settings).run()
if summary.complete and not summary.new_pages:
    summary = skitter.refresh(**settings).run()
if summary.problem or summary.undelivered:
    sys.exit(summary.problem or summary.undelivered[0])

with psycopg.connect(database, autocommit=True) as db:
    db.execute("CREATE EXTENSION IF NOT EXISTS vector")
    db.execute("ALTER TABLE chunks ADD COLUMN IF NOT EXISTS embedding vector")
    db.execute("CREATE INDEX IF NOT EXISTS chunks_to_embed ON chunks (id) WHERE embedding IS NULL")

    # Other text means another id, and so a new row. Every other row keeps its embedding.
    while rows := db.execute("SELECT id, text FROM chunks WHERE embedding IS NULL LIMIT 64").fetchall():
        ids, texts = zip(*rows, strict=True)
        pairs = zip(vectors(list(texts)), ids, strict=True)
        db.cursor().executemany("UPDATE chunks SET embedding = %s::vector WHERE id = %s", pairs)

    for question in questions:
        nearest = "SELECT link, headings FROM chunks ORDER BY embedding <=> %s::vector LIMIT 3"
        for link, headings in db.execute(nearest, vectors([question])):
            print(json.dumps({"link": link, "headings": headings}))
