"""Delivering jobs' events. An event stays in the index until it has arrived, or its tries are used up."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from uuid import uuid4

from msgspec import Raw, json

from skitter._io.signed_post import SignedPost
from skitter._model.reasons import PageError
from skitter._net.resolver import Resolver
from skitter._net.routes import ProxyPool
from skitter._service.data_folder import DataFolder
from skitter._service.failures import as_api_error
from skitter._service.jobs import results
from skitter._service.jobs.index import JobIndex
from skitter._service.jobs.records import Event, Job, Webhook
from skitter._settings.settings import Settings

log = logging.getLogger("skitter")

_SIGNATURE_HEADER = "X-Firecrawl-Signature"
_SECONDS = 10
_AT_ONCE = 64


def events_for(job: Job, name: str, seqs: Sequence[int] = (0,)) -> list[Event]:
    error = job.error or "the job was cancelled" if name == "failed" else None
    return [Event(str(uuid4()), name, seq, error) for seq in seqs if name in job.events]


class Webhooks:
    """A job's events go one at a time and in order. One that fails waits, and lets the others pass."""

    def __init__(
        self,
        index: JobIndex,
        folder: DataFolder,
        settings: Settings,
        secret: str | None,
        retries: Sequence[float],
    ) -> None:
        # Webhooks use no proxy, so every name is resolved, and checked, here.
        self.resolver = Resolver(settings, ProxyPool({}))
        self._index = index
        self._folder = folder
        self._cacert = settings.cacert
        self._secret = secret
        self._retries = retries
        self._threads = ThreadPoolExecutor(_AT_ONCE, "skitter-webhook")
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._senders: dict[str, tuple[asyncio.Task[None], asyncio.Event]] = {}

    async def start(self) -> None:
        for job_id in await self._index.jobs_with_events():
            if job := await self._index.job(job_id):
                self.wake(job)

    def wake(self, job: Job) -> None:
        """Call once new events of the job are stored."""
        if job.id in self._senders:
            self._senders[job.id][1].set()
        elif job.events:
            news = asyncio.Event()
            self._senders[job.id] = asyncio.create_task(self._deliver_all(job, news)), news

    async def close(self) -> None:
        tasks = [task for task, _ in self._senders.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def _deliver_all(self, job: Job, news: asyncio.Event) -> None:
        post: SignedPost | None = None
        try:
            while True:
                news.clear()
                due, event = await self._index.next_event(job.id) or (0.0, None)
                if event and due <= time.time():
                    async with self._slots:
                        post = await self._try(job, event, post)
                elif event:
                    # No connection is kept through a long wait.
                    post = None
                    with suppress(TimeoutError):
                        async with asyncio.timeout(due - time.time()):
                            await news.wait()
                elif not news.is_set():
                    return
        except Exception as error:
            log.warning("the webhook of job %s waits for a restart: %s", job.id, as_api_error(error))
        finally:
            del self._senders[job.id]

    async def _try(self, job: Job, event: Event, post: SignedPost | None) -> SignedPost | None:
        """Returns the connection, for the next event."""
        webhook, cause = await self._index.webhook(job.id), None
        if webhook:
            try:
                addresses = await self.resolver.addresses(webhook.url, named=False)
                sending = self._threads.submit(self._send, job, event, webhook, addresses, post)
                post, cause = await asyncio.wrap_future(sending)
            except PageError as error:
                cause = str(error)
        if cause and event.attempts < len(self._retries):
            await self._index.postpone_event(event, time.time() + self._retries[event.attempts])
        else:
            await self._index.delete_event(event)
        if cause:
            is_last = event.attempts >= len(self._retries)
            level = logging.WARNING if is_last or event.name != "page" else logging.DEBUG
            outlook = "it is given up" if is_last else "it will be sent again"
            log.log(
                level, "the webhook of job %s missed a %s event (%s); %s", job.id, event.name, cause, outlook
            )
        return post

    def _send(
        self, job: Job, event: Event, webhook: Webhook, addresses: list[str], post: SignedPost | None
    ) -> tuple[SignedPost | None, str | None]:
        """Also returns why it did not arrive."""
        data = []
        if event.name == "page":
            if (document := results.document(self._folder.state(job.id), event.seq)) is None:
                return post, None
            data.append(Raw(document))
        body = {
            "success": event.error is None,
            "type": f"{job.kind}.{event.name}",
            "id": job.id,
            "webhookId": event.id,
            "data": data,
            "metadata": webhook.metadata,
        } | ({"error": event.error} if event.error else {})
        post = post or SignedPost(
            webhook.url, self._secret, self._cacert, webhook.headers, _SIGNATURE_HEADER, _SECONDS
        )
        post.pin(addresses)
        answer = post.send(json.encode(body))
        return post, None if 200 <= answer.status < 300 else answer.cause
