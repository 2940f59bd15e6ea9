"""Ballots as flat arrays, in the form that is counted."""

from typing import Any, NamedTuple

MAX_CANDIDATES = 1_000

BallotCode: Any  # an enumeration, which the pxd file declares


class BallotBox(NamedTuple):
    """Ballot i is `entries[starts[i]:]` up to an END: its kind, then candidates' numbers, best first.

    An entry that is marked TIED shares its rank with the next. A ballot of PAIRS lists better and worse in
    turn, with every pair that follows from the others. `shared[i]` entries, or more, are the same as at the
    start of ballot i - 1; so sorted ballots form a prefix tree, whose branches a runoff moves whole.
    """

    entries: Any  # uint16
    starts: Any  # int64
    shared: Any  # uint16
