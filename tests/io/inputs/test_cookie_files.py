import json

import pycurl
import pytest

from skitter._io.inputs.cookie_files import read_cookies, write_cookies
from skitter._model.errors import OutputError, UsageError

CLEAN = [
    '.a.example\tTRUE\t/\tFALSE\t4000000000\tsid\t"x y"',
    "#HttpOnly_b.example\tFALSE\t/in\tTRUE\t0\tempty\t",
]
WIDE = {"domain": ".a.example", "name": "sid", "value": '"x y"'}
NARROW = {
    "domain": "b.example",
    "name": "empty",
    "value": "",
    "path": "/in",
    "secure": True,
    "httpOnly": True,
}


@pytest.mark.parametrize(
    "text",
    [
        "# Netscape HTTP Cookie File\r\n\r\n" + "\r\n".join(CLEAN),
        'a.example  true / false 4000000000.25 sid "x y"\n#HttpOnly_b.example:8080 FALSE /in TRUE -1 empty',
        "\n".join("\t".join('"' + f.replace('"', '""') + '"' for f in line.split("\t")) for line in CLEAN),
        json.dumps([WIDE | {"expirationDate": 4e9 + 0.5, "hostOnly": False}, NARROW | {"session": True}]),
        json.dumps({"cookies": [WIDE | {"expires": 4e12}, NARROW | {"expires": -1}]}),
        json.dumps([WIDE | {"expires": "2096-10-02T07:06:40Z"}, NARROW]),
    ],
)
def test_every_form_gives_lines_that_libcurl_keeps(tmp_path, text):
    (tmp_path / "jar").write_text(text)
    lines = read_cookies(str(tmp_path / "jar"))
    assert lines == CLEAN
    curl = pycurl.Curl()
    for line in lines:
        curl.setopt(pycurl.COOKIELIST, line)
    assert len(curl.getinfo(pycurl.INFO_COOKIELIST)) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nsid=hunter2", "line 2: a cookie has 7 fields"),
        ("a.example TRUE / FALSE hunter2 sid x", "line 1: the expiry"),
        ("a.example hunter2 / FALSE 0 sid x", "TRUE or FALSE"),
        ('[{"name": "sid", "value": "hunter2"}]', "cookie 1: it needs a domain"),
        (json.dumps([WIDE | {"value": "hunter2\r\nX: y"}]), "control character"),
        ('[\n{"value": hunter2}]', "line 2: bad JSON"),
    ],
)
def test_errors_give_the_place_but_no_value(tmp_path, text, message):
    (tmp_path / "jar").write_text(text)
    with pytest.raises(UsageError, match=message) as caught:
        read_cookies(str(tmp_path / "jar"))
    assert "hunter2" not in str(caught.value)


def test_a_jar_is_private_and_reads_back(tmp_path):
    jar = tmp_path / "jar"
    jar.write_text("old")
    jar.chmod(0o644)
    write_cookies(str(jar), CLEAN)
    assert read_cookies(str(jar)) == CLEAN
    assert jar.stat().st_mode & 0o777 == 0o600
    assert list(tmp_path.iterdir()) == [jar]


def test_an_unwritable_jar_is_explained(tmp_path):
    with pytest.raises(OutputError, match="No such file"):
        write_cookies(str(tmp_path / "absent" / "jar"), CLEAN)
