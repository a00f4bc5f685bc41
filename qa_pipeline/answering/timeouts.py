"""Telling a release's own timeouts from an outage's."""

from collections.abc import Sequence
from itertools import groupby

from qa_pipeline.answering.engine import Reply
from qa_pipeline.readers.base import OUTAGE_REQUESTS


def recurring_timeouts(replies: Sequence[Reply | None], *, concurrency: int) -> list[int]:
    """The positions of the timeouts that recur while the release answers other requests.

    `replies` are in the order of asking, with `None` for a request that never ended. An outage is
    one stretch of lost requests; a release's own timeouts are scattered, or hit one request again.
    """
    stretches = [
        [position for position, _ in stretch]
        for lost, stretch in groupby(enumerate(replies), lambda each: not each[1] or each[1].lost)
        if lost
    ]
    in_outage: set[int] = set()
    for stretch in stretches:
        if len(stretch) >= OUTAGE_REQUESTS or any(replies[each] is None for each in stretch):
            # The calls that were under way when it began were lost among others that had ended.
            in_outage.update(range(stretch[0] - concurrency, stretch[-1] + 1))
    timeouts = {
        position: reply.timeouts
        for position, reply in enumerate(replies)
        if reply and reply.lost and reply.timed_out and position not in in_outage
    }
    scattered = sum(any(each in timeouts for each in stretch) for stretch in stretches) > 1
    return [position for position, count in timeouts.items() if scattered or count > 1]
