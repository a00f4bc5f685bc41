"""People's labels on answers, kept in the workspace's labels/ and reused by every later gate."""

import json
import logging
import uuid
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import AwareDatetime, Field, model_validator

from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.core.contexts import contexts_of
from qa_pipeline.core.files import LineAppender, Stamp, read_bytes, stamp
from qa_pipeline.core.hashing import digest
from qa_pipeline.core.items import Item
from qa_pipeline.core.records import DamagedRecord, Stored, now
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.measures.base import Case
from qa_pipeline.measures.judges.log import Answered, Judgement

REVIEW = "review"
SKIPPED, CONFLICT = "skipped", "conflict"
# `skip` takes nothing back. `undo` withdraws what the same reviewer last said.
Mark = Literal["right", "wrong", "skip", "undo"]

_MERGE_MARKERS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")

logger = logging.getLogger(__name__)


class Label(Stored):
    """What one person said of one answer. It holds no text, so git may have it for any set."""

    format_version: int = 2
    key: str
    mark: Mark
    reviewer: str
    time: AwareDatetime
    # The comparison whose sample drew it. To any other, it is known beforehand.
    review: str = ""
    # The chance that it had of being drawn, where that was recorded.
    probability: float | None = None
    # In format 1 it held its question and answer, which are here as the JSON of a drawn row.
    row: str = Field(default="", exclude=True)

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, stored: Any) -> Any:
        if not isinstance(stored, dict) or stored.get("format_version") != 1:
            return stored
        row = {k: stored[k] for k in ("question", "question_key", "gold_answers") if k in stored}
        row["a"] = {"key": stored.get("key"), "text": stored.get("answer")}
        kept = {key: stored[key] for key in cls.model_fields if key in stored}
        return kept | {"format_version": 2, "row": json.dumps(row)}


class Standing(NamedTuple):
    """The labels that stand for one answer: each reviewer's latest."""

    labels: tuple[Label, ...]
    # The reviews in which it was judged, or else skipped.
    reviews: frozenset[str]

    @property
    def correct(self) -> bool | None:
        """By the majority. None for a tie, and for an answer that was only skipped."""
        lead = sum((each.mark == "right") - (each.mark == "wrong") for each in self.labels)
        return lead > 0 if lead else None

    @property
    def conflict(self) -> bool:
        return {"right", "wrong"} <= {each.mark for each in self.labels}

    @property
    def review(self) -> str:
        """The review for which alone it was labelled, if there is one."""
        return self.labels[0].review if len(self.reviews) == 1 else ""

    @property
    def unsettled(self) -> str | None:
        """Why it is neither right nor wrong."""
        return None if self.correct is not None else CONFLICT if self.conflict else SKIPPED


def label_key(item: Item, reply: RequestRecord | Case) -> str:
    """By content: the question with its conversation, the context and the answer."""
    contexts = sorted(contexts_of(item.passage, reply.retrieved))
    return _key(item, contexts, [reply.answer or reply.decline or ""])[:32]


def question_key(item: Item) -> str:
    return _key(item, [item.passage])[:16]


def _key(item: Item, *parts: Sequence[str]) -> str:
    asked = [*(turn.content for turn in item.history), item.question]
    return digest([[" ".join(text.split()) for text in part] for part in (asked, *parts)])


def new_label_file(workspace: Workspace) -> Path:
    """Each sitting writes a file of its own, so that branches merge without a conflict."""
    return workspace.labels / f"{now():%Y-%m-%d}-{uuid.uuid4().hex[:8]}.jsonl"


def keep_labels(path: Path, labels: Iterable[Label]) -> None:
    if lines := [label.model_dump_json() for label in labels]:
        with LineAppender(path) as file:
            file.append("\n".join(lines))


def read_labels(workspace: Workspace, torn: list[str] | None = None) -> list[Label]:
    """Oldest first. `torn` gains the places of lines that were cut short, as by a crash."""
    found: dict[bytes, Label] = {}  # A line that a merge has doubled counts once.
    for path in sorted(workspace.labels.glob("[!.]*.jsonl")):
        labels, places = _read_file(path, stamp(str(path)))
        found |= labels
        if torn is not None:
            torn += places
    return sorted(found.values(), key=lambda label: label.time)


@lru_cache(maxsize=4096)
def _read_file(path: Path, _: Stamp | None) -> tuple[dict[bytes, Label], list[str]]:
    labels, torn = {}, []
    lines = read_bytes(path).removeprefix(b"\xef\xbb\xbf").split(b"\n")
    for number, written in enumerate(lines, 1):
        line, place = written.strip(b"\0 \t\r"), f"{path}, line {number}"
        try:
            if line and not line.startswith(_MERGE_MARKERS):
                labels[line] = Label.parse(line, source=place)
        except DamagedRecord:
            if line.endswith(b"}") or not line.startswith(b"{"):
                raise
            if number < len(lines):  # A last line with no end may still be being written.
                logger.warning("%s was cut short, and is left out; delete that line", place)
                torn.append(place)
    return labels, torn


def standings(labels: Iterable[Label]) -> dict[str, Standing]:
    """By key, from labels that are oldest first."""
    said: dict[str, dict[str, list[Label]]] = defaultdict(lambda: defaultdict(list))
    for label in labels:
        own = said[label.key][label.reviewer]
        if label.mark == "undo":
            del own[-1:]
        else:
            own.append(label)
    found = {}
    for key, by_reviewer in said.items():
        judged = [[each for each in own if each.mark != "skip"] for own in by_reviewer.values()]
        if kept := list(filter(None, judged)) or list(filter(None, by_reviewer.values())):
            reviews = frozenset(each.review for own in kept for each in own)
            found[key] = Standing(tuple(own[-1] for own in kept), reviews)
    return found


def label_judgements(known: Mapping[str, Standing], replies: Iterable[Answered]) -> list[Judgement]:
    """The labels on these replies, in the form that a run's folder keeps."""
    return [
        Judgement(
            task=REVIEW,
            checker_version=own.review,
            question=item.question,
            answer=reply.answer or "",
            evidence=own.unsettled,
            verdict="error" if own.unsettled else "yes" if own.correct else "no",
            reason="; ".join(f"{e.reviewer} on {e.time:%Y-%m-%d}: {e.mark}" for e in own.labels),
            request_ids=(reply.request_id,),
        )
        for item, reply in replies
        if reply.outcome in ("answered", "abstained") and (own := known.get(label_key(item, reply)))
    ]
