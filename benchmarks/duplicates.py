"""Precision and recall of near-duplicate detection, on real pages and reprints generated from them.

Half of the pages get a reprint: the page's article with 2% of its words replaced, deleted or followed by a
new one, inside another template. Every other pair of pages counts as unrelated, however alike they are.
Run scripts/fetch-sites first.
"""

from __future__ import annotations

import argparse
import html
import random
import re
from pathlib import Path

import turbohtml

from skitter._analysis import near_duplicates
from skitter._extract.content import read_content

FOLDER = Path(__file__).resolve().parents[1] / ".cache" / "sites"
# Where each site's article starts and ends: the ground truth owes nothing to the extractor.
SITES = {
    "postgresql-doc-15": (r'<div class="navheader">.*?</div>', r'<div class="navfooter">'),
    "debian-reference-zh-cn": (r'<div class="navheader">.*?</div>', r'<div class="navfooter">'),
    "python3.11-doc": (r'<div class="body" role="main">', r'<div class="sphinxsidebar"'),
    "openjdk-17-doc": (r'<main role="main">', r"</main>"),
}
HELD_OUT = "python3.11-doc"
# Chinese words average about two characters.
WORD = re.compile(r"<[^>]*>|&#?\w+;|([\u4e00-\u9fff]{1,2}|[^\W\u4e00-\u9fff]+)")
MIN_WORDS = 50
TEMPLATES = (
    """<header><a href="/">The Manual Shelf</a><nav>{menu}</nav></header>
    <main><article>{article}</article></main>
    <aside><h3>Most read</h3>{menu}</aside><footer>Reprinted with permission. {prose}</footer>""",
    """<div id="top">{menu}</div><div class="wrap"><div class="left">{menu}</div><div class="post">
    <p>Posted in Reference, four minutes to read</p>{article}</div></div><div class="foot">{prose}</div>""",
    """<table><tr><td>{menu}</td><td>{article}</td></tr></table><p>{prose}</p>""",
)
PROSE = "This archive gathers technical writing from many places. Write to us if you find a mistake in it."


def text_of(page: str) -> str:
    return read_content(turbohtml.parse(page), "https://site.example/").text


def words_in(markup: str) -> list[re.Match[str]]:
    return [match for match in WORD.finditer(markup) if match[1]]


def articles(site: str, count: int, rng: random.Random) -> list[tuple[str, str]]:
    """Pages, each with its article. The Chinese manual has few pages, so each of its sections is one."""
    start, end = SITES[site]
    paths = sorted(FOLDER.joinpath(site).resolve().rglob("*.html"))
    found: dict[str, str] = {}
    for path in rng.sample(paths, len(paths)):
        page = path.read_text("utf-8", "replace")
        if match := re.search(f"(?s){start}(.*?){end}", page):
            split = site.endswith("zh-cn")
            for article in re.split(r'(?=<div class="section">)', match[1]) if split else [match[1]]:
                if len(words_in(article[:100_000])) >= MIN_WORDS:
                    found[article] = page[: match.start(1)] + article + page[match.end(1) :]
        if len(found) >= count:
            break
    return [(page, article) for article, page in found.items()][:count]


def reprint(article: str, rng: random.Random) -> str:
    words = words_in(article)
    pieces, done = [], 0
    for word in sorted(rng.sample(words, round(len(words) * 0.02)), key=re.Match.start):
        other = rng.choice(words)[0]
        pieces += [article[done : word.start()], rng.choice([other, "", f"{word[0]} {other}"])]
        done = word.end()
    links = (f'<li><a href="/{at}">{html.escape(rng.choice(words)[0])} guide</a></li>' for at in range(12))
    parts = {
        "menu": f"<ul>{''.join(links)}</ul>",
        "article": "".join(pieces) + article[done:],
        "prose": PROSE,
    }
    return "<!doctype html><body>" + rng.choice(TEMPLATES).format(**parts)


def judge(texts: list[tuple[int, str]], reprints: int, threshold: float) -> tuple[float, float]:
    """A reprint has its original's id, so a match is right when the two ids are equal."""
    near_duplicates.THRESHOLD = threshold
    with near_duplicates.NearDuplicates() as index:
        verdicts = [match[0] == page for page, text in texts if (match := index.add(page, text))]
    return sum(verdicts) / max(len(verdicts), 1), sum(verdicts) / reprints


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", nargs="*", default=list(SITES))
    parser.add_argument("--pages", type=int, default=1000, help="at most this many from each site")
    parser.add_argument("--thresholds", type=float, nargs="+", default=[near_duplicates.THRESHOLD])
    parser.add_argument("--seed", type=int, default=2, help="seed 1 was used for tuning")
    options = parser.parse_args()
    print("| Site | Use | Pages | Reprints | Threshold | Precision | Recall |\n" + "|---" * 7 + "|")
    for site in options.sites:
        rng = random.Random(options.seed)
        pages = articles(site, options.pages, rng)
        originals = [(at, text_of(page)) for at, (page, _) in enumerate(pages)]
        reprints = [(at, text_of(reprint(pages[at][1], rng))) for at in range(0, len(pages), 2)]
        for threshold in options.thresholds:
            precision, recall = judge(originals + reprints, len(reprints), threshold)
            use = "held out" if site == HELD_OUT else "tuning"
            print(f"| {site} | {use} | {len(pages)} | {len(reprints)} | {threshold} ", end="")
            print(f"| {precision:.3f} | {recall:.3f} |", flush=True)


if __name__ == "__main__":
    main()
