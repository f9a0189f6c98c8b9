"""The URLs that wikis, blogs and forums put around their pages: editors, histories, reply forms and the like."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import cache
from urllib.parse import unquote, unquote_plus

from skitter._model.urls import path_of
from skitter._policy.marks import Mark, marked
from skitter._policy.wiki_names import SPECIAL_NAMESPACES

# Without a mark, a rule applies only to a URL that has a query, a colon or an escape, or one of these.
TELLING_FOLDER = re.compile(r"/(?:wp-|comment|node/\d)|:").search
TELLING_NAMES = frozenset({"/wp-login.php", "/xmlrpc.php", "/wp-trackback.php"})

# Most crawls need none of the patterns below, so they are compiled at their first use.
_WIKI_PATH = r"/index\.php5?(?:/|$)|^/(?:wiki|w)/|^/wiki$"
_WIKI_ACTIONS = dict.fromkeys(("edit", "submit", "formedit", "editredlink"), "editor") | {
    "history": "history",
    **dict.fromkeys(("info", "credits", "raw", "render", "purge", "watch", "unwatch", "protect"), "tool"),
    **dict.fromkeys(("unprotect", "rollback", "revert", "markpatrolled", "pagevalues", "delete"), "tool"),
}
_WIKI_PARAMETERS = {"diff": "diff", "oldid": "old version", "veaction": "editor"} | dict.fromkeys(
    ("printable", "mobileaction", "useskin", "useformat", "uselang"), "other view of a page"
)
# These special pages are only ways to an article or a file.
_LEADS_TO_CONTENT = ("MyLanguage/", "FilePath/", "Redirect/", "GoToInterwiki/")
_DOKUWIKI_TOOLS = (
    r"edit|revisions|diff|backlink|recent|media|login|register|resendpwd|profile|admin|subscribe|export_\w+"
)
_BLOG_SIGN = r"/comments/feed/?$|[?&]feed=comments-|/wp-json/|/xmlrpc\.php"
_BLOG_TAILS = ("feed", "feed/atom", "trackback", "embed")

_RULES = {
    r"[?&]replytocom=\d": "a WordPress reply form",
    r"/comments/feed(?:/atom|/rss2?)?/?$|[?&]feed=comments-": "a WordPress feed of comments",
    r"\?(?=(?:.*&)?feed=(?:rss2?|atom)\b)(?:.*&)?(?:p|page_id|attachment_id)=\d": "a WordPress feed of comments",
    r"[?&](?:moderation-hash=\w|like_comment=\d)": "a WordPress view of one comment",
    r"/\?share=(?:facebook|twitter|x|email|linkedin|pinterest|reddit|tumblr|telegram)(?:&nb=1)?$": (
        "a WordPress sharing button"
    ),
    r"/wp-login\.php(?:\?|$)|^/wp-admin/$|/wp-admin/[\w-]+\.php(?:\?|$)": "WordPress's administration",
    r"/(?:xmlrpc|wp-trackback)\.php(?:\?|$)|/wp-json/oembed/|rest_route=(?:/|%2F)oembed": "WordPress's API",
    r"/api\.php\?(?:.*&)?action=(?:rsd|feed(?:recentchanges|watchlist|contributions))\b": "MediaWiki's API",
    r"/lib/exe/(?:mediamanager|opensearch|indexer|taskrunner)\.php\?": "a DokuWiki tool",
    r"/comment/reply/(?:node/)?\d+": "a Drupal reply form",
    r"/node/\d+/(?:edit|revisions(?:/(?:\d+|view)/.*)?)(?:\?|$)": "a Drupal editor or old version",
    r"/user/(?:login|register|password)\?destination=": "a Drupal account form",
    r"/posting\.php\?(?:.*&)?mode=(?:post|reply|quote|edit)\b": "a phpBB reply form",
    r"/ucp\.php\?(?:.*&)?(?:mode=(?:register|sendpassword|login)\b|i=(?:pm|ucp_))": "a phpBB account form",
    r"/memberlist\.php\?(?:.*&)?mode=(?:email|contact)\b": "a phpBB mail form",
    r"/view(?:topic|forum)\.php\?(?:.*&)?(?:view=(?:print|next|previous|unread)|mark=topics|watch=)": (
        "a phpBB view of a topic"
    ),
    r"/(?:newreply|newthread|printthread|sendmessage)\.php\?(?:.*&)?(?:do|[tpf]|[tf]id)=": (
        "a forum's reply form or print view"
    ),
    r"/index\.php\?(?:PHPSESSID=\w+[&;])?action=(?:post|printpage|reporttm|emailuser|notify\w*|markasread);"
    r"(?:.*;)?(?:topic|board)=\d": "an SMF form or print view",
    r"/index\.php\?(?:PHPSESSID=\w+[&;])?topic=\d+\.\w+;(?:prev_next=|wap2?$|imode$)": "an SMF view of a topic",
    r"[?&]option=com_mailto\b|/component/mailto/\?": "a Joomla mail form",
    r"(?:/component/users/\?|[?&]option=com_users&)view=(?:reset|remind|registration)\b": "a Joomla account form",
    r"\?(?=(?:.*&)?tmpl=component(?:&|$))(?:.*&)?print=1(?:&|$)|[?&]task=article\.(?:edit|add)\b": (
        "a Joomla print view or editor"
    ),
    r"/pages/(?:diffpages\w*|viewpreviousversions|(?:edit|copy|create)page|viewinfo|revertpage\w+)\.action\?"
    r"|/viewpage\.action\?(?:.*&)?pageVersion=\d": "a Confluence editor, history or old version",
    r"/(?:viewpage(?:src|storage)\.action|pdfpageexport\.action|exportword)\?pageId="
    r"|[?&](?:replyToComment|focusedCommentId)=\d": "a Confluence export or view of one comment",
    r"/login\.action\?os_destination=": "a Confluence account form",
    r"/pmwiki\.php\b.*[?&]action=(?:edit|diff|print|source|upload|login)\b": "a PmWiki tool",
    r"/tiki-(?:editpage|pagehistory|print|backlinks)\.php\?": "a Tiki tool",
    r"/bin/view/.*[?&](?:viewer=(?:history|changes|code|information)|xpage=(?:print|copy|rename))\b": "an XWiki tool",
    r"/wiki/[^?]+\?action=diff&version=\d": "a Trac diff",
    r"/threads/[^/?]+/reply\?quote=\d": "a XenForo reply form",
}
# These two searches spare nearly every URL the rules above. Without a query, few rules can match.
_MAY_MATCH_PATH = re.compile(r"/(?:wp-|xmlrpc|comment|node/)").search


@cache
def _may_match() -> Callable[[str], object]:
    return re.compile(
        r"replytocom|feed|[cC]omment|moderation-|share=|wp-|xmlrpc|rest_route|/lib/exe/|/node/|/user/[lrp]|mailto"
        r"|component|com_users|task=|\.action\?|action=|exportword|topic=\d+\.|/tiki-|/bin/view/|quote="
        r"|(?:posting|ucp|memberlist|viewtopic|viewforum|reply|thread|message)\.php"
    ).search


def tool_in(url: str, mark: int = Mark.NONE) -> str | None:
    """What a URL is, if it is a tool of the site's software and no page. `mark` is as `software_marks` gives it."""
    if mark == Mark.ON_BLOG:
        return "a WordPress feed, API or other view of a page"
    if mark == Mark.SEED_SEQUEL:
        return None
    path = path_of(url)
    if ("?" in path or ":" in path or "%3" in path) and (tool := _wiki_tool(path, mark == Mark.ON_WIKI)):
        return tool
    if ("?" in path or _MAY_MATCH_PATH(path)) and _may_match()(path):
        return next((detail for pattern, detail in _RULES.items() if re.search(pattern, path)), None)
    return None


def software_marks(url: str, is_seed: bool, links: Sequence[str], new: list[str]) -> dict[str, int]:
    """The streaks of new links that are tools only because the page's other links show what software made it."""
    text, site = " ".join(new), url[: url.index("/", 8) + 1]
    found = {}
    if "title=" in text and any(link.startswith(site) and _shows_mediawiki(link) for link in links):
        tools = [link for link in new if link.startswith(site) and _wiki_tool(path_of(link), True)]
        found = dict.fromkeys(tools, marked(Mark.ON_WIKI))
        if is_seed and (own := _special_page(*_parts(path_of(url)))):
            sequels = [link for link in tools if _special_page(*_parts(path_of(link))) == own]
            found |= dict.fromkeys(sequels, marked(Mark.SEED_SEQUEL))
    if "/feed" in text or "/wp-" in text or "/trackback" in text:
        folder = url.rstrip("/") + "/"
        signs = [link for link in links if link.startswith(site) and re.search(_BLOG_SIGN, link)]
        if signs and "/wp-json/" not in url:
            # The blog's own feed, beside its feed of comments, leads to posts.
            is_home = folder == site or any(s.startswith(folder + "comments/feed") for s in signs)
            tails = () if is_home else [folder + tail for tail in _BLOG_TAILS]
            for link in new:
                if link.rstrip("/") in tails or (link.startswith(site) and "/wp-json/" in link):
                    found[link] = marked(Mark.ON_BLOG)
    return found


def _parts(path: str) -> tuple[str, dict[str, str]]:
    path, _, query = path.partition("?")
    return path, {name: value for name, _, value in (pair.partition("=") for pair in query.split("&"))}


def _shows_mediawiki(link: str) -> bool:
    if "title=" not in link:
        return False
    path, query = _parts(path_of(link))
    is_telling = "oldid" in query or "printable" in query or _special_page(path, query)
    return "title" in query and bool(is_telling or _wiki_tool(path_of(link), False))


def _wiki_tool(path_and_query: str, on_wiki: bool) -> str | None:
    path, query = _parts(path_and_query)
    if path.endswith("/doku.php") or "/doku.php/" in path:
        is_tool = re.fullmatch(_DOKUWIKI_TOOLS, query.get("do", "")) or query.get("rev", "0") not in ("", "0")
        return "a DokuWiki tool or old version" if is_tool else None
    if query.get("do") in ("revisions", "backlink", "export_raw", "export_xhtml") or "sectok" in query:
        return "a DokuWiki tool or old version"
    if not (on_wiki or re.search(_WIKI_PATH, path)):
        return None
    if name := _special_page(path, query):
        return None if name.startswith(_LEADS_TO_CONTENT) else "a MediaWiki special page"
    # Any PHP site has an index.php, and its actions are its own.
    is_bare_diff = query.keys() <= {"diff", "oldid", "curid"} and "oldid" in query
    is_titled = "title" in query and "id" not in query
    if not (on_wiki or is_titled or is_bare_diff or path.startswith("/wiki/")):
        return None
    kind = _WIKI_ACTIONS.get(query.get("action", ""))
    kind = kind or next((kind for name, kind in _WIKI_PARAMETERS.items() if name in query), None)
    if not kind and query.get("redirect") == "no":
        kind = "redirect page"
    return kind and f"a MediaWiki {kind}"


def _special_page(path: str, query: dict[str, str]) -> str | None:
    before, _, name = (unquote_plus(query.get("title", "")) or unquote(path)).partition(":")
    # "Special: the Movie" is an article.
    is_name = name and name[0] not in "_ "
    return name if is_name and before.rpartition("/")[2].replace(" ", "_") in SPECIAL_NAMESPACES else None
