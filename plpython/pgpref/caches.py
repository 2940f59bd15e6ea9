"""A cache that is bounded by the size of its keys as well as their number."""

from collections.abc import Hashable
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

_ENTRY_BYTES = 200


class SizedCache(dict[K, V], Generic[K, V]):
    """Starts afresh when it is full, which keeps a hit as cheap as a dictionary's."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = self._free = max_bytes

    def keep(self, key: K, value: V, size: int) -> V:
        if size + _ENTRY_BYTES > self._free:
            self.cache_clear()
        self._free -= size + _ENTRY_BYTES
        self[key] = value
        return value

    def cache_clear(self) -> None:
        self.clear()
        self._free = self._max_bytes
