"""What the readers of ballot files share: their lines, their names and numbers, and their result."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from pgpref import limits
from pgpref.client.errors import CommandError
from pgpref.elections.marks import as_typed

MAX_VOTERS = 2**31 - 1


class FormatError(CommandError):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(f"line {line}: {message}")


class OrderLine(NamedTuple):
    """`items` run from best to worst. `tiers` groups them, and is None unless some are tied.

    `categories` holds the items of each of a categorical file's categories, the empty ones too.
    """

    line: int
    voters: int
    items: list[str]
    tiers: list[list[str]] | None
    categories: dict[str, list[str]] | None


class BallotFile(NamedTuple):
    """`names` and `parties` go by the items' numbers. Only a BLT file has the fields from `seats` on."""

    names: dict[int, str]
    orders: list[OrderLine]
    categories: Sequence[str] = ()
    seats: int | None = None
    parties: Mapping[int, str] = {}
    withdrawn: Sequence[str] = ()


class Line(NamedTuple):
    number: int
    text: str


class Names:
    """`noun` is the file format's word for an item."""

    def __init__(self, noun: str) -> None:
        self.by_number: dict[int, str] = {}
        self._numbers: dict[str, int] = {}
        self._noun = noun

    def add(self, line: int, number: int, name: str) -> None:
        name = as_typed(name)
        if not name:
            raise FormatError(line, f"{self._noun} {number} has no name")
        if number in self.by_number:
            raise FormatError(line, f"{self._noun} {number} is named twice")
        if name in self._numbers:
            raise FormatError(
                line,
                f'{self._noun}s {self._numbers[name]} and {number} are both named "{name}". '
                "Rankings hold names, so rename one.",
            )
        if len(self.by_number) == limits.MAX_ITEMS:
            raise FormatError(line, f"the {self._noun}s exceed the limit of {limits.MAX_ITEMS:,}")
        self.by_number[number] = name
        self._numbers[name] = number


def significant_lines(file: Iterable[str]) -> Iterator[Line]:
    """Of a file that was decoded with errors="surrogateescape"."""
    for number, text in enumerate(file, 1):
        if "\0" in text or (not text.isascii() and re.search("[\udc80-\udcff]", text)):
            raise FormatError(number, "this is not UTF-8 text. Save the file as UTF-8.")
        # Editors on DOS may end a file with Ctrl-Z.
        if text := text.rstrip("\x1a").strip():
            yield Line(number, text)


def voters_in(line: int, text: str) -> int:
    voters = integer(line, text, "voters")
    if voters > MAX_VOTERS:
        raise FormatError(line, f"{voters:,} voters exceed the limit of {MAX_VOTERS:,} for one order")
    return voters


def integer(line: int, text: str, what: str) -> int:
    text = text.strip()
    if not (text.isascii() and text.isdigit() and len(text) <= 18):
        raise FormatError(line, f'expected the number of {what}, found "{excerpt(text)}"')
    return int(text)


def excerpt(text: str) -> str:
    return text if len(text) <= 60 else text[:57] + "..."
