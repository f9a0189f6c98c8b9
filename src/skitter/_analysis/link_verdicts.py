"""Whether a target's fate makes a link to it broken, unverified, or neither."""

from __future__ import annotations

import re
from collections.abc import Sequence
from enum import Enum, auto

from skitter._model.reasons import Reason


class LinkVerdict(Enum):
    BROKEN = auto()
    # It may well work in a browser, but we could not ask, or were turned away.
    UNVERIFIED = auto()


# The other failures, such as a file that is too large to read, come after the link has answered.
_BROKEN = (
    *(Reason.HTTP_STATUS, Reason.SOFT_404, Reason.BAD_URL),
    *(Reason.BAD_REDIRECT, Reason.REDIRECT_LOOP, Reason.TOO_MANY_REDIRECTS),
    *(Reason.DNS, Reason.CONNECT, Reason.TLS, Reason.CERTIFICATE, Reason.TIMEOUT, Reason.NETWORK),
    Reason.TRUNCATED,
)
_UNVERIFIED = (
    *(Reason.CHALLENGE, Reason.LOGIN_REQUIRED, Reason.RATE_LIMITED),
    *(Reason.ROBOTS, Reason.ROBOTS_UNAVAILABLE, Reason.PRIVATE_ADDRESS, Reason.PROXY),
    *(Reason.URL_TOO_LONG, Reason.HOST_BUDGET, Reason.BUDGET),
)
JUDGED_REASONS = (*_BROKEN, *_UNVERIFIED)
# 999 is how LinkedIn and others refuse any client that is not a browser.
_TURNED_AWAY = (429, 999)
_OF_A_HOST = (Reason.RATE_LIMITED, Reason.ROBOTS_UNAVAILABLE, Reason.CHALLENGE)
_HOST_STATUS = re.compile(r"\banswers (\d{3})\b").search


def verdict_on(
    reason: str | None, status: int | None, detail: str | None, accept: Sequence[str]
) -> LinkVerdict | None:
    """`accept` holds ranges of statuses, as "LOW-HIGH"."""
    if reason in _OF_A_HOST and (told := _HOST_STATUS(detail or "")):
        # The whole host was given up on, so the status is in the detail.
        status = int(told[1])
    # Accepting 200 or 302 does not excuse a soft 404, a cut body or a loop.
    is_at_fault = reason == Reason.HTTP_STATUS or (reason in _UNVERIFIED and (status or 0) >= 400)
    if is_at_fault and status and any(int(span[:3]) <= status <= int(span[-3:]) for span in accept):
        return None
    if reason in _UNVERIFIED or (reason == Reason.HTTP_STATUS and status in _TURNED_AWAY):
        return LinkVerdict.UNVERIFIED
    return LinkVerdict.BROKEN if reason in _BROKEN else None
