import base64
import json

import pytest
from turbohtml import parse
from webencodings.labels import LABELS

from skitter._extract.charset_labels import encoding_named
from skitter._extract.charsets import decode_text, encode_query
from skitter._extract.html import tree_of
from support.needs import need_data

CHINESE = "这是一个中文网页，它的内容应该被正确地识别出来。"
RUSSIAN = "Съешь же ещё этих мягких французских булок, да выпей чаю."
JAPANESE = "これは日本語のページです。文字コードを正しく判定してください。"


def read(body, label):
    """A page's source as `Page.html` gives it, and its charset."""
    tree, charset = tree_of(body, label)
    source = decode_text(body, charset)
    assert tree.text == parse(source).text
    return source, charset


@pytest.mark.parametrize(
    ("body", "label", "charset"),
    [
        (b"", None, "windows-1252"),
        (b"<p>plain", None, "windows-1252"),
        (b"<p>plain", "utf8", "UTF-8"),
        (b"<meta charset=utf-8><p>plain", None, "UTF-8"),
        (b'<?xml version="1.0" encoding="utf-8"?><p>plain', None, "UTF-8"),
        ("<p>café".encode(), None, "UTF-8"),
        ("<p>café".encode("utf-16-be"), None, "UTF-16BE"),
        ("<meta charset=iso-2022-cn><p>café".encode(), None, "UTF-8"),
        ("<meta charset=koi8-r><p>да".encode("koi8-r"), "utf-8", "KOI8-R"),
    ],
)
def test_the_charset_of_a_page(body, label, charset):
    assert read(body, label)[1] == charset


def test_html5lib_cases():
    cases = json.loads((need_data("encoding_html5lib") / "cases.json").read_text())
    found = {c["id"]: read(base64.b64decode(c["html_b64"]), None)[1].lower() for c in cases}
    assert found == {case["id"]: case["encoding"].lower() for case in cases}


def test_bom_beats_header_beats_meta():
    page = f"<meta charset=koi8-r>{RUSSIAN}"
    assert read(page.encode("utf-8-sig"), "windows-1251") == (page, "UTF-8")
    assert read(page.encode("utf-16"), "utf-8") == (page, "UTF-16LE")
    assert read(page.encode("cp1251"), "windows-1251") == (page, "windows-1251")
    assert read(page.encode("koi8-r"), None) == (page, "KOI8-R")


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
    assert read(text.encode(codec), label)[0] == text


@pytest.mark.parametrize("label", [None, "utf-8", "nonsense", "\0\udcff", "utf-16", "iso-2022-cn"])
@pytest.mark.parametrize("meta", ["", "<meta charset=utf-8>", "<meta charset=what>"])
@pytest.mark.parametrize(
    ("text", "codec"),
    [(CHINESE, "gbk"), (CHINESE, "utf-8"), (RUSSIAN, "cp1251"), (JAPANESE, "cp932"), ("Un café", "cp1252")],
)
def test_a_missing_or_false_label_is_detected(label, meta, text, codec):
    page = f"{meta}{'<p>plain</p>' * 2000}{text}"
    assert read(page.encode(codec), label)[0] == page


def test_a_stray_byte_does_not_spoil_utf8():
    body = CHINESE.encode() + b"\xa9" + CHINESE.encode()[:-1]
    for label in ("utf-8", None):
        assert read(body, label) == (f"{CHINESE}\ufffd{CHINESE[:-1]}\ufffd", "UTF-8")


def test_meta_counts_only_as_a_tag_in_html():
    text = f"<meta charset=koi8-r> {RUSSIAN}"
    assert decode_text(text.encode(), None) == text
    page = f"{' ' * 2000}<script>'<meta charset=koi8-r>'</script>{RUSSIAN}"
    assert read(page.encode(), None)[0] == page


def test_xml_declaration_and_escape_sequences():
    xml = '<?xml version="1.0" encoding="ISO-8859-15"?><a>€</a>'
    assert decode_text(xml.encode("iso8859-15"), None) == xml
    assert read(xml.encode("iso8859-15"), None) == (xml, "ISO-8859-15")
    assert read(JAPANESE.encode("iso2022_jp"), None) == (JAPANESE, "ISO-2022-JP")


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


# Python's name for each encoding of the standard that it spells in another way.
CODECS = {"iso-8859-8-i": "iso8859_8", "windows-874": "cp874", "x-mac-cyrillic": "mac_cyrillic"}
ALPHABETS = "Grüße čšž łą ąė ĉĝ ğış đŋ ŵŷ șț ơư € ελληνικά русский ї עברית عربي ไทย 中文 日本語の 한국어"
HTTP_EQUIV = '<meta http-equiv="Content-Type" content="text/html; charset={}">'
ALIASES = {
    "cp1251": "cp-1251 win-1251 win1251 windows1251 WINDOWS_1251 ms1251",
    "cp1252": "latin_1 iso8859 win-1252",
    "iso8859_15": "latin9 latin-9",
    "iso8859_2": "latin-2",
    "koi8_r": "koi8r",
    "cp874": "cp874 tis620 ms874",
    "cp932": "shiftjis cp932 windows-932",
    "euc_jp": "eucjp ujis",
    "gbk": "cp936 ms936 gb-2312 euc-cn",
    "gb18030": "gb18030-2000",
    "cp950": "cp950 ms950 big5hkscs",
    "cp949": "cp949 uhc euckr x-windows-949 ks_c_5601",
    "mac_roman": "macroman",
    "mac_cyrillic": "mac-cyrillic",
    "cp437": "cp437 ibm437",
    "cp850": "cp850 IBM850",
    "iso2022_kr": "iso-2022-kr csiso2022kr",
    "hz": "hz-gb-2312",
    "utf-8": "utf_8 utf8mb4 utf-8-sig cp65001",
}


def misread(labels):
    for label, codec in labels:
        # Python's Big5 and the standard's differ in where they put Cyrillic and kana.
        text = "中文" if codec in ("big5", "cp950") else ALPHABETS.encode(codec, "ignore").decode(codec)
        page, xml = f"<meta charset={label}><p>{text}", f'<?xml version="1.0" encoding="{label}"?><p>{text}'
        found = [
            read(f"<p>{text}".encode(codec), label)[0],
            decode_text(text.encode(codec), label),
            decode_text(xml.encode(codec), None),
            read(page.encode(codec), None)[0],
            read(f"{HTTP_EQUIV.format(label)}<p>{text}".encode(codec), None)[0],
        ]
        if not all(each.endswith(text) for each in found):
            yield label


def test_every_label_of_the_standard_is_read_from_header_meta_and_declaration():
    named = {label: name for label, name in LABELS.items() if name not in ("replacement", "x-user-defined")}
    assert list(misread((label, CODECS.get(name, name)) for label, name in named.items())) == []


def test_common_aliases_are_read():
    pairs = [(label, codec) for codec, labels in ALIASES.items() for label in labels.split()]
    assert [label for label, _ in pairs if not encoding_named(label)] == []
    assert list(misread(pairs)) == []
