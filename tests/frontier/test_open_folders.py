"""Most links are admitted by their folder alone. Each must get the row that judging it would give."""

import random

import pytest

from skitter._frontier.admission import Admission
from skitter._frontier.candidates import Candidate, FoundBy
from skitter._frontier.directory import Directory
from skitter._model.records import Seed
from skitter._settings.settings import Settings
from skitter._store.connect import connect
from skitter._store.database import Access
from skitter._store.ledger import Counts

SEGMENTS = ["docs", "a", "a", "b", "", "2031", "07", "%61", "x;jsessionid=1", "p?q=1/", "calendar", "n" * 40]
SEGMENTS += [
    "wiki",
    "Special:Log",
    "wp-login.php",
    "wp-admin",
    "comments/feed",
    "node/7/edit",
    "comment/reply/7",
    "articles",
    "article-delete",
    "user_logout",
    "cart",
    "add",
]


def rows_for(settings, path):
    chance, db, counts = random.Random(1), connect(path, "default", Access.CREATE), Counts()
    directory = Directory(db)
    directory.claim([Seed("http://site.test/docs/"), Seed("http://site.test/b/a/")], counts)
    candidates = []
    for _ in range(6000):
        parts = chance.choices(SEGMENTS, k=chance.randint(1, 5))
        if chance.random() < 0.1:
            parts = [*map(str, range(chance.randint(17, 21))), *parts[:1]]
        start = chance.choice(["http://site.test/docs/", "http://site.test/", "https://other.test/"])
        found_by = chance.choice([FoundBy.LINK, FoundBy.LINK, *FoundBy])
        streak = chance.choice([0, 0, -12, -11, 11, 13, 200])
        candidates.append(Candidate(start + "/".join(parts), chance.randint(0, 4), None, found_by, streak))
    Admission(db, directory, settings, False).admit(candidates, counts, 0.0)
    rows = db.query("SELECT url, key, outcome, reason, detail, priority FROM urls ORDER BY id")
    db.close()
    return rows


@pytest.mark.parametrize(
    "options",
    [{}, {"scope": "any", "depth": 2}, {"max_url_length": 60}, {"exclude": "a$"}, {"priority": "b$=3"}],
    ids=str,
)
def test_the_rows_are_those_of_judging_each_link(options, monkeypatch):
    quickly = rows_for(Settings(**options), "quick.skitter")
    monkeypatch.setattr(Admission, "_is_open", lambda *_: False)
    assert quickly == rows_for(Settings(**options), "judged.skitter")
    assert {"queued", "skipped"} == {row[2] for row in quickly}
