"""What a gate would ask and cost, without asking."""

from collections.abc import Sequence
from typing import Self

from qa_pipeline.answering.spend import estimate_cost, is_paid
from qa_pipeline.core.records import Frozen, Versioned
from qa_pipeline.readers.base import Request
from qa_pipeline.release.spec import Release
from qa_pipeline.runs.decision import GoldenSetUsed
from qa_pipeline.runs.plan import Plan, design_of
from qa_pipeline.runs.sides.kinds import LiveSide


class Estimate(Frozen):
    """One release's new requests. A cost of `None` is unknown, as the release has no price."""

    golden_set: GoldenSetUsed
    release: Versioned
    new_requests: int
    estimated_cost: float | None
    # Whether the cost is money that would be spent, rather than a local model's notional price.
    paid: bool
    # What a gate in doubt would add if it went through its whole reserve.
    reserve_requests: int
    reserve_cost: float | None
    # What `repeats: auto` would add if the release turned out to be noisy.
    repeat_requests: int = 0
    repeat_cost: float | None = 0.0
    # What it would ask again, to learn whether its stored replies still hold.
    recheck_requests: int = 0
    recheck_cost: float | None = 0.0


class Totals(Frozen):
    """Over all releases and sets. Costs are of paid releases; `None` is unknown."""

    new_requests: int
    estimated_cost: float | None
    most_requests: int
    most_cost: float | None

    @classmethod
    def of(cls, estimates: Sequence[Estimate]) -> Self:
        paid = [each for each in estimates if each.paid]
        costs = ((e.estimated_cost, e.reserve_cost, e.repeat_cost, e.recheck_cost) for e in paid)
        return cls(
            new_requests=sum(each.new_requests for each in estimates),
            estimated_cost=_sum([each.estimated_cost for each in paid]),
            most_requests=sum(
                each.new_requests
                + each.reserve_requests
                + each.repeat_requests
                + each.recheck_requests
                for each in estimates
            ),
            most_cost=_sum([cost for own in costs for cost in own]),
        )


def estimate(plan: Plan) -> list[Estimate]:
    golden, design = plan.golden, design_of(plan)
    reserve = golden.reserve if design.tracks else ()
    if plan.policy.max_questions is not None:
        reserve = reserve[: max(plan.policy.max_questions - design.golden_questions, 0)]
    estimates = []
    for side in dict.fromkeys(plan.sides.values()):
        if not (release := side.subject.release):
            continue
        first = side.unasked(golden.asked)
        more = again = rechecked = list[Request]()
        if isinstance(side, LiveSide):
            # As a bound. To look a large reserve up in the store would slow every gate.
            more = [request for _, request in side.requests(reserve)[0]]
            again = side.unasked_if_noisy((*golden.asked, *reserve))
            rechecked = side.to_recheck(golden.asked)
        estimates.append(
            Estimate(
                golden_set=GoldenSetUsed.of(golden),
                release=release.versioned,
                new_requests=len(first),
                estimated_cost=_cost(release, first),
                paid=is_paid(release.spec),
                reserve_requests=len(more),
                reserve_cost=_cost(release, more),
                repeat_requests=len(again),
                repeat_cost=_cost(release, again),
                recheck_requests=len(rechecked),
                recheck_cost=_cost(release, rechecked),
            )
        )
    return estimates


def _sum(costs: Sequence[float | None]) -> float | None:
    return None if None in costs else sum(cost or 0.0 for cost in costs)


def _cost(release: Release, requests: Sequence[Request]) -> float | None:
    if requests and not release.spec.price:
        return None
    return sum(estimate_cost(release.spec, request) or 0.0 for request in requests)
