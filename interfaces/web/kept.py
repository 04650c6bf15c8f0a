"""Keeps what a browser has sent for a while, so that a later request can refer to it by a short key."""

import secrets
import threading
from typing import Generic, TypeVar

T = TypeVar("T")


class Kept(Generic[T]):
    """The latest few things, each under a key. They are lost when the server stops."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._things: dict[str, T] = {}
        self._lock = threading.Lock()

    def put(self, thing: T, key: str | None = None) -> str:
        """Keep a thing in place of the oldest one, and return its key."""
        key = key or secrets.token_hex(8)
        with self._lock:
            self._things[key] = thing
            if len(self._things) > self._most:
                del self._things[next(iter(self._things))]
        return key

    def get(self, key: str) -> T | None:
        """Return the thing with this key, if it is still kept."""
        return self._things.get(key)
