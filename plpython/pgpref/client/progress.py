"""A running count on standard error, when that is a terminal."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

_ERASE_LINE = "\r\x1b[K"


@contextmanager
def progress(items: Iterable[T], label: str, total: int | None = None) -> Iterator[Iterable[T]]:
    if not sys.stderr.isatty():
        yield items
        return
    try:
        yield _counted(items, label, "" if total is None else f" of {total:,}")
    finally:
        print(end=_ERASE_LINE, file=sys.stderr, flush=True)


def _counted(items: Iterable[T], label: str, suffix: str) -> Iterator[T]:
    due = 0.0
    for count, item in enumerate(items, 1):
        if (now := time.monotonic()) >= due:
            print(end=f"{_ERASE_LINE}{label} {count:,}{suffix}", file=sys.stderr, flush=True)
            due = now + 0.1
        yield item
