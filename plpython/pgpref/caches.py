"""The one cache of a connection, as the rest of the package uses it. `_cache` has the bound and eviction."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import TYPE_CHECKING, Any, Generic, TypeVar, TypeVarTuple

from pgpref._cache import MAX_BYTES, clear

__all__ = ["MAX_BYTES", "Shelf", "clear", "memoized"]

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")
Arguments = TypeVarTuple("Arguments")

if TYPE_CHECKING:

    class Shelf(Generic[K, V]):
        def get(self, key: K, /) -> V | None: ...

        def keep(self, key: K, value: V, size: int, /) -> V:
            """`size` is the bytes that the key and the value hold. It returns the value."""

else:
    from pgpref._cache import UntypedShelf as Shelf


def memoized(size_of: Callable[..., int]) -> Callable[[Callable[[*Arguments], V]], Callable[[*Arguments], V]]:
    """Keep a function's results, except None. `size_of(*arguments)` is the bytes of them and their result."""

    def decorate(function: Callable[[*Arguments], V]) -> Callable[[*Arguments], V]:
        shelf: Shelf[tuple[Any, ...], V] = Shelf()

        @wraps(function)
        def call(*arguments: *Arguments) -> V:
            known = shelf.get(arguments)
            return (
                shelf.keep(arguments, function(*arguments), size_of(*arguments)) if known is None else known
            )

        return call

    return decorate


_ENTRY_BYTES = 200
_PARTS_PER_ENTRY = 100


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

    def charge(self, size: int) -> None:
        """For what a value has grown by since it was kept."""
        self._free -= size
        if self._free < 0:
            self.cache_clear()

    def cache_clear(self) -> None:
        self.clear()
        self._free = self._max_bytes


def cached(
    entries: int, count_parts: Callable[..., int]
) -> Callable[[Callable[[*Arguments], V]], Callable[[*Arguments], V]]:
    """Keep this many results. One whose arguments have many parts counts as several entries."""

    def decorate(function: Callable[[*Arguments], V]) -> Callable[[*Arguments], V]:
        cache: SizedCache[tuple[Any, ...], V] = SizedCache(entries * _ENTRY_BYTES)

        @wraps(function)
        def call(*arguments: *Arguments) -> V:
            known = cache.get(arguments, cache)
            if known is not cache:
                return known  # type: ignore[return-value]
            size = count_parts(*arguments) // _PARTS_PER_ENTRY * _ENTRY_BYTES
            return cache.keep(arguments, function(*arguments), size)

        vars(call)["cache_clear"] = cache.cache_clear
        return call

    return decorate
