"""JUnit XML, for CI: a failed test for each broken link, and a skipped one for each unverified link."""

from __future__ import annotations

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from skitter._io.outputs.sinks import finish, sink_for
from skitter._model.delivery import Bookmark, Destination, Record, Row
from skitter._model.reasons import Reason
from skitter._model.text import printable

_SUITE = "skitter check"
# XML forbids these and most control codes, even as references.
_NON_CHARACTERS = {0xFFFE: "\ufffd", 0xFFFF: "\ufffd"}


class JUnit:
    """The totals come first in the document, so it is written on closing."""

    def __init__(self, destination: Destination) -> None:
        self._sink = sink_for(destination, "junit")
        self._rows: list[Row] = []

    def open(self, bookmark: Bookmark | None) -> bool:
        self._rows = []
        return self._sink.open(None)

    def write(self, records: Sequence[Record]) -> Bookmark:
        self._rows += [record.row for record in records]
        return {}

    def close(self) -> None:
        finish(self._sink, _document(self._rows))


def _document(rows: list[Row]) -> bytes:
    # Some readers fail a build whose report holds no test.
    cases = [*map(_case, rows)] or [Element("testcase", classname=_SUITE, name="no broken links", time="0")]
    skipped = sum(row["unverified"] for row in rows)
    totals = {"tests": str(len(cases)), "failures": str(len(rows) - skipped), "errors": "0", "time": "0"}
    root = Element("testsuites", totals, name=_SUITE)
    SubElement(root, "testsuite", totals, name=_SUITE, skipped=str(skipped)).extend(cases)
    indent(root)
    return bytes(tostring(root, "UTF-8", xml_declaration=True)) + b"\n"


def _case(row: Row) -> Element:
    source, target, text = (
        printable(row[name]).translate(_NON_CHARACTERS) for name in ("source", "target", "text")
    )
    reason = Reason(row["reason"])
    cause = f"status {row['status']}" if reason is Reason.HTTP_STATUS else f"{reason}, {reason.meaning}"
    case = Element("testcase", classname=source, name=target, time="0")
    if row["unverified"]:
        SubElement(case, "skipped", message=f"unverified: {cause}")
    else:
        failure = SubElement(case, "failure", message=f"{target}: {cause}", type=reason.value)
        failure.text = f"{target}: {cause}\non {source}" + (f' "{text}"' if text else "")
    return case
