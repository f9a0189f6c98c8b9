"""Read a site's CSV files as Markdown tables: python examples/extractor_plugin.py URL"""

import csv
import io
import sys

import skitter


def read_table(source: skitter.Source) -> skitter.Extracted:
    text = source.body.decode(source.charset or "utf-8-sig")
    header, *rows = csv.reader(io.StringIO(text, newline=""))
    lines = [" | ".join(row) for row in (header, ["---"] * len(header), *rows)]
    return skitter.Extracted("\n".join(lines), metadata={"rows": len(rows)})


for page in skitter.crawl(sys.argv[1], extractor={"text/csv": read_table}):
    if page.content_type == "text/csv":
        print(f"{page.url} has {page.metadata['rows']} rows\n\n{page.markdown}")
