"""Sharing observations among the components of a mixture."""

from collections.abc import Iterable

import numpy as np

from pgpref import limits
from pgpref.fitting.profile import Floats


def parts_of(joint_logs: Iterable[Floats]) -> tuple[Floats, Floats]:
    """Each observation's log-likelihood and each component's part in it, from their joint log chances."""
    joint = []
    for logs in joint_logs:
        limits.checkpoint()
        joint.append(logs)
    parts = np.array(joint)
    peak, total = parts.max(axis=0), np.zeros(len(joint[0]))
    for part in parts:
        limits.checkpoint()
        # The floor keeps a component alive, and its arithmetic clear of slow subnormal numbers.
        np.exp(np.maximum(part - peak, -200), out=part)
        total += part
    parts /= total
    return peak + np.log(total), parts
