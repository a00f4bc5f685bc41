"""One of a team's own checks. It reads its results from the judgement log."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from qa_pipeline.judging.check_spec import CUSTOM, CheckSpec
from qa_pipeline.measures.base import Case, Score, Traits


@dataclass(frozen=True)
class Custom:
    name: str
    spec: CheckSpec

    version = 1

    @property
    def title(self) -> str:
        return f"Check: {self.name.removeprefix(CUSTOM)}"

    @cached_property
    def traits(self) -> Traits:
        tagged = f' to a question with the tag "{self.spec.tag}"' if self.spec.tag else ""
        return Traits(
            floor=100.0,
            task=self.name,
            asks_model=self.spec.rubric is not None,
            wording="the score was {rate}%, and {failed:,} of {replies:,} replies fell short",
            absent=f"not available: the candidate gave no answer{tagged}",
        )

    def score(self, cases: Sequence[Case]) -> list[Score | None]:
        return [self._one(case) for case in cases]

    def _one(self, case: Case) -> Score | None:
        if found := case.judgements.get(self.name):
            short = f"{self.spec.function} gave {found.score:g}" if found.verdict == "no" else ""
            return Score(found.score, found.reason or short)
        if case.answer is not None and self.spec.covers(case.item):
            return Score(None, "the check was not run on this answer")
        return None
