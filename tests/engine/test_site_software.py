"""The tools of wikis, blogs and forums are left out, and pages that only look like them are not."""

import pytest

from skitter._policy.traps import trap_in
from support.command import skitter
from support.crawls import STATE, catch_all, crawl
from support.web import redirect

TOOLS = """
/w/index.php?title=Tea&action=edit&section=2 /index.php?title=Tea&action=history /index.php?title=Tea&oldid=4
/index.php?diff=5&oldid=4 /wiki/Tea?action=history /index.php?title=Tea&printable=yes /wiki/Special:Random
/wiki/Spezial:Linkliste/Tee /index.php/Sp%C3%A9cial:Recherche /index.php?title=%E7%89%B9%E5%88%A5%3ALog
/tea/?replytocom=4 /comments/feed/ /?feed=rss2&p=4 /tea/?share=twitter /blog/wp-login.php /wp-admin/
/wp-admin/post.php?post=4 /xmlrpc.php?rsd /doku.php?id=tea&do=edit /doku.php?id=tea&rev=17 /tea?do=revisions
/node/4/edit /node/4/revisions /comment/reply/node/4/comment /posting.php?mode=reply&t=4
/viewtopic.php?t=4&view=print /newreply.php?do=newreply&p=4
/pages/viewpreviousversions.action?pageId=1 /pages/viewpage.action?pageId=1&pageVersion=3 /exportword?pageId=1
/plugins/viewsource/viewpagesrc.action?pageId=1 /display/A/Tea?focusedCommentId=4 /login.action?os_destination=a
/index.php?action=post;quote=3;topic=1.0 /index.php?action=printpage;topic=1.0 /index.php?topic=1.0;prev_next=next
/component/mailto/?link=a /tea?tmpl=component&print=1 /component/users/?view=reset
/pmwiki.php?n=Main.Tea&action=diff /tiki-pagehistory.php?page=Tea /xwiki/bin/view/Main/?viewer=history
/trac/wiki/Tea?action=diff&version=3 /threads/tea.1/reply?quote=3
""".split()  # noqa: SIM905
PAGES = """
/?action=view&id=3 /?action=history /index.php?action=history /orders?title=Tea&action=history /index.php?diff=easy
/index.php?title=Tea /index.php?title=Category:Teas&pagefrom=M /wiki/Special:_The_Film /wiki/Special:MyLanguage/Tea
/wiki/Talk:Tea /shop/Special:Offers /feed/ /horses/feed/ /?p=4 /tag/wp-admin/ /doku.php?id=tea /jobs?do=edit
/node/4 /user/login /viewtopic.php?t=4&start=20 /reference/wp-login.php/ /comments/ /prices?rev=2
/pages/viewpage.action?pageId=1 /pages/viewpageattachments.action?pageId=1 /display/A/Tea /index.php?topic=1.15
/index.php?action=post&id=3 /index.php?option=com_content&view=article&id=3 /tea?tmpl=component /tea?print=1
/index.php?title=Jobs&action=info&id=3 /pmwiki.php?n=Main.Tea /tiki-index.php?page=Tea
/xwiki/bin/view/Main/?viewer=attachments /threads/tea.1/?page=2 /sayings?quote=3
""".split()  # noqa: SIM905


@pytest.mark.parametrize("path", TOOLS)
def test_a_tool(path):
    assert trap_in("http://site.test" + path, 0, 2026)


def test_pages_are_fetched_and_tools_only_with_no_traps(web):
    web.fallback = catch_all(lambda path: {"/": ["/tools", *PAGES], "/tools": TOOLS}.get(path, []))
    crawl(web.url)
    assert set(web.paths) == {"/", "/tools", *PAGES}
    assert "MediaWiki history" in skitter("explain", web.origin + TOOLS[1], "--state", STATE).stdout
    crawl(web.url, traps=False)
    assert set(web.paths) == {"/", "/tools", *PAGES, *TOOLS}


def test_a_wiki_at_any_address_is_known_by_its_other_links(web):
    tools = ["/index.php?title=Tea&oldid=3", "/Spezial:Suche", "/Tea?action=history"]
    web.fallback = catch_all(lambda path: ["/Tea", *tools])
    crawl(web.url)
    assert web.paths == ["/", "/Tea"]


def test_a_special_page_as_the_seed_is_read_to_its_end(web):
    more = "/index.php?title=Special:AllPages&from=M"
    web.page("/index.php?title=Special:AllPages", [more, "/index.php?title=Special:Log"])
    web.page(more)
    crawl(web.origin + "/index.php?title=Special:AllPages")
    assert web.paths[1:] == [more]


def test_the_feed_of_a_post_is_left_out_but_not_that_of_its_blog(web):
    web.fallback = catch_all(lambda path: [])
    web.page("/blog/", ["feed/", "comments/feed/", "tea/"])
    web.page("/blog/tea/", ["feed/", "../feed/", "../comments/feed/"])
    crawl(web.origin + "/blog/")
    assert set(web.paths) == {"/blog/", "/blog/feed/", "/blog/tea/"}


def test_a_redirect_to_a_tool_is_followed(web):
    web.page("/", ["/members", "/wp-login.php"])
    web.replies("/members", redirect("/wp-login.php"))
    crawl(web.url)
    assert web.hits["/wp-login.php"] == 2, "once to see whether it asks for a password, and once as a page"
