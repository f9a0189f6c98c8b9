import pytest

from skitter._extract.hrefs import is_bad

BASE = "https://example.com/a/"
BAD = """htp://h/ ttp://h/ ttps://h/ httpss://h/ htps://h/ hhttp://h/ htttps://h/ hxxps://h/ htpt://h/ HTP://h/
    hrrps://h/ http//h https//h http;//h ://h https:/ http:/ https:// // http:/h/ https:/h.org/ https:://h
    http://https://h http://http//h http://[x http://h:99999/ http://h:port/ //[x localhost:8000/ www.h.org:8080/
    C:\\a.doc mailt:a@h malito:a@h"""
GOOD = """mailto:a@h tel:12345 sms:123 javascript:void(0) data:,x ftp://h/ ftps://h/ sftp://h/ tftp://h/ ssh://h
    rtsp://h/ nntp://h/ irc://h/ itms-apps://h whatsapp://send help:a zoommtg://h git+https://h/ x-safari-https://h
    com.example.app:/back file:///a about:blank blob:https://h/1 http/2.html http https.html a//b .//a ..//a
    /http//h ?to=htp://h #http//h //h/ https:/docs/ HTTPS://H/ https://h/https://i/ https://http.cat/
    https://h/%zz https://bücher.example/"""


@pytest.mark.parametrize("href", [*BAD.split(), "http://a b/", " http ://h", "https: //h", "ht\ntp//h"])
def test_a_typo_or_an_href_that_does_not_parse_is_bad(href):
    assert is_bad(href, BASE)


@pytest.mark.parametrize(
    "href", [*GOOD.split(), "", " https://h/ ", "a b.html", "tel://+1 2", "ht\ntps://h/"]
)
def test_a_link_that_works_or_is_for_another_program_is_not(href):
    assert not is_bad(href, BASE)
