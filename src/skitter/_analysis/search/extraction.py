"""Making documents on every core. Extraction costs far more than indexing, and would hold a crawl's GIL."""

from __future__ import annotations

import logging
import pickle
from collections.abc import Generator, Iterable
from contextlib import closing, suppress
from itertools import chain

from skitter._analysis.process_pool import WorkerExit, WorkerSetup, in_workers
from skitter._analysis.search.documents import Document, Source, document_of
from skitter._model.batches import batches

log = logging.getLogger("skitter")

_JOB_BYTES = 256 * 1024
# So much stored Markdown is read sooner than a process starts. A body takes about eight times as long.
_BYTES_HERE = 1024 * 1024
_BODY_COST = 8
_SECONDS_A_PAGE = 60


def documents_of(sources: Iterable[Source]) -> Generator[Document, None, None]:
    """In the order given."""
    jobs, cost = batches(sources, _size, _JOB_BYTES), 0
    for job in jobs:
        cost += sum(_size(source) * (1 if source.row.content else _BODY_COST) for source in job)
        if cost < _BYTES_HERE and (documents := _made_here(job)):
            yield from documents
        else:
            yield from _made_by_workers(chain([job], jobs))


def _made_by_workers(jobs: Iterable[list[Source]]) -> Generator[Document, None, None]:
    # A crawl on the same machine comes first.
    setup = WorkerSetup(pickle.dumps(document_of), _SECONDS_A_PAGE, niceness=5)
    with closing(in_workers(setup, jobs)) as results:
        for source, document in results:
            if isinstance(document, WorkerExit):
                log.warning("the text of %s cannot be read, so only its title is searched", source.row.url)
                yield document_of(source._replace(given=(source.row.title, "")))
            else:
                yield document


def _made_here(job: list[Source]) -> list[Document] | None:
    """None if a page raises: in a worker it fails alone."""
    with suppress(Exception):
        return [*map(document_of, job)]
    return None


def _size(source: Source) -> int:
    return 200 + len(source.row.content or source.row.body or b"")
