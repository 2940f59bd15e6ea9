"""Read BLT files, as Scottish councils and OpenSTV write them.

4 2             the numbers of candidates and seats
-2              candidates who withdrew, if any
3 1 3=4 0       3 voters put candidate 1 first, and tied 3 and 4
0               the end of the ballots, then a line for each name, and a title
"""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from pgpref import limits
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

_PAPER_ID = re.compile(r"^\([^)]*\)")
_LABEL = re.compile(r"^# ALTERNATIVE NAME [0-9]+:")  # in files that were made from PrefLib's
_QUOTED_FIELDS = re.compile(r'((?:"(?:[^"]|"")*+"[\s,]*+)++)(?:#.*)?')
_FULL_NAME_AND_PARTY = re.compile(r'([^" ]+ +[^" ][^"]*)"([^"]*)"')


def starts_blt(first: Line) -> bool:
    return re.fullmatch(r"[0-9]+ [0-9]+", " ".join(_words(first))) is not None


def read_blt(first: Line, lines: Iterator[Line]) -> BallotFile:
    size, seats, withdrawn = 0, 0, set[int]()
    papers: list[tuple[Line, int, list[str]]] = []
    for line in chain([first], lines):
        if not (words := _words(line)):
            continue
        if not size:
            size, seats = _header(line)
        elif words == ["0"]:
            break
        elif words[0].startswith("-") and not papers:
            withdrawn.update(_withdrawn(line, size))
        else:
            papers.append((line, voters_in(line.number, words[0]), _ranks(line, words)))
    else:
        raise FormatError(
            line.number, "the file is cut short: it lacks the 0 that ends the ballots, and the names"
        )
    names, parties = _candidates(line, lines, size)
    standing = {number: name for number, name in names.items() if number not in withdrawn}
    name_of = {str(number): name for number, name in standing.items()}
    orders = [_order(*paper, size, name_of) for paper in papers]
    return BallotFile(standing, orders, (), seats, parties, [names[number] for number in sorted(withdrawn)])


def _words(line: Line) -> list[str]:
    """Of a line of numbers, which a spreadsheet may have padded with commas."""
    return _PAPER_ID.sub("", line.text).partition("#")[0].replace(",", " ").split()


def _header(line: Line) -> tuple[int, int]:
    if not starts_blt(line):
        raise FormatError(
            line.number,
            f'a BLT file starts with the numbers of candidates and seats, not "{excerpt(line.text)}"',
        )
    size, seats = (integer(line.number, word, "candidates and seats") for word in _words(line))
    if size > limits.MAX_ITEMS:
        raise FormatError(line.number, f"the candidates exceed the limit of {limits.MAX_ITEMS:,}")
    if not 0 < seats <= size:
        raise FormatError(line.number, f"{size} candidates cannot fill {seats} seats")
    return size, seats


def _withdrawn(line: Line, size: int) -> list[int]:
    if not all(word.startswith("-") for word in _words(line)):
        raise FormatError(
            line.number, f'expected withdrawn candidates such as -2 -5, found "{excerpt(line.text)}"'
        )
    return [_candidate(line, word[1:], size) for word in _words(line)]


def _ranks(line: Line, words: list[str]) -> list[str]:
    if len(words) < 2 or words[-1] != "0":
        raise FormatError(
            line.number, f'the ballot "{excerpt(line.text)}" is cut short: it does not end in 0'
        )
    return [*map(sys.intern, words[1:-1])]


def _candidate(line: Line, word: str, size: int) -> int:
    number = integer(line.number, word, "a candidate")
    if not 0 < number <= size:
        raise FormatError(line.number, f"there is no candidate {number}; they run from 1 to {size}")
    return number


def _order(line: Line, voters: int, ranks: list[str], size: int, name_of: dict[str, str]) -> OrderLine:
    """A count passes over a dash, over those who withdrew, and over a second mark for the same candidate."""
    with suppress(KeyError):  # ties, dashes, the withdrawn, or a mistake
        return OrderLine(line.number, voters, [*{name_of[rank]: None for rank in ranks}], None, None)
    tiers = [[str(_candidate(line, word, size)) for word in rank.split("=")] for rank in ranks if rank != "-"]
    left = {number: name_of[number] for number in chain(*tiers) if number in name_of}
    kept = [names for tier in tiers if (names := [left.pop(number) for number in tier if number in left])]
    items = list(chain(*kept))
    return OrderLine(line.number, voters, items, kept if len(kept) < len(items) else None, None)


def _candidates(end: Line, lines: Iterator[Line], size: int) -> tuple[dict[int, str], dict[int, str]]:
    """The names, and the parties that some councils put after them."""
    entries = [(line.number, fields) for line in lines if (fields := _fields(line))]
    on_one_line = [(number, [field]) for number, fields in entries for field in fields]
    if entries and len(entries[0][1]) >= size and len(on_one_line) == size + 1:
        entries = on_one_line
    if len(entries) != size + 1:
        cause = "the file is cut short: " if len(entries) <= size else ""
        raise FormatError(
            (entries[-1] if entries else end)[0],
            f"{cause}expected {size + 1} lines after the ballots, for {size} names and a title, "
            f"but found {len(entries)}",
        )
    del entries[-1]
    # One name that ends in quotes has a nickname. If all do, those are their parties.
    # A single word before the quotes may itself be the party, as in Lab "Al Bell", so that line stays whole.
    split = [(line, _FULL_NAME_AND_PARTY.fullmatch(" ".join(fields))) for line, fields in entries]
    if all(found for _, found in split):
        entries = [(line, [*found.groups()]) for line, found in split if found]
    names, parties = Names("candidate"), {}
    for number, (line, (name, *party)) in enumerate(entries, 1):
        names.add(line, number, name)
        if any(party):
            parties[number] = " ".join(party)
    return names.by_number, parties


def _fields(line: Line) -> list[str]:
    """A bare line is one field. A spreadsheet may have put quotes around a line that had its own."""
    text = _LABEL.sub("", line.text).rstrip(",").strip()
    if not text.startswith('"'):
        return [text] if text and not text.startswith("#") else []
    if not (quoted := _QUOTED_FIELDS.fullmatch(text)):
        raise FormatError(line.number, f"a quote is not closed, or text follows it, in {excerpt(text)}")
    fields = [field.replace('""', '"').strip() for field in re.findall(r'"((?:[^"]|"")*+)"', quoted[1])]
    if len(fields) == 1 and _QUOTED_FIELDS.fullmatch(fields[0]):
        return _fields(Line(line.number, fields[0]))
    return fields
