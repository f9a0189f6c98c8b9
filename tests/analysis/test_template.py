import random

import turbohtml

from skitter._analysis.template import TemplateCounter, split_blocks, strip_template, strip_template_text
from skitter._extract.content import read_content


def learn(pages):
    counter = TemplateCounter()
    for page in pages:
        counter.add(page)
    return counter.template()


def stripped(layout):
    pages = [layout.replace("@", str(number)) for number in range(5)]
    return strip_template(pages[0], learn(pages))


def test_a_fence_is_one_block():
    fence = "````py\na\n\n```\n\nb\n````"
    listed = "- ```\n  a\n\n  b\n  ```"
    assert split_blocks(f"one\n\n\n{fence}\n\n{listed}\n\n```x``` two\n\nthree") == [
        "one",
        fence,
        listed,
        "```x``` two",
        "three",
    ]


def test_repeated_blocks_go_even_when_their_links_differ():
    page = (
        "Free delivery\n\n# Tea @\n\nAbout @.\n\n[Next](https://example.com/@)\n\n## Contact\n\nWrite to us."
    )
    assert stripped(page) == "# Tea 0\n\nAbout 0."


def test_sections_keep_their_headings_labels_and_code():
    page = (
        "# Manual\n\nCall @.\n\n## Parameters\n\n### Required\n\nReturns:\n\n```\nimport x\n```\n\nValue @."
    )
    assert stripped(page) == page.replace("@", "0")


def test_a_site_name_above_the_title_goes():
    assert stripped("# The shop\n\n# Tea @\n\nAbout @.") == "# Tea 0\n\nAbout 0."


def test_a_repeated_notice_goes_from_the_middle():
    assert (
        stripped("# Tea @\n\nOur shop is closed for the whole of August.\n\nAbout @.")
        == "# Tea 0\n\nAbout 0."
    )


def test_two_pages_or_copies_of_one_make_no_template():
    assert not learn(["a\n\nshared", "b\n\nshared"])
    assert not learn(["a\n\nb"] * 9)


def test_a_page_is_never_emptied():
    assert strip_template("shared", learn(f"{number}\n\nshared" for number in range(5))) == "shared"


def test_order_changes_nothing_beyond_the_sample():
    choose = random.Random(1)
    pages = [
        "\n\n".join([f"page {number}", *(f"block {n}" for n in range(40) if choose.random() < 0.5)])
        for number in range(1000)
    ] * 2
    templates = {learn(choose.sample(pages, len(pages))) for _ in range(4)}
    assert len(templates) == 1
    assert 0 < len(templates.pop()) < 40


def test_text_loses_the_same_blocks():
    html = (
        '<p><img src="/logo.png" alt="Logo"> Free <a href="/a_(b)">delivery</a> today</p><h1>Tea @</h1>'
        '<pre class="language-sh">brew @\n\n1. [a](b)</pre><p>Free delivery today, on tea @.</p>'
        "<ol><li>Order<li>Pay_now</ol><table><tr><th>Day<th>Hours<tr><td>Mon<td>9</table><p>版权声明</p>"
    )
    pages = [
        read_content(turbohtml.parse(html.replace("@", str(number))), "https://example.com/")
        for number in range(4)
    ]
    text = strip_template_text(pages[0].text, pages[0].markdown, learn(page.markdown for page in pages))
    assert text == "Tea 0\n\nbrew 0\n\n1. [a](b)\n\nFree delivery today, on tea 0."
