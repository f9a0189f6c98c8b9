import subprocess

import pytest

from skitter._extract.documents import pdf
from skitter._model.extraction import Source
from support.needs import need_program

HEBREW = [
    "מרתיחים 250 מיליליטר מים (לא יותר) ומוסיפים Earl Grey לקנקן.",
    "ממתינים שלוש דקות, ואז מוזגים לכוס.",
    "שָׁלוֹם עוֹלָם",
]
ARABIC = [
    "اغلِ 250 مل من الماء (لا أكثر) ثم أضف Earl Grey إلى الإبريق.",
    "السلام عليكم ورحمة الله، في عام ٢٠٢٤ بنسبة 50%.",
]
ENGLISH = [
    *["The leaves are picked by hand in the spring, and dried over a low fire."] * 8,
    "They say שלום עולם or مرحبا بالعالم there.",
]


def read(body):
    return pdf.extract(Source("https://example.com/x.pdf", "application/pdf", body))


def drawn(letters):
    """A PDF that draws each (x, letter) in the order given."""
    codes = {letter: code for code, letter in enumerate(sorted({letter for _, letter in letters}), 65)}
    pairs = " ".join(f"<{code:02X}> <{ord(letter):04X}>" for letter, code in codes.items())
    cmap = f"begincmap 1 begincodespacerange <00> <FF> endcodespacerange {len(codes)} beginbfchar {pairs} endbfchar"
    text = " ".join(f"BT /F 10 Tf {x} 100 Td <{codes[letter]:02X}> Tj ET" for x, letter in letters)
    font = "<</Type/Font/Subtype/Type1/BaseFont/Courier/ToUnicode 5 0 R>>"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 400 200]/Contents 4 0 R/Resources<</Font<</F{font}>>>>>>",
        *(f"<</Length {len(stream)}>>stream\n{stream}\nendstream" for stream in (text, cmap)),
    ]
    body = "".join(f"{number} 0 obj\n{item}\nendobj\n" for number, item in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()


@pytest.mark.parametrize("line", ["שלום לכל העולם", "مرحبا بكم في بيتنا"])
@pytest.mark.parametrize("order", [list, sorted])
def test_glyphs_are_read_from_the_right_whichever_is_drawn_first(line, order):
    letters = [(300 - 6 * place, letter) for place, letter in enumerate(line) if letter != " "]
    result = read(drawn(order(letters)))
    assert result.text == result.markdown == result.title == line


@pytest.mark.parametrize(
    ("direction", "heading", "lines"),
    [("rtl", "מדריך להכנת תה", HEBREW), ("rtl", "دليل إعداد الشاي", ARABIC), ("ltr", "Tea words", ENGLISH)],
)
def test_a_page_that_a_browser_printed(tmp_path, direction, heading, lines):
    page, printed = tmp_path / "page.html", tmp_path / "page.pdf"
    start = f"<html dir={direction} style='font-family: DejaVu Sans'><meta charset=utf-8><h1>{heading}</h1>"
    page.write_text("<p>".join([start, *lines]), encoding="utf-8")
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    printing = ["--headless", "--no-sandbox", "--no-pdf-header-footer", f"--print-to-pdf={printed}"]
    command = [need_program("chromium"), *offline, *printing, f"--user-data-dir={tmp_path}", page.as_uri()]
    subprocess.run(command, check=True, capture_output=True)
    result = read(printed.read_bytes())
    assert result.text.splitlines() == [heading, *lines]
    assert result.markdown.startswith(f"# {heading}\n")
    assert all(line in result.markdown for line in lines)
