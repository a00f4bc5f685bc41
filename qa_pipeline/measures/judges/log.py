"""The judgement log: one record for each distinct thing that a checker was shown."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Literal, TypeVar

from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.core.files import replacing
from qa_pipeline.core.items import Item
from qa_pipeline.core.records import Frozen, Stored

JUDGEMENTS = "judgements.jsonl"

Answered = tuple[Item, RequestRecord]
T = TypeVar("T")


class Said(Frozen):
    """What a checker said of one thing that it was shown."""

    verdict: Literal["yes", "no", "error"]
    reason: str = ""
    # An NLI model's verdict is yes at or above its threshold, and a custom check's at 1.
    score: float | None = None
    # Whether a judge's no is for a decline, and not for a wrong answer.
    declined: bool = False
    evidence: str | None = None
    # The sentences that the evidence does not support.
    unsupported: tuple[str, ...] = ()
    calls: tuple[RequestRecord, ...] = ()


class Judgement(Said, Stored):
    # A `Task`, or the name of a custom rule.
    task: str
    checker_version: str
    question: str
    answer: str
    gold_answers: tuple[str, ...] = ()
    # The requests in the run's logs that gave this answer.
    request_ids: tuple[str, ...] = ()


class CallUsage(Frozen):
    """`cost` covers reused calls too. It is unknown without a price or without token counts."""

    calls: int
    reused: int
    cost: float | None


def judged_once(
    task: str,
    version: str,
    shown: Iterable[tuple[T, Answered]],
    judge: Callable[[list[T]], Mapping[T, Said]],
) -> list[Judgement]:
    """Judge each distinct thing once, and name the requests that showed it."""
    replies = defaultdict(list)
    for key, reply in shown:
        replies[key].append(reply)
    # Sorted, so that not even the order of the calls tells one release's answers from another's.
    return [
        Judgement(
            task=task,
            checker_version=version,
            question=item.question,
            answer=record.answer or record.decline or "",
            gold_answers=item.answers,
            request_ids=tuple(each.request_id for _, each in replies[key]),
            **dict(said),
        )
        for key, said in judge(sorted(replies, key=str)).items()
        for item, record in replies[key][:1]
    ]


def usage_of(judgements: Iterable[Said]) -> CallUsage:
    calls = {call.request_id: call for each in judgements for call in each.calls}.values()
    costs = [call.cost for call in calls if call.cost is not None or call.outcome != "error"]
    known = [cost for cost in costs if cost is not None]
    cost = sum(known) if len(known) == len(costs) else None
    return CallUsage(calls=len(calls), reused=sum(call.reused for call in calls), cost=cost)


def write_judgements(path: Path, judgements: Iterable[Judgement]) -> None:
    with replacing(path) as file:
        file.writelines(each.model_dump_json().encode() + b"\n" for each in judgements)


def read_judgements(path: Path) -> Iterator[Judgement]:
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            yield Judgement.parse(line, source=f"{path}, line {number}")
