"""What no record may exceed."""

from __future__ import annotations

from skitter._model.errors import StreamError

# Outputs walk a record recursively.
MAX_DEPTH = 200


def too_large(limit: int) -> StreamError:
    return StreamError(
        f"a record is larger than {limit:,} bytes",
        "raise --max-record-size, or in JSON and XML name smaller records with --path",
    )


def too_deep() -> StreamError:
    return StreamError(f"a record is nested more than {MAX_DEPTH} deep")
