"""Inline marks, masked addresses, images and embedded media."""

from html import escape

import pytest
import turbohtml
from markdown_it import MarkdownIt

from skitter._extract.content import read_content
from support.markdown import content_of, markdown_of

MASKED = bytes([7, *(byte ^ 7 for byte in b"tea@example.com")]).hex()


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("m<sup>2</sup> of CO<sub>2</sub>", "m<sup>2</sup> of CO<sub>2</sub>"),
        ('m<span style="vertical-align: super">2</span>', "m<sup>2</sup>"),
        ("<code>x<sup>2</sup></code>", "`x^2`"),
        ("<pre>2<sup>8</sup></pre>", "```\n2^8\n```"),
        ("<del><p>One</p><p>Two</p></del>", "~~One~~\n\n~~Two~~"),
        ("<ruby>茶<rp>(</rp><rt>cha</rt><rp>)</rp></ruby>", "茶(cha)"),
        ('Tea <img class="emoji" alt="🍵" src="/1f375.png">', "Tea 🍵"),
        ("<del>4</del> <strike>5</strike> 3", "~~4~~ ~~5~~ 3"),
        ('<span style="text-decoration: line-through;">4</span> 3', "~~4~~ 3"),
        (
            "<ul><li><input type=checkbox checked disabled> A<li><input type=checkbox>B</ul>",
            "- [x] A\n- [ ] B",
        ),
        (
            '<ul><li class="task-list-item"><label class="task-list-control"><input type="checkbox" disabled '
            'checked><span class="task-list-indicator"></span></label> A</ul>',
            "- [x] A",
        ),
        ('<ul><li><input type="checkbox" name="brand" id="b"> A</ul>', "- A"),
        (f'<span class="__cf_email__" data-cfemail="{MASKED}">[email protected]</span>', "tea@example.com"),
        (f'<a href="/cdn-cgi/l/email-protection#{MASKED}">Write</a>', "[Write](mailto:tea@example.com)"),
        ('<span class="__cf_email__" data-cfemail="zz">masked</span>', "masked"),
    ],
)
def test_inline_marks(html, markdown):
    assert markdown_of(html) == markdown


@pytest.mark.parametrize(
    "html",
    [
        '<img src="/blank.gif" data-original="/pot.jpg" alt="Pot">',
        '<img src="data:," data-lazy-src="/pot.jpg" width="1" height="1" alt="Pot">',
        '<img data-srcset="/small.jpg 300w, /pot.jpg 900w" alt="Pot">',
        '<picture><source srcset="/small.jpg, /pot.jpg 2x"><img alt="Pot"></picture>',
        '<img src="/placeholder.png" alt="Pot"><noscript><img src="/pot.jpg"></noscript>',
        '<noscript><img src="/pot.jpg" alt="Pot"></noscript>',
        '<amp-img src="/pot.jpg" alt="Pot"></amp-img>',
        '<amp-img src="/pot.jpg" alt="Pot"><noscript><img src="/pot.jpg" alt="Pot"></noscript></amp-img>',
        '<img src="/pot.jpg" alt="Pot"><noscript><img src="/count" width="1" height="1"></noscript>',
    ],
)
def test_the_real_image_is_written_once(html):
    assert markdown_of(html) == "![Pot](https://example.com/pot.jpg)"


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ('<iframe src="//tube.example/e/1" title="Brewing"></iframe>', "[Brewing](https://tube.example/e/1)"),
        ('<iframe data-src="//tube.example/e/1"></iframe>', "[tube.example](https://tube.example/e/1)"),
        ('<video><source src="pour.mp4">No video.</video>', "[pour.mp4](https://example.com/a/pour.mp4)"),
        ('<video><source data-src="/pour.mp4"></video>', "[pour.mp4](https://example.com/pour.mp4)"),
        (
            '<lite-youtube videoid="a1" title="Tea"></lite-youtube>',
            "[Tea](https://www.youtube.com/watch?v=a1)",
        ),
        ('<audio src="/hiss.ogg"></audio>', "[hiss.ogg](https://example.com/hiss.ogg)"),
        ('<object data="/menu.pdf"></object>', "[menu.pdf](https://example.com/menu.pdf)"),
        ('<iframe src="/count" width="0" height="0"></iframe>', ""),
        ('<iframe src="javascript:go()"></iframe>', ""),
    ],
)
def test_embedded_media_are_links_and_add_no_words(html, markdown):
    content = content_of(html)
    assert (content.markdown, content.text.strip()) == (markdown, "")


def test_text_is_laid_out_only_on_request():
    content = read_content(turbohtml.parse("<p>Tea</p><p>Milk</p>"), "https://example.com/", text=False)
    assert content == ("Tea\n\nMilk", "TeaMilk")


def test_blank_lines_are_closed_up_only_outside_code():
    html = "<p>m<sup>2</sup></p><a id=x></a><pre>a\n\n\n```\n\n\nb</pre><span></span><p>End</p>"
    assert markdown_of(html) == "m<sup>2</sup>\n\n````\na\n\n\n```\n\n\nb\n````\n\nEnd"


@pytest.mark.parametrize("holder", ["p", "h2", "code", "pre", "td"])
@pytest.mark.parametrize(
    "text",
    ["# a", "- [x] a", "1. a", "> a", "[a](b)", "*a* _b_", "`a`", "~~a~~", "<em>a</em>", "a&#160;b", "a | b"],
)
def test_text_that_looks_like_markup_stays_text(holder, text):
    before = "<table><tr><th>k<th>v<tr><td>k" if holder == "td" else ""
    markdown = markdown_of(f"{before}<{holder}>{escape(text)}</{holder}>")
    page = turbohtml.parse(MarkdownIt().enable(["table", "strikethrough"]).render(markdown))
    assert page.select(holder)[-1].text.strip() == text


def test_a_line_with_thousands_of_superscripts_is_broken():
    lines = markdown_of("x<sup>2</sup> " * 2500).splitlines()
    assert [line.count("<sup>2</sup>") for line in lines] == [1000, 1000, 500]
