# mypy: allow-untyped-decorators, no-warn-return-any
"""The items that take the top ranks: how they grow by one item, and with what weight.

Under an insertion model, item i comes next with the weight of slot 1 + (leading items before i in the
reference order). Under Plackett-Luce, it does so with its share of the remaining worth.
"""

from collections.abc import Sequence

import cython
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.pgpref._memory import Arena
from cython.cimports.pgpref.inference.engines.subsets._leaders import Growth, ffsll
from cython.cimports.pgpref.models.laws._insertion import InsertionRows

MAX_SIZE = 64

_ONE = cython.declare(uint64_t, 1)


@cython.cclass
class LeaderSets:
    """Tells every set of leaders from every other."""

    def __init__(self, law: InsertionRows | Sequence[float], barred: uint64_t = 0) -> None:
        """`law` is InsertionRows, or Plackett-Luce worths. The `barred` items may not lead."""
        self.by_worth, self.barred = not isinstance(law, InsertionRows), barred
        size: cython.int = law.size if isinstance(law, InsertionRows) else len(law)
        if size > MAX_SIZE:
            raise ValueError("the items do not fit the lattice")
        self.size, self.is_open, self.steps_per_item = size, False, 0
        self.memory = Arena()
        self.weights = cython.cast(cython.p_longdouble, self.memory.zeros(32 * size * size))
        self.growths = cython.cast(
            cython.pointer[Growth], self.memory.zeros(size * size * cython.sizeof(Growth))
        )
        slot: cython.int
        for item in range(size):
            if self.by_worth:
                self.weights[item] = cython.cast(cython.double, law[item])
                continue
            cython.cast(InsertionRows, law).fill(item, self.weights + item * size)
            lower: cython.longdouble = 0
            for slot in range(item, -1, -1):
                lower += self.weights[item * size + slot]
                self.weights[(size + item) * size + slot] = lower

    def without(self, leaders: uint64_t, item: cython.int) -> uint64_t:
        return leaders ^ _ONE << item

    def weight(self, item: cython.int, slot: cython.int, depth: cython.int) -> cython.longdouble:
        """For `item` to follow `depth` leaders, of which `slot` precede it in the reference order."""
        return self.weights[item if self.by_worth else item * self.size + slot]

    def rest(self, leaders: uint64_t) -> cython.longdouble:
        """The remaining worth; or the factor that turns the leaders' weights into a probability."""
        total: cython.longdouble = 0 if self.by_worth else 1
        slot: cython.int = 0
        for item in range(self.size):
            if leaders >> item & 1:
                slot += 1
            elif self.by_worth:
                total += self.weights[item]
            else:
                total *= self.weights[(self.size + item) * self.size + slot]
        return total

    def grow(self, leaders: uint64_t) -> cython.int:
        """List in `growths` the ways in which one more item can join, and count them."""
        count: cython.int = 0
        slot: cython.int = 0
        item: cython.int
        for item in range(self.size):
            if leaders >> item & 1:
                slot += 1
            elif not self.barred >> item & 1 and (self.by_worth or self.weights[item * self.size + slot] > 0):
                self.growths[count] = Growth(leaders | _ONE << item, item)
                count += 1
        return count


@cython.final
@cython.cclass
class LeaderWords(LeaderSets):
    """Under Mallows with phi above 0, the leaders' own order is Mallows too, whichever items they are.

    So all the sets that spell one word in the reference order are one, named by the earliest of them.
    """

    def __init__(self, law: InsertionRows, word: Sequence[int]) -> None:
        LeaderSets.__init__(self, law)
        self.is_open, self.steps_per_item = True, 14
        self.alike: uint64_t[64]
        self.spread: cython.longdouble[64]
        holders: dict[int, int] = {}
        for place, letter in enumerate(word):
            holders[letter] = holders.get(letter, 0) | 1 << place
        for item in range(self.size):
            self.alike[item] = holders[word[item]]
            self.spread[item] = 1 / self.weights[item * self.size + item]

    def _moved(self, items: uint64_t, allowed: uint64_t) -> uint64_t:
        """The earliest spelling of the end of a name, once it may start anywhere in `allowed`."""
        moved: uint64_t = 0
        while items:
            choices: uint64_t = self.alike[ffsll(items) - 1] & allowed
            if choices & -choices == items & -items:
                break
            moved |= choices & -choices
            allowed = choices ^ -choices
            items &= items - 1
        return moved | items

    @cython.cfunc
    @cython.exceptval(check=False)
    def without(self, leaders: uint64_t, item: cython.int) -> uint64_t:
        before: uint64_t = leaders & (_ONE << item) - 1
        start: cython.int = item
        while start and not before >> start - 1:
            start -= 1
        return before | self._moved(leaders ^ before ^ _ONE << item, -(_ONE << start))

    @cython.cfunc
    @cython.exceptval(check=False)
    def weight(self, item: cython.int, slot: cython.int, depth: cython.int) -> cython.longdouble:
        return self.weights[depth * self.size + slot]

    @cython.cfunc
    @cython.exceptval(check=False)
    def rest(self, leaders: uint64_t) -> cython.longdouble:
        """The chance that the top ranks go to any set that spells this word."""
        places = cython.declare(cython.int[64])
        spelt = cython.declare(cython.longdouble[65])  # by how many letters the items so far have given
        depth: cython.int = _list(leaders, places)
        slot: cython.int
        spelt[0] = 1
        for item in range(self.size):
            joins: cython.p_longdouble = self.weights + item * self.size
            passes: cython.p_longdouble = joins + self.size * self.size
            if item < depth:
                spelt[item + 1] = 0
            for slot in range(min(item, depth), max(depth - self.size + item, 0) - 1, -1):
                if slot < depth and self.alike[item] >> places[slot] & 1:
                    spelt[slot + 1] += spelt[slot] * joins[slot] * self.spread[slot]
                spelt[slot] *= passes[slot]
        return spelt[depth]

    @cython.cfunc
    @cython.exceptval(check=False)
    def grow(self, leaders: uint64_t) -> cython.int:
        """An item can join between the earliest spelling of a start and the latest of the rest."""
        places = cython.declare(cython.int[64])
        depth: cython.int = _list(leaders, places)
        count: cython.int = 0
        end: cython.int = self.size
        slot: cython.int
        item: cython.int
        for slot in range(depth, -1, -1):
            start: cython.int = places[slot - 1] if slot else -1
            after: uint64_t = leaders & -(_ONE << start) << 1 if slot else leaders
            # The letter in front spells the same word from the gap before it.
            tried: uint64_t = self.alike[start] if slot else 0
            for item in range(start + 1, end):
                if not tried >> item & 1:
                    tried |= self.alike[item]
                    moved: uint64_t = self._moved(after, -(_ONE << item) << 1)
                    self.growths[count] = Growth(leaders ^ after | _ONE << item | moved, item)
                    count += 1
            if slot:
                end -= 1
                while not self.alike[start] >> end & 1:
                    end -= 1
        return count


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _list(items: uint64_t, places: cython.p_int) -> cython.int:
    count: cython.int = 0
    while items:
        places[count] = ffsll(items) - 1
        items &= items - 1
        count += 1
    return count
