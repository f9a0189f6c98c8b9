"""Accuracy and CPU time of main-content extraction, beside trafilatura. docs/extraction.md has the method.

python benchmarks/extraction.py [--only accuracy|manuals]
"""

import argparse
import gc
import re
import time
from collections import Counter
from pathlib import Path

import lxml.html
import trafilatura
import turbohtml
from labelled import DATA, f1, labelled_pages, score, token_of
from markdown_it import MarkdownIt

from skitter._extract.content import read_content

ROOT = Path(__file__).resolve().parents[1]
SITES = ROOT / ".cache" / "sites"
SETS = ("extract_zyte", "extract_wcxb_dev", "extract_readability")
MANUALS = ("postgresql-doc-15", "python3.11-doc", "debian-reference-zh-cn")
# Imports and the model's loading happen before the clock starts.
WARM_UP = ("<p>" + "A sentence of some length. " * 100, "https://example.com/")
NAVIGATION = (
    "//div[@class='navheader' or @class='navfooter' or @class='related' or @class='sphinxsidebar'"
    " or @class='mobile-nav' or @class='footer']"
)


def skitter_text(html, url):
    return read_content(turbohtml.parse(html, positions=False), url).text


def trafilatura_text(html, url):
    return trafilatura.extract(html, url=url, include_comments=False) or ""


def accuracy():
    extractors = {"skitter": skitter_text, "trafilatura": trafilatura_text}
    print(f"{'set':21}{'extractor':13}{'F1':>7}{'CPU ms':>9}{'share':>7}")
    for name in SETS:
        pages = list(labelled_pages(name))
        cpu = Counter()
        scores = {extractor: [] for extractor in extractors}
        for extract in extractors.values():
            extract(*WARM_UP)
        gc.freeze()
        # In turns, so that a change in the machine's load falls on both.
        for html, label in pages:
            for extractor, extract in extractors.items():
                gc.collect()  # Neither pays for the other's garbage.
                start = time.process_time()
                text = extract(html, label["url"])
                cpu[extractor] += time.process_time() - start
                scores[extractor].append(score(text, truth_of(label), token_of(name)))
        for extractor in extractors:
            print(
                f"{name:21}{extractor:13}{f1(scores[extractor]):7.3f}"
                f"{cpu[extractor] / len(pages) * 1000:9.1f}{cpu[extractor] / cpu['trafilatura']:7.3f}"
            )


def truth_of(label):
    """Readability's labels are HTML."""
    return label["articleBody"] or turbohtml.parse(label.get("articleHtml", "")).to_text()


def words(text):
    return "".join(re.findall(r"[^\W_]+", text))


def code(text):
    return "\n".join(line.rstrip() for line in text.split("\n")).strip("\n")


def judge_manual_page(path):
    """What the page has and what its Markdown kept, read by lxml and markdown-it rather than by our code."""
    html = path.read_bytes()
    url = f"https://example.com/{path.name}"
    content = read_content(turbohtml.parse(html.decode(), positions=False), url)
    tokens = MarkdownIt("commonmark").parse(content.markdown)
    page = lxml.html.fromstring(html, parser=lxml.html.HTMLParser(encoding="utf-8"))
    bars = page.xpath(NAVIGATION)
    for bar in bars:
        bar.drop_tree()
    text, rest = words(content.text), words(page.body.text_content())
    labels = {words(bar.text_content()) for bar in bars}
    labels |= {words(part.text_content()) for bar in bars for part in bar.xpath(".//tr | .//h3 | .//h4")}
    tally = Counter(pages=1, clean=all(text.count(label) <= rest.count(label) for label in labels if label))
    headings = {
        words("".join(part.content for part in tokens[at + 1].children))
        for at, token in enumerate(tokens)
        if token.type == "heading_open"
    }
    for heading in page.xpath("(//h1 | //h2 | //h3 | //h4 | //h5 | //h6)[1]"):
        tally.update(headings=1, kept=words(heading.text_content()) in headings)
    fences = Counter(code(token.content) for token in tokens if token.type == "fence")
    blocks = Counter(code(pre.text_content()) for pre in page.iter("pre") if pre.text_content().strip())
    tally.update(blocks=blocks.total(), fenced=(blocks & fences).total())
    return tally


def manuals():
    print(f"{'site':24}{'first heading':>22}{'verbatim <pre>':>22}{'navigation gone':>22}")
    for name in MANUALS:
        tally = sum(map(judge_manual_page, sorted((SITES / name).rglob("*.html"))), Counter())
        pairs = [
            (tally[a], tally[b]) for a, b in (("kept", "headings"), ("fenced", "blocks"), ("clean", "pages"))
        ]
        print(f"{name:24}" + "".join(f"{f'{n}/{of} {n / of:.1%}':>22}" for n, of in pairs))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("accuracy", "manuals"))
    only = parser.parse_args().only
    for part, folder, hint in (
        (accuracy, DATA / SETS[0], "docs/extraction.md says where the labelled sets come from"),
        (manuals, SITES / MANUALS[0], "run scripts/fetch-sites"),
    ):
        if only in (None, part.__name__):
            if not folder.is_dir():
                parser.exit(1, f"error: {folder} is missing\nhint: {hint}\n")
            part()


if __name__ == "__main__":
    main()
