"""Accuracy of `headline`, `metadata.published` and `page_type`. docs/metadata.md has the method.

python benchmarks/metadata.py [--only rules|types]
"""

import argparse
import re
import time
from collections import Counter, defaultdict
from pathlib import Path

import trafilatura
import turbohtml
from labelled import DATA, labelled_pages
from train_page_type import TRAINING_SET, TYPES, out_of_fold, read_examples, type_of

from skitter._extract.headline import headline_of
from skitter._extract.metadata import read_metadata
from skitter._extract.page_type import page_type_of
from skitter._extract.page_type.model import shipped_model
from skitter._extract.page_type.signs import signs_of

SITES = Path(__file__).resolve().parents[1] / ".cache" / "sites"
MOST_PAGES_OF_A_MANUAL = 200


def by_skitter(html, url):
    tree = turbohtml.parse(html, positions=False)
    return headline_of(tree, url), read_metadata(tree, url)["published"]


def by_trafilatura(html, url):
    """Its dates come from htmldate."""
    found = trafilatura.extract_metadata(html, url)
    return found.title, found.date


def one_line(text):
    return " ".join((text or "").split())


def letters(text):
    return re.sub(r"[\W_]", "", text or "").casefold()


def marks(headline, published, label):
    """Each measure that applies to a page, and whether the page counts towards it."""
    yield "headline equals the label", one_line(headline) == one_line(label.get("title"))
    yield "  apart from case and punctuation", letters(headline) == letters(label.get("title"))
    if "publish_date" in label:
        yield "dated page: right day", (published or "")[:10] == label["publish_date"]
        yield "dated page: no date", not published
    else:
        yield "undated page: given a date", bool(published)


def share(part, whole):
    return f"{part / whole:.1%} of {whole}" if whole else "-"


def rules():
    for name in (TRAINING_SET, "extract_wcxb_dev"):
        results = defaultdict(lambda: defaultdict(list))
        for html, label in labelled_pages(name):
            for read in (by_skitter, by_trafilatura):
                for measure, counts in marks(*read(html, label["url"]), label):
                    results[measure][read].append(counts)
        print(f"{name:36}{'skitter':>16}{'trafilatura':>16}")
        for measure, readers in results.items():
            print(f"  {measure:34}" + "".join(f"{share(sum(c), len(c)):>16}" for c in readers.values()))


def report_types(name, pairs):
    labelled, given = (Counter(column) for column in zip(*pairs, strict=True))
    right = Counter(label for label, answer in pairs if label == answer)
    print(f"{name}: {share(right.total(), len(pairs))}\n{'precision':>32}{'recall':>16}")
    for kind in TYPES:
        print(f"  {kind:14}{share(right[kind], given[kind]):>16}{share(right[kind], labelled[kind]):>16}")


def types():
    report_types(f"{TRAINING_SET}, out of fold", list(out_of_fold(read_examples())))
    for name in ("extract_wcxb_dev", "extract_magic"):
        pairs, cpu = [], 0
        for html, label in labelled_pages(name):
            tree = turbohtml.parse(html, positions=False)
            start = time.process_time()
            pairs.append((type_of(label), page_type_of(tree, label["url"])))
            cpu += time.process_time() - start
        report_types(f"{name}, {cpu / len(pairs) * 1000:.1f} ms a page", pairs)
    print(f"{'called documentation':26}{'as shipped':>16}{'model alone':>16}")
    for site in sorted(SITES.glob("*/")):
        paths = sorted(site.rglob("*.html"))
        paths = paths[:: len(paths) // MOST_PAGES_OF_A_MANUAL + 1]
        # A crawl follows these as redirects.
        paths = [path for path in paths if b'http-equiv="refresh"' not in path.read_bytes().lower()]
        shipped = alone = 0
        for path in paths:
            tree, url = turbohtml.parse(path.read_bytes()), f"https://example.com/{path.relative_to(site)}"
            shipped += page_type_of(tree, url) == "documentation"
            alone += shipped_model().choose(signs_of(tree, url)) == "documentation"
        print(f"  {site.name:24}{share(shipped, len(paths)):>16}{share(alone, len(paths)):>16}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("rules", "types"))
    only = parser.parse_args().only
    if not (DATA / TRAINING_SET).is_dir():
        parser.exit(1, f"error: {DATA / TRAINING_SET} is missing\nhint: docs/metadata.md names its source\n")
    for part in (rules, types):
        if only in (None, part.__name__):
            part()


if __name__ == "__main__":
    main()
