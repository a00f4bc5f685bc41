"""The week's requests that people review, and their sheet."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import chain, zip_longest
from pathlib import Path

import pandas as pd

from qa_pipeline.core.hashing import seeded_rank, version_of
from qa_pipeline.core.items import COMPLAINT, as_messages
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.golden.importing import PRODUCTION_TAG
from qa_pipeline.golden.sources.sheets import fits
from qa_pipeline.production.daily import TURNED_AWAY, summarise
from qa_pipeline.production.days import Traffic
from qa_pipeline.production.log import ServiceFolders
from qa_pipeline.review import sheet
from qa_pipeline.review.rows import Row

LOW_SCORE = "low score"
# A score is low where it is this far under its measure's mean of the day.
LOW = 0.25
_NOTES = {COMPLAINT: "The user complained. ", LOW_SCORE: "It got a low score. "}


@dataclass(frozen=True)
class ReviewSample:
    rows: tuple[Row, ...]
    # Why each was drawn: for a complaint, for a low score, or for its outcome.
    reasons: tuple[str, ...]
    # The week's requests, by those reasons.
    requests: dict[str, int]

    def table(self) -> pd.DataFrame:
        """One row a request, without text. `stands_for` weighs it back to the week's traffic."""
        drawn = Counter(self.reasons)
        rows = [
            (row.item.id, row.a.outcome, reason, self.requests[reason] / drawn[reason])
            for row, reason in zip(self.rows, self.reasons, strict=True)
        ]
        types = {"request_id": "str", "outcome": "str", "reason": "str", "stands_for": "float64"}
        return pd.DataFrame(rows, columns=list(types)).astype(types)


def draw_sample(traffic: Traffic, first_day: date) -> ReviewSample:
    """Of seven days: up to half complaints, a quarter low scores, and then each kind in turn.

    A question that was asked of one passage many times is drawn at most once.
    """
    size, seed = traffic.policy.monitoring.review_size, traffic.policy.monitoring.review_seed
    strata: dict[str, dict[str, Row]] = {COMPLAINT: {}, LOW_SCORE: {}}
    requests: Counter[str] = Counter()
    for day in (first_day + timedelta(offset) for offset in range(7)):
        table, sampled = traffic.table(day), traffic.sampled(day)
        table = table[~table["outcome"].isin(TURNED_AWAY)]
        scores = table.filter(like="@")
        is_low = (scores < scores.mean() - LOW).any(axis="columns")
        reasons = table["outcome"].mask(is_low, LOW_SCORE).mask(table["complaint"], COMPLAINT)
        requests.update(reasons)
        # Outside its sample, a team's own declines pass for answers.
        declines = summarise(day, table).total.abstained
        unread = declines - sum(table["outcome"] == "abstained")
        requests.update(abstained=unread, answered=-unread)
        for id_, reason in zip(table["request_id"], reasons, strict=True):
            if (row := sampled.get(id_)) and _fits_a_sheet(row):
                rank = seeded_rank(seed, f"{row.a.passage_sha256}:{row.item.question}")
                tags = (PRODUCTION_TAG, COMPLAINT) if reason == COMPLAINT else (PRODUCTION_TAG,)
                note = f"{row.a.time:%Y-%m-%d %H:%M %Z}, build {row.a.release_version}."
                item, note = replace(row.item, tags=tags), _NOTES.get(reason, "") + note
                tagged = replace(row, item=item, note=note)
                strata.setdefault(reason, {}).setdefault(rank, tagged)

    # The rarer kind has the first claim on a question that was of two.
    kinds = sorted(strata, key=lambda kind: (kind in (COMPLAINT, LOW_SCORE), requests[kind]))
    queues = {kind: [(rank, kind) for rank in sorted(strata[kind])] for kind in kinds}
    first = [*queues[COMPLAINT][: -(-size // 2)], *queues[LOW_SCORE][: size // 4]]
    rest = ([each for each in queue if each not in first] for queue in queues.values())
    drawn: dict[str, str] = {}
    for rank, kind in filter(None, chain(first, *zip_longest(*rest))):
        if len(drawn) < size:
            drawn.setdefault(rank, kind)
    rows = tuple(strata[kind][rank] for rank, kind in drawn.items())
    return ReviewSample(rows, tuple(drawn.values()), dict(+requests))


def _fits_a_sheet(row: Row) -> bool:
    history = json.dumps(as_messages(row.item.history), ensure_ascii=False)
    return all(map(fits, (row.item.question, row.item.passage, history)))


def write_sheet(workspace: Workspace, rows: Sequence[Row]) -> Path:
    """One sample has one name, and an existing sheet is left alone: it may hold someone's work."""
    oldest = min(row.a.time for row in rows).date()
    sample = version_of([row.item.id for row in rows])[:8]
    path = ServiceFolders(workspace).reviews / f"{oldest}-{sample}.xlsx"
    if not path.exists():
        sheet.write_sheet(path, sheet.PRODUCTION, rows)
    return path
