import base64
import json

import pytest

from skitter._extract.charsets import decode_text, encode_query
from support.needs import need_data

CHINESE = "这是一个中文网页，它的内容应该被正确地识别出来。"
RUSSIAN = "Съешь же ещё этих мягких французских булок, да выпей чаю."
JAPANESE = "これは日本語のページです。文字コードを正しく判定してください。"


def test_html5lib_cases():
    cases = json.loads((need_data("encoding_html5lib") / "cases.json").read_text())
    found = {c["id"]: decode_text(base64.b64decode(c["html_b64"]), None, html=True)[1].lower() for c in cases}
    assert found == {case["id"]: case["encoding"].lower() for case in cases}


def test_bom_beats_header_beats_meta():
    page = f"<meta charset=koi8-r>{RUSSIAN}"
    assert decode_text(page.encode("utf-8-sig"), "windows-1251", html=True) == (page, "UTF-8")
    assert decode_text(page.encode("utf-16"), "utf-8", html=True) == (page, "UTF-16LE")
    assert decode_text(page.encode("cp1251"), "windows-1251", html=True) == (page, "windows-1251")
    assert decode_text(page.encode("koi8-r"), None, html=True) == (page, "KOI8-R")


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("gb2312", "gb18030", "朱镕基𠀀"),
        ("big5", "big5hkscs", "嘅碁"),
        ("shift_jis", "cp932", "①髙"),
        ("euc-kr", "cp949", "똠방각하"),
        ("iso-8859-1", "cp1252", "“5 €”"),
        ("cp932", "cp932", "髙"),
    ],
)
def test_a_label_means_its_superset(label, codec, text):
    assert decode_text(text.encode(codec), label, html=True)[0] == text


@pytest.mark.parametrize("label", [None, "utf-8", "nonsense", "\0\udcff", "utf-16", "iso-2022-kr"])
@pytest.mark.parametrize("meta", ["", "<meta charset=utf-8>", "<meta charset=what>"])
@pytest.mark.parametrize(
    ("text", "codec"),
    [(CHINESE, "gbk"), (CHINESE, "utf-8"), (RUSSIAN, "cp1251"), (JAPANESE, "cp932"), ("Un café", "cp1252")],
)
def test_a_missing_or_false_label_is_detected(label, meta, text, codec):
    page = f"{meta}{'<p>plain</p>' * 2000}{text}"
    assert decode_text(page.encode(codec), label, html=True)[0] == page


def test_a_stray_byte_does_not_spoil_utf8():
    body = CHINESE.encode() + b"\xa9" + CHINESE.encode()[:-1]
    for label in ("utf-8", None):
        assert decode_text(body, label, html=True) == (f"{CHINESE}\ufffd{CHINESE[:-1]}\ufffd", "UTF-8")


def test_meta_counts_only_as_a_tag_in_html():
    text = f"<meta charset=koi8-r> {RUSSIAN}"
    assert decode_text(text.encode(), None, html=False)[0] == text
    page = f"{' ' * 2000}<script>'<meta charset=koi8-r>'</script>{RUSSIAN}"
    assert decode_text(page.encode(), None, html=True)[0] == page


def test_xml_declaration_and_escape_sequences():
    xml = '<?xml version="1.0" encoding="ISO-8859-15"?><a>€</a>'
    assert decode_text(xml.encode("iso8859-15"), None, html=False) == (xml, "ISO-8859-15")
    assert decode_text(JAPANESE.encode("iso2022_jp"), None, html=True) == (JAPANESE, "ISO-2022-JP")


@pytest.mark.parametrize(
    ("query", "charset", "expected"),
    [
        ("q=é&r=%20+", "windows-1252", "q=%E9&r=%20+"),
        ("q=é中", "windows-1252", "q=%E9%26%2320013%3B"),
        ("q=é", "UTF-16LE", "q=%C3%A9"),
        ("q=\udc80", "UTF-8", "q=%EF%BF%BD"),
        ("q=中€", "GBK", "q=%D6%D0%80"),
        ("q=表", "Shift_JIS", "q=%95\\"),
        ("q=я", "x-mac-cyrillic", "q=%DF"),
    ],
)
def test_a_query_is_in_the_charset_of_its_page(query, charset, expected):
    assert encode_query(query, charset) == expected
