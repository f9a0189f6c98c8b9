import pytest

from skitter._io.outputs.registry import choose_output
from skitter._model.delivery import Destination, Record


class OutputDriver:
    """Drives outputs as an exporter does, and closes them after the test."""

    def __init__(self):
        self.outputs = []

    def output(self, target, kind="items", fields=None, format=None):
        self.outputs.append(choose_output(Destination(str(target), kind, fields), format).output)
        return self.outputs[-1]

    def send(self, output, *batches, after=None):
        """One run of the output. Returns whether it resumed, and the bookmark after each batch."""
        try:
            resumed = output.open(after)
            return resumed, [output.write(batch) for batch in batches]
        finally:
            output.close()

    def items(self, *rows, start=0):
        return [Record(f"item-{number}", row) for number, row in enumerate(rows, start)]

    def pages(self, *numbers):
        rows = ({"url": f"https://a.test/{n}", "seq": n, "markdown": f"# {n}"} for n in numbers)
        return [Record(f"page-{row['seq']}", row) for row in rows]


@pytest.fixture
def feed():
    driver = OutputDriver()
    yield driver
    for output in driver.outputs:
        output.close()
