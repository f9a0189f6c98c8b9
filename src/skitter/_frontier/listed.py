"""A frontier in memory, for a few URLs that are fetched by themselves. It follows redirects, and no link."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import count

from skitter._model.exchange import Batch, HostSnapshot, LeasedHost, LeaseResult
from skitter._model.reasons import Outcome, Reason, Refusal
from skitter._model.records import Purpose, Task, Visit
from skitter._model.urls import domain_of, host_of, name_of, origin_of
from skitter._policy import fates
from skitter._policy.scope import DomainScope
from skitter._policy.sign_ins import SIGN_IN_FORM, may_be_turned_away


class ListedFrontier:
    def __init__(self, urls: Sequence[str], deliver: Callable[[int, Visit], None]) -> None:
        """`deliver` gets each URL's place in the list, and the last visit in its chain of redirects."""
        self._deliver = deliver
        self._scope = DomainScope()
        self._host_ids: dict[str, int] = {}
        self._given_up: dict[int, Refusal] = {}
        self._task_ids = count(1)
        # By id: the task, its place in the list, and the redirects that led to it.
        self._open: dict[int, tuple[Task, int, list[Visit]]] = {}
        self._new_hosts: list[LeasedHost] = []
        self._new_tasks: dict[int, list[Task]] = {}
        for url in urls:
            self._scope.add(origin_of(url), "", named=True)
        for place, url in enumerate(urls):
            self._queue(url, place, [])

    def exchange(self, batch: Batch, at: float) -> LeaseResult:
        self.record(batch, at)
        return self.lease()

    def add(self, url: str, purpose: Purpose) -> None:
        """One more URL, which is no seed. Its place is -1."""
        self._queue(url, -1, [], purpose.value, seed=0)

    def record(self, batch: Batch, at: float) -> None:
        for visit in batch.visits:
            if visit.outcome is not Outcome.QUEUED:
                self._record(visit)
        self._given_up |= {host.id: _refusal(host) for host in batch.hosts if host.id in batch.retired}
        for task, _, _ in list(self._open.values()) if self._given_up else ():
            if refusal := self._given_up.get(task.host_id):
                self._record(fates.after_refusal(task, refusal, at))

    def lease(self) -> LeaseResult:
        """Every URL is leased as soon as it is known, so its host stays until it is given up."""
        queues = {host: tasks for host, tasks in self._new_tasks.items() if host not in self._given_up}
        hosts, self._new_hosts, self._new_tasks = self._new_hosts, [], {}
        return LeaseResult(hosts=hosts, queues=queues, drained=not self._open)

    def _queue(
        self, url: str, place: int, redirects: list[Visit], purpose: str = Purpose.PAGE.value, seed: int = 1
    ) -> None:
        name, hops = host_of(url), len(redirects)
        if name not in self._host_ids:
            self._host_ids[name] = len(self._host_ids) + 1
            self._new_hosts.append(
                LeasedHost(
                    self._host_ids[name],
                    name,
                    domain_of(name_of(name)),
                    named=self._scope.names(name),
                    trusted=self._scope.trusted_origins(name),
                )
            )
        source = redirects[0].task.url if redirects else None
        task = Task(
            self._host_ids[name],
            next(self._task_ids),
            url,
            purpose=purpose,
            priority=hops,
            hops=hops,
            seed=seed,
            source=source,
        )
        self._open[task.id] = task, place, redirects
        self._new_tasks.setdefault(task.host_id, []).append(task)

    def _record(self, visit: Visit) -> None:
        _, place, redirects = self._open.pop(visit.task.id)
        if visit.outcome is Outcome.REDIRECTED and visit.location:
            redirects.append(visit)
            if not _is_loop(redirects):
                self._queue(visit.location, place, redirects, visit.task.purpose, visit.task.seed)
                return
            visit = fates.in_place_of_page(visit, Reason.REDIRECT_LOOP)
        elif redirects and visit.detail == SIGN_IN_FORM:
            last = redirects[-1]
            if may_be_turned_away(last.task.url, last.status, visit.task.url):
                visit = fates.in_place_of_page(last, Reason.LOGIN_REQUIRED, visit.task.url.partition("?")[0])
        self._deliver(place, visit)


def _refusal(host: HostSnapshot) -> Refusal:
    return Refusal(Reason(host.postponed or Reason.CONNECT), host.detail)


def _is_loop(redirects: list[Visit]) -> bool:
    has_cookie = any(visit.set_cookie for visit in redirects)
    tries = sum(visit.task.url == redirects[-1].location for visit in redirects)
    return tries >= (fates.LOOP_TRIES_WITH_COOKIES if has_cookie else fates.LOOP_TRIES)
