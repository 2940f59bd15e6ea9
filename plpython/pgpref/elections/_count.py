# mypy: allow-untyped-decorators, no-warn-return-any, disable-error-code="attr-defined"
"""What the counts under all rules share: rounds, ties, and repeating the count for other weights."""

from collections.abc import Callable, Iterator

import cython
from cython.cimports.libc.math import INFINITY, NAN
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.pgpref._memory import Arena
from cython.cimports.pgpref._numbers import sum_of
from cython.cimports.pgpref._paced import Paced
from cython.cimports.pgpref.elections._count import CONTINUING, slack_at

from pgpref.elections._box import BallotBox

BY_EARLIER_ROUND, BY_LOT = 1, 2


@cython.cclass
class Count(Paced):  # type: ignore[misc]
    """Counts of `size` candidates. A subclass has its own `count`. `lot` draws from 0 up to 1."""

    def __init__(self, size: int, seats: int, lot: Callable[[], float], most_rounds: int = 1) -> None:
        self.size, self.seats, self.lot, self.quota = size, seats, lot, NAN
        self.memory, self.lots, width = Arena(), 0, size + 1
        self.votes, self.history = self.memory.doubles(width), self.memory.doubles(most_rounds * width)
        self.decided_in, self.contenders = self.memory.ints(width), self.memory.ints(width)
        self.is_elected = cython.cast(cython.p_uchar, self.memory.zeros(width))
        self.tie_breaks = cython.cast(cython.p_uchar, self.memory.zeros(most_rounds * width))

    def run(self, ballots: BallotBox, weights: cython.double[:, ::1]) -> list[int]:
        """Count once for each row of weights, and give how often each candidate was elected.

        Either every row weighs the whole box, or the rows weigh equal parts of it in turn.
        """
        entries: cython.ushort[::1] = ballots.entries
        starts: cython.longlong[::1] = ballots.starts
        shared: cython.ushort[::1] = ballots.shared
        self.ballots = weights.shape[1]
        step: cython.Py_ssize_t = 0 if starts.shape[0] == self.ballots else self.ballots
        if not self.ballots or starts.shape[0] != self.ballots + step * (weights.shape[0] - 1):
            raise ValueError("the weights do not fit the box")
        elected = [0] * self.size
        item: cython.int
        self.entries = cython.address(entries[0])
        for row in range(weights.shape[0]):
            self.starts, self.shared = cython.address(starts[row * step]), cython.address(shared[row * step])
            self.weights = cython.address(weights[row, 0])
            for item in range(self.size + 1):
                self.votes[item], self.decided_in[item], self.is_elected[item] = 0, CONTINUING, False
            self.spend(self.ballots + self.size * self.size)
            self.rounds, self.total = 0, sum_of(self.weights, self.ballots)
            self.slack = slack_at(self.total)
            self.count()
            for item in range(self.size):
                if self.is_elected[item]:
                    elected[item] += 1
        return elected

    def last_rounds(self) -> Iterator[list[tuple[int, float, bool | None, int]]]:
        """Each round of the last count, as (candidate, votes, whether elected if decided, tie break).

        The blank and exhausted ballots come last, as candidate `size`.
        """
        for turn in range(self.rounds):
            rows = []
            for item in range(self.size + 1):
                if self.decided_in[item] >= turn or self.is_elected[item]:
                    at: cython.Py_ssize_t = turn * (self.size + 1) + item
                    outcome = bool(self.is_elected[item]) if self.decided_in[item] <= turn else None
                    rows.append((item, self.history[at], outcome, self.tie_breaks[at]))
            yield rows

    def count(self) -> cython.int:
        raise NotImplementedError

    def begin_round(self) -> cython.void:
        width: cython.Py_ssize_t = self.size + 1
        memcpy(self.history + self.rounds * width, self.votes, 8 * width)
        memset(self.tie_breaks + self.rounds * width, 0, width)
        self.rounds += 1

    def decide(self, item: cython.int, is_elected: cython.bint) -> cython.void:
        self.decided_in[item], self.is_elected[item] = self.rounds - 1, is_elected

    def elect_the_best(self) -> cython.int:
        """Fill all seats in one round."""
        self.begin_round()
        for at in range(self.seats):
            self.decide(self.choose(1, self.seats - at), True)
        for at in range(self.size):
            self.decided_in[at] = 0
        return 0

    def choose(self, sign: cython.int, room: cython.int) -> cython.int:
        """The continuing candidate with most votes times `sign`. If `room` or fewer tie, any will do."""
        count: cython.int = 0
        for item in range(self.size):
            self.contenders[count] = item
            count += self.decided_in[item] == CONTINUING
        return self.choose_among(count, sign, room)

    def choose_among(self, count: cython.int, sign: cython.int, room: cython.int) -> cython.int:
        """The same, among the first `count` contenders.

        A tie goes by the latest earlier round in which the tied differed, and failing that by lot.
        """
        turn: cython.int = self.rounds - 1
        count = self._narrow(count, turn, sign)
        if count <= room:
            return self.contenders[0]
        self._report_tie(count, BY_EARLIER_ROUND)
        # Votes only grow, so those who have next to none were never apart.
        has_votes: cython.bint = False
        for item in range(count):
            has_votes |= self.history[turn * (self.size + 1) + self.contenders[item]] > self.slack
        while count > 1 and turn and has_votes:
            turn -= 1
            self.spend(count)
            count = self._narrow(count, turn, sign)
        if count == 1:
            return self.contenders[0]
        self._report_tie(count, BY_LOT)
        self.lots += 1
        return self.contenders[int(self.lot() * count)]

    def _narrow(self, count: cython.int, turn: cython.int, sign: cython.int) -> cython.int:
        votes: cython.p_double = self.history + turn * (self.size + 1)
        best: cython.double = -INFINITY
        for at in range(count):
            best = max(best, sign * votes[self.contenders[at]])
        kept: cython.int = 0
        for at in range(count):
            if sign * votes[self.contenders[at]] >= best - self.slack:
                self.contenders[kept] = self.contenders[at]
                kept += 1
        return kept

    def _report_tie(self, count: cython.int, how: cython.uchar) -> cython.void:
        for at in range(count):
            self.tie_breaks[(self.rounds - 1) * (self.size + 1) + self.contenders[at]] = how
