"""Results and errors as a model reads them. Nothing here does I/O."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from http.client import responses
from typing import Any

from mcp.server.mcpserver.exceptions import ToolError

from skitter._extract.page import timestamp
from skitter._model.text import printable
from skitter._model.wording import amount
from skitter._service.jobs.records import Job, Status
from skitter._service.mcp.paging import ToolCall
from skitter._service.review import SOFT_404_WARNING

# The service words these for callers of its HTTP API.
_REWORDED = {
    "Set waitFor to run them in a browser.": 'Call scrape with "render": true to run them in a browser.',
    "Raise the timeout, or try again later.": "Try again later.",
    "raise timeout, ": "",
    "The field includePaths": "The field include_paths",
    "The field excludePaths": "The field exclude_paths",
    "maxDiscoveryDepth is": "depth is",
    "waitFor needs": "render needs",
    " Send that as Authorization, in headers.": " Pages that need a sign-in cannot be read.",
    "; explain says why": "; call scrape without crawl_id to fetch it",
    "there is no such job;": "there is no crawl with this crawl_id;",
    "the job ": "the crawl ",
}
_LISTED_ERRORS = 20


def reworded(message: str) -> str:
    for theirs, ours in _REWORDED.items():
        message = message.replace(theirs, ours)
    return message


def one_line(text: str | None, most: int = 200) -> str:
    line = printable(" ".join((text or "")[: 10 * most].split()))
    return line if len(line) <= most else line[:most] + "…"


def of_document(document: Mapping[str, Any]) -> str:
    """Raises for an error page, which a model would take for the content."""
    metadata, warning = document["metadata"], document.get("warning", "")
    url, status, markdown = metadata["url"], metadata["statusCode"], document.get("markdown") or ""
    says = f" Its error page says: {one_line(markdown, 300)}" if markdown.strip() else ""
    if status >= 400:
        raise ToolError(f"{url} answers {status} {responses.get(status, '')}".strip() + f".{says}")
    if warning.startswith(SOFT_404_WARNING):
        raise ToolError(f"{url} was not found, though it answers {status} (a soft 404).{says}")
    return _page(markdown, Title=one_line(metadata.get("title")), URL=url, Warning=reworded(warning))


def of_stored_page(page: Mapping[str, Any]) -> str:
    if page["status"] >= 400:
        raise ToolError(f"{page['url']} answered {page['status']} when it was crawled.")
    return _page(
        page["markdown"] or "", Title=one_line(page["title"]), URL=page["url"], Fetched=page["fetched_at"]
    )


def _page(markdown: str, **head: str) -> str:
    lines = "".join(f"{name}: {value}\n" for name, value in head.items() if value)
    return f"{lines}\n{markdown if markdown.strip() else '[The page has no text.]'}"


def of_map(links: Sequence[Mapping[str, str]], search: str, limit: int, warning: str | None) -> str:
    head = amount(len(links), "URL") + (f" for {search!r}, best first." if search else ".")
    if len(links) >= limit:
        head += " That is the limit, so there may be more: raise limit, or pass search."
    elif warning:
        head += f" {reworded(warning)}"
    return "\n".join([head, "", *map(_link, links)]).strip()


def _link(page: Mapping[str, Any]) -> str:
    return f"{page['url']} {one_line(page.get('title'))}".strip()


def of_open_crawl(call: ToolCall, described: Mapping[str, Any]) -> str:
    done, job_id = amount(described["completed"], "page"), described["id"]
    return (
        f"The crawl of {described['url']} is still running: {done} stored, of about {described['total']:,}.\n"
        f"crawl_id: {job_id}\n"
        + (f"Warning: {reworded(described['warning'])}.\n" if described["warning"] else "")
        + "It goes on in the background, and search already finds the pages so far.\n"
        f"To wait for more, {call.written(crawl_id=job_id)}"
    )


def of_ended_crawl(
    job: Job, pages: Sequence[Mapping[str, Any]], errors: Mapping[str, Any], is_earlier: bool
) -> str:
    verb = "was stopped" if job.status is Status.CANCELLED else "has ended"
    lines = [f"The crawl of {job.url} {verb}: {amount(len(pages), 'page')} stored.", f"crawl_id: {job.id}"]
    if is_earlier and job.ended_at:
        lines.append(f'It ended at {timestamp(job.ended_at)}. To fetch the pages anew, pass "fresh": true.')
    if job.warning:
        lines.append(f"Warning: {reworded(job.warning)}.")
    elif job.queued and job.status is Status.COMPLETED:
        lines.append(f"It reached its limit, and left {amount(job.queued, 'known URL')} unfetched.")
    if job.narrowed:
        lines.append(f"Warning: {reworded(job.narrowed)}.")
    lines.append("Find pages with search. Read one with scrape, passing its url and this crawl_id.")
    missed = [one_line(error["error"], 400) for error in errors["errors"]]
    missed += [f"robots.txt disallows {one_line(url, 400)}" for url in errors["robotsBlocked"]]
    if missed:
        cut = f", of which these are the first {_LISTED_ERRORS}" * (len(missed) > _LISTED_ERRORS)
        lines += ["", f"{amount(len(missed), 'URL')} gave no page{cut}:", *missed[:_LISTED_ERRORS]]
    return "\n".join([*lines, "", "Pages:", *map(_link, pages)] if pages else lines)


def of_hits(hits: Sequence[tuple[Job, Mapping[str, Any]]], searched: Sequence[Job], unready: int) -> str:
    """`unready` counts the crawls that could not be searched in time."""
    lines = []
    if hits:
        lines.append(f"{amount(len(hits), 'hit')}. To read one, call scrape with its url and crawl_id.")
    elif searched:
        sites = [*dict.fromkeys(job.url for job in searched)]
        named = ", ".join(sites[:5]) + ", and others" * (len(sites) > 5)
        lines.append(f"No stored page has all of these words; try fewer or others. Searched: {named}")
    if unready:
        lines.append(
            f"Not searched yet: {amount(unready, 'crawl')}, still being indexed. Search again shortly."
        )
    if running := sum(job.is_open for job in searched):
        lines.append(f"Still running: {amount(running, 'crawl')}. More pages may match later.")
    for number, (job, hit) in enumerate(hits, 1):
        lines += ["", f"{number}. {one_line(hit['title']) or '(no title)'}", f"url: {hit['url']}"]
        lines += [f"crawl_id: {job.id}", one_line(hit["snippet"], 500)]
    return "\n".join(lines)
