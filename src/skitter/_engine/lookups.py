"""The pipeline's DNS look-ups, of which only those that need a server run in the background."""

from __future__ import annotations

from skitter._engine.wakeup import Wakeup
from skitter._model.reasons import PageError, Refusal
from skitter._net.resolver import Resolver
from skitter._policy.preflight import Lookup


class Lookups:
    def __init__(self, resolver: Resolver, wakeup: Wakeup) -> None:
        self._resolver = resolver
        self._wakeup = wakeup
        self._answers: list[tuple[Lookup, list[str] | Refusal]] = []

    def start(self, lookups: list[Lookup]) -> None:
        for lookup in lookups:
            try:
                addresses = self._resolver.known(lookup.url, lookup.named)
            except PageError as error:
                self._answers.append((lookup, Refusal(error.reason, str(error))))
                continue
            if addresses is None:
                self._wakeup.after(self._ask(lookup))
            else:
                self._answers.append((lookup, addresses))
        if self._answers:
            self._wakeup()

    def finished(self) -> list[tuple[Lookup, list[str] | Refusal]]:
        answers, self._answers = self._answers, []
        return answers

    async def _ask(self, lookup: Lookup) -> None:
        answer: list[str] | Refusal
        try:
            answer = await self._resolver.addresses(lookup.url, lookup.named)
        except PageError as error:
            answer = Refusal(error.reason, str(error))
        self._answers.append((lookup, answer))
