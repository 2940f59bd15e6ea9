"""A model with evidence. `inference.conditioning` works out what that does to it."""

from collections.abc import Mapping, Sequence
from typing import Any

from pgpref.models.protocol import Model


class Conditioned(Model):
    """`evidence` holds {"ballot": ...} and {"event": ..., "labels": ...} objects, as they are stored."""

    def __init__(self, prior: Model, evidence: Sequence[Mapping[str, Any]]) -> None:
        self.items, self.prior, self.evidence = prior.items, prior, evidence
        self.parts, self.depth = [(1.0, prior)], 1 + prior.depth

    def to_json(self) -> dict[str, Any]:
        return {"kind": "conditioned", "prior": self.prior.to_json_as_part(), "evidence": self.evidence}


def given(model: Model, data: Mapping[str, Any]) -> Conditioned:
    return Conditioned(model.parts[0][1] if model.evidence else model, [*model.evidence, data])
