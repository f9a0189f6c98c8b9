"""Inline SVG charts. Places are percentages, so a chart fits any width and its labels keep their size."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Sequence

from skitter._analysis.report.markup import Markup, tag

_MOST_POINTS = 400
_MOST_COLUMNS = 12
# The top and the bottom of the plot, in pixels.
_TOP, _FLOOR = 20, 170


def bar(value: float, largest: float, tone: str = "") -> Markup:
    width = max(100 * value / largest, 1) if value else 0
    shape = tag("rect", width=f"{width:.1f}%", height=10, rx=2, class_=f"mark {tone}")
    return tag("svg", shape, height=10, aria_hidden="true")


def growth(times: Sequence[float], total: int) -> Markup:
    """How the count rose to `total`, from the sorted times of an even sample."""
    start, span = times[0], max(times[-1] - times[0], 0.001)
    last = len(times) - 1
    points = " ".join(
        f"{1000 * (times[n] - start) / span:.1f},{100 - 100 * (n + 1) / len(times):.1f}"
        for n in [*range(0, last, last // _MOST_POINTS + 1), last]
    )
    points += " 1000,0"
    plot = tag(
        "svg",
        tag("polygon", points=f"0,100 {points} 1000,100", class_="area"),
        tag("polyline", points=points, class_="curve"),
        y=_TOP,
        height=_FLOOR - _TOP,
        viewBox="0 0 1000 100",
        preserveAspectRatio="none",
    )
    parts = [_rule(_FLOOR)]
    for level in {total, total // 2} - {0}:
        y = round(_FLOOR - (_FLOOR - _TOP) * level / total)
        parts += [_rule(y), tag("text", f"{level:,}", x=0, y=y - 5)]
    clock = "%H:%M:%S" if span < 12 * 3600 else "%b %d %H:%M"
    for share, anchor in ((0, "start"), (0.5, "middle"), (1, "end")):
        label = time.strftime(clock, time.gmtime(start + span * share)) + " UTC" * (share == 1)
        parts.append(tag("text", label, x=f"{share:.0%}", y=_FLOOR + 18, text_anchor=anchor))
    return _chart(f"The number of pages rising to {total:,}", plot, *parts)


def depth_columns(depths: Counter[int]) -> Markup:
    """A deep crawl has several depths in each column."""
    step = max(depths) // _MOST_COLUMNS + 1
    heights = [0] * (max(depths) // step + 1)
    for depth, number in depths.items():
        heights[depth // step] += number
    slot, parts = 100 / max(len(heights), 5), [_rule(_FLOOR)]
    left = (100 - slot * len(heights)) / 2
    for place, number in enumerate(heights):
        height = max(round((_FLOOR - _TOP) * number / max(heights)), 1 if number else 0)
        label = f"{place * step}{'+' if step > 1 else ''}"
        box = {"x": f"{left + slot * (place + 0.12):.2f}%", "width": f"{slot * 0.76:.2f}%", "height": height}
        middle = {"x": f"{left + slot * (place + 0.5):.2f}%", "text_anchor": "middle"}
        parts += [
            tag("rect", tag("title", f"depth {label}: {number:,}"), y=_FLOOR - height, class_="mark", **box),
            tag("text", _context(number), y=_FLOOR - height - 5, **middle),
            tag("text", label, y=_FLOOR + 18, **middle),
        ]
    return _chart("Pages at each depth", *parts)


def _context(number: int) -> str:
    for size, unit in ((10**9, "G"), (10**6, "M"), (1000, "k")):
        if number >= size:
            return f"{number / size:.{1 if number < 10 * size else 0}f}{unit}"
    return str(number)


def _rule(y: int) -> Markup:
    return tag("line", x1=0, x2="100%", y1=y, y2=y)


def _chart(label: str, *parts: Markup) -> Markup:
    return tag("svg", *parts, height=_FLOOR + 24, role="img", aria_label=label)
