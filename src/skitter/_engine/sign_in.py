"""`--login`: signing in before the first page, and again when the session ends."""

from __future__ import annotations

import asyncio
import logging
import time
from collections import Counter, deque
from typing import TYPE_CHECKING

from skitter._engine.landing import Landing, follow
from skitter._engine.subrequests import Subrequests
from skitter._engine.wakeup import Wakeup
from skitter._model import http
from skitter._model.errors import SkitterError
from skitter._model.http import HttpRequest, Response
from skitter._model.media_types import parse_content_type
from skitter._model.reasons import Outcome, Reason
from skitter._model.records import PasswordForm, Visit
from skitter._model.text import printable, redact
from skitter._model.urls import host_of, origin_of, resolve
from skitter._policy import fates
from skitter._policy.active_hosts import ActiveHosts
from skitter._policy.markup import LARGEST, body_of, lowered, title_in
from skitter._policy.password_forms import is_same_form, is_sign_in_form, says_refused
from skitter._policy.scheduler import Scheduler
from skitter._policy.sign_ins import is_login_page, names_sign_in
from skitter._policy.walls import wall_by_headers, wall_in
from skitter._settings.settings import Settings

if TYPE_CHECKING:
    from skitter._extract.forms import SignInForm

log = logging.getLogger("skitter")

# Sites lock an account that signs in too often: at most so many times in an hour, so many in a row that bring no
# page back, and so many for one URL.
MOST_IN_AN_HOUR = 20
MOST_IN_VAIN = 2
_MOST_FOR_A_URL = 2
_MOST_HOPS = 10
_COOKIES_HINT = "sign in with a browser, and pass its cookies with -b cookies.txt"
_REFUSED_HINT = "check each --login-field; the form was sent once"


class SignIn:
    def __init__(
        self,
        url: str,
        settings: Settings,
        subrequests: Subrequests,
        hosts: ActiveHosts,
        scheduler: Scheduler,
        wakeup: Wakeup,
    ) -> None:
        # Until this is cleared, no page is requested.
        self.is_needed = True
        self._url = url
        self._fields = [
            (name, value) for name, _, value in (field.partition("=") for field in settings.login_field)
        ]
        self._subrequests = subrequests
        self._hosts = hosts
        self._scheduler = scheduler
        self._wakeup = wakeup
        self._is_running = False
        # They tell this form from another, such as that of a post with a password of its own.
        self._form: PasswordForm | None = None
        self._action = url
        # On the wall clock, as visits are dated.
        self._times: deque[float] = deque(maxlen=MOST_IN_AN_HOUR)
        self._in_vain = 0
        # Whether the site gave any sign of taking the password, and a page since. If not, it is not sent again.
        self._was_taken = self._has_page = False
        # The URLs that are being tried again, each with the sign-ins that it has caused.
        self._retried: Counter[int] = Counter()

    def start_if_needed(self) -> None:
        """A worker with nothing to fetch does not sign in."""
        if self.is_needed and not self._is_running and self._scheduler.queued:
            self._is_running = True
            self._wakeup.after(self._sign_in())

    def review(self, visits: list[Visit]) -> list[Visit]:
        """A URL that met the form is tried again, after a new sign-in if the session has ended."""
        return [self._review(visit) for visit in visits]

    def _review(self, visit: Visit) -> Visit:
        task, signs = visit.task, visit.parsed and visit.parsed.signs
        if signs and signs.form and not self._is_form(task.url) and self._is_ours(signs.form, task.url):
            visit = fates.in_place_of_page(visit, Reason.LOGIN_REQUIRED, "it shows a sign-in form")
        if visit.reason is not Reason.LOGIN_REQUIRED:
            self._has_page = self._has_page or visit.outcome is Outcome.FETCHED
            if task.id in self._retried and visit.status:
                del self._retried[task.id]
                self._in_vain = 0
            return visit
        if not self.is_needed and visit.at - visit.elapsed >= self._times[-1]:
            if not (self._was_taken and self._has_page):
                raise SkitterError(f"signing in at {self._shown} did not open {task.url}", _REFUSED_HINT)
            is_too_often = len(self._times) == MOST_IN_AN_HOUR and self._times[0] > visit.at - 3600
            if is_too_often or self._in_vain >= MOST_IN_VAIN or self._retried[task.id] >= _MOST_FOR_A_URL:
                self._retried.pop(task.id, None)
                return visit
            log.info("the session has ended; signing in again")
            self.is_needed = True
            self._in_vain += 1
            self._retried[task.id] += 1
        self._retried[task.id] += 0
        return fates.after_session_ended(visit)

    def _is_form(self, url: str) -> bool:
        return names_sign_in(url) or is_login_page(url, self._url)

    def _is_ours(self, form: PasswordForm, page: str) -> bool:
        # A form with no action is sent to its own page.
        target = (resolve(page, form.action) or page).lower()
        posts_to_login = any(is_login_page(target, url.lower()) for url in (self._url, self._action))
        return self._form is not None and is_same_form(form, self._form, posts_to_login)

    @property
    def _shown(self) -> str:
        return redact(self._url)

    async def _sign_in(self) -> None:
        # A late answer from the old session could overwrite the form's cookie.
        while self._scheduler.active:
            await asyncio.sleep(0.02)
        landing = await self._follow(HttpRequest(self._url, [], enough=LARGEST))
        form = self._form_at(landing)
        if form:
            boxes = [lowered(name.encode()) for name in form.boxes]
            self._form, self._action = (
                PasswordForm(lowered(form.password.encode()), "", boxes, False),
                form.action or "",
            )
            await self._send(form, landing.url)
        elif landing.response.status >= 400:
            raise SkitterError(
                f"--login: {self._shown} answers {landing.response.status}", "check the address"
            )
        elif self._times or (landing.hops and not self._is_form(landing.url)):
            # A site sends somebody who is signed in away from its form.
            self._was_taken = True
        else:
            raise SkitterError(
                f"--login: {self._shown} has no form with a password field",
                f"if a script builds it, {_COOKIES_HINT}",
            )
        self._times.append(time.time())
        self.is_needed = self._is_running = False

    async def _send(self, form: SignInForm, page: str) -> None:
        if not form.action or (page.startswith("https:") and not form.action.startswith("https:")):
            raise SkitterError(f"the form at {self._shown} would not send the password safely", _COOKIES_HINT)
        headers = (
            "Content-Type: application/x-www-form-urlencoded",
            f"Origin: {origin_of(page)}",
            f"Referer: {page}",
        )
        request = HttpRequest(form.action, [], False, "POST", headers, form.filled_in(self._fields), LARGEST)
        landing = await self._follow(request)
        status, again = landing.response.status, self._form_at(landing)
        body = body_of(landing.response)
        # Where it lands may be closed to this user, not exist, or have the form in its sidebar.
        is_back = not landing.hops or self._is_form(landing.url) or is_sign_in_form(body)
        cause = None
        if status >= 400 and not landing.hops:
            cause = f"it answers {status}"
        elif again and again.password == form.password and is_back:
            cause = "it shows the form again"
        elif status < 400 and says_refused(landing.url, body):
            cause = "it answers with a notice of failure"
        if cause:
            raise SkitterError(f"signing in at {self._shown} failed: {cause}", _REFUSED_HINT)
        self._was_taken = bool(landing.hops or landing.sets_cookie)
        log.info("signed in at %s", self._shown)

    def _form_at(self, landing: Landing) -> SignInForm | None:
        from skitter._extract.forms import sign_in_form

        response, body = landing.response, body_of(landing.response)
        charset = parse_content_type(http.header(response.head, "content-type"))[1]
        form = sign_in_form(landing.url, body, charset, [name for name, _ in self._fields])
        wall = wall_by_headers(response.status, response.head) or wall_in(
            body, title_in(body), response.status
        )
        if wall and not form:
            raise SkitterError(
                f"--login: {self._shown} is behind a wall against bots ({wall})", Reason.CHALLENGE.hint
            )
        return form

    async def _follow(self, request: HttpRequest) -> Landing:
        landing = await follow(request, self._ask, _MOST_HOPS)
        if landing is None:
            raise SkitterError(
                f"cannot sign in at {self._shown}: it redirects in a loop", "check the address"
            )
        if fault := landing.response.fault:
            cause = printable(landing.response.detail or fault.meaning)
            raise SkitterError(f"cannot sign in at {self._shown}: {cause}", fault.hint or None)
        return landing

    async def _ask(self, request: HttpRequest) -> Response:
        host = self._hosts.host(host_of(self._url))
        host.name_by_user()
        return await self._subrequests.ask_patiently(request, host, is_for_sign_in=True)
