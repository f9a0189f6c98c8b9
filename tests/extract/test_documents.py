import io
import json
import random
import re
import wave
import zipfile

import pytest
from PIL import Image

from skitter._extract.documents.office import MAX_UNPACKED
from skitter._extract.extractors import Extractors
from skitter._extract.sniff import sniff
from skitter._model.extraction import Link, Source
from skitter._model.media_types import OFFICE_TYPES
from skitter._model.reasons import PageError, Reason
from support.needs import need_data


def extract(body, declared=""):
    extractors = Extractors({})
    media_type = sniff(body, declared)
    if (extractor := extractors.find(media_type)) is None:
        raise PageError(Reason.UNSUPPORTED)
    return extractors.run(extractor, Source("https://example.com/files/x", media_type, body))


def reason(body, declared=""):
    with pytest.raises(PageError) as caught:
        extract(body, declared)
    return caught.value.reason


def real_files():
    folder = need_data("documents")
    for name, case in json.loads((folder / "expected.json").read_text()).items():
        yield name, (folder / name).read_bytes(), case["phrases"]


def pdf(trailer=""):
    """Two pages: a heading and a link, then a picture with no text."""
    text = "BT /F 12 Tf 20 100 Td (1 Brewing) Tj 0 -50 Td (See the shop) Tj ET"
    scan = "200 0 0 200 0 0 cm /I Do"
    page = "/Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]"
    objects = [
        "<</Type/Catalog/Pages 2 0 R/Outlines 8 0 R>>",
        "<</Type/Pages/Kids[3 0 R 5 0 R]/Count 2>>",
        f"<<{page}/Contents 4 0 R/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
        "/Annots[<</Subtype/Link/Rect[10 45 190 65]/A<</S/URI/URI(../shop)>>>>]>>",
        f"<</Length {len(text)}>>stream\n{text}\nendstream",
        f"<<{page}/Contents 6 0 R/Resources<</XObject<</I 7 0 R>>>>>>",
        f"<</Length {len(scan)}>>stream\n{scan}\nendstream",
        "<</Subtype/Image/Width 1/Height 1/ColorSpace/DeviceGray/BitsPerComponent 8/Length 1>>"
        "stream\nx\nendstream",
        "<</First 9 0 R/Last 9 0 R>>",
        "<</Title(Brewing)/Parent 8 0 R/Dest[3 0 R/Fit]>>",
        "<</Title(Tea)/CreationDate(D:20200102030405+01'00')>>",
    ]
    body = "".join(f"{number} 0 obj\n{item}\nendobj\n" for number, item in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R/Info 10 0 R{trailer}>>\n%%EOF".encode()


def odt(padding=0):
    file = io.BytesIO()
    spaces = " ".join(
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "text")
    )
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as package:
        package.writestr("mimetype", OFFICE_TYPES["odt"], zipfile.ZIP_STORED)
        package.writestr("meta.xml", "<meta><dc:title>Tea</dc:title><dc:creator>Shop</dc:creator></meta>")
        with package.open("content.xml", "w") as part:
            part.write(
                f'<office:document-content {spaces} xmlns:xlink="http://www.w3.org/1999/xlink"><office:body>'
                '<office:text><text:h>Brewing</text:h><text:p>See <text:a xlink:href="https://a.example/">'
                "this</text:a></text:p></office:text></office:body></office:document-content>".encode()
            )
            for _ in range(padding >> 20):
                part.write(b" " * (1 << 20))
    return file.getvalue()


def test_every_phrase_of_the_real_files():
    for name, body, phrases in real_files():
        result = extract(body)
        json.dumps(result.metadata, allow_nan=False)
        for phrase in phrases:
            assert phrase in " ".join(result.markdown.split()), name
            assert phrase in " ".join(result.text.split()), name


def test_a_spoiled_file_is_read_or_fails_with_a_reason():
    rng = random.Random(1)
    reasons = set()
    for _, body, _ in real_files():
        at = rng.randrange(len(body))
        for spoiled in (body[:at], body[:at] + rng.randbytes(200) + body[at + 200 :]):
            try:
                extract(spoiled)
            except PageError as error:
                reasons.add(error.reason)
    assert {Reason.DAMAGED} <= reasons <= {Reason.DAMAGED, Reason.UNSUPPORTED}


def test_a_pdf_with_a_scanned_page_keeps_its_text_headings_and_links():
    result = extract(pdf())
    assert result.markdown == "# 1 Brewing\n\nSee the shop"
    assert (result.title, result.links) == ("Tea", [Link("../shop", "See the shop")])
    assert result.metadata == {"pages": 2, "created": "2020-01-02T03:04:05+01:00"}


def test_an_office_document():
    result = extract(odt())
    assert result.markdown == "# Brewing\n\nSee [this](https://a.example/)"
    assert (result.text, result.title, result.metadata) == ("Brewing\nSee this", "Tea", {"author": "Shop"})
    assert result.links == [Link("https://a.example/", "this")]


def test_locked_cut_and_huge_documents():
    key = "<" + "ab" * 32 + ">"
    locked = pdf(f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O{key}/U{key}>>")
    assert reason(locked) is Reason.ENCRYPTED
    wrapped = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(1016) + "EncryptedPackage".encode("utf-16-le")
    assert reason(wrapped) is reason(wrapped, OFFICE_TYPES["docx"]) is Reason.ENCRYPTED
    assert reason(pdf()[:40]) is reason(odt()[:-40]) is Reason.DAMAGED
    assert reason(odt(MAX_UNPACKED)) is Reason.TOO_LARGE


def test_rss_as_it_is_really_written():
    result = extract(
        b"\n<?xml version='1.0'?><rss><channel><title>Tea&nbsp;& co</title>"
        b"<atom:link rel='next' href='?p=2'/>"
        b"<item><media:title>no</media:title><title>[New]</title><link>/a?x=1&copy=2</link>"
        b"<description><![CDATA[<p>A <a href='b'>cup</a> &amp; more</p>]]></description>"
        b"</item></channel></rss>"
    )
    assert result.title == "Tea & co"
    assert result.links == [
        Link("https://example.com/a?x=1&copy=2", "[New]"),
        Link("https://example.com/files/x?p=2", rel="next"),
    ]
    assert "## [\\[New\\]](https://example.com/a?x=1&copy=2)" in result.markdown
    assert "[cup](https://example.com/b)" in result.markdown
    assert result.text == "Tea & co\n[New]\nA cup & more"


def test_atom():
    result = extract(
        b"<feed xml:base='/blog/' xml:lang='en'><entry><title type='html'>&lt;b>One&lt;/b></title>"
        b"<link rel='edit' href='e'/><link href='1'/><content type='xhtml'><div>A <b>cup</b></div></content>"
        b"</entry><entry><summary>x &lt;y&gt;</summary></entry></feed>"
    )
    assert (result.language, result.links) == ("en", [Link("https://example.com/blog/1", "One")])
    assert result.text == "One\nA cup\nx <y>"


def test_atom_xhtml_keeps_breaks_and_images():
    entry = "<entry><content type='xhtml' xmlns:h='http://www.w3.org/1999/xhtml'>{}</content></entry>"
    poem = "<div><p>1 &lt; 2<br/>and so on</p><hr/><script>x()</script><img src='a.png' alt='A'/></div>"
    picture = "<h:div><h:img src='b.png' alt='B'/></h:div>"
    result = extract(f"<feed>{entry.format(poem)}{entry.format(picture)}</feed>".encode())
    assert result.text.startswith("1 < 2\nand so on") and "x()" not in result.markdown
    assert re.search(r"2(  |\\)\nand so on", result.markdown)
    assert "![A](https://example.com/files/a.png)\n\n![B](https://example.com/files/b.png)" in result.markdown


def test_xml_gives_its_text_and_expands_nothing():
    result = extract(
        b'<?xml version="1.0"?><!DOCTYPE d [<!ENTITY e "expanded">]>'
        b"<d><title>Tea</title><s><p>A <b>hot</b> &lt;cup&gt;</p><p>&e;</p></s></d>"
    )
    assert (result.title, result.text) == ("Tea", "Tea\nA hot <cup>\n&e;")
    assert "\\<cup>" in result.markdown
    assert reason(b"<d><e></d>", "text/xml") is reason(b"<d>" * 9999, "text/xml") is Reason.DAMAGED


def test_json_and_text():
    assert extract(rb'{"a": "caf\u00e9 ```", "b": 1.10}').markdown == (
        '````json\n{"a": "café ```", "b": 1.10}\n````'
    )
    result = extract("# Thé\r\n\r\nvert\r\n".encode("utf-16"))
    assert (result.title, result.markdown) == ("Thé", "# Thé\n\nvert")


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_an_image_and_its_exif(kind):
    exif = Image.Exif()
    exif[0x010E] = "Thé vert".encode()
    exif[0x8825] = {1: "S", 2: (1.0, 30.0, 0.0)}
    file = io.BytesIO()
    Image.new("RGB", (3, 2)).save(file, kind, exif=exif)
    result = extract(file.getvalue())
    assert result.description == "Thé vert"
    assert result.metadata == {"width": 3, "height": 2, "latitude": -1.5, "size": len(file.getvalue())}
    assert reason(file.getvalue()[:14]) is Reason.DAMAGED


def test_other_media():
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(4000))
    assert extract(file.getvalue()).metadata["duration"] == 0.5
    assert extract(b"\x1a\x45\xdf\xa3" + bytes(60)).metadata == {"size": 64}
    drawing = extract(b"<svg width='10px' height='50%'><title>Cup</title></svg>")
    assert (drawing.title, drawing.metadata) == ("Cup", {"width": 10, "size": 55})
