"""Served requests, written to a workspace's log on any day."""

import json
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, time

from qa_pipeline.answering.engine import Reply, make_record
from qa_pipeline.gate.policy import Policy
from qa_pipeline.production.daily import summarise
from qa_pipeline.production.days import Traffic
from qa_pipeline.production.log import RequestLog
from qa_pipeline.readers.base import Attempt, Failure, Request
from tests.support.serving import PASSAGE, QUESTION, endpoint_release

# Nothing calls it: these records are made from attempts that are written here.
RELEASE = endpoint_release("http://model.invalid/v1")


def traffic_of(workspace, **monitoring):
    return Traffic(workspace, Policy(monitoring=monitoring))


def metrics_of(traffic, day):
    return summarise(day, traffic.table(day))


def attempt(outcome, *, answer="7:40", tokens=(100, 10)):
    if outcome in ("transport", "release"):
        return Attempt(failure=Failure(kind=outcome, code="failed", message="it failed"))
    said = None if outcome == "abstained" else answer
    text = json.dumps({"answer": said, "evidence_span": None})
    return Attempt(
        text="{}" if outcome == "schema_failure" else text,
        input_tokens=tokens[0],
        output_tokens=tokens[1],
    )


def log_request(
    log,
    day,
    *attempts,
    passage=PASSAGE,
    question=QUESTION,
    latency_ms=50.0,
    release=RELEASE,
    store_text=True,
):
    reply = Reply(attempts=attempts, time=datetime.combine(day, time(12), UTC))
    record = make_record(release, Request(passage, question), reply, latency_ms=latency_ms)
    log.write(record, passage, store_text=store_text)
    return record


def log_day(workspace, day, counts, *, tokens=(100, 10), **options):
    """`counts` is by outcome, with `transport` and `release` for the two kinds of error."""
    with closing(RequestLog(workspace)) as log:
        return [
            log_request(
                log,
                day,
                attempt(outcome, tokens=tokens),
                **{"question": f"{QUESTION} ({day}, {outcome} {number})"} | options,
            )
            for outcome, count in counts.items()
            for number in range(count)
        ]


def refuse(workspace, day, counts):
    """`counts` is by HTTP status."""
    log = RequestLog(workspace)
    for status in Counter(counts).elements():
        log.refuse(status, datetime.combine(day, time(12), UTC))
    log.save_refusals()
