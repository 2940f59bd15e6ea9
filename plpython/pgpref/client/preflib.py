"""Read PrefLib's soc, soi, toc, toi and cat files, in the current format and in the one before 2022."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from pgpref import limits
from pgpref.client.errors import CommandError
from pgpref.elections.marks import as_typed

MAX_VOTERS = 2**31 - 1

_NUMBER = "[0-9]{1,18}"
_RANK = rf"\s*(?:{_NUMBER}|\{{\s*+(?:{_NUMBER}\s*(?:,\s*{_NUMBER}\s*)*+)?\}})\s*"
_ORDER = re.compile(rf"{_RANK}(?:,{_RANK})*+")
_TIER = re.compile(r"\{[^}]*\}|[0-9]+")
_DATA_TYPES = ("soc", "soi", "toc", "toi", "cat")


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


class PreflibFile(NamedTuple):
    names: dict[int, str]
    orders: list[OrderLine]
    categories: list[str]


class _Line(NamedTuple):
    number: int
    text: str


class _Header:
    """The names, and the claims by which a file that was cut short or badly edited is recognised."""

    def __init__(self) -> None:
        self.names: dict[int, str] = {}
        self.numbers: dict[str, int] = {}
        self.categories: list[str] = []
        self.first_category = 1  # some files count from 0
        self.claims: dict[str, _Line] = {}

    def add_name(self, line: int, number: int, name: str) -> None:
        name = as_typed(name)
        if not name:
            raise FormatError(line, f"alternative {number} has no name")
        if number in self.names:
            raise FormatError(line, f"alternative {number} is named twice")
        if name in self.numbers:
            raise FormatError(
                line,
                f'alternatives {self.numbers[name]} and {number} are both named "{name}". '
                "Rankings hold names, so rename one.",
            )
        if len(self.names) == limits.MAX_ITEMS:
            raise FormatError(line, f"the alternatives exceed the limit of {limits.MAX_ITEMS:,}")
        self.names[number] = name
        self.numbers[name] = number

    def add_category(self, line: int, number: int, name: str) -> None:
        if not self.categories and number == 0:
            self.first_category = 0
        if number != (expected := self.first_category + len(self.categories)):
            raise FormatError(line, f"expected category {expected}, found {number}")
        name = as_typed(name) or str(number)
        if name in self.categories:
            raise FormatError(line, f'two categories are named "{name}"')
        self.categories.append(name)

    def check(self, key: str, actual: int, what: str) -> None:
        if (claim := self.claims.get(key)) and _integer(claim.number, claim.text, what) != actual:
            raise FormatError(
                claim.number,
                f"the header gives {claim.text} {what}, but the file holds {actual}. "
                "If nothing is missing from it, correct the header.",
            )


def read_profile(file: Iterable[str]) -> PreflibFile:
    """Read lines that were decoded with errors="surrogateescape"."""
    lines = _significant(file)
    first = next(lines, None)
    if first is None:
        raise FormatError(1, "the file is empty")
    if first.text.startswith("#"):
        separator = ":"
        header, lines = _current_header(chain([first], lines))
    else:
        separator = ","
        header = _old_header(first, lines)
    if not header.names:
        raise FormatError(first.number, 'the header has no line such as "# ALTERNATIVE NAME 1: Ann"')
    header.check("NUMBER ALTERNATIVES", len(header.names), "alternatives")
    if header.categories:
        header.check("NUMBER CATEGORIES", len(header.categories), "categories")
    name_of = {str(number): name for number, name in header.names.items()}
    orders = [
        _order(line, separator, name_of, header.categories) for line in lines if not line.text.startswith("#")
    ]
    header.check("NUMBER VOTERS", sum(order.voters for order in orders), "voters")
    return PreflibFile(header.names, orders, header.categories)


def _significant(file: Iterable[str]) -> Iterator[_Line]:
    for number, text in enumerate(file, 1):
        if "\0" in text or (not text.isascii() and re.search("[\udc80-\udcff]", text)):
            raise FormatError(number, "this is not UTF-8 text. Save the file as UTF-8.")
        # Editors on DOS may end a file with Ctrl-Z.
        if text := text.rstrip("\x1a").strip():
            yield _Line(number, text)


def _current_header(lines: Iterator[_Line]) -> tuple[_Header, Iterator[_Line]]:
    header = _Header()
    for line in lines:
        if not line.text.startswith("#"):
            return header, chain([line], lines)
        key, _, value = line.text.lstrip("#").partition(":")
        key, value = " ".join(key.upper().split()), value.strip()
        if key.startswith("ALTERNATIVE NAME"):
            number = _integer(line.number, key.removeprefix("ALTERNATIVE NAME"), "the alternative")
            header.add_name(line.number, number, value)
        elif key.startswith("CATEGORY NAME"):
            number = _integer(line.number, key.removeprefix("CATEGORY NAME"), "the category")
            header.add_category(line.number, number, value)
        elif key == "DATA TYPE" and value.lower() not in _DATA_TYPES:
            raise FormatError(
                line.number, f'the data type is "{_excerpt(value)}", not one of {", ".join(_DATA_TYPES)}'
            )
        elif value:
            header.claims[key] = _Line(line.number, value)
    return header, lines


def _old_header(first: _Line, lines: Iterator[_Line]) -> _Header:
    """The number of alternatives, a line for each, then the voters, their sum and the distinct orders."""
    if not re.fullmatch(_NUMBER, first.text):
        raise FormatError(
            first.number,
            f'a PrefLib file starts with "#" or the number of alternatives, not "{_excerpt(first.text)}"',
        )
    header = _Header()
    line = first
    for line in lines:
        if len(header.names) == int(first.text):
            totals = [part.strip() for part in line.text.split(",")]
            if len(totals) != 3 or not all(re.fullmatch(_NUMBER, total) for total in totals):
                raise FormatError(line.number, f'expected three totals, found "{_excerpt(line.text)}"')
            header.claims["NUMBER VOTERS"] = _Line(line.number, totals[1])
            return header
        number, _, name = line.text.partition(",")
        header.add_name(line.number, _integer(line.number, number, "the alternative"), name.strip())
    raise FormatError(line.number, "the file ends within its header")


def _order(line: _Line, separator: str, name_of: dict[str, str], categories: list[str]) -> OrderLine:
    count, found, ranks = line.text.partition(separator)
    if not found and separator == ":":
        raise FormatError(line.number, f'expected an order such as "12: 3,1,2", found "{_excerpt(count)}"')
    voters = _integer(line.number, count, "voters")
    if voters > MAX_VOTERS:
        raise FormatError(line.number, f"{voters:,} voters exceed the limit of {MAX_VOTERS:,} for one order")
    tiers = None
    try:
        items = [name_of[number] for number in ranks.lstrip().split(",")]
    except KeyError:  # ties, spaces, no ranks at all, or a mistake
        tiers = _tiers(line.number, ranks, name_of)
        items = list(chain(*tiers))
    if len(set(items)) != len(items):
        raise FormatError(line.number, f'"{Counter(items).most_common(1)[0][0]}" is ranked more than once')
    by_category: dict[str, list[str]] | None = None
    if categories:
        places = tiers or [[item] for item in items]
        if len(places) > len(categories):
            raise FormatError(
                line.number,
                f"this order has {len(places)} categories, but the header names {len(categories)}",
            )
        by_category = {name: [] for name in categories} | dict(zip(categories, places, strict=False))
    filled = [tier for tier in tiers or () if tier]
    return OrderLine(
        line.number, voters, items, filled if 0 < len(filled) < len(items) else None, by_category
    )


def _tiers(line: int, ranks: str, name_of: dict[str, str]) -> list[list[str]]:
    if ranks and not _ORDER.fullmatch(ranks):
        raise FormatError(line, f'expected ranks such as 3,{{1,4}},2, found "{_excerpt(ranks.strip())}"')
    try:
        return [[name_of[str(int(n))] for n in re.findall("[0-9]+", tier)] for tier in _TIER.findall(ranks)]
    except KeyError as error:
        raise FormatError(line, f"the header names no alternative {error.args[0]}") from None


def _integer(line: int, text: str, what: str) -> int:
    text = text.strip()
    if not (text.isascii() and text.isdigit() and len(text) <= 18):
        raise FormatError(line, f'expected the number of {what}, found "{_excerpt(text)}"')
    return int(text)


def _excerpt(text: str) -> str:
    return text if len(text) <= 60 else text[:57] + "..."
