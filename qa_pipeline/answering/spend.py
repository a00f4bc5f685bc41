"""Holding a run to `max_spend`."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from qa_pipeline.answering.engine import Reply
from qa_pipeline.answering.pricing import billed, cost_of, estimate_cost
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.readers.base import Request
from qa_pipeline.release.spec import Release, ReleaseSpec


class SpendCapReached(QAPipelineError):
    pass


def is_paid(spec: ReleaseSpec) -> bool:
    """Whether asking spends money. A local model's price only serves comparisons."""
    paid = spec.reader_type.paid
    return spec.price is not None if paid == "if_priced" else paid != "never"


class SpendCap:
    """What one run has spent, over all of its releases. `None` is no limit."""

    def __init__(self, limit: float | None) -> None:
        self.limit = limit
        self.spent = 0.0

    def check(self, needs: Sequence[tuple[Release, Sequence[Request]]]) -> None:
        """Refuse requests that are not expected to fit, before any of them is paid for."""
        if self.limit is None:
            return
        expected, count = 0.0, 0
        for release, requests in needs:
            if not requests or not is_paid(release.spec):
                continue
            if release.spec.price is None:
                raise QAPipelineError(
                    f'gate.yaml sets max_spend, but "{release.name}" has no price, so its cost is '
                    "unknown; add a price to the release"
                )
            count += len(requests)
            expected += sum(estimate_cost(release.spec, request) or 0 for request in requests)
        if count and self.spent + expected > self.limit:
            raise SpendCapReached(
                f"{count:,} new requests would cost about {expected:.4g}, and max_spend leaves "
                f"{self.limit - self.spent:.4g}; raise max_spend in gate.yaml"
            )


class Meter:
    """Lets one release's requests through while the cap has room for all that are under way."""

    def __init__(self, cap: SpendCap, spec: ReleaseSpec) -> None:
        self._cap, self._spec = cap, spec
        self._under_way = 0
        self._reserved = 0.0
        self._dearest: float | None = None
        self._settled = asyncio.Event()

    async def run(self, request: Request, call: Callable[[], Awaitable[Reply]]) -> Reply:
        cap = self._cap
        if not is_paid(self._spec):
            return await call()
        estimate = estimate_cost(self._spec, request) or 0.0
        reserved = 0.0 if cap.limit is None else await self._room(estimate, cap.limit)
        self._under_way += 1
        self._reserved += reserved
        try:
            reply = await call()
            cost = cost_of(self._spec.price, reply.attempts)
            if cost is None:  # Unknown is not free.
                cost = estimate * len(billed(reply.attempts))
            cap.spent += cost
            if cost or not reply.last.failure:
                self._dearest = max(self._dearest or 0.0, cost)
            return reply
        finally:
            self._under_way -= 1
            self._reserved -= reserved
            self._settled.set()

    async def _room(self, estimate: float, limit: float) -> float:
        while True:
            expected = max(estimate, self._dearest or 0.0)
            left = limit - self._cap.spent
            if not self._under_way:
                if expected > left:
                    raise SpendCapReached(
                        f"stopped after spending {self._cap.spent:.4g} of max_spend's {limit:g}; "
                        "the replies are kept, so raise it in gate.yaml or run the command again"
                    )
                return 2 * expected
            # The first request goes alone, to learn the real cost. Any may need its retry.
            if self._dearest is not None and self._reserved + 2 * expected <= left:
                return 2 * expected
            self._settled.clear()
            await self._settled.wait()
