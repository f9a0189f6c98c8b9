"""Deciding which pages go through the browser, and passing them on to the parsers."""

from __future__ import annotations

from skitter._engine.host import Host
from skitter._rules.work import Job, Visit


class Rendering:
    def read(self, host: Host, visit: Visit, job: Job) -> None:
        raise NotImplementedError
