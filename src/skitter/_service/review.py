"""The service's last word on a visit, once the engine has screened it."""

from __future__ import annotations

import re
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from skitter._model.reasons import Outcome, Reason
from skitter._model.records import Visit
from skitter._policy.scope import matches

SOFT_404_WARNING = f"This is a soft 404: {Reason.SOFT_404.meaning}."


def review(excluded: Sequence[str], visit: Visit) -> Visit:
    """`excluded` is the server's --exclude, which a seed's redirect would otherwise get around."""
    if visit.outcome is Outcome.REDIRECTED and visit.location:
        if any(matches(re.compile(pattern), visit.location) for pattern in excluded):
            detail = f"it redirects to {visit.location}"
            return replace(
                visit, outcome=Outcome.SKIPPED, reason=Reason.EXCLUDED, detail=detail, location=None
            )
    elif visit.reason is Reason.SOFT_404 and visit.parsed and visit.parsed.items:
        # Only a scrape or a batch keeps it. The parser could not know yet.
        document = msgspec.json.decode(visit.parsed.items[0])
        document["warning"] = f"{SOFT_404_WARNING} {document.get('warning', '')}".strip()
        if (tracked := document.get("changeTracking")) and tracked["previousScrapeAt"]:
            tracked["changeStatus"] = "removed"
        parsed = replace(visit.parsed, items=[msgspec.json.encode(document)])
        return replace(
            visit, outcome=Outcome.FETCHED, reason=None, detail=Reason.SOFT_404.meaning, parsed=parsed
        )
    return visit
