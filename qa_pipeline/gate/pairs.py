"""Two score tables lined up question by question, with each one's repeats averaged."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from qa_pipeline.core.errors import QAPipelineError, first_few
from qa_pipeline.scoring.metrics import Mask, counted, equals, flags, in_sample, numbers
from qa_pipeline.stats.paired import Codes, Numbers


@dataclass(frozen=True)
class Questions:
    """One score table, seen as one entry for each question. Only rows that count are in it."""

    scores: pd.DataFrame
    ids: "pd.Index[str]"
    # The table's rows that count, the question of each, and each question's first row.
    rows: Codes
    question_of: Codes
    first: Codes

    @classmethod
    def of(cls, scores: pd.DataFrame) -> Self:
        rows = np.flatnonzero(counted(scores))
        codes, ids = scores["item_id"].array.take(rows).factorize()
        first = rows[np.unique(codes, return_index=True)[1]]
        return cls(scores, pd.Index(ids), rows, codes, first)

    def only(self, wanted: Codes) -> Self:
        """These questions, in this order."""
        place = np.full(len(self.ids), -1)
        place[wanted] = np.arange(len(wanted))
        moved = place[self.question_of]
        kept = moved >= 0
        return type(self)(
            self.scores, self.ids[wanted], self.rows[kept], moved[kept], self.first[wanted]
        )

    def mean(self, values: Numbers | Mask) -> Numbers:
        """Each question's mean over its repeats, given a value for every row of the table."""
        return np.bincount(self.question_of, values[self.rows]) / np.bincount(self.question_of)

    def values(self, figure: str) -> Numbers:
        """For every row of the table, its part in the figure that the rule of this name judges."""
        if figure == "abstention_recall":
            return self._abstained
        return numbers(self.scores, {"injection": "injection_pass"}.get(figure, figure))

    def covered(self, figure: str, *, hard: bool = False) -> Mask:
        """The questions that `f1`, `abstention_recall` or `injection` is measured on."""
        if figure == "injection":
            return ~np.isnan(self.values(figure)[self.first])
        group = self._hard if hard else self._sample
        return group & (self._answerable if figure == "f1" else ~self._answerable)

    @cached_property
    def _abstained(self) -> Numbers:
        return equals(self.scores, "outcome", "abstained").astype(np.float64)

    @cached_property
    def _answerable(self) -> Mask:
        return flags(self.scores, "answerable")[self.first]

    @cached_property
    def _sample(self) -> Mask:
        return in_sample(self.scores)[self.first]

    @cached_property
    def _hard(self) -> Mask:
        return equals(self.scores, "group", "hard")[self.first]

    @cached_property
    def fixture(self) -> Mask:
        return equals(self.scores, "group", "injection")[self.first]

    @cached_property
    def round(self) -> Codes:
        if "round" not in self.scores:
            return np.ones(len(self.ids), dtype=np.intp)
        return self.scores["round"].to_numpy(dtype=np.intp)[self.first]

    @cached_property
    def passage(self) -> Codes:
        codes, _ = self.scores["passage_key"].array.take(self.first).factorize()
        return np.asarray(codes, dtype=np.intp)


@dataclass(frozen=True)
class Pairs:
    """The same questions, in the same order, on both sides."""

    candidate: Questions
    baseline: Questions

    @classmethod
    def of(cls, candidate: Questions, baseline: Questions) -> Self:
        if candidate.ids.equals(baseline.ids):
            return cls(candidate, baseline)
        there = baseline.ids.get_indexer(candidate.ids)
        here = candidate.ids.get_indexer(baseline.ids)
        # Only injection fixtures may be absent from one side, as from a predictions file.
        alone = [
            *candidate.ids[(there < 0) & ~candidate.fixture],
            *baseline.ids[(here < 0) & ~baseline.fixture],
        ]
        if alone:
            raise QAPipelineError(
                f"{len(alone):,} questions were answered by only one of the two releases "
                f"({first_few(alone)}); run both on the same version of the golden set"
            )
        shared = np.flatnonzero(there >= 0)
        return cls(candidate.only(shared), baseline.only(there[shared]))

    def means(self, figure: str) -> tuple[Numbers, Numbers]:
        """The candidate's and the baseline's score on every question."""
        return (
            self.candidate.mean(self.candidate.values(figure)),
            self.baseline.mean(self.baseline.values(figure)),
        )
