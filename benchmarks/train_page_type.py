"""Train the model behind `page_type`, and write its weights into src/. docs/metadata.md has the method.

python benchmarks/train_page_type.py
"""

from collections import Counter
from typing import NamedTuple
from urllib.parse import urlsplit

import numpy as np
import turbohtml
from labelled import FOLDS, fold_of, labelled_pages
from scipy import optimize, sparse, special

from skitter._extract.page_type import choose
from skitter._extract.page_type.model import BIAS, WEIGHTS, Model
from skitter._extract.page_type.signs import MANUAL_SIGNS, signs_of
from skitter._model.fields import PageType
from skitter._model.urls import domain_of

TRAINING_SET = "extract_wcxb_train"
CREDIT = "# Made by benchmarks/train_page_type.py from WCXB (Murrough Foley, 2026, CC-BY-4.0)."
TYPES = [kind.value for kind in PageType]
RENAMED_TYPES = {"collection": "listing", "service": "other"}

# These numbers, and those in `freedom`, were chosen by cross-validation.
PENALTY = 5
# Six pages in ten are articles. At 1, each type would count the same in all.
BALANCE = 0.7
# A sign seen on fewer sites would teach the model those sites.
FEWEST_SITES, FEWEST_SITES_FOR_A_CLASS = 3, 25
# WCXB's pages are rich in signs, and many sites are plainer. So each page is also learnt with only some kinds.
VIEWS = {
    ("url", "declared", "class", "structure"): 0.4,
    ("declared", "class", "structure"): 0.15,
    ("url", "class", "structure"): 0.15,
    ("structure",): 0.1,
    ("declared",): 0.1,
    ("url",): 0.1,
}


class Example(NamedTuple):
    signs: set[str]
    page_type: str
    site: str
    fold: int


def type_of(label):
    return RENAMED_TYPES.get(label["page_type"], label["page_type"])


def read_examples():
    examples = []
    for html, label in labelled_pages(TRAINING_SET):
        tree, url = turbohtml.parse(html, positions=False), label["url"]
        site = domain_of(urlsplit(url).hostname or "")
        examples.append(Example(signs_of(tree, url), type_of(label), site, fold_of(label)))
    return examples


def kind_of(sign):
    if sign.startswith(("class:", "class.many:")):
        return "class"
    if sign.startswith(("schema", "og:", "meta:", "generator:")):
        return "declared"
    return "url" if sign.startswith("url") else "structure"


def freedom(sign):
    """How large its weights may grow. A page has hundreds of class names, and few signs of other kinds."""
    if sign == BIAS:
        return 3
    if "~" in sign:
        return 1 if kind_of(sign) == "structure" else 2
    return {"class": 0.4, "structure": 0.5}.get(kind_of(sign), 1)


def common_signs(examples):
    sites = Counter(sign for sign, _ in {(sign, page.site) for page in examples for sign in page.signs})
    fewest = {sign: FEWEST_SITES_FOR_A_CLASS if kind_of(sign) == "class" else FEWEST_SITES for sign in sites}
    return sorted(sign for sign, count in sites.items() if count >= fewest[sign] and sign not in MANUAL_SIGNS)


def shortened(signs):
    """Those of a page an eighth as long. WCXB has few short pages."""

    def is_kept(sign):
        name, _, count = sign.partition(">=")
        is_count = kind_of(sign) == "structure" and count and "~" not in name
        return not is_count or count == "1" or f"{name}>={8 * int(count)}" in signs

    return set(filter(is_kept, signs))


def lessons(examples):
    """Signs, their page's type, and how much that counts."""
    counts = Counter(page.page_type for page in examples)
    mean = sum(count ** (1 - BALANCE) for count in counts.values()) / len(examples)
    for page in examples:
        for kinds, share in VIEWS.items():
            worth = share * counts[page.page_type] ** -BALANCE / mean
            if signs := {sign for sign in page.signs if kind_of(sign) in kinds}:
                yield signs, page.page_type, worth / 2
                yield shortened(signs), page.page_type, worth / 2


def train(examples):
    """Multinomial logistic regression."""
    signs = [BIAS, *common_signs(examples)]
    columns = {sign: column for column, sign in enumerate(signs)}
    shown, page_types, shares = zip(*lessons(examples), strict=True)
    cells = [(row, columns[s]) for row, some in enumerate(shown) for s in (BIAS, *some) if s in columns]
    scale = np.array([freedom(sign) for sign in signs])
    pages = (sparse.csr_array((np.ones(len(cells)), np.transpose(cells))) * scale).tocsr()
    labels = np.array([[page_type == kind for kind in TYPES] for page_type in page_types], float)
    worth = np.array(shares)[:, None]

    def loss_and_slope(flat):
        weights = flat.reshape(-1, len(TYPES))
        logs = special.log_softmax(pages @ weights, axis=1)
        loss = PENALTY / 2 * (weights**2).sum() - (worth * labels * logs).sum()
        return loss, (PENALTY * weights + pages.T @ (worth * (np.exp(logs) - labels))).ravel()

    best = optimize.minimize(loss_and_slope, np.zeros(len(signs) * len(TYPES)), jac=True, method="L-BFGS-B")
    hundredths = np.rint(100 * best.x.reshape(-1, len(TYPES)) * scale[:, None]).astype(int)
    return Model(
        TYPES, {sign: row.tolist() for sign, row in zip(signs, hundredths, strict=True) if row.any()}
    )


def out_of_fold(examples):
    """For each page, its label and the answer of a model that saw no page of its site."""
    for fold in range(FOLDS):
        model = train([page for page in examples if page.fold != fold])
        for page in examples:
            if page.fold == fold:
                yield page.page_type, choose(page.signs, model)


def main():
    model = train(read_examples())
    rows = [["sign", *model.types], *([sign, *map(str, row)] for sign, row in model.weights.items())]
    WEIGHTS.write_text("\n".join([CREDIT, *map("\t".join, rows), ""]), encoding="utf-8")
    print(f"{len(model.weights)} signs, {WEIGHTS.stat().st_size} bytes in {WEIGHTS}")


if __name__ == "__main__":
    main()
