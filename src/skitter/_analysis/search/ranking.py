"""Which pages match a query, and in what order. The work is bounded, however common the words are."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from skitter._analysis.search.documents import depth_of
from skitter._analysis.search.index import MOST_ROWS, Index
from skitter._analysis.search.query import Query, phrase_of
from skitter._analysis.search.words import WORD, fold

# Of more matches than this, the shallowest are scored, in titles and in texts.
MOST_SCORED = 5_000
# BM25 counts all the pages that have a term. One in more than this must match, but adds nothing to a score.
COMMON = 50_000
# The best so many have their titles compared with the query.
_COMPARED = 200
# What each adds to a score at most. BM25 over the whole page adds 1.
_IN_TITLE, _IN_A_ROW, _LIKE_TITLE = 0.5, 1.0, 2.0
# What sets the name of the site, or a subtitle, apart from the start of a title.
_TITLE_BREAK = re.compile(r" (?:[-–—|·»] |:: |\()|｜")


def best_pages(index: Index, query: Query, limit: int) -> list[tuple[int, float]]:
    """Ids and scores. Of pages with the same text, only the best is among them."""
    most = max(MOST_SCORED, limit)
    while True:
        scores, is_cut = _scores(index, query, most)
        best: dict[bytes | int, tuple[int, float]] = {}
        for page_id, digest, score in _in_order(index, query, scores):
            best.setdefault(digest or page_id, (page_id, score))
            if len(best) == limit:
                break
        if len(best) == limit or not is_cut:
            return [*best.values()]
        most *= 10


def _scores(index: Index, query: Query, most: int) -> tuple[dict[int, float], bool]:
    """Also returns whether more pages may match."""
    terms = query.terms
    scores = _bm25(index, "texts", terms, most)
    if not scores and terms != query.needed:
        terms = [*query.needed, *(f"({' OR '.join(run)})" for run in query.runs)]
        # Many pages have some pair of a run, and few of those have most.
        most = max(most, COMMON) if query.runs else most
        scores = _bm25(index, "texts", terms, most)
    is_cut = len(scores) == most
    for run in query.runs if terms != query.terms else ():
        scores = _with_most_of(index, run, scores)
    if not scores:
        return {}, False
    lowest = min(scores.values())
    # Pages past the cut still come in by their titles, or by having the words in a row.
    for page_id, score in _bm25(index, "titles", terms, most).items():
        if page_id in scores or (is_cut and not (query.runs and terms != query.terms)):
            scores[page_id] = scores.get(page_id, 1.0) + _IN_TITLE * score
    if len(query.words) > 1:
        if terms != [phrase := phrase_of(query.words)]:
            for (page_id,) in index.query("SELECT rowid FROM texts(?) LIMIT ?", phrase, most):
                scores[page_id] = scores.get(page_id, lowest) + _IN_A_ROW
        # "thread pool" may mean ThreadPool.
        joined = _bm25(index, "titles", [phrase_of(["".join(query.words)])], most)
        for page_id in scores.keys() & joined:
            scores[page_id] += _IN_TITLE * joined[page_id]
    return scores, is_cut


def _bm25(index: Index, table: str, terms: list[str], most: int) -> dict[int, float]:
    """The pages that have every term, each with its share of the best one's score."""
    if not terms:
        return {}
    match, everything = f"FROM {table} WHERE {table} MATCH ?", " AND ".join(terms)
    telling = [term for term in terms if not _is_common(index, table, term)]
    if telling == terms:
        rows = index.query(f"SELECT rowid, rank {match} LIMIT ?", everything, most)
    elif telling:
        sql = f"SELECT rowid, rank {match} AND +rowid IN (SELECT rowid {match} LIMIT ?) LIMIT ?"
        rows = index.query(sql, " AND ".join(telling), everything, most, most)
    else:
        rows = index.query(f"SELECT rowid, -1 {match} LIMIT ?", everything, most)
        if rows and table == "texts":
            in_headings = _matches(index, f"{{title headings}}: ({everything})", rows[-1][0])
            rows = [(page_id, -2 if page_id in in_headings else -1) for page_id, _ in rows]
    best = min((score for _, score in rows), default=0)
    return {page_id: score / best for page_id, score in rows}


def _is_common(index: Index, table: str, term: str) -> bool:
    if index.position.pages <= COMMON:
        return False
    return bool(index.query(f"SELECT 1 FROM {table} WHERE {table} MATCH ? LIMIT 1 OFFSET ?", term, COMMON))


def _matches(index: Index, expression: str, last: int) -> set[int]:
    sql = "SELECT rowid FROM texts WHERE texts MATCH ? AND rowid <= ?"
    return {page_id for (page_id,) in index.query(sql, expression, last)}


def _with_most_of(index: Index, run: list[str], scores: dict[int, float]) -> dict[int, float]:
    """The pages whose pairs of characters cover more than half of the run."""
    last = max(scores, default=0)
    pages = [set(), *(_matches(index, pair, last) for pair in run), set()]
    covered = Counter(page_id for before, after in pairwise(pages) for page_id in before | after)
    return {page_id: score for page_id, score in scores.items() if 2 * covered[page_id] > len(run) + 1}


def _in_order(
    index: Index, query: Query, scores: dict[int, float]
) -> Iterator[tuple[int, bytes | None, float]]:
    """Each page's id, digest and score. Ties go to the shallower page, and then to the shorter URL."""
    ranked = sorted(sorted(scores), key=scores.__getitem__, reverse=True)
    start, size, words = 0, _COMPARED, Counter(query.words)
    while ids := ranked[start : start + size]:
        step = []
        for page_id, digest, url, title in index.among("id, digest, url, title", "id", ids):
            score = scores[page_id] + (0 if start else _LIKE_TITLE * _likeness(words, title or ""))
            step.append((-round(score, 4), depth_of(page_id), len(url), url, page_id, digest))
        yield from ((page_id, digest, -score) for score, *_, page_id, digest in sorted(step))
        start, size = start + size, MOST_ROWS


def _likeness(words: Counter[str], title: str) -> float:
    """1 if the title, or its first part, is just these words in these very forms. Each difference costs much."""
    readings = (Counter(WORD.findall(fold(part))) for part in {title, _TITLE_BREAK.split(title, 1)[0]})
    return max(2 * (words & own).total() / (words.total() + own.total()) for own in readings) ** 2
