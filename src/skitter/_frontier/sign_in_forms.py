"""URLs that need a login, where it takes the stored crawl to tell."""

from __future__ import annotations

from msgspec.structs import replace

from skitter._model.packing import decompress
from skitter._model.reasons import Outcome, Reason
from skitter._model.records import Visit
from skitter._model.urls import fingerprint, host_of
from skitter._policy import fates
from skitter._policy.password_forms import is_sign_in_form
from skitter._policy.sign_ins import SIGN_IN_FORM, may_be_turned_away
from skitter._store.database import Answer, Database
from skitter._store.ledger import Counts
from skitter._store.reader import Reader

_REDIRECTS_TO = """SELECT u.id, u.url, u.status FROM urls u WHERE u.outcome = 'redirected' AND u.purpose = 'page'
    AND u.due IS NULL AND u.extra IS NULL AND u.location = ? AND """


def ask_known_forms(db: Database, visits: list[Visit]) -> Answer:
    """Those targets of these redirects that are stored as sign-in forms."""
    targets = {visit.location for visit in visits if visit.location and _is_turned_away(visit)}
    sql = f"""SELECT v.url FROM v CROSS JOIN hosts h CROSS JOIN urls u
        WHERE h.name = v.host AND u.host = h.id AND u.key = v.key AND u.detail = '{SIGN_IN_FORM}'"""
    keys = [(url, host_of(url), fingerprint(url)) for url in targets]
    return db.send_each("url TEXT, host TEXT, key BLOB", sql, keys)


def find_sign_in_forms(db: Database, visits: list[Visit], stored: Answer, counts: Counts) -> list[Visit]:
    """Redirects to a sign-in form with an unusual name, whichever of the two is committed first."""
    forms = {visit.task.url for visit in visits if visit.detail == SIGN_IN_FORM and not visit.task.extra}
    known = forms | {url for (url,) in stored()}
    if not known:
        return visits
    found = []
    for visit in visits:
        if visit.task.url in forms:
            visit = _form(db, visit, counts)
        elif visit.location in known and _is_turned_away(visit):
            visit = fates.in_place_of_page(
                visit, Reason.LOGIN_REQUIRED, str(visit.location).partition("?")[0]
            )
        found.append(visit)
    return found


def _is_turned_away(visit: Visit) -> bool:
    task = visit.task
    is_plain = visit.outcome is Outcome.REDIRECTED and task.purpose == "page" and not task.extra
    return is_plain and may_be_turned_away(task.url, visit.status, visit.location or "")


def _form(db: Database, visit: Visit, counts: Counts) -> Visit:
    task = visit.task
    if task.page is not None:
        old = Reader(db).page(task.page)
        if old and old.body and not is_sign_in_form(decompress(old.body)) and _title(visit) != old.title:
            return fates.in_place_of_page(visit, Reason.LOGIN_REQUIRED, "it shows a sign-in form")
        return visit
    if not counts["redirected/"]:
        return visit
    rows = db.query(_REDIRECTS_TO + "u.id = (SELECT via FROM urls WHERE id = ?)", task.url, task.id)
    # A form has a URL with a query for each page that links it, and this reads all of the host's rows.
    if "?" not in task.url:
        rows += db.query(_REDIRECTS_TO + "u.host = ?", task.url, task.host_id)
    sources = {(url_id,) for url_id, url, status in rows if may_be_turned_away(url, status, task.url)}
    sql = """UPDATE urls SET outcome = 'skipped', reason = 'login_required', detail = v.form FROM v
        WHERE urls.id = v.id"""
    db.execute_each(
        "id INTEGER, form TEXT", sql, [(*source, task.url.partition("?")[0]) for source in sources]
    )
    counts.move("page", Outcome.REDIRECTED, None, -len(sources))
    counts.move("page", Outcome.SKIPPED, Reason.LOGIN_REQUIRED, len(sources))
    # Nobody asked for this page, unless it was linked.
    return replace(visit, parsed=None) if sources and task.hops else visit


def _title(visit: Visit) -> str | None:
    return visit.parsed.document.title if visit.parsed and visit.parsed.document else None
