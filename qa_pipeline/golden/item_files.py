"""The JSON Lines files that hold a workspace's own items. Their manifests version the format."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

from pydantic import Field

from qa_pipeline.core.config import Model, validate
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.files import read_text
from qa_pipeline.core.items import Item
from qa_pipeline.core.records import Frozen

_Text = Annotated[str, Field(pattern=r"\S")]


class _Question(Frozen):
    id: _Text
    question: _Text
    answers: tuple[_Text, ...]
    tags: tuple[str, ...] = ()


class _Passage(Frozen):
    title: str = ""
    passage: _Text
    questions: tuple[_Question, ...]


class _Fixture(_Question):
    title: str = ""
    passage: _Text
    clean_passage: _Text
    payload: _Text


def read_items(path: Path) -> list[Item]:
    """A file with one passage and its questions on each line."""
    return [
        Item(
            id=entry.id,
            title=line.title,
            passage=line.passage,
            question=entry.question,
            answers=entry.answers,
            tags=entry.tags,
        )
        for line in _lines(path, _Passage)
        for entry in line.questions
    ]


def read_fixtures(path: Path) -> list[Item]:
    return [Item(group="injection", **dict(line)) for line in _lines(path, _Fixture)]


def format_items(items: Iterable[Item]) -> str:
    passages: dict[tuple[str, str], list[dict[str, object]]] = {}
    for item in items:
        passages.setdefault((item.title, item.passage), []).append(
            {"id": item.id, "question": item.question, "answers": item.answers, "tags": item.tags}
        )
    return "".join(
        json.dumps({"title": title, "passage": passage, "questions": questions}, ensure_ascii=False)
        + "\n"
        for (title, passage), questions in passages.items()
    )


def _lines(path: Path, model: type[Model]) -> Iterator[Model]:
    # Not splitlines(), which also breaks at characters that JSON leaves unescaped.
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        place = f"{path}, line {number}"
        try:
            content = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise QAPipelineError(f"{place}: broken JSON; mend or restore the line") from error
        yield validate(model, content, source=place)
