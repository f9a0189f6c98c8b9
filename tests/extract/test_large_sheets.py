import datetime
import io

import pytest
import xlsxwriter

from skitter._extract.documents import large_sheets, office
from support.command import skitter
from support.crawls import crawl

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def workbook():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name in ("Tea", "Cups"):
            sheet = book.add_worksheet(name)
            sheet.write_row("B2", ["name", "stock", "price", "sold", "note", "since"])
            sheet.write_row("B3", ["a|b\nc", 3, -2.5, True, None, datetime.date(2020, 1, 2)])
        hidden = book.add_worksheet("Costs")
        hidden.write(0, 0, "secret")
        hidden.hide()
    return file.getvalue()


def test_a_large_workbook_reads_as_a_small_one_does():
    small = office.extract(office.Source("http://a.test/", XLSX, workbook(), None))
    assert large_sheets.markdown_and_text(workbook()) == (small.markdown, small.text)
    assert "| a\\|b c | 3 | -2.5 | TRUE |  | 2020-01-02 |" in small.markdown


@pytest.mark.parametrize("last", ["B2", "Z500000", "XFD1048576"])
def test_a_workbook_past_the_converter_s_limit_is_read_or_names_the_limit(web, last):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        for row in range(600):
            sheet.write(row, 0, f"row {row} " + "x" * 30_000)
        book.add_worksheet().write_column(0, 0, ["first"])
        book.worksheets()[1].write(last, "last")
    web.file("/a.xlsx", file.getvalue(), XLSX)
    done = crawl(url := web.url + "a.xlsx")
    if last == "B2":
        assert done.pages[url].markdown.count("| row ") == 600
    else:
        told = skitter("explain", url).stdout + str(done.summary.hint)
        assert "10,000,000 cells, a fixed limit" in told and "raise --max-size" not in told
