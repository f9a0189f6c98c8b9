"""What a page's publisher says it is, in its head and its URL."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from turbohtml import Document

_SCHEMA_TYPE = re.compile(r'"@type"\s*:[\s\[]*"(\w{1,40})"')
_THREAD_TYPES = frozenset({"DiscussionForumPosting", "QAPage"})
# Forums mark their threads as articles too.
_FORUM_URL = re.compile(r"forums?\.\w+/.*\d|/forums?/.*(?:topic|thread)|/(?:viewtopic|showthread)\.")
_THREAD_URL = re.compile(
    r"[/.](?:forums?|bbs|community|(?:show|view)?threads?|viewtopic|topic|questions|discuss(?:ions?)?|comments|"
    r"issues)[-/.?]"
)
_MANUAL_URL = re.compile(r"//(?:docs?|manuals?)\.|/(?:docs?|documentation|manuals?|reference|javadoc)/")
_MANUAL_GENERATOR = re.compile(
    r"antora|asciidoc|docbook|docfx|docusaurus|docutils|doxygen|ex_?doc|gitbook|groff|haddock|javadoc|"
    r"latex|makeinfo|mdbook|mediawiki|mkdocs|pandoc|pdoc|quarto|rustdoc|sphinx|starlight|texi2|vitepress|vuepress"
)


class Declared(NamedTuple):
    title: str
    description: str
    types: frozenset[str]  # Of schema.org.
    opengraph_type: str
    is_article: bool
    is_thread: bool
    is_manual: bool
    # No tags for social networks or search engines, few scripts, and none from elsewhere.
    is_plain: bool
    scripts: int


def read_declared(tree: Document, url: str) -> Declared:
    types: set[str] = set()
    title = description = generator = opengraph_type = ""
    is_dated = is_promoted = False
    scripts = 0
    for element in tree.iter_elements(("meta", "script", "title")):
        tag = element.tag
        if tag == "meta":
            name = (element.attr("property") or element.attr("name") or "").lower()
            if name == "generator":
                generator += (element.attr("content") or "").lower()
            elif name == "description":
                description = element.attr("content") or description
            elif name == "article:published_time":
                is_dated = True
            elif name.startswith(("og:", "twitter:")):
                is_promoted = True
                if name == "og:type":
                    opengraph_type = (element.attr("content") or "").lower()
                elif name == "og:description":
                    description = description or element.attr("content") or ""
        elif tag == "title":
            title = title or element.text
        elif "type" in element.attrs and element.attr("type") == "application/ld+json":
            types.update(_SCHEMA_TYPE.findall(element.text))
        else:
            scripts += 1
            is_promoted = is_promoted or scripts > 15 or "//" in (element.attr("src") or "")
    if _MANUAL_GENERATOR.search(generator):
        return Declared(
            title, description, frozenset(types), opengraph_type, False, False, True, False, scripts
        )
    types.update([(item.attr("itemtype") or "").rpartition("/")[2] for item in tree.select("[itemtype]")])
    says_thread = not _THREAD_TYPES.isdisjoint(types) or bool(_FORUM_URL.search(url))
    is_article = not says_thread and (is_dated or any(map(_is_article_type, types)))
    is_thread = says_thread or (not is_article and bool(_THREAD_URL.search(url)))
    is_manual = not is_article and bool(_MANUAL_URL.search(url))
    is_plain = not (is_promoted or is_dated or types or is_thread)
    return Declared(
        title,
        description,
        frozenset(types),
        opengraph_type,
        is_article,
        is_thread,
        is_manual,
        is_plain,
        scripts,
    )


def _is_article_type(name: str) -> bool:
    return name == "BlogPosting" or (name.endswith("Article") and name != "TechArticle")
