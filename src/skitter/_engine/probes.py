"""Settling a doubt about an answer with one more request: is it a soft 404, or a redirect to a sign-in form?"""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Coroutine
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from skitter._engine.landing import follow
from skitter._engine.subrequests import Subrequests
from skitter._engine.wakeup import Wakeup
from skitter._extract.screening import not_found_page
from skitter._model import http
from skitter._model.http import HttpRequest
from skitter._model.media_types import parse_content_type
from skitter._model.reasons import Outcome, Reason
from skitter._model.records import Purpose, Signs, Visit
from skitter._model.urls import host_of, origin_of, path_of, resolve
from skitter._policy import fates
from skitter._policy.active_hosts import ActiveHosts
from skitter._policy.host import Host
from skitter._policy.markup import LARGEST, body_of
from skitter._policy.not_found import is_same_page, says_not_found
from skitter._policy.password_forms import asks_to_sign_in
from skitter._policy.sign_ins import PERMANENT, is_login_page, leads_back, may_be_turned_away, names_sign_in

T = TypeVar("T")

_REMEMBERED = 1024
_MOST_HOPS = 4


class _Missing(NamedTuple):
    """How a site answered a made-up path: with a page, or by redirecting."""

    url: str
    page: Signs | None = None
    location: str | None = None


class Probes:
    """Holds back the visits in doubt. Each question is asked once in a run, in its host's turn."""

    def __init__(
        self,
        subrequests: Subrequests,
        hosts: ActiveHosts,
        wakeup: Wakeup,
        login: str | None,
        keeps_soft_404: bool,
    ) -> None:
        self._keeps_soft_404 = keeps_soft_404
        self._subrequests = subrequests
        self._hosts = hosts
        self._wakeup = wakeup
        self._login = login
        self._settled: list[Visit] = []
        self._answers: dict[str, asyncio.Task[Any]] = {}

    def settle(self, visits: list[Visit]) -> list[Visit]:
        """Those that are not in doubt, and those that no longer are."""
        settled, self._settled = self._settled, []
        for visit in visits:
            if visit.parsed and (signs := visit.parsed.signs) and not signs.form:
                # A site may answer every unknown path with its home page, which is a page.
                if not _is_home(visit) and not visit.task.extra and (visit.status or 0) < 400:
                    self._wakeup.after(self._test_not_found(visit, signs))
                    continue
            elif visit.location and self._may_need_login(visit, visit.location):
                self._wakeup.after(self._test_redirect(visit, visit.location))
                continue
            settled.append(visit)
        return settled

    async def _test_not_found(self, visit: Visit, signs: Signs) -> None:
        url, host = visit.task.url, self._hosts.by_id[visit.task.host_id]
        missing = await self._once(origin_of(url), lambda: self._ask_for_made_up_path(url, host))
        if missing.location:
            is_soft = signs.headline_says_so and missing.location.partition("?")[0] == url.partition("?")[0]
        else:
            is_soft = missing.page is not None and is_same_page(signs, url, missing.page, missing.url)
        detail = f"the same as the answer to {missing.url}"
        if is_soft:
            parsed = visit.parsed if self._keeps_soft_404 else None
            visit = replace(fates.in_place_of_page(visit, Reason.SOFT_404, detail), parsed=parsed)
        self._settled.append(visit)

    async def _ask_for_made_up_path(self, near: str, host: Host) -> _Missing:
        """Beside the suspect and with its ending, since another part of the site may answer otherwise."""
        path = path_of(near).partition("?")[0].partition("#")[0]
        folder, _, name = path.rstrip("/").rpartition("/")
        ending = "/" if path.endswith("/") else os.path.splitext(name)[1][:6]
        # A 404 in the path would explain one in the answer.
        made_up = os.urandom(8).hex().replace("4", "x")
        url = f"{origin_of(near)}{folder}/{made_up}{ending}"
        response = await self._subrequests.ask(HttpRequest(url, [], enough=LARGEST), host)
        if response.status in http.REDIRECTS:
            return _Missing(url, location=resolve(url, http.location(response.head)))
        is_page = 200 <= response.status < 300 and not response.fault
        label = parse_content_type(http.header(response.head, "content-type"))[1]
        return _Missing(url, not_found_page(url, body_of(response), label) if is_page else None)

    def _may_need_login(self, visit: Visit, location: str) -> bool:
        """Any other target is fetched as usual, and the frontier notices if it is a sign-in form."""
        task = visit.task
        if visit.outcome is not Outcome.REDIRECTED or task.purpose != Purpose.PAGE or task.extra:
            return False
        if self._is_login(location):
            return not self._is_login(task.url) and not names_sign_in(task.url)
        if not may_be_turned_away(task.url, visit.status, location):
            return False
        is_elsewhere = host_of(location) != host_of(task.url) and leads_back(location, task.url)
        # A known page would be reported gone before its target was fetched.
        return names_sign_in(location) or is_elsewhere or task.page is not None

    def _is_login(self, url: str) -> bool:
        return self._login is not None and is_login_page(url, self._login)

    async def _test_redirect(self, visit: Visit, location: str) -> None:
        host, is_named = self._hosts.by_id[visit.task.host_id], names_sign_in(location)
        returns = leads_back(location, visit.task.url)
        needs_login = self._is_login(location) or (is_named and returns)
        if not needs_login:
            key = location.partition("?")[0] if returns else location
            has_form = await self._once(key + " ", lambda: self._leads_to_form(location, host, returns))
            needs_login = is_named and visit.status not in PERMANENT if has_form is None else has_form
        if needs_login:
            visit = fates.in_place_of_page(visit, Reason.LOGIN_REQUIRED, location.partition("?")[0])
        self._settled.append(visit)

    async def _leads_to_form(self, url: str, host: Host, returns: bool) -> bool | None:
        """None if that cannot be told: the page is out of reach, or a script may build its form."""
        landing = await follow(
            HttpRequest(url, [], enough=LARGEST),
            lambda request: self._subrequests.ask(request, host),
            _MOST_HOPS,
        )
        if landing is None or landing.response.fault:
            return None
        return asks_to_sign_in(body_of(landing.response), names_sign_in(landing.url), returns)

    async def _once(self, key: str, ask: Callable[[], Coroutine[Any, Any, T]]) -> T:
        if key not in self._answers:
            if len(self._answers) >= _REMEMBERED:
                del self._answers[next(iter(self._answers))]
            self._answers[key] = self._wakeup.after(ask())
        answer: T = await self._answers[key]
        return answer


def _is_home(visit: Visit) -> bool:
    task, document = visit.task, visit.parsed.document if visit.parsed else None
    path = path_of(task.url)
    is_front = path.rpartition("/")[2].startswith("index.") or bool(
        task.seed and (task.hops or path.endswith("/"))
    )
    return path == "/" or (is_front and not says_not_found((document and document.title) or "", task.url))
