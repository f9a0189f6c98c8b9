import pytest

from skitter._extract.styles import decode_css, urls_in_css


@pytest.mark.parametrize(
    ("css", "urls"),
    [
        ("a{b:url(a) , URL( 'b' ),url(\"c)\")}", ["a", "b", "c)"]),
        ("@import 'a' print; @IMPORT url(b) supports(x:url(no)); @import/**/url('c');", ["a", "b", "c"]),
        ("a{b:image-set('a' 1x type('image/avif'),url(b) 2x);c:-webkit-image-set('c' 1x)}", ["a", "b", "c"]),
        ("@media print{@font-face{src:local('no'),url(a) format('no')}}", ["a"]),
        (r"a{b:\75rl(a\ b)}", ["a b"]),
        ("a{content:'/*';b:url(a);content:'*/'}", ["a"]),
        ("/* url(no) @import 'no'; */a{content:'url(no)';b:myurl(no)}", []),
        ("@namespace svg url(no);@supports (b:url(no)){a{b:url(a)}}", ["a"]),
        ("a{b:url(a", ["a"]),
        pytest.param("a{" * 5000 + "b:url(a)", ["a"], id="deep"),
    ],
)
def test_only_what_a_browser_fetches_is_found(css, urls):
    assert list(urls_in_css(css)) == urls


def test_a_sheet_is_read_in_its_own_charset():
    assert "é" in decode_css('@charset "iso-8859-1";é'.encode("latin-1"), None)
    assert decode_css("é".encode("utf-16"), None) == decode_css("é".encode(), "unknown") == "é"
