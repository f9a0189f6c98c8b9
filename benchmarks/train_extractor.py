"""Trains the model that finds a page's main content. docs/extraction.md has the method and the data's licences.

python benchmarks/train_extractor.py [--validate]
"""

import argparse
import json
from collections import Counter
from typing import NamedTuple

import lightgbm
import numpy
import turbohtml
from labelled import FOLDS, WORD_OR_CHARACTER, f1, fold_of, labelled_pages, score, shingles, token_of

from skitter._extract.content import clutter, features, forest, model, read_content
from skitter._extract.content.blocks import Layout
from skitter._extract.content.declared import read_declared
from skitter._extract.content.menus import drop_menus
from skitter._extract.content.normalise import normalise
from skitter._extract.content.title import find_title

# The smaller set counts double, since it alone has Chinese pages.
SETS = {"extract_wcxb_train": 1, "extract_magic": 2}
TREES = 200
SETTINGS = {
    "objective": "cross_entropy",
    "learning_rate": 0.07,
    "num_leaves": 40,
    "max_depth": 6,
    "min_data_in_leaf": 200,
    "feature_fraction": 0.15,
    "lambda_l2": 20,
    "max_bin": 63,
    "boost_from_average": False,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "seed": 1,
    "verbose": -1,
}


class Examples(NamedTuple):
    """The blocks of one page."""

    rows: numpy.ndarray
    targets: numpy.ndarray
    weights: numpy.ndarray
    fold: int


def described_blocks(html, url):
    """The features and the text of each block that has text."""
    tree = turbohtml.parse(html, positions=False)
    declared, body = read_declared(tree, url), tree.find("body")
    if body is None:
        return
    drop_menus(body)
    normalise(body, whole_page=False)
    layout = Layout(body)
    title = find_title(layout, declared.title)
    clutter.mark(layout, title)
    page = features.Features(layout, declared, title)
    for at, block in enumerate(layout.blocks):
        if block.ink:
            page.describe(at)
            yield numpy.array(page.row), layout.text_of(block)


def labelled_tokens(tokens, truth):
    """Which tokens are in the label. Long runs claim their shingles first, so a repeat elsewhere gets none."""
    wanted = shingles(truth, WORD_OR_CHARACTER)
    runs = []
    for at in range(len(tokens) - 3):
        if tuple(tokens[at : at + 4]) in wanted:
            if runs and runs[-1][-1] == at - 1:
                runs[-1].append(at)
            else:
                runs.append([at])
    is_labelled = numpy.zeros(len(tokens), bool)
    for run in sorted(runs, key=len, reverse=True):
        found = Counter(tuple(tokens[at : at + 4]) for at in run)
        if 2 * (found & wanted).total() >= len(run):
            is_labelled[run[0] : run[-1] + 4] = True
            wanted.subtract(found)
    return is_labelled


def examples_of(blocks, label, set_weight):
    truth = label["articleBody"] or ""
    rows, texts = zip(*blocks, strict=True)
    tokens = [WORD_OR_CHARACTER.findall(text) for text in texts]
    sizes = numpy.array([len(block) for block in tokens])
    is_labelled = labelled_tokens([token for block in tokens for token in block], truth)
    labelled = numpy.array([part.sum() for part in numpy.split(is_labelled, sizes.cumsum()[:-1])])
    wanted = len(WORD_OR_CHARACTER.findall(truth))
    # The score is a mean over pages, so a block weighs what it can move its page's score by.
    weights = set_weight * (sizes + 3) / (max(wanted, 100) + sizes)
    if labelled.sum() < wanted / 2:  # The label was taken from another version of the page.
        weights /= 5
    return Examples(numpy.array(rows), labelled / numpy.maximum(sizes, 1), weights, fold_of(label))


def train(pages, trees=TREES, settings=SETTINGS):
    rows, targets, weights = (numpy.concatenate(column) for column in list(zip(*pages, strict=True))[:3])
    # Light blocks are many and say little. A sample of them, weighted up, trains as well in a fraction of the time.
    weights = weights / weights.mean()
    chosen = numpy.random.default_rng(1).random(len(weights)) < weights
    data = lightgbm.Dataset(
        rows[chosen].astype("float32"), targets[chosen], weight=numpy.maximum(weights[chosen], 1)
    )
    return lightgbm.train(settings, data, trees)


def exported(booster):
    def nested(node):
        if "leaf_value" in node:
            return round(node["leaf_value"] * forest.SCALE)
        threshold = int(numpy.floor(node["threshold"]))
        return [node["split_feature"], threshold, nested(node["left_child"]), nested(node["right_child"])]

    return [nested(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"]]


def validate(pages):
    """Each page goes through the whole extractor, with a model that has seen no page of its site."""
    models = [
        model.Model(exported(train([page for page in pages if page.fold != fold]))) for fold in range(FOLDS)
    ]
    for name in SETS:
        scores = {}
        for html, label in labelled_pages(name):
            tree = turbohtml.parse(html, positions=False)
            text = read_content(tree, label["url"], model=models[fold_of(label)]).text
            scores.setdefault(label["page_type"], []).append(
                score(text, label["articleBody"], token_of(name))
            )
        print(f"{name:20}{f1([one for of_type in scores.values() for one in of_type]):.4f}")
        for page_type, of_type in sorted(scores.items()):
            print(f"  {page_type:18}{f1(of_type):.4f}{len(of_type):6}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--validate", action="store_true", help="print F1 out of fold, and write no model")
    arguments = parser.parse_args()
    pages = [
        examples_of(blocks, label, weight)
        for name, weight in SETS.items()
        for html, label in labelled_pages(name)
        if (blocks := list(described_blocks(html, label["url"])))
    ]
    if arguments.validate:
        validate(pages)
    else:
        lines = [json.dumps(tree, separators=(",", ":")) for tree in exported(train(pages))]
        model.FILE.write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    main()
