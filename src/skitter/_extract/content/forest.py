# cython: annotation_typing=False, infer_types=True, boundscheck=False, wraparound=False
"""Boosted decision trees over whole numbers, so that every machine gets the same sum. Compiled with forest.pxd."""

from __future__ import annotations

from array import array
from collections.abc import Sequence

# Leaves are log odds in these parts of one.
SCALE = 1024
_ALWAYS = 2**31 - 1


class Forest:
    """A tree is a leaf's value, or `[feature, threshold, tree for at most that, tree for more]`."""

    def __init__(self, trees: Sequence[object], width: int) -> None:
        # Three numbers a node: feature, threshold, and the first of its two children. A leaf leads to
        # itself, so every tree takes the same number of steps and the processor has no branch to guess.
        nodes, values, roots = array("i"), array("i"), array("i")
        self._depth = 0
        for tree in trees:
            roots.append(len(nodes))
            pending = [(tree, 0)]
            for at, (node, depth) in enumerate(pending):
                if isinstance(node, list):
                    if not 0 <= node[0] < width:
                        raise ValueError("the model was trained on other features")
                    nodes.extend((node[0], node[1], roots[len(roots) - 1] + 3 * len(pending)))
                    values.extend((0, 0, 0))
                    pending += [(node[2], depth + 1), (node[3], depth + 1)]
                else:
                    assert isinstance(node, int)
                    nodes.extend((0, _ALWAYS, roots[len(roots) - 1] + 3 * at))
                    values.extend((node, 0, 0))
                    self._depth = max(self._depth, depth)
        if len(roots) % 4:
            raise ValueError("trees are walked four at a time")
        self._nodes, self._values, self._roots = nodes, values, roots

    def sum(self, row: array[int]) -> int:
        nodes, total = self._nodes, 0
        for tree in range(0, len(self._roots), 4):
            a, b = self._roots[tree], self._roots[tree + 1]
            c, d = self._roots[tree + 2], self._roots[tree + 3]
            for _ in range(self._depth):
                a = nodes[a + 2] + 3 * (row[nodes[a]] > nodes[a + 1])
                b = nodes[b + 2] + 3 * (row[nodes[b]] > nodes[b + 1])
                c = nodes[c + 2] + 3 * (row[nodes[c]] > nodes[c + 1])
                d = nodes[d + 2] + 3 * (row[nodes[d]] > nodes[d + 1])
            total += self._values[a] + self._values[b] + self._values[c] + self._values[d]
        return total
