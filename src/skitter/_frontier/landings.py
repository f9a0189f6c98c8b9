"""What comes into scope where a seed lands."""

from __future__ import annotations

from skitter._model.records import Seed, Visit
from skitter._model.urls import origin_of
from skitter._policy.scope import Profile, bare_path
from skitter._policy.seed_moves import as_folder, is_profile, may_be_folder, place_after_redirect
from skitter._store.database import Answer, Database

_FIRST_HOP = """SELECT v.id, (WITH RECURSIVE chain(url, via, hops) AS (SELECT url, via, 0 FROM urls WHERE id = v.id
    UNION ALL SELECT u.url, u.via, chain.hops + 1 FROM chain JOIN urls u ON u.id = chain.via WHERE chain.hops < v.hops)
    SELECT url FROM chain ORDER BY hops DESC LIMIT 1) FROM v"""


def ask_first_hops(db: Database, visits: list[Visit]) -> Answer:
    """The id of each task that a seed's redirects led to, with that seed."""
    moved = [(visit.task.id, visit.task.hops) for visit in visits if visit.task.seed and visit.task.hops]
    return db.send_each("id INTEGER, hops INTEGER", _FIRST_HOP, moved)


def landings(
    visits: list[Visit], first_hops: dict[int, str], as_folders: bool
) -> tuple[list[Seed], list[str]]:
    """What the visits to seeds bring into scope, and the URLs that seeds redirected to."""
    claims, moved = [], []
    for visit in [visit for visit in visits if visit.task.seed]:
        task, parsed = visit.task, visit.parsed
        seed = first_hops.get(task.id, task.url)
        if may_be_folder(seed) and bare_path(task.url) == bare_path(seed):
            # Only a redirect can show that it is a folder. On another host, only a page earns a place.
            place = place_after_redirect(seed, visit.location) if visit.location else seed
            claims += [Seed(as_folder(seed, place) if as_folders else place, named=False)] if place else []
        if parsed and parsed.sitemaps is not None:
            claims.append(Seed(origin_of(task.url) + "/", named=False))
        elif parsed and task.hops:
            place = as_folder(seed, task.url) if as_folders else task.url
            claims.append((Profile if is_profile(seed, task.url) else Seed)(place, named=False))
        if parsed and task.hops:
            moved.append(task.url)
    return claims, moved
