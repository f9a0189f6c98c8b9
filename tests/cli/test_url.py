import json

import pytest

from support.command import skitter

PUBMED = "https://www.ncbi.nlm.nih.gov/pubmed/?term=embryo+development"


def test_the_parts_of_a_url():
    assert json.loads(skitter("url", PUBMED, "--json").stdout) == {
        "url": PUBMED,
        "scheme": "https",
        "host": "www.ncbi.nlm.nih.gov",
        "port": 443,
        "path": "/pubmed/",
        "directory": "/pubmed/",
        "filename": "",
        "query": "term=embryo+development",
        "params": [["term", "embryo development"]],
        "fragment": "",
        "domain": "nih.gov",
    }
    assert 'term = "embryo development"' in skitter("url", PUBMED).stdout


def test_a_relative_url_and_a_bare_host():
    assert "https://a.co.uk/c\n" in skitter("url", "--base", "a.co.uk/a/b", "../c").stdout
    assert "https://a.co.uk:8443/\n" in skitter("url", "a.co.uk:8443").stdout


def test_decoded_parameters_stay_text():
    assert "\x1b" not in skitter("url", "https://a.test/?q=%1b[2J").stdout


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("http://", "no host"),
        ("http://a b/", "space"),
        ("http://a:99999/", "port"),
        ("mailto:a@b", "scheme"),
        ("", "empty"),
    ],
)
def test_a_bad_url_gets_one_line(url, cause):
    [line] = skitter("url", url, code=2).stderr.splitlines()
    assert cause in line
