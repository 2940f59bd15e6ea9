"""The aggregate count_distribution.

Its state is eight bytes of a handle, or zeros, then a probability and a count of voters for each recent row.
"""

import numpy as np

from pgpref import limits
from pgpref.errors import BadValue
from pgpref.query.counts import MAX_SESSIONS, Counts, product
from pgpref.server.postgres.aggregate_states import AggregateStates

_NO_HANDLE = bytes(8)
_groups = AggregateStates[Counts]("count_distribution")


def flush(state: bytes) -> bytes:
    handle = _groups.start(Counts()) if state[:8] == _NO_HANDLE else int.from_bytes(state[:8], signed=True)
    counts = _groups.find(handle)
    before = counts.size
    _add_rows(counts, state)
    _groups.grow(handle, counts.size - before)
    return handle.to_bytes(8, signed=True)


def band(state: bytes) -> list[float]:
    """How many zeros come before and after the rest of the distribution, then that rest."""
    recent = Counts()
    _add_rows(recent, state)
    result, sessions = recent.band(), recent.sessions
    if state[:8] != _NO_HANDLE:
        handle = int.from_bytes(state[:8], signed=True)
        earlier = _groups.finish(handle)
        sessions += earlier.sessions
        limits.require_at_most(sessions, MAX_SESSIONS, "sessions in one count_distribution")
        before = earlier.size
        result = product(result, earlier.band())
        _groups.grow(handle, earlier.size - before)
    probabilities = result.probabilities[: sessions + 1 - result.lowest].tolist()
    return [result.lowest, sessions + 1 - result.lowest - len(probabilities), *probabilities]


def _add_rows(counts: Counts, state: bytes) -> None:
    if len(state) % 16 != 8:
        raise BadValue("malformed state of count_distribution")
    chances, voters = np.frombuffer(state, ">f8", offset=8).astype(np.float64).reshape(-1, 2).T
    if not np.all((chances >= 0) & (chances < 2) & (voters >= 0) & (voters < 1e19)):
        raise BadValue("malformed state of count_distribution")
    if len(fractions := voters[voters % 1 > 0]):
        raise BadValue(
            f"count_distribution counts whole voters, not {fractions[0]}",
            hint="Count whole voters. For the expected count, sum(p * voters) takes fractions.",
        )
    counts.add(chances, voters)
