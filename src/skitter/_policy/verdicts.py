"""What a response that is not a page means for its URL and its host."""

from __future__ import annotations

from enum import StrEnum, auto

from skitter._model.http import REDIRECTS, Response, header
from skitter._model.reasons import Reason


class Verdict(StrEnum):
    ANSWERED = auto()
    REDIRECTED = auto()
    UNCHANGED = auto()
    SKIP = auto()
    FAIL = auto()
    # The URL may be at fault, so the try counts against it.
    RETRY = auto()
    # The host is at fault, so the whole host waits and the URL keeps its tries.
    THROTTLED = auto()
    UNREACHABLE = auto()


# Reasons that are our own choice, or that say nothing against the URL. The others are failures.
SKIP_REASONS = frozenset(
    {
        Reason.MEDIA,
        Reason.UNSUPPORTED,
        Reason.PRIVATE_ADDRESS,
        Reason.ROBOTS,
        Reason.ROBOTS_UNAVAILABLE,
        Reason.RATE_LIMITED,
        Reason.PROXY,
        Reason.MIRROR,
        Reason.BUDGET,
        Reason.HOST_BUDGET,
    }
)

_BY_FAULT = {
    Reason.MEDIA: Verdict.SKIP,
    Reason.PRIVATE_ADDRESS: Verdict.SKIP,
    Reason.CONNECT: Verdict.UNREACHABLE,
    Reason.PROXY: Verdict.UNREACHABLE,
    Reason.TIMEOUT: Verdict.RETRY,
    Reason.NETWORK: Verdict.RETRY,
    Reason.TRUNCATED: Verdict.RETRY,
}


def judge(response: Response, conditional: bool = False) -> Verdict:
    if response.fault:
        return _BY_FAULT.get(response.fault, Verdict.FAIL)
    status = response.status
    if 200 <= status < 300:
        return Verdict.ANSWERED
    if status in REDIRECTS:
        return Verdict.REDIRECTED
    if status == 304 and conditional:
        return Verdict.UNCHANGED
    if status == 429 or (status == 503 and header(response.head, "retry-after")):
        return Verdict.THROTTLED
    if status in (408, 425) or (status >= 500 and status not in (501, 505) and status < 600):
        return Verdict.RETRY
    return Verdict.FAIL


def suggests_outage(response: Response) -> bool:
    """Whether a fault is one that a host that is down would give for every URL."""
    return response.fault in (Reason.TIMEOUT, Reason.NETWORK) or response.status in (502, 503, 504)
