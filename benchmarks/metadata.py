"""Accuracy of `headline`, `metadata.published` and `page_type` on WCXB. docs/metadata.md has the method.

python benchmarks/metadata.py [--peers]
"""

import argparse
import gzip
import json
import re
from pathlib import Path

import turbohtml

from skitter._extract.headline import headline_of
from skitter._extract.metadata import read_metadata
from skitter._extract.page_type import page_type_of

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
SETS = ("extract_wcxb_train", "extract_wcxb_dev")
RENAMED_TYPES = {"collection": "listing", "service": "other"}


def by_skitter(html, url):
    tree = turbohtml.parse(html, positions=False)
    return headline_of(tree, url), read_metadata(tree, url)["published"], page_type_of(tree, url)


def by_trafilatura(html, url):
    from trafilatura import extract_metadata

    found = extract_metadata(html, url)
    return found.title, found.date, None


def by_turbohtml(html, url):
    from turbohtml.extract import DateExtraction, dates

    found = dates(html, DateExtraction(original=True))
    return turbohtml.parse(html).article().title, found and found.date, None


def one_line(text):
    return " ".join((text or "").split())


def letters(text):
    return re.sub(r"[\W_]", "", text or "").casefold()


def marks(found, label):
    """Each measure that applies to a page, and whether the page counts towards it."""
    headline, published, page_type = found
    yield "headline equals the label", one_line(headline) == one_line(label["title"])
    yield "  apart from case and punctuation", letters(headline) == letters(label["title"])
    if label["publish_date"]:
        yield "dated page: right day", (published or "")[:10] == label["publish_date"]
        yield "dated page: no date", not published
    else:
        yield "undated page: given a date", bool(published)
    if page_type:
        yield "page_type", page_type == RENAMED_TYPES.get(label["page_type"], label["page_type"])


def report(name, read):
    results = {}
    for page_id, label in json.loads((DATA / name / "ground-truth.json").read_bytes()).items():
        html = gzip.decompress((DATA / name / "html" / f"{page_id}.html.gz").read_bytes())
        found = read(html.decode(errors="replace"), label["url"] or "https://unknown.example/")
        for measure, counts in marks(found, label):
            results.setdefault(measure, []).append(counts)
    print(f"{name}, {read.__name__.removeprefix('by_')}")
    for measure, counts in results.items():
        print(f"  {measure:36}{sum(counts) / len(counts):7.1%}  {sum(counts)} of {len(counts)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", action="store_true", help="also trafilatura and turbohtml's own readers")
    readers = [by_skitter, by_trafilatura, by_turbohtml] if parser.parse_args().peers else [by_skitter]
    for name in SETS:
        for read in readers:
            report(name, read)


if __name__ == "__main__":
    main()
