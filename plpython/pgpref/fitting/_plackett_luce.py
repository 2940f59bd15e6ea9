# mypy: allow-untyped-decorators, no-warn-return-any
"""The Plackett-Luce log-likelihood of rankings with ties, and its derivatives in the log worths."""

import cython
from cython.cimports.libc.math import exp, expm1, log, sqrt
from cython.cimports.pgpref._memory import Arena, Buffer
from cython.cimports.pgpref._paced import Paced

from pgpref import limits


@cython.cfunc
def _tie(
    size: cython.Py_ssize_t,
    ratios: cython.p_double,
    pulls: cython.p_double,
    scratch: cython.p_double,
    seconds: cython.p_double,
) -> cython.double:
    """The log of the chance that a whole tie comes before the rest; `pulls` gets its gradient.

    Let each item finish after an exponential time whose rate is its worth. With the rest's rate scaled to 1,
    the chance is the integral of exp(-t) times the product of 1 - exp(-ratio * t). In log t the integrand is
    smooth and log-concave, so the trapezoid rule is exact to rounding.

    `seconds`, unless NULL, is a square of zeros. Its lower half gets the second derivatives.
    """
    step: cython.double = min(0.2, 0.5 / sqrt(size + 1.0))
    log_time: cython.double = log(size + 41 + 10 * sqrt(size))
    peak: cython.double = -1e308
    area: cython.double = 0
    for item in range(size):
        pulls[item] = 0
    while True:
        time: cython.double = exp(log_time)
        height: cython.double = log_time - time
        product: cython.double = 1
        for item in range(size):
            rate: cython.double = ratios[item] * time
            done: cython.double = -expm1(-rate)
            scratch[item] = rate * (1 - done) / done
            if product < 1e-20:
                height, product = height + log(product), 1
            product *= done
        height += log(product)
        if height > peak:
            shrink: cython.double = exp(peak - height)
            peak, area = height, area * shrink
            for item in range(size):
                pulls[item] *= shrink
            for item in range(size * size if seconds else 0):
                seconds[item] *= shrink
        elif not height > peak - 37:
            break
        weight: cython.double = exp(height - peak)
        area += weight
        for item in range(size):
            pulls[item] += weight * scratch[item]
        for item in range(size if seconds else 0):
            seconds[item * size + item] += weight * scratch[item] * (1 - ratios[item] * time)
            for other in range(item):
                seconds[item * size + other] += weight * scratch[item] * scratch[other]
        log_time -= step
        if size > 100:
            limits.checkpoint()
    for item in range(size):
        pulls[item] /= area
        for other in range(item + 1 if seconds else 0):
            seconds[item * size + other] = seconds[item * size + other] / area - pulls[item] * pulls[other]
    return peak + log(area * step)


@cython.final
@cython.cclass
class LuceRankings(Paced):  # type: ignore[misc]
    """Rankings, laid out as `fitting.profile.BallotRows` describes, under given worths.

    A ballot's log-likelihood has a term for each tier: the log of the chance that the tier comes before the
    pool, which is the worth of all that is below it.
    """

    starts: cython.longlong[::1]
    members: cython.int[::1]
    below: cython.int[::1]
    rest_is_last: cython.bint
    worths: cython.double[::1]
    everything: cython.double
    memory: Arena
    tie_memory: Buffer

    # The ballot in hand. Its unranked items are listed only if their worth is too small to be subtracted.
    count: cython.Py_ssize_t
    has_unlisted: cython.bint
    items: cython.p_int
    is_ranked: cython.p_int
    # By entry: the derivative of its tier's term in its log worth, and the derivative of that in the pool.
    pulls: cython.p_double
    crosses: cython.p_double
    # At a tier's last entry, and 0 at the others: the term's fall with the pool, and its second derivative.
    rates: cython.p_double
    bends: cython.p_double
    scratch: cython.p_double

    def __init__(
        self,
        starts: cython.longlong[::1],
        members: cython.int[::1],
        below: cython.int[::1],
        rest_is_last: cython.bint,
        worths: cython.double[::1],
    ) -> None:
        self.starts, self.members, self.below = starts, members, below
        self.rest_is_last, self.worths = rest_is_last, worths
        size: cython.Py_ssize_t = worths.shape[0]
        self.everything = 0
        for item in range(size):
            self.everything += worths[item]
        self.memory, self.tie_memory = Arena(), Buffer()
        self.items, self.is_ranked = self.memory.ints(size), self.memory.ints(size)
        self.pulls, self.crosses = self.memory.doubles(size), self.memory.doubles(size)
        self.rates, self.bends = self.memory.doubles(size), self.memory.doubles(size)
        self.scratch = self.memory.doubles(2 * size)

    @cython.cfunc
    @cython.inline
    def _take_up(self, row: cython.Py_ssize_t) -> cython.double:
        """Make this the ballot in hand, and return the worth of its unranked items."""
        size: cython.Py_ssize_t = self.worths.shape[0]
        ranked: cython.Py_ssize_t = self.starts[row + 1] - self.starts[row]
        item: cython.int
        pool: cython.double = self.everything
        for entry in range(ranked):
            self.items[entry] = item = self.members[self.starts[row] + entry]
            pool -= self.worths[item]
        has_rest: cython.bint = self.rest_is_last and ranked < size
        self.count, self.has_unlisted = ranked, has_rest and pool >= 1e-3 * self.everything
        if not self.has_unlisted:
            pool = 0
        if has_rest and not self.has_unlisted:
            for entry in range(ranked):
                self.is_ranked[self.items[entry]] = 1
            for item in range(size):
                if not self.is_ranked[item]:
                    entry = self.count
                    self.items[entry] = item
                    self.pulls[entry] = self.crosses[entry] = self.rates[entry] = self.bends[entry] = 0
                    self.count += 1
                    pool += self.worths[item]
                self.is_ranked[item] = 0
        self.spend(1 + self.count)
        return pool

    @cython.cfunc
    def _walk(self, row: cython.Py_ssize_t, seconds: cython.p_double, weight: cython.double) -> cython.double:
        """The ballot's log-likelihood, from the bottom up. `seconds` is NULL, or as for `_walk_tie`."""
        pool: cython.double = self._take_up(row)
        start: cython.Py_ssize_t = self.starts[row]
        end: cython.Py_ssize_t = self.starts[row + 1] - start
        value: cython.double = 0
        product: cython.double = 1  # chances are multiplied, as a logarithm costs more than all the rest
        while end > 0:
            begin: cython.Py_ssize_t = end - 1
            while begin > 0 and begin - 1 + self.below[start + begin - 1] == end:
                begin -= 1
            if pool > 0 and end - begin == 1:
                worth: cython.double = self.worths[self.items[begin]]
                rate: cython.double = 1 / (pool + worth)
                self.pulls[begin], self.crosses[begin] = pool * rate, worth * rate * rate
                self.rates[begin], self.bends[begin] = rate, rate * rate
                if product < 1e-30:
                    value, product = value + log(product), 1
                product *= worth * rate
                pool += worth
            else:
                for entry in range(begin, end):
                    self.pulls[entry] = self.crosses[entry] = self.rates[entry] = self.bends[entry] = 0
                if pool > 0:
                    value += self._walk_tie(begin, end, pool, seconds, weight)
                for entry in range(begin, end):
                    pool += self.worths[self.items[entry]]
            end = begin
        return value + log(product)

    @cython.cfunc
    def _walk_tie(
        self,
        begin: cython.Py_ssize_t,
        end: cython.Py_ssize_t,
        pool: cython.double,
        seconds: cython.p_double,
        weight: cython.double,
    ) -> cython.double:
        """The term of a tie. Its second derivatives within the tie go to `seconds`, as in `add_moments`."""
        size: cython.Py_ssize_t = end - begin
        within: cython.p_double = cython.NULL
        if seconds:
            within = cython.cast(cython.p_double, self.tie_memory.zeros(8 * size * size))
        for a in range(size):
            self.scratch[a] = self.worths[self.items[begin + a]] / pool
        value: cython.double = _tie(size, self.scratch, self.pulls + begin, self.scratch + size, within)
        self.spend(100 * size)
        for a in range(size):
            self.rates[end - 1] += self.pulls[begin + a] / pool
        # The term depends on ratios to the pool, so its derivatives in the pool follow from these.
        for a in range(size if seconds else 0):
            for b in range(size):
                self.crosses[begin + a] -= within[max(a, b) * size + min(a, b)] / pool
            for b in range(a):
                cell: cython.Py_ssize_t = self.items[begin + a] * (self.worths.shape[0] + 1)
                seconds[cell + self.items[begin + b]] += weight * within[a * size + b]
            self.bends[end - 1] += (self.pulls[begin + a] / pool - self.crosses[begin + a]) / pool
        return value

    def write_logs(self, out: cython.double[::1]) -> None:
        """The log-likelihood of each ballot."""
        for row in range(out.shape[0]):
            out[row] = self._walk(row, cython.NULL, 0)

    def add_slope(self, voters: cython.double[::1], slope: cython.double[::1]) -> float:
        """Return the weighted log-likelihood, and add its gradient to `slope`."""
        total: cython.double = 0
        common_rate: cython.double = 0  # charged to every item at the end, and refunded to the listed ones
        for row in range(voters.shape[0]):
            weight: cython.double = voters[row]
            total += weight * self._walk(row, cython.NULL, 0)
            refund: cython.double = 0
            for entry in range(self.count if self.has_unlisted else 0):
                refund += self.rates[entry]
            common_rate += weight * refund
            for entry in range(self.count):
                item = self.items[entry]
                slope[item] += weight * (self.pulls[entry] + refund * self.worths[item])
                refund -= self.rates[entry]
        for item in range(slope.shape[0]):
            slope[item] -= common_rate * self.worths[item]
        return total

    def add_moments(
        self, voters: cython.double[::1], seconds: cython.double[:, ::1], products: cython.double[:, ::1]
    ) -> None:
        """For each two items, add up the ballots' second derivatives, and the products of their slopes.

        A pair goes to either of its two cells. Unlisted items would make each ballot cost the whole square,
        so there is a last row, which stands for the vector of all worths.
        """
        last: cython.Py_ssize_t = self.worths.shape[0]
        slopes: cython.p_double = self.pulls
        shared: cython.p_double = self.scratch  # what an entry adds to the last row of `seconds`
        for row in range(voters.shape[0]):
            weight: cython.double = voters[row]
            self._walk(row, cython.address(seconds[0, 0]), weight)
            rest_rate: cython.double = 0
            rest_bend: cython.double = 0
            for a in range(self.count if self.has_unlisted else 0):
                rest_rate += self.rates[a]
                rest_bend += self.bends[a]
            seconds[last, last] += weight * rest_bend / 2
            products[last, last] += weight * rest_rate * rest_rate / 2

            rate: cython.double = -rest_rate
            bend: cython.double = -rest_bend
            for a in range(self.count):
                worth: cython.double = self.worths[self.items[a]]
                slopes[a] -= rate * worth
                shared[a] = worth * bend + self.crosses[a] if self.has_unlisted else 0
                seconds[last, self.items[a]] += weight * shared[a]
                products[last, self.items[a]] -= weight * rest_rate * slopes[a]
                rate += self.rates[a]
                bend += self.bends[a]

            bend = -rest_bend
            for a in range(self.count):
                self.spend(self.count - a)
                item: cython.int = self.items[a]
                worth = self.worths[item]
                entry: cython.Py_ssize_t = self.starts[row] + a
                next_tier: cython.Py_ssize_t = a + (self.below[entry] if entry < self.starts[row + 1] else 1)
                for b in range(a + 1, self.count):
                    other: cython.int = self.items[b]
                    lean: cython.double = worth * bend - shared[a] + self.crosses[a] * (b >= next_tier)
                    seconds[item, other] += weight * (lean * self.worths[other] - shared[b] * worth)
                    products[item, other] += weight * slopes[a] * slopes[b]
                bend += self.bends[a]
