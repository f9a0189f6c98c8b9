import gc
import os
import runpy
import sys
from contextlib import nullcontext

import pytest

from skitter._model.compiled import SWITCH
from support import fork_server
from support.needs import ROOT
from support.service import server  # noqa: F401
from support.services import kafka, postgres, rabbitmq, redis_server  # noqa: F401
from support.web import Web

LONGEST_FILES = {"test_brokers", "test_rendering", "test_kill", "test_refresh", "test_workers", "test_links"}
# These test how processes start, end and are limited, so none of theirs comes from the fork server.
FRESH_PROCESSES = {
    "api/test_embedding.py",
    "cli/test_crawl.py",
    "cli/test_main.py",
    "engine/test_parser_pool.py",
    "engine/test_resources.py",
    "job/test_own_faults.py",
    "test_examples.py",
}
COSTLY_VARIANTS = {
    "test_both_ends_outlast_a_broker_that_stops_and_returns[rabbitmq]",
    "test_a_crawl_outlasts_a_broker_that_goes_away[rabbitmq]",
    "test_a_killed_crawl_stays_within_bounds[postgres-as clicked]",
    "test_ten_changes_to_a_manual_cost_a_304_for_every_other_page[postgres]",
    "test_every_article_once_and_few_other_requests[ru-False]",
    "test_every_post_once[['--ignore-robots']]",
    "test_real_pages_are_read_as_the_tree_reads_them[wcxb_train]",
    "test_real_pages_are_read_as_the_tree_reads_them[wcxb_dev]",
    "test_a_refresh_that_is_killed_reports_each_change_once[postgres]",
    "test_each_event_is_written_once_across_kills[postgres]",
    "test_each_item_and_change_comes_once_across_kills[postgres]",
    "test_watch_tells_a_move_from_a_removal[postgres]",
    "test_the_report_in_chromium[postgres]",
    "test_a_crawl_that_is_killed_delivers_every_page_with_a_stable_id[rabbitmq]",
    "test_a_service_crawls_the_seeds_that_come_and_loses_none_to_a_kill[rabbitmq]",
    "test_no_page_of_a_manual_is_an_action[openjdk-17-doc]",
}


def pytest_configure():
    if stale := runpy.run_path(str(ROOT / "scripts" / "extensions.py"))["stale"]():
        raise pytest.UsageError(
            f"{', '.join(stale)} changed since it was compiled: run scripts/environment dev"
        )


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The modules and test items last for the session, so the garbage collector need never walk them."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_collection_modifyitems(items):
    for item in () if os.environ.get("TEST_WHOLE") else items:
        if item.name in COSTLY_VARIANTS:
            item.add_marker(pytest.mark.skip("a costly variant of another test; set TEST_WHOLE=1"))
    # So that none of them runs on alone at the end.
    items.sort(key=lambda item: item.path.stem not in LONGEST_FILES)


@pytest.fixture(scope="session")
def forks():
    with fork_server.started() as started:
        yield started


@pytest.fixture(scope="module", autouse=True)
def forked_processes(request):
    name = request.path.relative_to(ROOT / "tests").as_posix()
    is_fresh = name in FRESH_PROCESSES or os.environ.get("TEST_WHOLE") or sys.platform != "linux"
    with nullcontext() if is_fresh else fork_server.using(request.getfixturevalue("forks")):
        yield


@pytest.fixture(autouse=True)
def own_folder(tmp_path, tmp_path_factory, monkeypatch):
    """Each test runs in an empty folder, untouched by the settings and proxies of whoever runs it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / "state-home"))
    for name in list(os.environ):
        if (name.startswith("SKITTER_") and name != SWITCH) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def new_web():
    """Starts further servers: `new_web()`, `new_web("127.0.0.2")`, `new_web(tls=context)`."""
    webs = []

    def start(*arguments, **options):
        webs.append(Web(*arguments, **options))
        return webs[-1]

    yield start
    for each in webs:
        each.close()


@pytest.fixture
def web(new_web):
    return new_web()


@pytest.fixture(params=["sqlite", "postgres"])
def state(request, tmp_path):
    """A new state of each kind, for the tests that both stores must pass."""
    if request.param == "sqlite":
        return str(tmp_path / "crawl.skitter")
    return request.getfixturevalue("postgres").new_database()
