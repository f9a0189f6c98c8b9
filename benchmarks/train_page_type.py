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

from skitter._extract.page_type.manuals import is_manual
from skitter._extract.page_type.model import BIAS, WEIGHTS, Model
from skitter._extract.page_type.signs import signs_of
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
# Each page is also learnt without each of these kinds of sign, for sites with opaque URLs or no declarations.
WITHHELD = (("url",), ("schema", "og:", "meta:"))


class Example(NamedTuple):
    signs: set[str]
    is_manual: bool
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
        examples.append(Example(signs_of(tree, url), is_manual(tree), type_of(label), site, fold_of(label)))
    return examples


def is_class(sign):
    return sign.startswith(("class:", "class.many:"))


def freedom(sign):
    """How large its weights may grow. A page has hundreds of class names, and few signs of other kinds."""
    if sign == BIAS:
        return 3
    if is_class(sign):
        return 0.4
    if sign.startswith(("url", "schema", "og:", "meta:", "generator:")):
        return 1.5 if "~" in sign else 1
    return 0.5


def common_signs(examples):
    sites = Counter(sign for sign, _ in {(sign, page.site) for page in examples for sign in page.signs})
    fewest = {sign: FEWEST_SITES_FOR_A_CLASS if is_class(sign) else FEWEST_SITES for sign in sites}
    return sorted(sign for sign, count in sites.items() if count >= fewest[sign])


def train(examples):
    """Multinomial logistic regression."""
    signs = [BIAS, *common_signs(examples)]
    columns = {sign: column for column, sign in enumerate(signs)}
    cells = [
        (row, columns[s]) for row, page in enumerate(examples) for s in (BIAS, *page.signs) if s in columns
    ]
    scale = np.array([freedom(sign) for sign in signs])
    whole = sparse.csr_array((np.ones(len(cells)), np.transpose(cells))) * scale
    partial = [whole * np.array([not sign.startswith(kinds) for sign in signs]) for kinds in WITHHELD]
    pages = sparse.vstack([whole, *partial], format="csr")

    labels = np.array([[page.page_type == kind for kind in TYPES] for page in examples], float)
    worth = labels @ labels.sum(axis=0) ** -BALANCE
    worth = np.concatenate([worth, *[worth / len(partial)] * len(partial)])[:, None] / (2 * worth.mean())
    labels = np.tile(labels, (1 + len(partial), 1))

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
                yield page.page_type, "documentation" if page.is_manual else model.choose(page.signs)


def main():
    model = train(read_examples())
    rows = [["sign", *model.types], *([sign, *map(str, row)] for sign, row in model.weights.items())]
    WEIGHTS.write_text("\n".join([CREDIT, *map("\t".join, rows), ""]), encoding="utf-8")
    print(f"{len(model.weights)} signs, {WEIGHTS.stat().st_size} bytes in {WEIGHTS}")


if __name__ == "__main__":
    main()
