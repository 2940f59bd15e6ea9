"""One weighted law of a model, with its evidence: what the engines are asked about."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from pgpref.events.binding import Condition, Problem, pose
from pgpref.inference.masses import TINY, Mass
from pgpref.models.protocol import Items, Law

# Each item on the left of a link is above each item on its right.
Precedences = tuple[tuple[Sequence[str], Sequence[str]], ...]


class Component(NamedTuple):
    """`prefix` takes the top ranks. `law` ranks the rest, given `evidence`, whose probability is `mass`.

    `links` say the same as the evidence, or are None if some of it is an event.
    """

    law: Law
    log_weight: float = 0.0
    prefix: Items = ()
    evidence: tuple[Condition, ...] = ()
    mass: Mass = Mass(1.0, 0.0)
    links: Precedences | None = ()

    @property
    def items(self) -> Items:
        return self.prefix + self.law.items

    def with_evidence(self, evidence: Condition, links: Precedences | None) -> Component:
        both = None if links is None or self.links is None else self.links + links
        return self._replace(evidence=(*self.evidence, evidence), links=both)

    def problem(self, *conditions: Condition) -> Problem:
        return pose([*conditions, *self.evidence], self.law.items, self.prefix)

    def given_evidence(self, joint: Mass) -> float:
        """Turn the probability of something together with the evidence into a conditional one."""
        if not self.evidence:
            return joint.value
        return joint.value / self.mass.value if joint.value > TINY else math.exp(joint.log - self.mass.log)
