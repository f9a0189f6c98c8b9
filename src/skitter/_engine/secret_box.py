"""Sealing what a --parse crawl needs to resume but may not store in the clear: forms, headers and cookies.

The key lives outside the state, so a state that is copied or shared gives nothing away.
"""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cached_property
from hashlib import blake2b
from typing import Any

from skitter._model.errors import StateError
from skitter._model.machine import state_home


class SecretBox:
    def __init__(self, key_file: str | None) -> None:
        self.path = os.path.expanduser(key_file or os.path.join(state_home(), "key"))

    def seal(self, secret: bytes) -> bytes:
        return bytes(self._box.encrypt(secret))

    def unseal(self, sealed: bytes) -> bytes | None:
        """None if it was sealed with another key."""
        from nacl.exceptions import CryptoError

        try:
            return bytes(self._box.decrypt(sealed))
        except CryptoError:
            return None

    def tag(self, secret: bytes) -> bytes:
        """A name for a secret, from which it cannot be guessed."""
        return blake2b(secret, key=self._key, digest_size=16).digest()

    @cached_property
    def _box(self) -> Any:
        from nacl import secret

        return secret.SecretBox(self._key)

    @cached_property
    def _key(self) -> bytes:
        try:
            if not os.path.exists(self.path):
                self._create()
            with open(self.path, "rb") as file:
                return blake2b(file.read().strip(), digest_size=32).digest()
        except OSError as error:
            raise StateError(
                f"cannot use the key file {self.path}: {error.strerror}", "pass --key-file"
            ) from None

    def _create(self) -> None:
        from tempfile import NamedTemporaryFile

        folder = os.path.dirname(os.path.abspath(self.path))
        os.makedirs(folder, 0o700, exist_ok=True)
        with NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
            print(os.urandom(32).hex(), file=draft, flush=True)
            os.fsync(draft.fileno())
            # Linking is atomic, and fails if another process has just made the key.
            os.link(draft.name, self.path)
