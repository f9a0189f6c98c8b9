"""Keeping leased URLs within the budgets, so that no request is spent on a page that could not be kept."""

from __future__ import annotations

from skitter._engine.host import Host, Refusal
from skitter._engine.tray import Tray
from skitter._model.reasons import Reason
from skitter._model.records import Purpose, Task
from skitter._model.urls import path_of
from skitter._settings.settings import Settings


def within_budgets(
    host: Host, tasks: list[Task], settings: Settings, crawl_is_full: bool, tray: Tray
) -> list[Task]:
    """The tasks to go on with. The others are refused, or left in the store until the count is certain."""
    mirror_of = settings.merge_mirrors and host.state.mirror_of
    budget = settings.max_host_pages
    if not (mirror_of or budget or crawl_is_full):
        return tasks
    room = budget - host.state.pages - (len(host.held) - len(tasks)) if budget else len(tasks)
    kept = []
    for task in tasks:
        if task.page is not None or task.purpose == Purpose.CHECK:
            kept.append(task)
        elif mirror_of:
            refuse_mirrored(host, task, tray)
        elif crawl_is_full and task.outcome == "queued":
            tray.refuse(host, task, Refusal(Reason.BUDGET))
        elif budget and host.state.pages >= budget:
            tray.refuse(host, task, Refusal(Reason.HOST_BUDGET))
        elif room > 0:
            room -= 1
            kept.append(task)
        else:
            host.held.discard(task.id)
    return kept


def refuse_mirrored(host: Host, task: Task, tray: Tray) -> None:
    """The same path on the mirrored host is queued in its place, so nothing is lost."""
    twin = f"{host.state.mirror_of}{path_of(task.url)}" if task.purpose == Purpose.PAGE else None
    tray.refuse(host, task, Refusal(Reason.MIRROR), twin)
