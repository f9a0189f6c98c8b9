"""The rows of llms.txt and llms-full.txt. Titles are held in memory, and Markdown for one page at a time."""

from __future__ import annotations

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from urllib.parse import unquote

from skitter._analysis.copy_signs import is_variant
from skitter._analysis.corpus import Corpus
from skitter._analysis.duplicates import digest_for
from skitter._analysis.selection import Selection
from skitter._analysis.site_order import SiteOrder
from skitter._analysis.unlinking import markdown_of
from skitter._extract.markdown_links import unclosed_fence
from skitter._model.delivery import Record
from skitter._model.media_types import MEDIA_FAMILIES
from skitter._model.urls import host_of, path_of
from skitter._store.reader import Reader

log = logging.getLogger("skitter")

_ASSETS = (*MEDIA_FAMILIES, "text/css", "text/javascript", "application/javascript")
_SEPARATOR = re.compile(r"( [-|–—·•»:/]{1,2} |\s?｜\s?| (?=\([^()]+\)$))")
_INDEX = re.compile(r"(?:index|readme|package-summary)(?:\.\w+)*|", re.IGNORECASE)
_FIRST_HEADING = re.compile(r"# (.*)\n*")
_TOP = "Pages"
_FEWEST_IN_BRANCH = 3


@dataclass(slots=True)
class _Entry:
    url_id: int
    seq: int
    url: str
    title: str
    description: str | None
    digest: str | None

    @property
    def folders(self) -> list[str]:
        return [host_of(self.url), *path_of(self.url).partition("?")[0].split("/")[1:-1]]


def llms_records(reader: Reader, fields: Sequence[str], selection: Selection) -> Iterator[Record]:
    corpus, order = Corpus(reader, ("markdown", "description", "digest"), selection), SiteOrder(reader)
    entries = _distinct(corpus, order)
    if not entries:
        log.warning("there is no page to list, so llms.txt has only a title")
        # The title is the one part that the proposal requires.
        yield Record("0", {"site": next(map(host_of, reader.facts().seeds), "Untitled"), "summary": None})
        return
    home = entries[0]
    site = _strip_site_name(entries) or home.title or host_of(home.url)
    summary, described = home.description, Counter(entry.description for entry in entries)
    for section, members in _sections(entries, order):
        for entry in members:
            title = entry.title or unquote(path_of(entry.url)).strip("/") or site
            # One that the template puts on many pages says nothing of any.
            description = entry.description if described[entry.description] < 3 else None
            row = {"site": site, "summary": summary, "section": section, "url": entry.url}
            row |= {"title": title, "description": description}
            if "markdown" in fields:
                # A refresh may have replaced it since.
                stored = reader.page_at(entry.url_id, {"content", "body"})
                if stored is None:
                    continue
                row["markdown"] = _body(markdown_of(corpus.page(stored), fields), title)
            yield Record(str(entry.seq), row)


def _distinct(corpus: Corpus, order: SiteOrder) -> list[_Entry]:
    """In order. Of pages with the same text, the first stays, unless it is a print view or the like."""
    entries = [
        _Entry(p._row.url_id, p.seq, p.url, " ".join((p.title or "").split()), p.description, digest_for(p))
        for p in corpus.pages()
        if p.content_type == "text/html" or (not p.content_type.startswith(_ASSETS) and p.markdown.strip())
    ]
    kept: dict[str, _Entry] = {}
    for entry in sorted(entries, key=lambda e: (is_variant(e.url), order.place(e.url_id), e.url)):
        kept.setdefault(entry.digest or entry.url, entry)
    return sorted(kept.values(), key=lambda e: (order.place(e.url_id), e.url))


def _strip_site_name(entries: Sequence[_Entry]) -> str | None:
    """Removes what most titles end or start with, and returns it."""
    name = None
    for end in (-1, -1, 0):
        split = [(entry, parts) for entry in entries if len(parts := _SEPARATOR.split(entry.title)) > 1]
        for common, count in Counter(parts[end] for _, parts in split).most_common(1):
            if count >= 2 and count * 2 >= sum(bool(entry.title) for entry in entries):
                name = name or (common[1:-1] if common[:1] + common[-1:] == "()" else common)
                for entry, parts in split:
                    if parts[end] == common:
                        entry.title = "".join(parts[:-2] if end else parts[2:])
    return name


def _sections(entries: Sequence[_Entry], order: SiteOrder) -> Iterator[tuple[str, list[_Entry]]]:
    """By folder, or on a site that has none, by the seed's links."""
    by_id = {entry.url_id: entry for entry in entries}
    groups = _by_folder(entries)
    if len(groups) == 1:
        groups = _by_branch(entries, order)
    names = Counter(["Optional"])  # That heading tells a reader to skip the section.
    for name, members in sorted(groups, key=lambda group: order.entrance([e.url_id for e in group[1]])):
        names[name] += 1
        heading = name if names[name] == 1 else f"{name} ({'/'.join(members[0].folders)})"
        index = next((entry.url_id for entry in members if entry.title == name != _TOP), None)
        yield heading, [by_id[page] for page in order.within([entry.url_id for entry in members], index)]


def _by_folder(entries: Sequence[_Entry]) -> list[tuple[str, list[_Entry]]]:
    """A folder that holds most of the site is divided further, and one with a single page is no section."""
    groups: list[tuple[str, list[_Entry]]] = []
    pending = [(_TOP, list(entries))]
    while pending:
        name, members = pending.pop()
        levels = zip(*(entry.folders for entry in members), strict=False)
        depth = len([*takewhile(lambda names: len(set(names)) == 1, levels)])
        folders: dict[str | None, list[_Entry]] = {}
        for entry in members:
            folders.setdefault(next(iter(entry.folders[depth:]), None), []).append(entry)
        # /guide stands for /guide/.
        for entry in folders.get(None, ()):
            if (leaf := entry.url.rpartition("/")[2]) in folders:
                folders[leaf].insert(0, entry)
        taken = set()
        for folder, inside in folders.items():
            if folder is not None and len(inside) > 1:
                taken |= {entry.url_id for entry in inside}
                is_most = len(members) > len(inside) > len(entries) * 0.6
                (pending if is_most else groups).append((_folder_title(folder, depth, inside), inside))
        if rest := [entry for entry in members if entry.url_id not in taken]:
            groups.append((name, rest))
    return groups


def _folder_title(folder: str, depth: int, inside: Sequence[_Entry]) -> str:
    for entry in inside:
        below = len(entry.folders) - depth
        if entry.title and (not below or (below == 1 and _INDEX.fullmatch(entry.url.rpartition("/")[2]))):
            return entry.title
    words = re.sub(r"[-_]+", " ", unquote(folder)).strip() or _TOP
    return folder if not depth or "." in folder else words[0].upper() + words[1:]


def _by_branch(entries: Sequence[_Entry], order: SiteOrder) -> list[tuple[str, list[_Entry]]]:
    tops, branches = order.branches(), dict[int | None, list[_Entry]]()
    sizes = Counter(tops.get(entry.url_id) for entry in entries)
    if sum(size for size in sizes.values() if size >= _FEWEST_IN_BRANCH) * 2 < len(entries):
        return [(_TOP, list(entries))]
    has_begun = False
    for entry in entries:
        top = tops.get(entry.url_id)
        # Only the small ones at the start can share a section and stay in order.
        has_begun = has_begun or sizes[top] >= _FEWEST_IN_BRANCH
        branches.setdefault(top if has_begun else None, []).append(entry)
    return [((members[0].title if top else "") or _TOP, members) for top, members in branches.items()]


def _body(markdown: str, title: str) -> str:
    """Without a heading that repeats the title, and with no code block left open for the next page."""
    heading = _FIRST_HEADING.match(markdown)
    if heading and re.sub(r"[\\`]", "", heading[1]).split() == title.split():
        markdown = markdown[heading.end() :]
    return f"{markdown}\n{unclosed_fence(markdown)}"
