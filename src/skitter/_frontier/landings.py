"""What comes into scope where a seed lands."""

from __future__ import annotations

from skitter._model.records import Seed, Task, Visit
from skitter._model.urls import origin_of
from skitter._policy.scope import Profile, bare_path
from skitter._policy.seed_moves import is_profile, may_be_folder, place_after_redirect
from skitter._store.database import Database


def landings(db: Database, visits: list[Visit]) -> tuple[list[Seed], list[str]]:
    """What the visits to seeds bring into scope, and the URLs that seeds redirected to."""
    claims, moved = [], []
    for visit in [visit for visit in visits if visit.task.seed]:
        task, parsed = visit.task, visit.parsed
        seed = _first_hop(db, task)
        if may_be_folder(seed) and bare_path(task.url) == bare_path(seed):
            # Only a redirect can show that it is a folder. On another host, only a page earns a place.
            place = place_after_redirect(seed, visit.location) if visit.location else seed
            claims += [Seed(place, named=False)] if place else []
        if parsed and parsed.sitemaps is not None:
            claims.append(Seed(origin_of(task.url) + "/", named=False))
        elif parsed and task.hops:
            claims.append((Profile if is_profile(seed, task.url) else Seed)(task.url, named=False))
        if parsed and task.hops:
            moved.append(task.url)
    return claims, moved


def _first_hop(db: Database, task: Task) -> str:
    """The seed whose redirects led to this task."""
    url_id, url = task.id, task.url
    for _ in range(task.hops):
        rows = db.query("SELECT s.id, s.url FROM urls u JOIN urls s ON s.id = u.via WHERE u.id = ?", url_id)
        if not rows:
            break
        url_id, url = rows[0]
    return url
