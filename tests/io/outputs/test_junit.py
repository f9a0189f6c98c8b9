from pathlib import Path
from xml.etree.ElementTree import fromstring

from support.command import skitter
from support.web import Reply

QUICK = ("--delay", 0, "--retries", 0, "--processes", 1)


def totals(suite):
    return [int(suite.get(name)) for name in ("tests", "failures", "skipped", "errors")]


def test_broken_links_fail_and_unverified_ones_are_skipped(web):
    text = '<a href="/lost?a&amp;b">]]&gt;&lt;b&gt; \x1b\uffff é</a><a href="htp://&quot;&lt;\x01">typo</a>'
    web.page("/", ["/proud", "/"], text=text, head='<meta charset="utf-8">')
    web.replies("/proud", Reply(999))
    done = skitter("check", web.url, *QUICK, "-f", "junit", code=3)
    (suite,) = fromstring(done.stdout)
    assert totals(suite) == [3, 2, 1, 0]
    assert [(case.get("classname"), case.get("name"), case[0].tag) for case in suite] == [
        (web.url, web.url + "lost?a&b", "failure"),
        (web.url, 'htp://"<\\x01', "failure"),
        (web.url, web.url + "proud", "skipped"),
    ]
    assert suite[0][0].text == f'{web.url}lost?a&b: status 404\non {web.url} "]]><b> \\x1b\ufffd é"'
    skitter("export", "broken", "-o", "report.xml", "--fields", "target")
    assert Path("report.xml").read_text() == done.stdout


def test_a_clean_check_replaces_the_report_with_one_that_passes(web):
    web.page("/", ["/a"])
    skitter("check", web.url, *QUICK, "-o", "report.xml", code=3)
    web.page("/a")
    skitter("check", web.url, *QUICK, "-o", "report.xml")
    (suite,) = fromstring(Path("report.xml").read_bytes())
    assert totals(suite) == [1, 0, 0, 0]
    assert list(suite[0]) == []


def test_a_check_that_got_no_page_does_not_pass(web):
    (suite,) = fromstring(skitter("check", web.url, *QUICK, "-f", "junit", code=1).stdout)
    assert totals(suite) == [1, 1, 0, 0]


def test_other_kinds_are_refused_before_any_request(web):
    for words in (("-f", "junit"), ("-o", "pages.xml")):
        assert "holds the broken links of check" in skitter("crawl", web.url, *words, code=2).stderr
    assert web.log == []
    assert not Path("pages.xml").exists()
