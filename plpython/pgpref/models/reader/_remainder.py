# mypy: allow-untyped-decorators, no-warn-return-any
"""What a ballot that covers all items leaves of one law of a `StoredModel`: `Law.within_tiers`, compiled."""

import cython
from cython.cimports.libc.math import INFINITY, log
from cython.cimports.libc.string import memset
from cython.cimports.pgpref._memory import Buffer
from cython.cimports.pgpref._numbers import sum_of
from cython.cimports.pgpref.models.reader._remainder import Entrant
from cython.cimports.pgpref.models.reader._stored_model import MALLOWS, PLACKETT_LUCE, RIM, StoredModel


def leaves_order(model: StoredModel, kind: cython.int) -> cython.bint:
    """Whether the evidence says more of the order of the entrants than their law of this kind takes in."""
    if model.pair_count or (not model.covers and model.tier_count > 1):
        return True
    return kind == PLACKETT_LUCE and model.tier_count > model.leader_count + 1


@cython.final
@cython.cclass
class Remainder:
    """The law of the items that are not leaders."""

    def __init__(self, model: StoredModel) -> None:
        self.model, self.memory = model, Buffer(True)

    def narrow(self, part: cython.int) -> float:
        """Become that of this part, and give the log-probability of the evidence that it takes in."""
        model = self.model
        law, leaders = model.parts[part], model.leader_count
        tiers: cython.int = model.tier_count if model.covers else 1
        room: cython.Py_ssize_t = cython.sizeof(Entrant) * model.size + 8 * tiers
        self.entrants = cython.cast(cython.pointer[Entrant], self.memory.reserve(room))
        # By tier: the leader's worth, or how many items have been inserted.
        seen = cython.cast(cython.p_double, self.entrants + model.size)
        memset(seen, 0, 8 * tiers)
        self.kind, self.size = law.kind, 0
        log_mass, rest = 0.0, 0.0
        for i in range(model.size):
            tier: cython.int = model.tiers[law.order[i]] if model.covers else 0
            entrant = Entrant(
                law.order[i], 0, i + 1, law.numbers[0 if law.kind == MALLOWS else i], cython.NULL
            )
            if law.kind == RIM:
                entrant.row = law.numbers + i * (i + 1) // 2
            if law.kind == PLACKETT_LUCE:
                seen[tier] = entrant.number
                rest += entrant.number if tier >= leaders else 0
            elif tiers > 1:
                seen[tier] += 1
                above = cython.cast(cython.int, sum_of(seen, tier))
                entrant.width = cython.cast(cython.int, seen[tier])
                entrant.start = above - (i - self.size)
                log_mass += _log_share(entrant, above, i + 1)
                if entrant.row:
                    entrant.row += above
            if tier >= leaders:
                self.entrants[self.size] = entrant
                self.size += 1
        for tier in range(leaders - 1 if law.kind == PLACKETT_LUCE else -1, -1, -1):
            rest += seen[tier]
            log_mass += log(seen[tier]) - log(rest)
        return log_mass if log_mass <= 1e-9 else -INFINITY  # a row of zeros gives NaN

    def fill(self, entrant: cython.int, chances: cython.p_double) -> cython.void:
        """Those of its `entrant + 1` slots, from the top."""
        own = self.entrants[entrant]
        if own.width <= entrant:
            memset(chances, 0, 8 * (entrant + 1))
        chances += own.start
        if own.row:
            total = sum_of(own.row, own.width)
            for slot in range(own.width):
                chances[slot] = own.row[slot] / total if total else 0
            return
        chance = 1 / _geometric_sum(own.number, own.width)
        for slot in range(own.width - 1, -1, -1):
            chances[slot] = chance
            chance *= own.number


@cython.cfunc
@cython.exceptval(check=False)
def _log_share(entrant: Entrant, start: cython.int, slots: cython.int) -> float:
    """Of the entrant's slots, if they start here, among all."""
    if entrant.row:
        return log(sum_of(entrant.row + start, entrant.width) / sum_of(entrant.row, slots))
    skipped = slots - start - entrant.width
    share = _geometric_sum(entrant.number, entrant.width) / _geometric_sum(entrant.number, slots)
    return log(share) + (skipped * log(entrant.number) if skipped else 0)


@cython.cfunc
@cython.exceptval(check=False)
def _geometric_sum(ratio: float, terms: cython.int) -> float:
    """By doubling, since the closed form cancels near a ratio of 1."""
    total, run = 0.0, 1.0
    while terms:
        if terms & 1:
            total = run + ratio * total
        run, ratio, terms = run + ratio * run, ratio * ratio, terms >> 1
    return total
