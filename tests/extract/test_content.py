import random

import pytest
import turbohtml
from ada_url import join_url

from skitter._extract.content import read_content
from skitter._extract.content.addresses import absolute, plain_joiner
from support.needs import need_site

URL = "https://example.com/guide/page.html?v=1"
ARTICLE = '<meta property="article:published_time" content="2024-05-01">'
PROMOTED = '<meta property="og:title" content="Flood">'
SCRIPTS = "<script></script>" * 20
HEADS = ["", PROMOTED, ARTICLE, PROMOTED + SCRIPTS, ARTICLE + SCRIPTS]
SENTENCE = "The river rose through the night, and by morning the lower fields lay under water. "
STORY = "".join(f"<p>Part {number}. {SENTENCE * 3}</p>" for number in range(5))
LINKS = "".join(f'<li><a href="/p{number}">Chapter {number}</a></li>' for number in range(8))


def read(html, url=URL, **options):
    return read_content(turbohtml.parse(html, positions=False), url, **options)


@pytest.mark.parametrize("head", ["", ARTICLE])
@pytest.mark.parametrize("wrapper", ["main", "article", "div"])
@pytest.mark.parametrize(
    "clutter",
    [
        '<nav><a href="/">NOISE</a></nav>',
        '<div class="cookieBanner">NOISE: we store small files on your computer to remember you.</div>',
        '<div id="site-footer">NOISE</div>',
        '<div class="ad-slot">NOISE</div>',
        "<aside>NOISE</aside>",
        '<div role="dialog">NOISE</div>',
        '<p style="display: none">NOISE</p>',
        '<ul class="menu"><li><a href="/a">NOISE</a></ul>',
        "<form>NOISE<input type=email></form>",
        '<div class="related"><h3>More</h3><a href="/b">NOISE about some other river and its fields</a></div>',
    ],
)
def test_clutter_goes_and_the_story_stays(head, wrapper, clutter):
    content = read(f"{head}<body>{clutter}<{wrapper}><h1>Flood</h1>{STORY}{clutter}</{wrapper}>{clutter}")
    assert content.markdown.startswith("# Flood\n\nPart 0.")
    assert "Part 4." in content.text
    assert "NOISE" not in content.markdown + content.text


@pytest.mark.parametrize("head", ["", ARTICLE])
@pytest.mark.parametrize("heading", ["You may also like", "Das könnte Sie interessieren", "猜你喜欢"])
def test_unnamed_links_after_the_story_go_in_any_language(head, heading):
    text = read(
        f"{head}<article><h1>Flood</h1>{STORY}<div><h3>{heading}</h3><ul>{LINKS}</ul></div></article>"
    ).text
    assert text.rstrip().endswith("under water.")


@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize(
    "part",
    [
        "<p>KEPT.</p>",
        "<h2>KEPT</h2>",
        "<pre>KEPT</pre>",
        "<ul><li>KEPT<li>2</ul>",
        "<blockquote><p>No.</p>— KEPT</blockquote>",
        "<table><tr><th>a<th>b<tr><td><a href=/a>KEPT</a><td class=meta>1</table>",
    ],
)
def test_short_parts_amid_the_story_stay(head, part):
    assert "KEPT" in read(f"{head}<nav>{LINKS}</nav><div><h1>Flood</h1>{STORY}{part}{STORY}</div>").text


@pytest.mark.parametrize("head", HEADS[:3])
@pytest.mark.parametrize(
    "part",
    [
        '<div class="side-effects"><h2>Effects</h2><ul><li>KEPT</ul></div>',
        '<table class="cookie-table"><tr><th>Name<th>Use<tr><td>KEPT<td>session</table>',
        f'<div class="content-after-ad"><p>KEPT {SENTENCE}</p></div>',
        f'<div id="modal"><p>KEPT {SENTENCE}</p></div>',
        '<div class="hidden lg:table-cell">KEPT</div>',
        '<div class="lightbox-wrapper"><a class="lightbox" href="b.png"><img src="KEPT.png"></a></div>',
        "<blockquote><p>No.</p><footer>KEPT</footer></blockquote>",
        '<section id="comments"><h2>Comments</h2><p>Start one with a hash.</p><pre># KEPT</pre></section>',
        '<figure><iframe src="https://video.example/KEPT"></iframe></figure>',
        '<p><a href="/tool.zip">KEPT.zip</a></p>',
        "<p>Press <button>KEPT</button> to store it.</p>",
    ],
)
def test_a_name_alone_takes_nothing_from_amid_the_story(head, part):
    assert "KEPT" in read(f"{head}<article><h1>Flood</h1>{STORY}{part}{STORY}</article>").markdown


@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize(
    "part",
    ['<div class="ad-slot">NOISE</div>', f'<div class="related">NOISE{LINKS}</div>', "<p hidden>NOISE</p>"],
)
def test_clutter_goes_from_amid_the_story(head, part):
    assert "NOISE" not in read(f"{head}<article><h1>Flood</h1>{STORY}{part}{STORY}</article>").markdown


@pytest.mark.parametrize("head", HEADS[:3])
@pytest.mark.parametrize(
    "part",
    [
        '<aside class="ingredients"><h2>You need</h2><ul><li>KEPT<li>Oats</ul></aside>',
        '<div class="menu-item"><h3>Soup</h3>KEPT £6</div>',
        '<div class="stanza"><div>the river runs</div><div>KEPT</div></div>',
        "<div><h2>Results</h2><table><tr><th>Name<th>Time" + "<tr><td>KEPT<td>2:31" * 60 + "</table></div>",
        "<p>Served with rice, KEPT feeds 4.</p>",
        "<p>Powered by a 2-litre engine, KEPT is quick.</p>",
        "<p>In terms of cost and privacy, KEPT wins.</p>",
        "<p>KEPT marks its books with © and a name.</p>",
        "<p>KEPT 运行命令后，会生成 3 个文件。</p>",
    ],
)
def test_what_ends_the_content_stays(head, part):
    assert "KEPT" in read(f"{head}<main><div><h1>Flood</h1>{STORY}</div>{part}</main>").text


@pytest.mark.parametrize(
    "sentence", [SENTENCE, "ارتفع النهر طوال الليل، وفي الصباح غمرت المياه الحقول المنخفضة كلها. "]
)
def test_a_threads_posts_stay_whole(sentence):
    replies = [sentence * 4] * 3 + [
        "<pre>KEPT()</pre>",
        "KEPT!",
        "<ul><li>KEPT</ul>",
        '<img src="/KEPT.png">',
    ]
    posts = "".join(
        f'<div class="post"><dl class="postprofile"><dt><a href="/u">Ann</a><dd>Posts: 12</dl>'
        f'<div class="content">{reply}</div></div>'
        for reply in replies
    )
    content = read(
        f"{PROMOTED}{SCRIPTS}<h1>Flood</h1><div>{posts}</div>", "https://example.com/viewtopic.php?t=1"
    )
    assert content.markdown.count("KEPT") == 4


def test_a_page_is_not_lost_to_its_wrapper():
    assert "river" in read(f"<a href=/>Home</a><form><input type=text><p>{SENTENCE * 3}</p></form>").text
    assert "Part 4." in read(f"<main><h1>Flood</h1><p>Intro.</p></main><div>{STORY}</div>").text


def test_structure_is_kept_and_text_has_no_markup():
    content = read(
        '<h1>Setup<a href="#setup">¶</a></h1><p>Use <b>one</b> of <a href="../a b" title="t">these</a>:</p>'
        "<ol><li>first<li>second</ol><table><tr><th>Key<th>Value<tr><td>size<td>10</table>"
        '<div class="highlight-python"><pre>if x:<br>    <span class="comment"># ```</span></pre></div>'
    )
    assert content.markdown == (
        "# Setup\n\nUse **one** of [these](https://example.com/a%20b):\n\n1. first\n2. second\n\n"
        "| Key | Value |\n| --- | --- |\n| size | 10 |\n\n````python\nif x:\n    # ```\n````"
    )
    lines = [line.rstrip() for line in content.text.splitlines() if line]
    assert lines == [
        "Setup",
        "Use one of these:",
        "first",
        "second",
        "Key Value",
        "size 10",
        "if x:",
        "    # ```",
    ]


def test_code_in_a_layout_table_is_still_fenced():
    assert "```\na\n  b\n```" in read("<table><tr><td>Tip<td><pre>a\n  b</pre></table>").markdown


def test_spans_and_short_rows_make_a_plain_grid():
    content = read(
        "<table><tr><th colspan=2 onclick=a()>Name<th>Age<tr><td rowspan=2>A<td>B<td>1<tr><td>C<tr></table>"
    )
    assert content.markdown.splitlines() == [
        "| Name |  | Age |",
        "| --- | --- | --- |",
        "| A | B | 1 |",
        "|  | C |  |",
    ]


def test_markdown_holds_no_html_unless_the_text_does():
    assert read('<p>&nbsp;</p><h2>1.&nbsp;A</h2><p>&nbsp;</p><p>a<b>"b"</b>c</p>').markdown.endswith(
        '\xa0A\n\na"b"c'
    )
    assert "<em>&#160;\n\\\n" in read("<pre>&lt;em>&amp;#160;\n\\\nend</pre>").markdown


def test_a_linked_card_keeps_its_heading():
    content = read('<a href="/tea"><h2>Tea</h2><p><span>Green</span><span>$4</span></p></a>')
    assert content.markdown == "## [Tea](https://example.com/tea)\n\nGreen $4"


@pytest.mark.parametrize("whole_page", [False, True])
def test_urls_are_absolute_and_harmless(whole_page):
    content = read(
        '<p><a href=" JaVa\nScript:go()">run</a> <a href="//me:secret@host.example/#top">in</a> '
        '<a href="http://[">bad</a> <a href="?v=2">next</a> <img src="data:image/png;base64,AAAA" alt="x">'
        '<img src="data:," data-src="real.png" alt="lazy"> &lt;script&gt;</p>',
        whole_page=whole_page,
    )
    assert content.markdown == (
        "run [in](https://host.example/#top) bad [next](https://example.com/guide/page.html?v=2) "
        "![lazy](https://example.com/guide/real.png) \\<script>"
    )


def test_plain_addresses_equal_parsed_ones():
    pieces = ["", "/", "..", ".", "a", "?", "#", " ", "\t", "\n", "é", "%2e", "https:", "\\", ":", "`", "x.y"]
    choose = random.Random(1)
    for _ in range(5000):
        reference = "".join(choose.choices(pieces, k=choose.randint(0, 4)))
        assert plain_joiner(URL + "#old")(reference) in (None, absolute(URL, reference)), repr(reference)
    assert absolute(URL, "b") == join_url(URL, "b")


def test_whole_page_drops_only_what_is_never_text():
    content = read(
        "<nav>Menu</nav><script>a()</script><style>p{}</style><p>Body</p><footer>End</footer>",
        whole_page=True,
    )
    assert content.text.split() == ["Menu", "Body", "End"]


@pytest.mark.parametrize("body", ["<p>One sentence.</p>", STORY, f"<ul>{LINKS}</ul>"])
@pytest.mark.parametrize(
    "footer",
    [
        "<footer>Visitor {}</footer>",
        '<div class="page-footer">{}</div>',
        "<p>generated at {}</p>",
        "<hr>Page generated in 0.{} seconds",
        "<div><small>Rendered: {}</small></div>",
        "<p>Last updated on <time>{}</time></p><p><a href='/'>Home</a></p>",
        "<div>© Example, request {}</div>",
        "<p>生成时间：{}</p>",
    ],
)
def test_a_changing_footer_changes_nothing(body, footer):
    first, second = (read(f"<h1>Notes</h1>{body}{footer.format(stamp)}") for stamp in (1111, 2222))
    assert first == second
    assert read(body).text in first.text


def test_a_closing_sentence_with_a_number_is_content():
    assert "42" in read("<h1>Tea</h1><p>Green.</p><p>The price was updated to 42.</p>").text


def test_a_tiny_page_keeps_its_sentence_and_links():
    content = read(
        f'<div class="cookie">{SENTENCE * 4}</div><h1>Hi</h1><p>Short.</p><a href=/a>A</a> <a href=/b>B</a>'
    )
    assert content.text == "Hi\n\nShort.\n\nA B"


@pytest.mark.parametrize("head", ["", ARTICLE])
@pytest.mark.parametrize(
    "page",
    ["<ul>{}</ul>", "<h1>Index</h1><ul>{}</ul>", "<h1>Index</h1><nav>{}</nav>", "<ul class=menu>{}</ul>"],
)
def test_a_list_of_links_is_content_when_there_is_nothing_else(head, page):
    assert read(head + page.format(LINKS)).markdown.count("](https://example.com/p") == 8


def test_a_manual_may_be_about_cookies_and_menus():
    content = read(
        f'<main><section id="http"><h1>HTTP</h1>{STORY}<section id="cookies"><h2>Cookies</h2><p>Choose '
        '<span class="menu">File</span> and then the jar.</p></section><aside class="note">Mind it.</aside>'
        "<table><tr><th>Name<th class=actions>Does<tr><td>get<td class=actions>reads</table></section>"
    )
    assert all(words in content.text for words in ("Cookies", "Choose File and", "Mind it.", "get reads"))


def test_comments_go_from_an_article_and_stay_on_a_forum():
    comments = "".join(f'<div class="comment"><p>Reply {n}. {SENTENCE}</p></div>' for n in range(4))
    page = f"<h1>Flood</h1><div>{STORY}</div><div>{comments}</div>"
    assert "Reply" not in read(ARTICLE + page).text
    assert read(page, "https://example.com/forum/7").text.count("Reply") == 4


def test_a_misleading_name_does_not_lose_the_content():
    cards = "".join(f'<div class="promo"><h2>Tea {n}</h2><p>{SENTENCE}</p></div>' for n in range(9))
    assert read(f"<h1>Shop</h1>{cards}").text.count("Tea") == 9
    assert "Part 4." in read(f'<div class="sidebar-layout"><h1>Flood</h1>{STORY}</div>').text
    assert "Part 4." in read(f'<nav><a href="/">Home</a><div>{STORY}</div>').text
    assert "Part 4." in read(f'<div id="app"></div><noscript>{STORY}</noscript>').text


def test_an_article_keeps_its_title_pictures_and_table():
    content = read(
        f'{ARTICLE}<div><header><h1>Flood</h1><p class="byline">NOISE</p></header><div>{STORY}<figure>'
        '<img src="/f.jpg" alt="Field"><figcaption>NOISE</figcaption></figure></div>'
        "<table><tr><th>Day<th>Level<tr><td>1<td>4 m</table></div>"
    )
    assert content.markdown.startswith("# Flood")
    assert "![Field](https://example.com/f.jpg)" in content.markdown
    assert "| 1 | 4 m |" in content.markdown
    assert "NOISE" not in content.text


@pytest.mark.parametrize(
    "sentence", ["河水整夜上涨，到了早上，低处的田地都被淹没了。", "川は一晩中増水し、朝には畑が沈んでいた。"]
)
def test_chinese_and_japanese_need_no_spaces(sentence):
    story = f"<p>{sentence * 3}</p>" * 6
    content = read(f"<div><ul>{LINKS}</ul></div><div><h1>洪水</h1>{story}</div><div>版权所有</div>")
    assert content.text.split() == ["洪水", *[sentence * 3] * 6]


@pytest.mark.parametrize("html", ["", "<frameset><frame src=a></frameset>", "<script>a()</script>"])
def test_a_page_without_text_is_empty(html):
    assert read(html) == ("", "")


@pytest.mark.parametrize("head", ["", ARTICLE])
@pytest.mark.parametrize(
    "piece", ["<div>word ", "<div class=sidebar>word ", "<a href=/a>word</a> ", "<tr><td class=ad>word<td>b"]
)
def test_huge_pages_lose_nothing(head, piece):
    opening = "<table><tr><th>a<th>b" if piece.startswith("<tr") else ""
    assert read(head + opening + piece * 20_000).text.count("word") == 20_000


def test_tag_soup_never_raises_or_leaks_html():
    tags = ["main", "nav", "h1", "h2", "pre", "table", "tr", "td", "a", "figure", "form", "noscript"]
    tags += ["aside", "p", "li", "br", "img", "span", "footer", "math"]
    names = ["", "class=ad", "class=comment", "id=footer", "hidden", "href=#", "role=main", "class=caption"]
    names += ["colspan=3", "rowspan=0", "rowspan=2"]
    tags += ["tr", "td", "th", "table", "caption", "thead", "tfoot", "col", "b"]
    choose = random.Random(2)
    for _ in range(1500):
        parts = (
            choose.choice([f"<{tag} {choose.choice(names)}>", f"</{tag}>", SENTENCE * 3, "© 2020", "Related"])
            for tag in choose.choices(tags, k=30)
        )
        content = read(choose.choice(["", ARTICLE]) + "".join(parts))
        assert content.markdown.count("river") == content.text.count("river")
        assert "<t" not in content.markdown


@pytest.mark.parametrize(
    ("site", "page", "heading", "bar"),
    [
        ("postgresql-doc-15", "sql-abort.html", "## ABORT", "Prev"),
        ("python3.11-doc", "library/http.cookies.html", "HTTP state management", "Previous topic"),
        ("debian-reference-zh-cn", "ch03.zh-cn.html", "系统初始化", "上一页"),
    ],
)
def test_real_manuals(site, page, heading, bar):
    markdown = read((need_site(site) / page).read_text()).markdown
    assert heading in markdown.partition("\n")[0]
    assert "```" in markdown
    assert bar not in markdown


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("2<sup>32</sup> rows", "2^32 rows"),
        ("<b>10</b><sup>-3</sup>", "10^-3"),
        ("2<sup><i>n</i>-1</sup>", "2^(n-1)"),
        ("the 21<sup>st</sup>, le 2<sup>e</sup>", "the 21st, le 2e"),
        ("in 2020<sup>[1]</sup>", "in 2020[1]"),
    ],
)
def test_an_exponent_does_not_join_its_base(html, text):
    content = read(f"<div>{html}</div>")
    assert content.text.strip() == text
    assert "^" not in content.markdown
