import pytest

from skitter._io.inputs.proxy_lists import parse_proxy, read_proxies
from skitter._model.errors import UsageError


@pytest.mark.parametrize(
    ("text", "url"),
    [
        (" 'P.example:8080' ", "http://p.example:8080"),
        ("SOCKS5H://p.example/", "socks5h://p.example"),
        ("p.example:80", "http://p.example:80"),
        ("me:p@ss/#:é@p.example:1", "http://me:p%40ss%2F%23%3A%C3%A9@p.example:1"),
        ("https://me:p%40ss@p.example:1", "https://me:p%40ss@p.example:1"),
        ("p.example:1:me:p@ss", "http://me:p%40ss@p.example:1"),
        ("socks4a://[::1]:1:me:50%25", "socks4a://me:50%2525@[::1]:1"),
        ("key:@p.example:1", "http://key:@p.example:1"),
    ],
)
def test_every_form_becomes_one_url(text, url):
    assert parse_proxy(text) == url
    assert parse_proxy(url) == url


@pytest.mark.parametrize(
    "text",
    ["ftp://me:hunter2@p.example:1", "me:hunter2@p.example:99999", "me:hunter2", "me:hunter2@", "hunter2"],
)
def test_errors_give_the_line_but_no_password(tmp_path, text):
    (tmp_path / "list").write_text(f"p.example:1\n\n{text}\n")
    with pytest.raises(UsageError, match="line 3") as caught:
        read_proxies(str(tmp_path / "list"))
    assert "hunter2" not in str(caught.value)


def test_a_list_may_have_a_heading_comments_and_repeats(tmp_path):
    (tmp_path / "list").write_text(
        "Proxy\r\n# ours\r\na.example:1 # fast\r\nhttp://a.example:1\r\nb.example:2", "utf-16"
    )
    assert read_proxies(str(tmp_path / "list")) == ["http://a.example:1", "http://b.example:2"]


def test_an_empty_list_does_not_mean_going_direct(tmp_path):
    (tmp_path / "list").write_text("# none yet\n")
    with pytest.raises(UsageError, match="holds no proxy"):
        read_proxies(str(tmp_path / "list"))
