"""The labelled sets of pages, and the score of an extractor on them. docs/extraction.md says where they come from."""

import gzip
import hashlib
import json
import re
from collections import Counter
from pathlib import Path
from statistics import fmean
from urllib.parse import urlsplit

from skitter._model.urls import domain_of

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
FOLDS = 5
# Chinese and Japanese have no spaces. The set that is rich in them is scored by the character.
_CJK = "\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(r"\w+")
WORD_OR_CHARACTER = re.compile(f"[{_CJK}]|[^\\W{_CJK}]+")


def labelled_pages(name):
    for page_id, label in json.loads((DATA / name / "ground-truth.json").read_bytes()).items():
        html = gzip.decompress((DATA / name / "html" / f"{page_id}.html.gz").read_bytes())
        known = {key: value for key, value in label.items() if value}
        yield html.decode(errors="replace"), {"url": "https://example.com/", "articleBody": ""} | known


def fold_of(label):
    """All pages of a site fall in one fold."""
    site = domain_of(urlsplit(label["url"]).hostname or "")
    return int.from_bytes(hashlib.sha256(site.encode()).digest()) % FOLDS


def token_of(name):
    return WORD_OR_CHARACTER if name == "extract_magic" else WORD


def shingles(text, token):
    tokens = token.findall(text)
    return Counter(tuple(tokens[at : at + 4]) for at in range(max(1, len(tokens) - 3)) if tokens)


def score(text, truth, token):
    """Precision and recall; None where there is nothing to divide by."""
    found, wanted = shingles(text, token), shingles(truth, token)
    shared = (found & wanted).total()
    return (shared / found.total() if found else None, shared / wanted.total() if wanted else None)


def f1(scores):
    precision, recall = (fmean(v for v in column if v is not None) for column in zip(*scores, strict=True))
    return 2 * precision * recall / (precision + recall)
