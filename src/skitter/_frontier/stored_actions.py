"""Version 1.0 followed links that sign out, buy or delete. No revisit may request them again."""

from __future__ import annotations

from collections.abc import Iterator

from skitter._extract.link_sorter import actions_among, actions_of
from skitter._extract.links import Outline, hrefs_of
from skitter._extract.page import Page
from skitter._frontier.admission import BY_LABEL, is_signed_in
from skitter._model.reasons import Outcome, Reason
from skitter._model.urls import fingerprint
from skitter._policy.actions import action_in
from skitter._settings.settings import Settings
from skitter._store.database import Database
from skitter._store.ledger import Counts
from skitter._store.reader import Reader


def skip_stored_actions(db: Database, settings: Settings, counts: Counts) -> None:
    reader = Reader(db)
    labelled = set(map(fingerprint, _labelled(reader)))
    select = "SELECT id, url, key, purpose, outcome, reason, due FROM urls"
    followed = "seed = 0 AND extra IS NULL AND (outcome <> 'skipped' OR page IS NOT NULL)"
    for url_id, url, key, purpose, outcome, reason, due in reader.scan(select, "id", followed):
        if action := action_in(url, is_signed_in(settings)) or (key in labelled and BY_LABEL):
            sql = (
                "UPDATE urls SET outcome = 'skipped', reason = 'action', detail = ?, due = NULL WHERE id = ?"
            )
            db.execute(sql, action, url_id)
            counts.move(purpose, outcome, reason, -1)
            counts.move(purpose, Outcome.SKIPPED, Reason.ACTION, 1)
            counts["pending"] -= due is not None


def _labelled(reader: Reader) -> Iterator[str]:
    """By each page's body, or else by the texts of its links, which are stored when the body is not."""
    for _, url, seq, links in reader.link_sets():
        row = reader.page(seq, {"body"}) if seq else None
        if row and (page := Page(row))._has_html:
            outline = Outline(page._tree, url)
            outline.complete(page._tree)
            yield from actions_of(page._tree, outline, hrefs_of(page._tree), url, row.charset or "UTF-8")
        else:
            texts = [(link, text) for link, text, _ in links.details or () if "#" not in link]
            yield from actions_among(texts, str, url)
