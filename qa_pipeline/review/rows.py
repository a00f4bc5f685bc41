"""The rows that people label: a question with one answer or two. Nothing says whose they are.

A label has only its answer's key. The row's text is kept like its golden set's: in git for a shared
set, and outside it for a private one.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Self

from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.core.contexts import Retrieved
from qa_pipeline.core.files import read_bytes, write_whole
from qa_pipeline.core.items import Item
from qa_pipeline.core.records import Frozen, Stored, now
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.measures.labels import label_key, question_key

DECLINED, FAILED = "(declined to answer)", "(no answer: the request failed)"
UNANSWERABLE = "(none: declining is right)"


class Answer(Frozen):
    """A request that failed has no key, and takes no label. A decline has no text."""

    key: str | None
    text: str | None
    # A decline's own words. People read them, as the rule that found it a decline may be wrong.
    decline: str | None = None

    @classmethod
    def of(cls, item: Item, reply: RequestRecord) -> Self:
        if reply.outcome not in ("answered", "abstained"):
            return cls(key=None, text=None)
        return cls(key=label_key(item, reply), text=reply.answer, decline=reply.decline)

    @property
    def shown(self) -> str:
        return FAILED if self.key is None else self.text or self.decline or DECLINED


class DrawnRow(Frozen):
    """All that it takes to label a row."""

    review: str = ""
    id: str = ""
    question: str
    # By which a right answer can become the question's gold answer.
    question_key: str = ""
    gold_answers: tuple[str, ...] = ()
    a: Answer
    b: Answer | None = None
    # The chance that it had of being drawn, where that was recorded.
    probability: float | None = None
    # Whether its text must stay out of git.
    private: bool = False

    @property
    def answers(self) -> dict[str, Answer]:
        return {"a": self.a, "b": self.b} if self.b else {"a": self.a}

    @property
    def keys(self) -> dict[str, str]:
        """By side, those of the answers that take a label."""
        return {side: answer.key for side, answer in self.answers.items() if answer.key}


@dataclass(frozen=True)
class Row:
    """Of two sides, which is `a` is random. `review` names the comparison that drew the row."""

    item: Item
    a: RequestRecord
    b: RequestRecord | None = None
    _: KW_ONLY
    review: str = ""
    private: bool
    # Why the page shows it.
    note: str = ""

    @property
    def replies(self) -> list[RequestRecord]:
        return [self.a, self.b] if self.b else [self.a]

    @cached_property
    def answers(self) -> list[Answer]:
        return [Answer.of(self.item, reply) for reply in self.replies]

    @cached_property
    def sources(self) -> list[Retrieved]:
        """Both sides' as one list, since how many a side finds, or in what order, could tell."""
        found = [each for reply in self.replies for each in reply.retrieved or ()]
        found.append(Retrieved(id=self.item.passage and self.item.title, text=self.item.passage))
        names = {e.text.strip(): e.id for e in sorted(found, key=lambda e: e.id) if e.text.strip()}
        bare = {each.id for each in found} - {"", *names.values()}
        pairs = sorted(
            [*((id_, text) for text, id_ in names.items()), *((id_, "") for id_ in bare)]
        )
        return [Retrieved(id=id_, text=text) for id_, text in pairs]

    @cached_property
    def drawn(self) -> DrawnRow:
        return DrawnRow(
            review=self.review,
            id=self.item.id,
            question=self.item.question,
            question_key=question_key(self.item),
            gold_answers=self.item.answers,
            a=self.answers[0],
            b=self.answers[1] if self.b else None,
            private=self.private,
        )


class Draw(Stored):
    """The rows of one sheet, or of one sitting at the page."""

    time: datetime
    # The gate that its labels are for, where that is known.
    command: str
    rows: tuple[DrawnRow, ...]


def keep_draw(
    workspace: Workspace, rows: Sequence[DrawnRow], *, name: str, command: str = ""
) -> Path | None:
    """`name` is new for each draw, so that two branches never conflict over it."""
    if not rows:
        return None
    path = _folder(workspace, private=any(row.private for row in rows)) / f"{name}.json"
    draw = Draw(time=now(), command=command, rows=tuple(rows))
    write_whole(path, draw.model_dump_json(indent=1) + "\n")
    return path


def read_draws(workspace: Workspace) -> list[Draw]:
    """Latest first."""
    folders = (_folder(workspace, private=private) for private in (False, True))
    paths = (path for folder in folders for path in folder.glob("[!.]*.json"))
    draws = (Draw.parse(read_bytes(path), source=str(path)) for path in paths)
    return sorted(draws, key=lambda draw: draw.time, reverse=True)


def _folder(workspace: Workspace, *, private: bool) -> Path:
    return (workspace.state if private else workspace.labels) / "draws"
