"""A site's pages in its own order, and its sections. Neither depends on the order in which they were fetched."""

from __future__ import annotations

from array import array
from collections.abc import Container, Iterator, Mapping, Sequence

from skitter._analysis.graph import redirect_ends
from skitter._model.urls import fingerprint
from skitter._store.reader import Reader


class SiteOrder:
    """Pages are known by their URLs' ids. Those that were followed but not recorded lead on too."""

    def __init__(self, reader: Reader) -> None:
        ids: dict[bytes, int] = {}
        seeds, unlinked = [], []
        select = """SELECT u.id, u.key, u.url, u.seed, s.url FROM urls u
            LEFT JOIN urls s ON s.id = coalesce(u.parent, u.via) AND s.purpose IN ('sitemap', 'guess')"""
        for url_id, key, url, is_seed, sitemap in reader.scan(select, "u.id", "u.visited_at IS NOT NULL"):
            ids[key] = url_id
            if is_seed:
                seeds.append(key)
            # A sitemap's URLs get their ids in its order.
            unlinked.append((False, sitemap, url_id, key) if sitemap else (True, url, 0, key))
        ids |= {key: ids[end] for key, end in redirect_ends(reader).items() if end in ids}
        self._links = {
            url_id: array("q", filter(None, map(ids.get, map(fingerprint, links.follow))))
            for url_id, _, _, links in reader.link_sets()
        }
        unlinked.sort()
        listed = [ids[key] for is_stray, _, _, key in unlinked if not is_stray]
        strays = [ids[key] for is_stray, _, _, key in unlinked if is_stray]
        # Each page's place in the whole, and how many links lead to it.
        self.places: dict[int, int] = {}
        self._levels: dict[int, tuple[int, int]] = {}
        self._parents: dict[int, int | None] = {}
        for stage, roots in enumerate(([ids[key] for key in seeds], listed, strays)):
            for page, depth in self._walk(roots, None, self._parents):
                self.places[page], self._levels[page] = len(self.places), (stage, depth)

    def within(self, section: Sequence[int], index: int | None) -> list[int]:
        """A section's own links order it, so that a passing mention elsewhere moves none of its pages."""
        members, by_level = set(section), dict[tuple[int, int], list[int]]()
        for page in sorted(section, key=self.place):
            by_level.setdefault(self._levels.get(page, (3, 0)), []).append(page)
        met: dict[int, int | None] = {}
        if index:
            by_level[-1, 0] = [index]
        return [page for level in sorted(by_level) for page, _ in self._walk(by_level[level], members, met)]

    def entrance(self, section: Sequence[int]) -> tuple[tuple[int, int], int]:
        """Orders sections by their page that is nearest to a seed."""
        return min((self._levels.get(page, (3, 0)), self.place(page)) for page in section)

    def place(self, page: int) -> int:
        return self.places.get(page, len(self.places))

    def branches(self) -> Mapping[int, int]:
        """For each page, the one next to a seed through which it is reached."""
        tops: dict[int, int] = {}
        for page in self.places:
            parent = self._parents[page]
            tops[page] = tops[parent] if parent and self._levels[page][1] > 1 else page
        return tops

    def _walk(
        self, roots: Sequence[int], members: Container[int] | None, parents: dict[int, int | None]
    ) -> Iterator[tuple[int, int]]:
        """Each page with its depth, after one of the nearest pages that link it."""
        roots = [root for root in dict.fromkeys(roots) if root not in parents]
        parents.update(dict.fromkeys(roots))
        children: dict[int, list[int]] = {}
        level = roots
        while level:
            found: dict[int, int] = {}
            linked_back = set()
            for page in level:
                for target in self._links.get(page, ()):
                    if (
                        target in parents
                        or target in linked_back
                        or not (members is None or target in members)
                    ):
                        continue
                    # A page links its chapter, but seldom one that only mentions it.
                    if page in self._links.get(target, ()):
                        linked_back.add(target)
                        found.pop(target, None)
                    found.setdefault(target, page)
            for target, page in found.items():
                parents[target] = page
                children.setdefault(page, []).append(target)
            level = list(found)
        stack = [(root, 0) for root in reversed(roots)]
        while stack:
            page, depth = stack.pop()
            yield page, depth
            stack += [(child, depth + 1) for child in reversed(children.get(page, ()))]
