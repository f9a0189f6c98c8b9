"""Sending a POST at most once: it leaves only after the frontier has recorded that it will."""

from __future__ import annotations

from typing import TypeAlias

from skitter._model.http import HttpRequest
from skitter._model.records import Task
from skitter._policy.host import Host

Post: TypeAlias = tuple[tuple[Host, Task], HttpRequest]


class Posts:
    """Each has had its turn in the scheduler, and keeps its place among its host's requests meanwhile."""

    def __init__(self) -> None:
        self.waiting: list[Post] = []
        self._recording: list[Post] = []
        self._recorded: list[Post] = []

    def take_intents(self) -> list[int]:
        """Their URLs' ids, for the next commit."""
        self._recording, self.waiting = self.waiting, []
        return [task.id for (_, task), _ in self._recording]

    def confirm(self) -> None:
        self._recorded += self._recording
        self._recording = []

    def take_recorded(self) -> list[Post]:
        recorded, self._recorded = self._recorded, []
        return recorded
