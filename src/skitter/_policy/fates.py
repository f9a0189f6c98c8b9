"""What becomes of a URL, given a refusal, a verdict or a parser's result. Outcome `queued` means another try."""

from __future__ import annotations

from msgspec.structs import replace

from skitter._model.http import Response, header
from skitter._model.reasons import SKIP_REASONS, Outcome, Reason, Refusal
from skitter._model.records import Parsed, Purpose, Task, Visit
from skitter._model.urls import path_of
from skitter._policy.pacing import backoff
from skitter._policy.pagers import is_next
from skitter._policy.sign_ins import SIGN_IN_FORM
from skitter._policy.verdicts import Kind, Verdict
from skitter._settings.settings import Settings

# How often a redirect loop is followed before it fails, since a cookie that it sets often ends it.
LOOP_TRIES = 3
LOOP_TRIES_WITH_COOKIES = 8
# The `detail` of a page whose content a script seems to build.
SCRIPT_BUILT = "looks script-built"


def after_refusal(task: Task, refusal: Refusal, at: float, mirror_of: str | None = None) -> Visit:
    """A task that ends without a request. A mirror's page leads to the same path on the mirrored host."""
    has_twin = refusal.reason is Reason.MIRROR and task.purpose == Purpose.PAGE
    twin = f"{mirror_of}{path_of(task.url)}" if has_twin else None
    return Visit(task, _outcome_of(refusal.reason), at, None, 0.0, refusal.reason, refusal.detail, twin)


def after_response(
    task: Task, response: Response, verdict: Verdict, at: float, settings: Settings, now: float, chance: float
) -> Visit:
    """A response that needs no parser. `at` is by the wall clock, and `now` by the crawl's."""
    kind, status = verdict.kind, response.status or None
    visit = Visit(task, Outcome.FAILED, at, status, response.elapsed, verdict.reason, verdict.detail)
    if kind is Kind.THROTTLED:
        # The URL keeps its tries, but not its place: it may be the only one that the host refuses.
        return visit if task.purpose == Purpose.GUESS else _again(visit, priority=task.priority - 1)
    if kind is Kind.CHALLENGED:
        return replace(visit, outcome=Outcome.SKIPPED)
    if kind is Kind.UNREACHABLE:
        return _again(visit)
    if falls_back_on_get(task, verdict):
        return _again(visit, head_refused=True)
    if kind is Kind.ANSWERED and is_style_sheet(response):
        return _again(visit, head_refused=True, is_style_sheet=True)
    if kind is Kind.RETRY:
        return _retried(visit, settings, now, chance)
    if asks_for_cookie(task, verdict) and task.attempts + 1 < LOOP_TRIES_WITH_COOKIES:
        # It goes next, before another answer can replace its cookie.
        return _again(visit, attempts=task.attempts + 1, priority=task.priority + 1)
    if kind is Kind.REDIRECTED:
        return _redirected(replace(visit, set_cookie=verdict.sets_cookie), verdict.location, settings)
    if kind is Kind.FAIL:
        return visit
    return replace(visit, outcome=Outcome.SKIPPED if kind is Kind.SKIP else Outcome.FETCHED)


def after_parsing(visit: Visit, parsed: Parsed, settings: Settings, now: float, chance: float) -> Visit:
    """`visit` holds what was known when the response came."""
    reason = parsed.reason
    if parsed.location:
        return _redirected(replace(visit, detail=parsed.detail), parsed.location, settings)
    if (
        parsed.is_json_damaged
        and not parsed.items
        and (visit.task.page is not None or is_next(visit.task.streak))
    ):
        # As an empty page, it would take the place of the stored items, and end its pager.
        reason = reason or Reason.DAMAGED
    if reason is None or reason in (Reason.NOINDEX, Reason.FILTERED):
        detail = SCRIPT_BUILT if parsed.script_built else parsed.detail
        if parsed.signs and parsed.signs.form and not parsed.signs.form.is_for_member:
            detail = SIGN_IN_FORM
        return replace(visit, reason=reason, detail=detail, parsed=parsed)
    visit = replace(visit, outcome=_outcome_of(reason), reason=reason, detail=parsed.detail)
    return _retried(visit, settings, now, chance) if reason is Reason.TRUNCATED else visit


def in_place_of_page(visit: Visit, reason: Reason, detail: str | None = None) -> Visit:
    """The answer proved to be no page, so nothing in it is recorded or followed."""
    return replace(visit, outcome=_outcome_of(reason), reason=reason, detail=detail, parsed=None)


def after_session_ended(visit: Visit) -> Visit:
    """It goes first once there is a new session, which may be a short one."""
    return _again(replace(visit, location=None), priority=visit.task.priority + 1)


def asks_for_cookie(task: Task, verdict: Verdict) -> bool:
    """Whether the site sets a cookie, and redirects to the same URL to see it."""
    return verdict.sets_cookie and verdict.location == task.url and not task.is_post


def is_error_page(visit: Visit) -> bool:
    return visit.outcome is Outcome.FAILED and visit.reason is Reason.HTTP_STATUS


def is_style_sheet(response: Response) -> bool:
    return header(response.head, "content-type").lower().startswith("text/css")


def falls_back_on_get(task: Task, verdict: Verdict) -> bool:
    """Many servers fail a HEAD and serve a GET."""
    return task.purpose == Purpose.CHECK and not task.head_refused and verdict.kind in (Kind.FAIL, Kind.RETRY)


def _outcome_of(reason: Reason) -> Outcome:
    return Outcome.SKIPPED if reason in SKIP_REASONS else Outcome.FAILED


def _again(visit: Visit, due: float = 0.0, **changes: int) -> Visit:
    return replace(visit, task=replace(visit.task, due=due, **changes), outcome=Outcome.QUEUED)


def _retried(visit: Visit, settings: Settings, now: float, chance: float) -> Visit:
    task, attempts = visit.task, visit.task.attempts + 1
    # A form that may have arrived is not sent twice, and a guess is not worth waiting for.
    once = task.is_post or task.purpose == Purpose.GUESS
    if once or attempts > settings.retries:
        return replace(visit, task=replace(task, attempts=attempts), outcome=Outcome.FAILED)
    return _again(visit, now + backoff(attempts, settings.retry_delay, chance), attempts=attempts)


def _redirected(visit: Visit, location: str | None, settings: Settings) -> Visit:
    task = replace(visit.task, attempts=visit.task.attempts + 1)
    if location is None:
        return replace(visit, task=task)
    if task.hops >= settings.max_redirects:
        return replace(
            visit, task=task, outcome=Outcome.FAILED, reason=Reason.TOO_MANY_REDIRECTS, location=location
        )
    return replace(visit, task=task, outcome=Outcome.REDIRECTED, location=location)
