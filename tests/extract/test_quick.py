"""The compiled scanner and joiner give what the tree and the URL parser give, or no answer."""

import gzip
import os
import random
import subprocess
import sys
import zlib

import brotli
import pytest
import zstandard
from msgspec.structs import replace

from skitter._extract.links import LinkResolver, resolve_link
from skitter._extract.parser import Parser
from skitter._extract.quick import quick_parser
from skitter._model.compiled import SWITCH
from skitter._model.packing import compress, pack_raw, unpack
from skitter._model.records import Content, Job, LinkSet
from skitter._settings.settings import Settings
from support.markup import BASES, broken_page, odd_url
from support.needs import need_compiled, need_data, need_site, pages_of

FIELDS = ("url", "title")
URL = "https://example.com/docs/guide/page.html"
PAGE = "<!doctype html><title>Café</title><a href='é?é'>x</a><a href=../b>y</a>"
SEED, ROUNDS = int(os.environ.get("TEST_SEED", 1)), int(os.environ.get("TEST_ROUNDS", 3000))


@pytest.fixture(autouse=True)
def compiled():
    need_compiled()


class Both:
    def __init__(self, fields=FIELDS, **options):
        settings = Settings(**options)
        self._follows = settings.follow
        # Where content is wanted, a parser process uses the scanner for all else.
        self.quick = quick_parser(settings, fields, False) or Parser(settings, fields, False)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv(SWITCH, "1")
            self.tree = Parser(settings, fields, False)

    def read(self, body, *headers, content_type="text/html", url=URL, **more):
        """The quick result, once it has proved to be the tree's."""
        lines = ["HTTP/1.1 200 OK", *headers, f"Content-Type: {content_type}", "", ""]
        job = Job(
            url, 200, "\r\n".join(lines).encode(), body.encode() if isinstance(body, str) else body, **more
        )
        if (parsed := self.quick.parse(job)) and parsed.raw_links:
            parsed = self._packed(parsed)
            expected = self.tree.parse(job)
            expected.follow, expected.nofollow = list(expected.follow), list(expected.nofollow)
            assert parsed == expected, (job.head, job.body[:3000], url)
        return parsed

    def _packed(self, parsed):
        pack_raw([parsed])
        links = unpack(parsed.links, LinkSet) if self._follows else LinkSet([], [])
        return replace(
            parsed, raw_links=None, follow=links.follow, nofollow=links.nofollow, actions=links.actions or ()
        )


@pytest.mark.parametrize(
    "site", ["openjdk-17-doc", "python3.11-doc", "postgresql-doc-15", "debian-reference-zh-cn"]
)
def test_a_manual_is_read_as_the_tree_reads_it(site):
    root, both = need_site(site), Both()
    files = pages_of(root)
    left = [f for f in files if not both.read(f.read_bytes(), url=f"http://docs.test/{f.relative_to(root)}")]
    assert files and [file for file in left if b'http-equiv="refresh"' not in file.read_bytes().lower()] == []


@pytest.mark.parametrize("name", ["magic", "readability", "wcxb_dev", "wcxb_train", "zyte"])
def test_real_pages_are_read_as_the_tree_reads_them(name):
    both = Both()
    pages = [gzip.decompress(f.read_bytes()) for f in pages_of(need_data(f"extract_{name}"), "*.html.gz")]
    for content_type in ("text/html", "text/html; charset=utf-8"):
        assert sum(bool(both.read(page, content_type=content_type)) for page in pages) > 0.85 * len(pages)


@pytest.mark.parametrize("coding", ["identity", "gzip"])
def test_content_is_the_same_beside_the_scanner(coding):
    both = Both(["url", "markdown", "text", "metadata", "headline", "page_type"])
    pages = [gzip.decompress(f.read_bytes()) for f in pages_of(need_data("extract_magic"), "*.html.gz")[::10]]
    pages += [f"<meta charset=cp1252><base href=/other/>{PAGE}".encode("cp1252")]
    bodies = [gzip.compress(page, 1) if coding == "gzip" else page for page in pages]
    read = [both.read(body, f"Content-Encoding: {coding}") for body in bodies]
    assert sum(parsed.document is not None for parsed in read) > 0.7 * len(pages)
    assert "(https://example.com/b)" in unpack(read[-1].document.content, Content).markdown


def test_the_encoding_tests_of_html5lib_are_read_as_the_tree_reads_them():
    both, files = Both(), need_data("encoding_html5lib").glob("*.dat")
    cases = [
        case.partition(b"\n#encoding")[0] for file in files for case in file.read_bytes().split(b"#data\n")
    ]
    assert sum(bool(both.read(case)) for case in cases) > 20


@pytest.mark.parametrize(
    "options", [{}, {"ignore_robots": True}, {"ignore_noindex": True}, {"follow": False, "max_links": 20}]
)
def test_broken_markup_is_read_as_the_tree_reads_it(options):
    chance, both, read = random.Random(f"{SEED} {options}"), Both(**options), 0
    for _ in range(ROUNDS):
        encoding = chance.choice(["utf-8"] * 8 + ["utf-8-sig", "cp1252", "gbk", "shift_jis", "utf-16-le"])
        label = chance.choice(["", "", "", "; charset=utf-8", "; charset=utf-8", f"; charset={encoding}"])
        body = bytearray(broken_page(chance).encode(encoding, "replace"))
        if chance.random() < 0.1:
            body.insert(chance.randint(0, len(body)), chance.randrange(256))
        more = {"url": chance.choice(BASES), "seed": chance.random() < 0.1}
        read += bool(both.read(bytes(body), content_type="text/html" + label, **more))
    assert read > ROUNDS / 4


def test_odd_links_are_joined_as_the_url_parser_joins_them():
    chance, resolver = random.Random(SEED), LinkResolver()
    for _ in range(ROUNDS * 3):
        base = chance.choice([*BASES, resolve_link(URL, odd_url(chance), "UTF-8") or URL])
        hrefs = [odd_url(chance) for _ in range(3)]
        expected = dict.fromkeys(filter(None, (resolve_link(base, href, "GBK") for href in hrefs)))
        assert list(resolver.resolve_all(base, hrefs, "GBK")) == list(expected), (base, hrefs)


@pytest.mark.parametrize(
    "href", ["a#é", "a#日本", "a#😀#", "日本#", "日本#a", "é", "#日本", "../a?b#日", "a/.日#"]
)
def test_links_of_any_width_are_joined_as_the_url_parser_joins_them(href):
    assert list(LinkResolver().resolve_all(URL, [href], "UTF-8")) == [resolve_link(URL, href, "UTF-8")]


@pytest.mark.parametrize(
    ("markup", "names"),
    [
        ("<!-- <a href=no> --><a href=a#1><a href='a#2'><A HREF=b href=no>", "a b"),
        (
            "<script><!-- <script></script><a href=no> --></script><textarea><a href=no></textarea><a href=a>",
            "a",
        ),
        ("<svg><title>no</title><style></style><a href=a /><![CDATA[><a href=no>]]></svg><a href=b>", "a b"),
        ("<table><a href=a></a><tr><td><a href=b><table><td><a href=c></table></table>", "a b c"),
        ("<noscript><a href=a></noscript><template><a href=b></template><select><a href=c>", "a b c"),
        ("<link rel=next href=b><iframe src=c><a href=no></iframe><frame src=no><a href=a>", "a b c"),
        ("<meta http-equiv=refresh content=180><a href=no rel=nofollow></a><a href=a></a>", "a"),
        (
            "<link rel=canonical href=b><link rel=shortlink href=no><a href=a onclick=open(this.href)></a>",
            "a b",
        ),
        (
            "<a href=a>Home</a><a href=no><svg><path/></svg> <span>Log&nbsp;out</span></a><a href=no>x</a>",
            "a",
        ),
        ("<a href=no><div>Выйти</div></a><a href=no2><img alt='Sign out'></a><a href=a>Logs</a>", "a"),
        ("<meta name=robots content='index, follow'><a href='a?x=1&amp;y&copy=2'>", "a?x=1&y&copy=2"),
        ("<meta name=robots content=nofollow><a href=no>", ""),
    ],
)
def test_usual_markup_needs_no_tree(markup, names):
    parsed = Both().read(f"<!doctype html><base href=/>{markup}<title> A &amp;\n B </title>")
    assert parsed.follow == [f"https://example.com/{name}" for name in names.split()]
    assert parsed.document.title == "A & B"


@pytest.mark.parametrize(
    "markup",
    [
        "<table><tr><td><a href=second></a></td><a href=first>",
        "<table><td><a href=second></a><a href=first><object></td>text",
        "<table><td><title>Second</title></td><title>First</title>",
        "<a href=dropped></a><frameset><frame src=a>",
        "<div><template shadowrootmode=open><a href=hidden>",
        "<div><svg></div><title>Title</title>",
        "<div>" * 600 + "<svg><title>Title</title>",
        "<script>'<meta charset=koi8-r>'</script>",
        "<meta name=robots content=noindex>",
        "<meta http-equiv=refresh content='1; url=b'>",
        "<script>location = '/b'</script>",
        "<button onclick=\"location = '/b'\">Log out</button>",
        "<p><a href=a>Home<p>Log out",
        "<base href=/" + "long" * 2000 + ">",
        "<a href='" + "é" * 5000 + "'>",
        "".join(f"<a href=//{'é' * 2000}{number}>" for number in range(100)),
        "".join(f"<a href={number}>" for number in range(60_000)),
    ],
    ids=lambda markup: markup[:40],
)
def test_the_tree_is_left_what_only_it_can_read_or_bound(markup):
    assert Both().read("<!doctype html>" + markup) is None


@pytest.mark.parametrize(
    ("coding", "encode"),
    [
        ("gzip", gzip.compress),
        ("deflate", zlib.compress),
        ("br", brotli.compress),
        ("zstd", zstandard.compress),
    ],
)
def test_a_compressed_page_is_read_unless_it_is_cut_or_huge(coding, encode):
    both, header, page = Both(), f"Content-Encoding: {coding}", PAGE.encode() * 20
    assert both.read(encode(page), header).document.body == compress(page)
    assert both.read(encode(page)[:-9], header) is None
    assert both.read(encode(page + b" " * 5_000_000), header) is None


@pytest.mark.parametrize(
    ("body", "label", "charset"),
    [
        (PAGE.encode(), "", "UTF-8"),
        (PAGE.encode("utf-8-sig"), "; charset=latin1", "UTF-8"),
        (PAGE.encode("cp1252"), "; charset=ISO-8859-1", "windows-1252"),
        ((PAGE + "<meta charset=gbk>").encode("gbk"), "", "GBK"),
        (PAGE.replace("é", "&eacute;").encode(), "", "windows-1252"),
    ],
)
def test_usual_charsets_need_no_tree(body, label, charset):
    document = Both().read(body, content_type="text/html" + label).document
    assert (document.charset, document.title) == (charset, "Café")


def test_headers_count_as_they_do_for_the_tree():
    both = Both()
    assert b"secret" not in both.read(PAGE, "Set-Cookie: secret", "X-Api-Token : secret").document.head
    assert both.read(PAGE, "refresh: 0; url=/next") is None
    assert len(both.read(PAGE, "X-Robots-Tag: nofollow").nofollow) == 2
    assert both.read(PAGE, "X-Robots-Tag: noindex") is None
    assert Both(ignore_robots=True).read(PAGE, "X-Robots-Tag: noindex")
    for first in ("content-type : text/html; charset=gbk", "CONTENT-TYPE:text/html;charset=gbk", "no colon"):
        assert both.read(PAGE, first, content_type="text/html; charset=koi8-r")


def test_other_responses_go_to_a_parser_process():
    both = Both(max_size=1000)
    for body in (b"", b"%PDF-1.4", b"PK\x03\x04", b"<urlset></urlset>", b'{"a": 1}', PAGE * 20):
        assert both.read(body) is None
    for more in ({"revisit": True}, {"rendered": True}, {"purpose": "sitemap"}):
        assert both.read(PAGE, **more) is None
    assert both.read(PAGE + "<script></script>", seed=True) is None


def test_a_crawl_that_needs_trees_has_no_quick_parser(monkeypatch):
    for options in (
        {"select": ["name=h1"]},
        {"parse": print},
        {"extractor": {"text/*": print}},
        {"render": "auto"},
        {"media": True},
        {"bodies": False},
    ):
        assert quick_parser(Settings(**options), FIELDS, False) is None
    for fields, checks_links in ((["markdown"], False), (["links"], False), (FIELDS, True)):
        assert quick_parser(Settings(), fields, checks_links) is None
    monkeypatch.setenv(SWITCH, "1")
    assert quick_parser(Settings(), FIELDS, False) is None


def test_an_ordinary_page_loads_no_html_parser_and_a_plugin_for_html_is_noticed(tmp_path):
    program = f"""
import sys
from skitter._extract.quick import quick_parser
from skitter._model.records import Job
from skitter._settings.settings import Settings
parser = quick_parser(Settings(), ["title"], False)
job = Job({URL!r}, 200, b"HTTP/1.1 200\\nContent-Type: text/html", {PAGE.encode()!r})
links = parser and parser.parse(job).raw_links.count(b'https:')
print(links, *{{"turbohtml", "importlib.metadata"}} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "2\n"
    (tmp_path / "plugin-1.dist-info").mkdir()
    (tmp_path / "plugin-1.dist-info/METADATA").write_text("Name: plugin\n")
    (tmp_path / "plugin-1.dist-info/entry_points.txt").write_text(
        "[skitter.extractors]\ntext/* = plugin:read\n"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).startswith("None")


def test_python_ends_cleanly_after_importing_a_compiled_module():
    """On Python 3.11, Cython's code for a comprehension outside a function drops a reference to None."""
    for module in (
        "joiner",
        "quick_screening",
        "quick_parser",
        "content.blocks",
        "content.marks",
        "content.model",
    ):
        subprocess.run([sys.executable, "-c", f"import skitter._extract.{module}"], check=True)
