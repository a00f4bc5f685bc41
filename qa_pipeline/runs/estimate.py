"""What a gate would ask and cost, without asking."""

from qa_pipeline.answering.pricing import estimate_cost
from qa_pipeline.answering.spend import is_paid
from qa_pipeline.core.records import Frozen, Versioned
from qa_pipeline.runs.decision import GoldenSetUsed
from qa_pipeline.runs.gather import design_of, new_requests
from qa_pipeline.runs.plan import Plan


class Estimate(Frozen):
    """One release's new requests. A cost of `None` is unknown, as the release has no price."""

    golden_set: GoldenSetUsed
    release: Versioned
    new_requests: int
    estimated_cost: float | None
    # Whether the cost is money that would be spent, rather than a local model's notional price.
    paid: bool
    # What a sequential gate would add if it went through its whole reserve.
    reserve_requests: int
    reserve_cost: float | None


def estimate(plan: Plan) -> list[Estimate]:
    golden = plan.golden
    reserve = golden.reserve if plan.kind == "comparison" else ()
    if plan.policy.max_questions is not None:
        reserve = reserve[: max(plan.policy.max_questions - design_of(plan).golden_questions, 0)]
    estimates = []
    for (release, first), (_, more) in zip(
        new_requests(plan, golden.asked), new_requests(plan, reserve), strict=True
    ):
        costs = [
            sum(estimate_cost(release.spec, request) or 0.0 for request in requests)
            if release.spec.price or not requests
            else None
            for requests in (first, more)
        ]
        estimates.append(
            Estimate(
                golden_set=GoldenSetUsed.of(golden),
                release=release.versioned,
                new_requests=len(first),
                estimated_cost=costs[0],
                paid=is_paid(release.spec),
                reserve_requests=len(more),
                reserve_cost=costs[1],
            )
        )
    return estimates
