# mypy: allow-untyped-decorators, no-warn-return-any
"""All that a connection keeps between calls, under one bound. The least recently used value goes first."""

from heapq import heappop, heappush, heapreplace
from typing import Any

import cython

from pgpref import limits

MAX_BYTES = 64 << 20
# A larger value would push out most others, and they would push it out before the next row needs it again.
# So it is working memory of the statement: a shelf holds one, until a later statement has not used it.
OVERSIZE_BYTES = MAX_BYTES // 4

_ENTRY_BYTES = cython.declare(cython.Py_ssize_t, 300)
_held = cython.declare(cython.Py_ssize_t, 0)
_clock = cython.declare(cython.longlong, 0)
# A heap of (time, entry). A hit only stamps its entry, which is moved back when it reaches the front.
_queue = cython.declare(list, [])
_oversize = cython.declare(dict, {})
_statement = cython.declare(object, None)
_statement_began = cython.declare(cython.longlong, 0)


@cython.final
@cython.no_gc
@cython.cclass
class _ShelfEntry:
    shelf: Any
    key: object
    value: object
    size: cython.Py_ssize_t
    last_used: cython.longlong

    @cython.cfunc
    def drop(self) -> cython.int:
        global _held
        if self.shelf is not None:
            del cython.cast(UntypedShelf, self.shelf).entries[self.key]
            _held -= self.size
            self.shelf = self.key = self.value = None
        return 0


@cython.cclass
class UntypedShelf:
    """The values of one kind, which have keys of their own but share the bound with all others."""

    entries: dict[object, Any]

    def __class_getitem__(cls, _: object) -> type:
        return cls

    def __init__(self) -> None:
        self.entries = {}

    @cython.binding(False)
    def get(self, key: object, /) -> Any:
        global _clock
        entry: _ShelfEntry = self.entries.get(key)  # type: ignore[assignment]
        if entry is None:
            return None
        _clock += 1
        entry.last_used = _clock
        return entry.value

    @cython.binding(False)
    def keep(self, key: object, value: object, size: cython.Py_ssize_t, /) -> Any:
        global _clock, _held
        if _oversize:
            _drop_idle_oversize()
        entry: _ShelfEntry = self.entries.get(key)  # type: ignore[assignment]
        if entry is not None:
            entry.drop()
        _clock += 1
        entry = self.entries[key] = _ShelfEntry.__new__(_ShelfEntry)
        entry.shelf, entry.key, entry.value, entry.last_used = self, key, value, _clock
        if size > OVERSIZE_BYTES:
            if self in _oversize:
                cython.cast(_ShelfEntry, _oversize[self]).drop()
            _oversize[self] = entry
        else:
            entry.size = size
            _held += size + _ENTRY_BYTES
            heappush(_queue, (_clock, entry))
            _shrink_to(MAX_BYTES)
        return value


@cython.cfunc
def _shrink_to(size: cython.Py_ssize_t) -> cython.int:
    global _held
    entry: _ShelfEntry
    while _held > size:
        queued_at, entry = _queue[0]
        if entry.last_used == queued_at:
            heappop(_queue)
            _held -= _ENTRY_BYTES
            entry.drop()
        else:
            heapreplace(_queue, (entry.last_used, entry))
    return 0


@cython.cfunc
def _drop_idle_oversize() -> cython.int:
    global _statement, _statement_began
    statement = limits.Host.statement()
    if statement != _statement:
        _drop_oversize(_statement_began)
        _statement, _statement_began = statement, _clock
    return 0


@cython.cfunc
def _drop_oversize(unused_since: cython.longlong) -> cython.int:
    entry: _ShelfEntry
    for shelf, entry in list(_oversize.items()):
        if entry.last_used <= unused_since:
            entry.drop()
            del _oversize[shelf]
    return 0


def clear() -> None:
    _shrink_to(0)
    _drop_oversize(_clock)


def held_bytes() -> int:
    return _held
