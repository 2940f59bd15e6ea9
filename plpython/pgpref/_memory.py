# mypy: allow-untyped-decorators, no-warn-return-any
"""Raw memory that counts against pref.max_memory, and a hash table on top of it."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import cython
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.libc.stdlib import free, realloc
from cython.cimports.libc.string import memcpy, memmove, memset

from pgpref import limits

# Smaller buffers are not worth a look at the setting.
_SMALL = cython.declare(cython.Py_ssize_t, 1 << 18)
_held = cython.declare(cython.Py_ssize_t, 0)
_MULTIPLIER = cython.declare(uint64_t, 0x5851F42D4C957F2D)
_is_caching = cython.declare(cython.bint, False)

T = TypeVar("T")


def for_cache(make: Callable[[], T]) -> T:
    """Make something that a cache keeps, and whose work is bounded, so that it counts against no budget."""
    global _is_caching
    before, _is_caching = _is_caching, True
    try:
        return make()
    finally:
        _is_caching = before


@cython.final
@cython.cclass
class Buffer:
    """Memory that is freed with this object. A cache has a bound of its own, and is not counted."""

    def __init__(self, is_cache: cython.bint = False) -> None:
        self.is_cache = is_cache or _is_caching
        self.data = cython.NULL
        self.size: int = 0

    def __dealloc__(self) -> None:
        global _held
        _held -= 0 if self.is_cache else self.size
        free(self.data)

    def reserve(self, size: cython.Py_ssize_t) -> cython.p_void:
        """Hold at least `size` bytes, keeping the contents. They may move."""
        global _held
        if size < self.size:
            return self.data
        size = max(size + 64, self.size + min(self.size // 2, 1 << 25))
        if size > _SMALL and not self.is_cache:
            limits.require_memory(_held + size - self.size, "this call")
        moved: cython.p_void = realloc(self.data, size)
        if not moved:
            raise MemoryError
        _held += 0 if self.is_cache else size - self.size
        self.data = moved
        self.size = size
        return moved

    def zeros(self, size: cython.Py_ssize_t) -> cython.p_void:
        start: cython.p_char = cython.cast(cython.p_char, self.reserve(size))
        # Touching a gigabyte of fresh pages takes longer than a cancel may wait.
        for done in range(0, size, 1 << 24):
            if done:
                limits.checkpoint()
            memset(start + done, 0, min(size - done, 1 << 24))
        return start

    def drop(self, size: cython.Py_ssize_t) -> cython.p_void:
        """Give up the first `size` bytes, which must not be all. The rest move to the front."""
        global _held
        start: cython.p_char = cython.cast(cython.p_char, self.data)
        for done in range(0, self.size - size, 1 << 24):
            limits.checkpoint()
            memmove(start + done, start + size + done, min(self.size - size - done, 1 << 24))
        smaller: cython.p_void = realloc(self.data, self.size - size)
        if smaller:
            self.data = smaller
            self.size -= size
            _held -= 0 if self.is_cache else size
        return self.data


@cython.final
@cython.cclass
class Arena:
    """Hands out arrays that start as zeros, never move, and are freed with this object."""

    def __init__(self, is_cache: cython.bint = False) -> None:
        self.is_cache = is_cache or _is_caching
        self.buffers: list[Buffer] = []

    def zeros(self, size: cython.Py_ssize_t) -> cython.p_void:
        buffer: Buffer = Buffer(self.is_cache)
        self.buffers.append(buffer)
        return buffer.zeros(size)

    def ints(self, count: cython.Py_ssize_t) -> cython.p_int:
        return cython.cast(cython.p_int, self.zeros(4 * count))

    def doubles(self, count: cython.Py_ssize_t) -> cython.p_double:
        return cython.cast(cython.p_double, self.zeros(8 * count))

    def copy(self, integers: Sequence[int]) -> cython.p_int:
        copied: cython.p_int = self.ints(len(integers))
        at: cython.Py_ssize_t
        for at, integer in enumerate(integers):
            copied[at] = integer
        return copied


@cython.final
@cython.cclass
class HashTable:
    """Numbers distinct keys 0, 1, 2, ... Record n, a key and a value, is at `records + n * width`."""

    def __init__(
        self, key_words: cython.Py_ssize_t, value_words: cython.Py_ssize_t = 0, is_cache: cython.bint = False
    ) -> None:
        self.key_words = key_words
        self.width = key_words + value_words
        self.record_memory = Buffer(is_cache)
        self.slot_memory = Buffer(is_cache)
        self.count = 0
        self.mask = 63
        self.clear()

    def _tag(self, key: cython.pointer[uint64_t]) -> uint64_t:
        mixed: uint64_t = 0
        for i in range(self.key_words):
            mixed = (mixed ^ (mixed >> 29) ^ key[i]) * _MULTIPLIER
        return ((mixed ^ (mixed >> 32)) * _MULTIPLIER) >> 32

    def _probe(self, key: cython.pointer[uint64_t], tag: uint64_t) -> cython.Py_ssize_t:
        """The slot of the key, or the free one where it belongs. A slot holds `tag << 32 | number + 1`."""
        at: cython.Py_ssize_t = tag & self.mask
        while self.slots[at]:
            if self.slots[at] >> 32 == tag:
                record: cython.pointer[uint64_t] = (
                    self.records + (cython.cast(cython.uint, self.slots[at]) - 1) * self.width
                )
                for i in range(self.key_words):
                    if record[i] != key[i]:
                        break
                else:
                    break
            at = (at + 1) & self.mask
        return at

    def find(self, key: cython.pointer[uint64_t]) -> cython.Py_ssize_t:
        """The key's number, or -1."""
        return cython.cast(cython.int, self.slots[self._probe(key, self._tag(key))]) - 1

    def add(self, key: cython.pointer[uint64_t]) -> cython.Py_ssize_t:
        """The key's number, which is new if the key is. `records` may move."""
        if 2 * self.count > self.mask:
            self._resize(2 * (self.mask + 1))
        tag: uint64_t = self._tag(key)
        at: cython.Py_ssize_t = self._probe(key, tag)
        if not self.slots[at]:
            memory: cython.p_void = self.record_memory.reserve((self.count + 1) * self.width * 8)
            self.records = cython.cast(cython.pointer[uint64_t], memory)
            memcpy(self.records + self.count * self.width, key, self.key_words * 8)
            self.count += 1
            self.slots[at] = tag << 32 | self.count
        return cython.cast(cython.int, self.slots[at]) - 1

    def _resize(self, size: cython.Py_ssize_t) -> cython.int:
        if size > 1 << 30:
            limits.require_at_most(self.count, 1 << 28, "states")
        memory: Buffer = Buffer(self.slot_memory.is_cache)
        slots: cython.pointer[uint64_t] = cython.cast(cython.pointer[uint64_t], memory.zeros(size * 8))
        for old in range(self.mask + 1):
            if old & 0xFFFFF == 0xFFFFF:
                limits.checkpoint()
            if self.slots[old]:
                at: cython.Py_ssize_t = (self.slots[old] >> 32) & (size - 1)
                while slots[at]:
                    at = (at + 1) & (size - 1)
                slots[at] = self.slots[old]
        self.slot_memory = memory
        self.slots: cython.pointer[uint64_t] = slots
        self.mask = size - 1
        return 0

    def clear(self) -> cython.int:
        self.count = 0
        self.slots = cython.cast(cython.pointer[uint64_t], self.slot_memory.zeros((self.mask + 1) * 8))
        return 0
