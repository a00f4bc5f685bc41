"""The output contract: the only shape in which an answer leaves."""

import json
from typing import Any

from pydantic import ConfigDict, Field

from qa_pipeline.core.records import Frozen


class Answer(Frozen):
    """An answer to a question about a passage."""

    model_config = ConfigDict(strict=True)

    answer: str | None = Field(description="The answer, or null when the passage has none.")
    evidence_span: str | None = Field(
        description="The part of the passage that supports the answer, copied exactly, or null."
    )


def json_schema() -> dict[str, Any]:
    """Both keys are required and no other is allowed, as strict structured output demands."""
    return Answer.model_json_schema()


def span_reply(span: str | None) -> str:
    """The reply of a model whose answer is its own evidence."""
    return json.dumps({"answer": span, "evidence_span": span}, ensure_ascii=False)
