"""Under a tolerance, sampling is one more engine."""

from collections.abc import Callable
from contextlib import suppress

from pgpref import costs
from pgpref.errors import OverBudget
from pgpref.inference.planner import choose
from pgpref.plans import Offer, Plan, T, finished


def exact_or_sampled(
    exact: Callable[[float], T], sampled: Callable[[], Plan[T]], drawn_items: int
) -> tuple[T, bool]:
    """The result of the cheaper, and whether that was sampling, which draws at least so many items.

    `exact` refuses work that would take more than the seconds that it is given.
    """
    least = costs.BRIEF + costs.DRAWN_ITEM * drawn_items

    def surely_cheaper(_: float) -> Plan[T] | None:
        with suppress(OverBudget):
            return finished("exact inference", exact(least))
        return None

    plan = choose(
        [
            Offer(0, surely_cheaper),
            Offer(0, lambda _: sampled()),
            Offer(2 * least, lambda rival: finished("exact inference", exact(rival))),
        ]
    )
    return plan.run(), bool(plan.tolerance)
