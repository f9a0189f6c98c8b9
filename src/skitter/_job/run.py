"""One run of a crawl, from opening its state to its summary. The work goes on in a thread of its own."""

from __future__ import annotations

import asyncio
import os
import threading
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from time import monotonic

from skitter._analysis.log import Log
from skitter._engine.context import CrawlContext, Follower
from skitter._engine.parser_pool import plan_for
from skitter._engine.shared import SharedEngine
from skitter._engine.stats import Stats
from skitter._extract.page import stored_content
from skitter._extract.quick import quick_parser
from skitter._frontier.frontier import Frontier
from skitter._io.inputs.credentials import gather_secrets
from skitter._io.outputs.paths import is_stream
from skitter._io.outputs.registry import ChosenOutput
from skitter._job import agreement, opening
from skitter._job.costs import record_costs
from skitter._job.exporter import Exporter
from skitter._job.opening import Mode
from skitter._job.owed_changes import OwedChanges
from skitter._job.pack_upkeep import PackUpkeep
from skitter._job.scrape_notes import ScrapeMonitor
from skitter._job.seeds import SeedFeed
from skitter._job.state_paths import NAMED_AFTER_SEEDS, default_state
from skitter._job.summary import RunEnd, Summary, summarise
from skitter._job.supervisor import Supervisor
from skitter._job.targets import Targets
from skitter._model.errors import StateError, UsageError
from skitter._model.fields import OPTIONAL_CONTENT_FIELDS
from skitter._model.secrets import Secrets
from skitter._net.client import Client
from skitter._settings.settings import Settings, given, layered
from skitter._store.connect import connect, once_writable, refuse_stream
from skitter._store.database import Access, Database
from skitter._store.ledger import Facts, ask_settled_counts, read_facts
from skitter._store.packs import location
from skitter._store.reader import Reader
from skitter._store.sent_rows import keeping_sent_rows

# Of the five seconds that a stop may take: for requests in flight, then for outputs.
STOP_GRACE = 2.0
_OUTPUT_GRACE = 1.5
# How long an output that is away is waited for once the crawl has ended, unless --max-wait says.
_OUTPUT_PATIENCE = 30.0


def _exporter_for(chosen: ChosenOutput) -> type[Exporter]:
    if not chosen.sync:
        return Exporter
    from skitter._job.sync_exporter import SyncExporter

    return SyncExporter


class Run:
    """Anything wrong with the arguments, the state or an output is raised before the first request."""

    def __init__(
        self, mode: Mode, seeds: Iterable[str], settings: Settings, shared: SharedEngine | None = None
    ) -> None:
        """With `shared`, the engine runs on that one's loop, and no method that waits may be called from there."""
        self.stats = Stats()
        self.summary: Summary | None = None
        self.error: BaseException | None = None
        self.followers: list[Follower] = []
        self.exporters: list[Exporter] = []
        self.ended = threading.Event()
        self._mode = mode
        self._own = settings
        self._shared = shared
        self._started = monotonic()
        self._stopped_at: float | None = None
        self._is_temporary = False
        self._packs: PackUpkeep | None = None
        self._owed_changes: OwedChanges | None = None
        self._has_ended_pass = False
        self._resources = ExitStack()
        self._state_holder = ExitStack()
        try:
            self._prepare(seeds, settings)
        except BaseException:
            self._resources.close()
            self._state_holder.close()
            raise
        self._cpu_before = os.times()
        self._thread = threading.Thread(target=self._work, name="skitter-engine", daemon=True)

    def _prepare(self, seeds: Iterable[str], own: Settings) -> None:
        mode, secrets = self._mode, gather_secrets(own)
        feed = SeedFeed(seeds, own.input, secrets, keep_routes=own.render != "never")
        self._seeds = feed
        if own.fresh and (mode is Mode.REFRESH or not feed.has_sources):
            raise UsageError("--fresh needs the seeds to start over from")
        if own.bodies_at:
            # Workers that spell one folder in two ways agree.
            own = layered(own, Settings(bodies_at=location.absolute(own.bodies_at)))
        self.state = self._state_path(feed, own)
        self._name, self._lease = own.name, own.lease
        if own.fresh or (feed.has_sources and not os.path.exists(self.state)):
            # A mistake must leave no empty state behind, and with --fresh must not cost the old one.
            Targets(mode, own, own.fields)
            Client(own, secrets).close()
            if own.bodies_at:
                location.check_usable(own.bodies_at)
        access = Access.CREATE if feed.has_sources else Access.WRITE
        if own.fresh:
            afresh = partial(location.connect_afresh, self.state, own.name, own.lease, own.bodies_at)
            db = keeping_sent_rows(partial(self.connect, Access.READ), partial(once_writable, afresh))
        else:
            db = once_writable(partial(self.connect, access))
        self._resources.callback(db.close)
        refuse_stream(db)
        with agreement.one_at_a_time(db):
            floor = self._open(db, own, secrets)
        self._counts_before = ask_settled_counts(db)()
        self.stats.pages = self._counts_before["pages"]
        kind = self.targets.kind
        self.log = Log(kind, floor, by_key=self.targets.is_by_key(kind, self.targets.fields))
        self._monitor: ScrapeMonitor | None = None
        if self.settings.watch and (self.settings.select or self.settings.parse):
            self._monitor = ScrapeMonitor(self.settings, self._counts_before.copy())
            self.followers.append(self._monitor)
        self._start_exporters()
        self._resources.callback(feed.close)

    def _open(self, db: Database, own: Settings, secrets: Secrets) -> int:
        """Returns the last entry of the log that is not for this run's outputs."""
        mode, feed = self._mode, self._seeds
        self.settings = settings = opening.remembered(read_facts(db), own)
        self._lease = settings.lease
        self.targets = Targets(mode, settings, own.fields, read_facts(db).settings.get("fields", ()))
        self.targets.refuse_unkept(Reader(db))
        facts = opening.settle_facts(db, mode, settings, feed.listed, bool(secrets.proxies))
        agreement.refuse_disagreement(db, facts)
        if not settings.bodies:
            # A refresh replaces the stored content, and nothing else holds what the crawl asked for.
            self.targets.computed |= OPTIONAL_CONTENT_FIELDS.intersection(facts.settings.get("fields", ()))
        client = self._resources.enter_context(closing(Client(settings, secrets, facts.checks_links)))
        plan = plan_for(settings, self.targets.computed, facts.checks_links)
        quick = quick_parser(settings, self.targets.computed, facts.checks_links)
        scan = quick.parse if quick else None
        self._open_packs(db, own)
        self._context = CrawlContext(
            settings, facts, client, plan, scan, feed, self.followers, self.stats, has_company=db.shared
        )
        self._context.shared = self._shared
        self._context.reads_errors = settings._lists_pages
        self._supervisor = Supervisor(self._context, self._join(db, facts, ""), self._rejoin, self.connect)
        self._resources.callback(self._leave)
        if settings.listen:
            from skitter._job.status_server import StatusServer

            self._resources.enter_context(
                closing(StatusServer(settings.listen, self.stats, self.exporters, self.connect))
            )
        if mode is Mode.REFRESH and not settings.watch:
            self._owed_changes = OwedChanges(db, self.targets.labels)
        return opening.begin(
            self._supervisor.frontier, mode, settings, facts, feed.sources, self._owed_changes
        )

    def _open_packs(self, db: Database, own: Settings) -> None:
        if store := location.settle(db, own.bodies_at):
            if self._is_temporary:
                self._state_holder.callback(location.discard, store)
            self._packs = PackUpkeep(
                store, self.connect, lambda: self._supervisor.frontier.packing.writer_id, self.settings.watch
            )
            self._resources.callback(self._packs.close)

    def _state_path(self, feed: SeedFeed, own: Settings) -> str:
        if own.state == NAMED_AFTER_SEEDS or not (own.state or feed.has_sources):
            return default_state(feed, own.input, self._mode)
        if own.state:
            return os.path.expanduser(own.state)
        from tempfile import TemporaryDirectory

        self._is_temporary = True
        return os.path.join(
            self._state_holder.enter_context(TemporaryDirectory(prefix="skitter-")), "crawl.skitter"
        )

    def _start_exporters(self) -> None:
        self._resources.callback(self._cut_exporters_short)
        for chosen in self.targets.followed:
            lease = self._lease if self._context.has_company else None
            exporter = _exporter_for(chosen)(chosen, self._log_for(chosen), self.connect, lease)
            self.exporters.append(exporter)
            self.followers.append(exporter)
            exporter.start()
            exporter.committed(self._counts_before)

    def _log_for(self, chosen: ChosenOutput) -> Log:
        own = replace(self.log, is_upserted=chosen.is_table)
        if chosen.kind == self.log.kind:
            return own
        by_key = self.targets.is_by_key(chosen.kind, chosen.fields)
        if chosen.sync or self._mode is not Mode.REFRESH:
            return replace(own, kind=chosen.kind, floor=0, by_key=by_key)
        return replace(own, rows=chosen.kind, by_key=by_key)

    def start(self) -> None:
        self._seeds.start()
        if self._packs:
            self._packs.start()
        self._thread.start()

    def stop(self, grace: float = STOP_GRACE) -> None:
        """Safe from any thread, and from a signal handler."""
        self._stopped_at = self._stopped_at or monotonic()
        self._context.stop = "stop", grace

    def pause(self, is_paused: bool) -> None:
        self._context.is_paused = is_paused

    def add(self, seeds: Sequence[str]) -> bool:
        """Safe from any thread. False if the run has ended."""
        return self._seeds.add(seeds)

    @property
    def has_unstored_seeds(self) -> bool:
        return self._seeds.is_ready

    @property
    def can_go_on(self) -> bool:
        """Whether a `successor` would repeat nothing."""
        has_stream = any(is_stream(label) for label in self.targets.labels)
        return self._mode is Mode.CRAWL and self.targets.is_log and not has_stream

    def successor(self, seeds: Sequence[str]) -> Run:
        """Once this run has ended, another on the same state. Its summary covers both."""
        self._thread.join()
        run = Run(self._mode, seeds, layered(self._own, Settings(state=self.state, fresh=False, input=())))
        run._started, run._counts_before = self._started, self._counts_before
        run._state_holder = self._state_holder.pop_all()
        return run

    def close(self) -> None:
        """Stop at once, wait for the end, and remove a temporary state."""
        if not self.ended.is_set():
            self.stop(0.0)
        if self._thread.ident:
            self._thread.join()
        self._resources.close()
        self._state_holder.close()

    def connect(self, access: Access = Access.SHARE) -> Database:
        return connect(self.state, self._name, access, lease=self._lease)

    def _join(self, db: Database, facts: Facts, former: str) -> Frontier:
        if self._seeds.has_queues:
            # A broker forgets a seed once we acknowledge it.
            db.make_durable()
        content_of = partial(stored_content, whole_page=self.settings.whole_page)
        return Frontier(db, self.settings, facts, content_of, former)

    def _rejoin(self, former: str) -> Frontier:
        with ExitStack() as on_error:
            db = on_error.enter_context(closing(self.connect(Access.WRITE)))
            with agreement.one_at_a_time(db):
                agreement.refuse_changed(db, self._context.facts)
                frontier = self._join(db, self._context.facts, former)
            on_error.pop_all()
        return frontier

    def _leave(self) -> None:
        with suppress(StateError), closing(self._supervisor.frontier.db):
            self._supervisor.frontier.leave()

    def _work(self) -> None:
        try:
            with self._resources:
                try:
                    stopped_by = self._run_engine()
                except BaseException:
                    self._stopped_at = self._stopped_at or monotonic()
                    self._finish_exporters()
                    raise
                self._conclude(stopped_by)
        except BaseException as error:
            self.error = error
        finally:
            self.ended.set()

    def _run_engine(self) -> str | None:
        if self._shared:
            return asyncio.run_coroutine_threadsafe(self._supervisor.run(), self._shared.loop).result()
        return asyncio.run(self._supervisor.run())

    def _conclude(self, stopped_by: str | None) -> None:
        with suppress(StateError):
            self._supervisor.frontier.leave()
        if stopped_by and self.settings.item_key:
            self._settle_items()
        self._finish_exporters()
        for exporter in self.exporters:
            if exporter.error:
                raise exporter.error
        stopped_by = "stop" if self._stopped_at else stopped_by
        undelivered = [
            f"{e.label}: {e.outage or 'stopped early'}" for e in self.exporters if e.outage or e.lag
        ]
        with closing(self.connect()) as db:
            if self._mode is Mode.CRAWL:
                record_costs(db, self.stats, self._cpu_before)
            reader, unwritten = Reader(db), []
            if stopped_by != "stop":
                undelivered += self.targets.write_at_end(reader, self.log.floor)
            elif self.settings.item_key:
                unwritten = self.targets.write_at_stop(reader)
            end = RunEnd(
                mode=self._mode,
                counts_before=self._counts_before,
                stopped_by=stopped_by,
                elapsed=monotonic() - self._started,
                undelivered=undelivered,
                seeds=self._seeds,
                log=self.log,
                monitor=self._monitor,
                unwritten=unwritten,
            )
            self.summary = summarise(reader, self.settings, end)
            if stopped_by is None and not undelivered and len(self.followers) == len(self.exporters):
                self.end_pass(db)
            if self._packs and stopped_by != "stop":
                self._packs.finish(db, lambda: self._stopped_at is not None)

    def _settle_items(self) -> None:
        def is_late() -> bool:
            return self._stopped_at is not None and monotonic() > self._stopped_at + STOP_GRACE + 0.5

        try:
            self._supervisor.frontier.settle_items(is_late)
        except StateError:
            # The next run settles them.
            if not self._stopped_at:
                raise

    def end_pass(self, db: Database) -> None:
        facts, is_refresh = self._context.facts, self._mode is Mode.REFRESH
        if is_refresh or (facts.refreshing and self._mode is Mode.CHECK):
            opening.end_refresh(db, self.settings, facts.refreshed_at, reported=is_refresh)
            self._has_ended_pass = True

    def end_delivery(self) -> None:
        """The very last step of a refresh: until it is taken, the same command reports the same changes."""
        if self._owed_changes and self._has_ended_pass:
            # An error would call for the same command, which starts a new pass if this step was taken after all.
            with suppress(StateError), closing(self.connect()) as db:
                self._owed_changes.end(db)

    def _finish_exporters(self) -> None:
        for exporter in self.exporters:
            exporter.finish(given(self.settings).get("max_wait", _OUTPUT_PATIENCE), bool(self._stopped_at))
        for exporter in self.exporters:
            while not exporter.wait(0.05):
                if self._stopped_at and (
                    exporter.outage or monotonic() > self._stopped_at + STOP_GRACE + _OUTPUT_GRACE
                ):
                    self._cut_exporters_short()
                    return

    def _cut_exporters_short(self) -> None:
        for exporter in self.exporters:
            exporter.cut_short()
        deadline = monotonic() + 0.4
        for exporter in self.exporters:
            exporter.wait(max(0.0, deadline - monotonic()))
