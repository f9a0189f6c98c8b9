"""A host's life in one engine, as a state machine. Nothing else writes its pace or its pause.

    NEW ─▶ RESOLVING ─▶ READING_ROBOTS ─▶ OPEN ◀─▶ PAUSED ─▶ POSTPONED
               ▲                            │
               └─ the addresses expire ─────┘            any of them ─▶ LEAVING

Each scheme goes through the first four by itself. A pause, and the end, hold for the whole host.
"""

from __future__ import annotations

from enum import Enum, auto
from math import inf
from typing import Any, ClassVar, TypeAlias

from msgspec import Struct

from skitter._model.exchange import HostSnapshot, LeasedHost
from skitter._model.http import HttpRequest, Response
from skitter._model.packing import unpack
from skitter._model.reasons import Reason, Refusal
from skitter._model.records import Purpose, Task
from skitter._policy import robots
from skitter._policy.fates import LOOP_TRIES_WITH_COOKIES, asks_for_cookie, falls_back_on_get
from skitter._policy.origin import Origin
from skitter._policy.pacing import LONGEST_PAUSE, Pace, backoff
from skitter._policy.verdicts import ANSWERED, Kind, Verdict
from skitter._settings.settings import Settings

# Seconds for which a look-up, or its failure, is believed.
ADDRESS_LIFETIME = 300.0
# Different URLs in a row that time out or get a gateway error before the host counts as down.
OUTAGE = 8
# A host that names its pauses is plainly alive, and so gets more of them than one that is silent.
MOST_ASKED_PAUSES = 10
# Walls in a row after which a host is postponed: if it has given a page in this run, and if it has not.
MOST_WALLS = 12
MOST_WALLS_ONLY = 6
# Faults that another try would meet again.
LASTING = frozenset({Reason.DNS, Reason.BAD_URL, Reason.PRIVATE_ADDRESS, Reason.CERTIFICATE, Reason.TLS})

RobotsFiles: TypeAlias = dict[str, tuple[float, str]]


class Phase(Enum):
    NEW = auto()
    RESOLVING = auto()
    READING_ROBOTS = auto()
    OPEN = auto()
    PAUSED = auto()
    POSTPONED = auto()
    LEAVING = auto()


class Subrequest(Struct, eq=False):
    """A request that is not in the frontier: for a robots.txt, or for what a rendered page loads."""

    request: HttpRequest
    # The host on whose behalf it is made.
    near: Host
    # Whoever made it knows the answer by this.
    ticket: Any
    is_for_robots: bool = False
    # It only takes a turn, and its maker sends it: a WebSocket's handshake.
    is_handshake: bool = False
    # The user asked for it by --login, and robots.txt often disallows the form.
    is_for_sign_in: bool = False

    priority: ClassVar[float] = inf
    rank: ClassVar[float] = 0.0
    due: ClassVar[float] = 0.0

    @property
    def url(self) -> str:
        return self.request.url


Sendable: TypeAlias = Task | Subrequest


class Host:
    """Id 0 marks a host outside the crawl, contacted only for a subrequest."""

    def __init__(self, name: str, settings: Settings, checks_links: bool = False) -> None:
        self.name = name
        self.row = LeasedHost(0, name, "")
        self.id = 0
        self.pages = 0
        self.mirror_of: str | None = None
        # Whether the user named it, which lets it be at a private address.
        self.named = False
        self.plain, self.secure = (Origin(scheme, settings.ignore_robots) for scheme in ("http", "https"))
        self.robots_files: RobotsFiles = {}

        # A request may start from `ready_at` on, while fewer than `limit` are active.
        self.pace = Pace(settings.delay, settings.host_concurrency)
        self.ready_at = -inf
        self.limit = settings.host_concurrency
        self.active = 0

        self.pause_cause: Refusal | None = None
        # Why it was given up. In a link check its URLs then fail; otherwise they stay queued, and it is postponed.
        self.refusal: Refusal | None = None
        self.postponed: Refusal | None = None
        self.leaving = False
        # Set when a crawl that was killed now would resume too soon.
        self.must_be_saved = False

        self._settings = settings
        self._checks_links = checks_links
        self._sent_at = self._paused_at = self._alone_from = -inf
        # Faults that suggest an outage, and pauses, each counted while they come in a row.
        self._faults = self._pauses = self._walls = 0
        self._has_given_page = self._redirects_with_cookies = False
        self._requests = self._throttled = 0
        self._addresses: str | None = None

    @property
    def phase(self) -> Phase:
        if self.postponed or self.refusal:
            return Phase.POSTPONED
        if self.leaving:
            return Phase.LEAVING
        if self.pause_cause:
            return Phase.PAUSED
        origins = self.plain, self.secure
        if any(origin.is_resolving for origin in origins):
            return Phase.RESOLVING
        if any(origin.is_reading_robots for origin in origins):
            return Phase.READING_ROBOTS
        return Phase.OPEN if any(origin.expires > -inf for origin in origins) else Phase.NEW

    def origin(self, url: str) -> Origin:
        return self.secure if url[4] == "s" else self.plain

    def is_in_doubt(self, origin: Origin) -> bool:
        """Whether only the other scheme has ever answered, so that silence here is no outage of the host."""
        other = self.plain if origin is self.secure else self.secure
        return self._has_answered(other) and not self._has_answered(origin)

    def snapshot(self) -> HostSnapshot:
        self.must_be_saved = False
        postponed = (self.postponed.reason.value, self.postponed.detail) if self.postponed else (None, None)
        pace = max(self.ready_at, 0.0), self.pace.delay, self.pace.latency
        return HostSnapshot(self.id, *pace, self._requests, self._throttled, self._addresses, *postponed)

    # Joining and leaving

    def join(self, row: LeasedHost) -> None:
        """The frontier leases it. It may have been here already, for subrequests."""
        self.row, self.id, self.pages, self.mirror_of = row, row.id, row.pages, row.mirror_of
        self._requests, self._throttled, self._addresses = row.requests, row.throttled, row.addresses
        self.postponed, self.leaving = None, False
        self._wait_until(row.ready_at)
        if row.latency:
            self.pace.answered(row.latency)
        if row.named:
            self.name_by_user()
        for origin in (self.plain, self.secure):
            origin.trusted = f"{origin.scheme}://{self.name}" in row.trusted
        if row.robots:
            self.robots_files = unpack(row.robots, RobotsFiles) | self.robots_files

    def resume_pause(self, ready_at: float, given_up: Refusal | None) -> None:
        """It was here before, and left while it had to wait."""
        self._wait_until(ready_at)
        self.postponed = given_up

    def name_by_user(self) -> None:
        if not self.named:
            self.named = True
            self.plain.expires = self.secure.expires = -inf

    def trust(self, origin: Origin) -> None:
        """A seed is at this origin. Its upgrade to https is trusted too."""
        self.name_by_user()
        origin.trusted = self.secure.trusted = True

    def leave(self) -> None:
        self.leaving = True

    def abandon(self, now: float) -> None:
        """The engine stops with requests in flight, of which the last may have only just left."""
        if self.active:
            self._wait_until(now + self.pace.delay)
        self.active, self.leaving = 0, True

    # DNS and robots.txt

    def begin(self, origin: Origin, now: float) -> Phase | None:
        """Start what an origin needs next. None while that is under way already, or must wait."""
        if origin.retry_at > now:
            return None
        if origin.expires < now:
            if origin.is_resolving:
                return None
            origin.is_resolving, phase = True, Phase.RESOLVING
        elif origin.is_reading_robots:
            return None
        else:
            origin.is_reading_robots, phase = True, Phase.READING_ROBOTS
        origin.tried_at = max(now, self.ready_at)
        return phase

    def cancel(self, origin: Origin, phase: Phase) -> None:
        """A try ends with nothing learnt."""
        if phase is Phase.RESOLVING:
            origin.is_resolving = False
        else:
            origin.is_reading_robots = False

    def resolved(self, origin: Origin, addresses: list[str], now: float) -> None:
        origin.is_resolving, origin.refusal, origin.expires = False, None, now + ADDRESS_LIFETIME
        origin.addresses = addresses
        if addresses:
            self._addresses = " ".join(sorted(addresses))

    def read_robots(self, origin: Origin, fetched_at: float, text: str, rules: robots.Robots) -> None:
        self.robots_files[origin.scheme], origin.robots = (fetched_at, text), rules
        origin.is_reading_robots, origin.robots_expire = False, fetched_at + robots.LIFETIME
        delay = max(self.plain.robots.crawl_delay, self.secure.robots.crawl_delay)
        if delay != self.pace.crawl_delay:
            self.obey(delay)
            self.must_be_saved = True

    def obey(self, crawl_delay: float) -> None:
        self.pace.obey(crawl_delay)
        self._wait_until(self._sent_at + crawl_delay)

    def cannot_open(
        self, origin: Origin, cause: Refusal, retry_after: float | None, now: float, chance: float
    ) -> None:
        """DNS or robots.txt failed. The origin refuses its URLs for a while, or is tried again at `retry_at`."""
        if cause.reason is Reason.TIMEOUT and (origin.has_answered or not self._checks_links):
            # Only to a link check is a host that never answers more than a robots.txt that cannot be read.
            cause = cause._replace(reason=Reason.ROBOTS_UNAVAILABLE)
        # A name that worked before is more likely a fault of our own network.
        is_lasting = cause.reason in LASTING and not (cause.reason is Reason.DNS and self.pages)
        if not is_lasting and cause.reason is not Reason.PROXY and self.is_in_doubt(origin):
            origin.faults += 1
            if origin.faults <= self._settings.retries:
                origin.retry_at = now + backoff(origin.faults, self._settings.retry_delay, chance)
                return
            is_lasting, cause = True, cause._replace(reason=Reason.CONNECT)
        if is_lasting:
            origin.refusal, origin.expires = cause, now + ADDRESS_LIFETIME
        else:
            self._pause(cause, origin.tried_at, retry_after, now, chance)
            origin.retry_at = self.ready_at

    # Requests

    def start(self, now: float, chance: float) -> None:
        self.active += 1
        if delay := self.pace.delay:
            self._wait_until(now + delay * (1 + self._settings.jitter * chance))
        if self._walls:
            self._wait_after_walls(now)

    def sent_late(self, now: float) -> None:
        """A request that took its turn earlier has only now left."""
        self._wait_until(now + self.pace.delay)

    def is_in_cookie_loop(self, task: Task, verdict: Verdict) -> bool:
        """Whether the frontier has queued it again for a loop through other URLs, which a cookie may end."""
        is_again = 0 < task.attempts < LOOP_TRIES_WITH_COOKIES - 1 and not task.due and not task.is_post
        return is_again and self._redirects_with_cookies and verdict.location not in (None, task.url)

    def _needs_its_cookie(self, task: Task, verdict: Verdict) -> bool:
        return asks_for_cookie(task, verdict) or self.is_in_cookie_loop(task, verdict)

    def must_repeat(self, item: Sendable, response: Response, verdict: Verdict, now: float) -> bool:
        """Whether a try does not count, since it failed by our own way of asking. Call before `finish`."""
        was_alone = self.limit == 1 and now - response.elapsed >= self._alone_from
        return response.needs_http1 or (
            isinstance(item, Task) and self._needs_its_cookie(item, verdict) and not was_alone
        )

    def finish(self, item: Sendable, response: Response, verdict: Verdict, now: float, chance: float) -> None:
        origin, kind = self.origin(item.url), verdict.kind
        self.active -= 1
        self._requests += 1
        self._sent_at = now - response.latency
        if response.status:
            origin.has_answered = True
        if verdict is ANSWERED:
            self.pace.answered(response.latency)
            if isinstance(item, Task):
                self.recover(now - response.elapsed)
        elif isinstance(item, Task):
            if not response.needs_http1:
                self._learn(item, origin, response, verdict, now, chance)
        elif (kind is Kind.THROTTLED or verdict.retry_after) and not item.is_for_robots:
            self._pause_for(response, verdict, now, chance)
        if self.pace.delay:
            # The delay counts from when the request left, since connecting may have held it back.
            self._wait_until(self._sent_at + self.pace.delay)

    def met_wall(self, wall: str | None, now: float) -> None:
        """Never try to get past it: ask less often, and in the end stay away."""
        self._walls += 1
        self._wait_after_walls(now)
        if self._walls >= (MOST_WALLS if self._has_given_page else MOST_WALLS_ONLY):
            self._give_up(
                Refusal(Reason.CHALLENGE, f"it answers with nothing but a wall against bots ({wall})")
            )
        self.must_be_saved = True

    def gave_page(self) -> None:
        self._walls, self._has_given_page = 0, True

    def finish_without_answer(self) -> None:
        """A turn ends with nothing to learn from: it was for a handshake, or its crawl has stopped."""
        self.active -= 1

    def recover(self, started: float) -> None:
        """An answer that is no fault shows that the host is up, unless it was asked for before the pause."""
        if started >= self._paused_at:
            self._faults = self._pauses = 0
            self.pause_cause = None
            if started >= self._alone_from:
                self.limit = self._settings.host_concurrency

    def _learn(
        self, task: Task, origin: Origin, response: Response, verdict: Verdict, now: float, chance: float
    ) -> None:
        started = now - response.elapsed
        is_told_to_wait = verdict.kind is Kind.CHALLENGED and verdict.retry_after
        if verdict.kind is Kind.THROTTLED or verdict.kind is Kind.UNREACHABLE or is_told_to_wait:
            self._pause_for(response, verdict, now, chance)
            return
        self._redirects_with_cookies |= verdict.sets_cookie
        if self._needs_its_cookie(task, verdict):
            # Requests side by side would keep replacing each other's cookie.
            self._alone_from, self.limit = now, 1
        if not verdict.suggests_outage:
            self.recover(started)
        elif not task.attempts and task.purpose != Purpose.CHECK and not self.is_in_doubt(origin):
            self._faults += 1
            if self._faults >= OUTAGE:
                detail = verdict.detail or f"it answers {response.status}"
                self._pause(Refusal(response.fault or Reason.HTTP_STATUS, detail), started, None, now, chance)
        if verdict.kind is Kind.RETRY and not falls_back_on_get(task, verdict):
            self.pace.erred()

    def _pause_for(self, response: Response, verdict: Verdict, now: float, chance: float) -> None:
        if response.fault:
            cause = Refusal(response.fault, verdict.detail)
        else:
            self._throttled += 1
            cause = Refusal(Reason.RATE_LIMITED, f"it answers {response.status}")
        self._pause(cause, now - response.elapsed, verdict.retry_after, now, chance)

    def _pause(self, cause: Refusal, started: float, asked: float | None, now: float, chance: float) -> None:
        """Wait, and then probe with one request at a time. In the end, give up for this run."""
        settings = self._settings
        # Requests that were already under way when the pause began tell nothing new.
        is_news = started >= self._paused_at
        self._pauses += is_news
        patience = MOST_ASKED_PAUSES if asked and not self._checks_links else 0
        is_hopeless = self._pauses > max(settings.retries, patience)
        if is_news or asked:
            self._paused_at, self.pause_cause, self.limit = now, cause, 1
            self.pace.erred()
            wait = min(asked, LONGEST_PAUSE) if asked else backoff(self._pauses, settings.retry_delay, chance)
            # The next run need not sit out a backoff that this one has given up on.
            self._wait_until(now + (min(wait, self.pace.delay) if is_hopeless and not asked else wait))
        if asked and asked > settings.max_wait:
            self._give_up(cause._replace(detail=f"{cause.detail}, Retry-After {asked:,.0f} s"))
        elif is_hopeless:
            self._give_up(cause)
        self.must_be_saved = True

    def _wait_after_walls(self, now: float) -> None:
        self._wait_until(now + self.pace.delay + self._settings.retry_delay * min(self._walls, 4) / 2)

    def _give_up(self, cause: Refusal) -> None:
        if self._checks_links and self.id:
            self.refusal = cause
        elif not self.postponed:
            self.postponed, self.leaving = cause, True

    def _wait_until(self, moment: float) -> None:
        if moment > self.ready_at:
            self.ready_at = moment

    def _has_answered(self, origin: Origin) -> bool:
        return origin.has_answered or origin.scheme in self.robots_files
