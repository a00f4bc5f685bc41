"""Generating a golden set, or bringing one up to date with its documents."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from qa_pipeline.answering.collect import Progress, no_progress
from qa_pipeline.answering.spend import SpendCap, estimate_cost, is_paid
from qa_pipeline.core.errors import QAPipelineError, first_few
from qa_pipeline.core.items import Item
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.gate.policy import load_policy
from qa_pipeline.generation import checks, drafts
from qa_pipeline.generation.models import READING, Models
from qa_pipeline.generation.passages import Passages
from qa_pipeline.generation.sheet import verdict
from qa_pipeline.generation.writing import Writing
from qa_pipeline.golden import catalog
from qa_pipeline.golden.corpus import Corpus, Document
from qa_pipeline.golden.importing import Built, Settings, save_generated
from qa_pipeline.golden.selection import SourceItems
from qa_pipeline.measures.labels import read_labels, standings
from qa_pipeline.readers.base import Request

_SIZE = 400
# What an estimate assumes, for each question that is kept.
_DRAFTS, _LOCAL_DRAFTS, _READINGS = 4, 14, 10
_FOR_MORE = "add documents with more prose, or name a stronger model with --writer"


@dataclass(frozen=True)
class Estimate:
    kept: int
    new_questions: int
    new_requests: int
    estimated_cost: float | None
    max_spend: float | None


@dataclass(frozen=True)
class Outcome:
    built: Built
    items: list[Item]
    # How many of them the set had before.
    kept: int
    dropped: Counter[str]
    warnings: tuple[str, ...]


class Generation:
    """`size` and `seed` are by default what the set has."""

    def __init__(
        self,
        workspace: Workspace,
        name: str,
        corpus: Corpus,
        *,
        size: int | None = None,
        writer: str | None = None,
        seed: int | None = None,
    ) -> None:
        self._workspace, self._name, self._corpus = workspace, name, corpus
        exists = catalog.manifest_path(workspace, name).exists()
        recipe = catalog.read_manifest_file(workspace, name).recipe if exists else None
        self._before = catalog.gather(workspace, recipe) if recipe else SourceItems(source=())
        self._size = size or (recipe.generated.size if recipe and recipe.generated else _SIZE)
        self._seed = seed if seed is not None else recipe.seed if recipe else 0
        self._limit = load_policy(workspace.policy_file).max_spend
        self._models = Models(workspace, writer, SpendCap(self._limit))
        self._labels, self._passages = standings(read_labels(workspace)), Passages(corpus.documents)
        self._is_new, self._changed = not recipe, not recipe or recipe.corpus != corpus.version

    def estimate(self) -> Estimate:
        """It counts on no stored reply, and on documents that are long enough."""
        kept = len(self._standing(Counter()))
        new, spec = self._size - kept, self._models.writer.spec
        writings = new * (_DRAFTS if self._models.capable else _LOCAL_DRAFTS)
        readings = new * _READINGS + kept * checks.RIVALS * self._changed
        cost: float | None = None if is_paid(spec) and not spec.price else 0.0
        if is_paid(spec) and spec.price and (some := self._passages.all[:200]):
            each = fmean(estimate_cost(spec, Request(one.text, READING)) or 0 for one in some)
            cost = (writings + readings) * each
        return Estimate(kept, new, writings + readings, cost, self._limit)

    def run(self, progress: Progress = no_progress) -> Outcome:
        """The set changes only at the end. Until then the replies are stored, so a run resumes."""
        writing = Writing(
            corpus=self._passages,
            models=self._models,
            seed=self._seed,
            is_rejected=lambda item: verdict(item, self._labels) is False,
            others=[*self._before.source, *self._before.additions],
        )

        def report(model: str, done: int, total: int) -> None:
            if total:
                progress(f"{model}, with {len(writing.items):,} questions so far", done, total)

        self._models.progress = report
        standing = self._standing(writing.dropped)
        writing.items = writing.with_one_answer(standing) if self._changed else standing
        kept = len(writing.items)
        writing.fill(self._size)
        if not (items := writing.items):
            causes = ", ".join(f"{n:,} {cause}" for cause, n in writing.dropped.most_common(3))
            raise QAPipelineError(f"no question passed ({causes or 'no facts found'}); {_FOR_MORE}")
        about = f"Model-written, by {self._models.writer.spec.model}" if self._is_new else None
        settings = Settings(corpus=self._corpus, seed=self._seed, description=about)
        built = save_generated(self._workspace, self._name, items, settings, size=self._size)
        warnings = [*built.warnings, coverage_problem(items, self._corpus.documents)]
        if len(items) < self._size:
            warnings.append(f"only {len(items):,} of {self._size:,} questions passed; {_FOR_MORE}")
        if not self._models.capable:
            warnings.append(
                "a local model's questions are easier than people's, and can pass a release that "
                "theirs would stop; import some of your own, or name a stronger model with --writer"
            )
        if ids := {each.document for each in self._passages.all if drafts.is_instruction(each)}:
            warnings.append(f"passages that instruct a model are skipped: {first_few(sorted(ids))}")
        return Outcome(built, items, kept, writing.dropped, tuple(filter(None, warnings)))

    def _standing(self, dropped: Counter[str]) -> list[Item]:
        """The earlier questions whose evidence stands, even in a document that was renamed."""
        standing = []
        for item in self._before.generated:
            holders = [self._passages.quotes.holders(quote) for quote in item.reference_contexts]
            if verdict(item, self._labels) is False:
                dropped["rejected by a person"] += 1
            elif not all(holders):
                dropped["whose evidence is gone"] += 1
            else:
                ids = tuple(dict.fromkeys(id_ for own in holders for id_ in own))
                standing.append(replace(item, relevant_ids=ids) if self._changed else item)
        return standing[: self._size]


def coverage_problem(items: Sequence[Item], documents: Sequence[Document]) -> str | None:
    covered = {id_ for item in items for id_ in item.relevant_ids}
    if not items or not (left := [each.id for each in documents if each.id not in covered]):
        return None
    return f"{len(left):,} of {len(documents):,} documents have no question: {first_few(left)}"
