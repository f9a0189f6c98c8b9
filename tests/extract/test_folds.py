"""Tabs, accordions, admonitions and streamed segments."""

import pytest
import turbohtml

from skitter._extract.content.normalise import normalise
from support.markdown import content_of, markdown_of

HIDDEN = "[hidden],[aria-hidden=true],[style*=none],.hidden"
TABS = {
    "ARIA": '<div role="tablist"><button role="tab" aria-controls="g">Green</button>'
    '<button role="tab" aria-controls="b">Black</button></div><div role="tabpanel" id="g">Warm</div>'
    '<div role="tabpanel" id="b" hidden>Boil</div>',
    "Bootstrap": '<ul class="nav nav-tabs"><li><a href="#g" data-toggle="tab">Green</a></li><li><a href="#b" '
    'data-toggle="tab">Black</a></li></ul><div class="tab-content"><div class="tab-pane" id="g">Warm</div>'
    '<div class="tab-pane" id="b" style="display: none">Boil</div></div>',
    "Material for MkDocs": '<div class="tabbed-set"><input id="t1" name="t" type="radio"><input id="t2" name="t" '
    'type="radio"><div class="tabbed-labels"><label for="t1">Green</label><label for="t2">Black</label></div>'
    '<div class="tabbed-content"><div class="tabbed-block">Warm</div><div class="tabbed-block">Boil</div></div>'
    "</div>",
    "sphinx-design": '<div class="sd-tab-set"><input id="t1" type="radio"><label class="sd-tab-label" for="t1">'
    'Green</label><div class="sd-tab-content">Warm</div><input id="t2" type="radio"><label class="sd-tab-label" '
    'for="t2">Black</label><div class="sd-tab-content">Boil</div></div>',
    "Starlight": '<starlight-tabs><div class="tablist-wrapper"><ul role="tablist"><li role="presentation">'
    '<a role="tab" href="#p0">Green</a></li><li role="presentation"><a role="tab" href="#p1">Black</a></li></ul>'
    '</div><div id="p0" role="tabpanel">Warm</div><div id="p1" role="tabpanel" hidden>Boil</div></starlight-tabs>',
    "Asciidoctor": '<div class="tabs"><div class="ulist tablist"><ul><li id="g" class="tab"><p>Green</p></li>'
    '<li id="b" class="tab"><p>Black</p></li></ul></div><div class="tabpanel" aria-labelledby="g">Warm</div>'
    '<div class="tabpanel is-hidden" aria-labelledby="b" hidden>Boil</div></div>',
    "labelled panels": '<div><span role="tab" id="g">Green</span><span role="tab" id="b">Black</span></div>'
    '<div role="tabpanel" aria-labelledby="g">Warm</div><div role="tabpanel" aria-labelledby="b" hidden>Boil</div>',
    "buttons with handlers": '<div class="tab"><button class="tablinks">Green</button><button class="tablinks">'
    'Black</button></div><div class="tabcontent">Warm</div><div class="tabcontent" style="display:none">Boil</div>',
    "no strip": '<button role="tab" aria-controls="g">Green</button><button role="tab" aria-controls="b">Black'
    '</button><section id="g">Warm</section><section id="b" hidden>Boil</section>',
    "Docusaurus": '<ul role="tablist"><li role="tab">Green</li><li role="tab">Black</li></ul><div>'
    '<div role="tabpanel">Warm</div><div role="tabpanel" hidden>Boil</div></div>',
    "titles in attributes": '<div class="tab-content"><div class="tab-pane" data-title="Green">Warm</div>'
    '<div class="tab-pane" data-title="Black">Boil</div></div>',
}
ACCORDIONS = {
    "details": "<details><summary>Descaling</summary><p>Use vinegar.</p></details>",
    "ARIA": '<h3><button aria-expanded="false" aria-controls="p">Descaling</button></h3>'
    '<div id="p" hidden>Use vinegar.</div>',
    "bare button": '<button class="accordion">Descaling</button><div style="display:none">Use vinegar.</div>',
    "Bootstrap 4": '<div class="card-header"><button data-toggle="collapse" data-target="#p" aria-expanded="false">'
    'Descaling</button></div><div id="p" class="collapse">Use vinegar.</div>',
    "until found": '<h2>Descaling</h2><div hidden="until-found">Use vinegar.</div>',
    "Elementor": '<div class="elementor-tab-title" role="button" aria-controls="p" aria-expanded="false">'
    '<a href="">Descaling</a></div><div id="p" style="display: none;">Use vinegar.</div>',
}


def normalised(html):
    body = turbohtml.parse(html).find("body")
    normalise(body, whole_page=False)
    return body


@pytest.mark.parametrize("name", TABS)
def test_each_label_comes_before_its_panel(name):
    assert content_of(TABS[name]).text.split() == ["Green", "Warm", "Black", "Boil"]
    assert not normalised(TABS[name]).select(HIDDEN)


@pytest.mark.parametrize("name", ACCORDIONS)
def test_an_accordion_is_open(name):
    assert content_of(ACCORDIONS[name]).text.split() == ["Descaling", "Use", "vinegar."]
    assert not normalised(ACCORDIONS[name]).select(HIDDEN)


def test_a_menu_stays_shut():
    body = normalised(
        '<button aria-expanded="false">Menu</button><ul hidden><li><a href="/a">About us</a></ul>'
    )
    assert body.select("[hidden]") and "Menu" not in body.text


def test_tabs_that_lead_to_other_pages_stay_links():
    html = '<div class="tabs"><a href="/g">Green</a> <a href="/b">Black</a></div><div>One</div><div>Two</div>'
    assert markdown_of(html).startswith("[Green](https://example.com/g) [Black]")


@pytest.mark.parametrize(
    "opening",
    ['aside class="starlight-aside"', 'div class="markdown-alert"', 'div role="note"', 'div class="tip"'],
)
def test_an_admonition_is_named(opening):
    box = normalised(f'<{opening}><p aria-hidden="true">Caution</p><p>Hot.</p>').select_one(".admonition")
    assert box.text == "CautionHot." and not box.select(HIDDEN)


def test_an_admonition_laid_out_by_a_table_is_paragraphs():
    html = (
        '<div class="admonitionblock"><table><tr><td class="icon"><i class="fa icon-note" title="Note"></i>'
        '<td class="content">Hot.</table></div>'
    )
    assert markdown_of(html) == "Note\n\nHot."


@pytest.mark.parametrize(
    ("inside", "is_content"),
    [("<p>Hot.</p>", True), ('<p><a href="/mugs">Mugs</a></p>', False), ("<blockquote><p>One", False)],
)
def test_an_aside_of_prose_between_paragraphs_is_an_admonition(inside, is_content):
    body = normalised(f"<p>One</p><aside>{inside}</aside><p>Two</p>")
    assert bool(body.select(".admonition")) == is_content != bool(body.select("aside"))


def test_a_streamed_segment_takes_the_place_of_its_fallback():
    html = (
        '<!--$?--><template id="B:0"></template><p>Loading</p><!--/$--><p>End</p>'
        '<div hidden id="S:0"><p>One</p><template id="P:1"></template></div><div hidden id="S:1"><p>Two</p></div>'
    )
    assert markdown_of(html) == "One\n\nTwo\n\nEnd"


def test_a_declarative_shadow_root_is_shown():
    html = '<tea-card><template shadowrootmode="open"><h2>Tea</h2><slot></slot></template><p>Green</p></tea-card>'
    assert markdown_of(html) == "## Tea\n\nGreen"


def test_what_a_browser_shows_as_text_is_text():
    assert markdown_of("<xmp><b>x</b></xmp>") == "```\n<b>x</b>\n```"
    assert markdown_of("<textarea readonly>a\n b</textarea>") == "```\na\n b\n```"
    assert markdown_of("<svg><title>Icon</title><text>Boiler</text></svg>") == "Boiler"
    assert markdown_of("<center>One</center><center>Two</center>") == "One\n\nTwo"
    assert markdown_of("<template><p>Never</p></template>") == ""


def test_sections_in_a_list_get_no_bullets():
    html = (
        "<ul><li><section><h2>Tea</h2><ul><li>Green</ul></section><li><section><h2>Milk</h2></section></ul>"
    )
    assert markdown_of(html) == "## Tea\n\n- Green\n\n## Milk"
