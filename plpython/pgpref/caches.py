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
