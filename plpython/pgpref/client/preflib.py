"""Read PrefLib's soc, soi, toc, toi and cat files, in the current format and in the one before 2022."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain

from pgpref.client.ballot_files import (
    BallotFile,
    FormatError,
    Line,
    Names,
    OrderLine,
    excerpt,
    integer,
    voters_in,
)
from pgpref.elections.marks import as_typed

_NUMBER = "[0-9]{1,18}"
_RANK = rf"\s*(?:{_NUMBER}|\{{\s*+(?:{_NUMBER}\s*(?:,\s*{_NUMBER}\s*)*+)?\}})\s*"
_ORDER = re.compile(rf"{_RANK}(?:,{_RANK})*+")
_TIER = re.compile(r"\{[^}]*\}|[0-9]+")
_DATA_TYPES = ("soc", "soi", "toc", "toi", "cat")


class _Header:
    """The names, and the claims by which a file that was cut short or badly edited is recognised."""

    def __init__(self) -> None:
        self.names = Names("alternative")
        self.categories: list[str] = []
        self.first_category = 1  # some files count from 0
        self.claims: dict[str, Line] = {}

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
        if (claim := self.claims.get(key)) and integer(claim.number, claim.text, what) != actual:
            raise FormatError(
                claim.number,
                f"the header gives {claim.text} {what}, but the file holds {actual}. "
                "If nothing is missing from it, correct the header.",
            )


def read_preflib(first: Line, lines: Iterator[Line]) -> BallotFile:
    if first.text.startswith("#"):
        separator = ":"
        header, lines = _current_header(chain([first], lines))
    else:
        separator = ","
        header = _old_header(first, lines)
    if not header.names.by_number:
        raise FormatError(first.number, 'the header has no line such as "# ALTERNATIVE NAME 1: Ann"')
    header.check("NUMBER ALTERNATIVES", len(header.names.by_number), "alternatives")
    if header.categories:
        header.check("NUMBER CATEGORIES", len(header.categories), "categories")
    name_of = {str(number): name for number, name in header.names.by_number.items()}
    orders = [
        _order(line, separator, name_of, header.categories) for line in lines if not line.text.startswith("#")
    ]
    header.check("NUMBER VOTERS", sum(order.voters for order in orders), "voters")
    return BallotFile(header.names.by_number, orders, header.categories)


def _current_header(lines: Iterator[Line]) -> tuple[_Header, Iterator[Line]]:
    header = _Header()
    for line in lines:
        if not line.text.startswith("#"):
            return header, chain([line], lines)
        key, _, value = line.text.lstrip("#").partition(":")
        key, value = " ".join(key.upper().split()), value.strip()
        if key.startswith("ALTERNATIVE NAME"):
            number = integer(line.number, key.removeprefix("ALTERNATIVE NAME"), "the alternative")
            header.names.add(line.number, number, value)
        elif key.startswith("CATEGORY NAME"):
            number = integer(line.number, key.removeprefix("CATEGORY NAME"), "the category")
            header.add_category(line.number, number, value)
        elif key == "DATA TYPE" and value.lower() not in _DATA_TYPES:
            raise FormatError(
                line.number, f'the data type is "{excerpt(value)}", not one of {", ".join(_DATA_TYPES)}'
            )
        elif value:
            header.claims[key] = Line(line.number, value)
    return header, lines


def _old_header(first: Line, lines: Iterator[Line]) -> _Header:
    """The number of alternatives, a line for each, then the voters, their sum and the distinct orders."""
    if not re.fullmatch(_NUMBER, first.text):
        raise FormatError(
            first.number,
            f'a PrefLib file starts with "#" or the number of alternatives, and a BLT file with '
            f'the numbers of candidates and seats, not "{excerpt(first.text)}"',
        )
    header = _Header()
    line = first
    for line in lines:
        if len(header.names.by_number) == int(first.text):
            totals = [part.strip() for part in line.text.split(",")]
            if len(totals) != 3 or not all(re.fullmatch(_NUMBER, total) for total in totals):
                raise FormatError(line.number, f'expected three totals, found "{excerpt(line.text)}"')
            header.claims["NUMBER VOTERS"] = Line(line.number, totals[1])
            return header
        number, _, name = line.text.partition(",")
        header.names.add(line.number, integer(line.number, number, "the alternative"), name.strip())
    raise FormatError(line.number, "the file ends within its header")


def _order(line: Line, separator: str, name_of: dict[str, str], categories: list[str]) -> OrderLine:
    count, found, ranks = line.text.partition(separator)
    if not found and separator == ":":
        raise FormatError(line.number, f'expected an order such as "12: 3,1,2", found "{excerpt(count)}"')
    voters = voters_in(line.number, count)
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
        raise FormatError(line, f'expected ranks such as 3,{{1,4}},2, found "{excerpt(ranks.strip())}"')
    try:
        return [[name_of[str(int(n))] for n in re.findall("[0-9]+", tier)] for tier in _TIER.findall(ranks)]
    except KeyError as error:
        raise FormatError(line, f"the header names no alternative {error.args[0]}") from None
