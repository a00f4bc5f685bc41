"""Which questions one side is asked more than once.

Under `repeats: auto` a seeded sample is asked twice, and the rest only if the sample shows that
a second pass would matter. A gate that noise leaves in doubt then doubles the passes.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np

from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.core.hashing import seeded_rank
from qa_pipeline.core.items import GoldenSet, Item, with_twins
from qa_pipeline.gate.criteria import criteria_for, select, single_look
from qa_pipeline.gate.noise import effective_size, measure_noise, worth_repeating
from qa_pipeline.gate.pairs import Questions
from qa_pipeline.gate.policy import Policy
from qa_pipeline.gate.rounds import MOST_REPEATS, sample_of
from qa_pipeline.gate.slices import items_in
from qa_pipeline.measures.form import gate_form
from qa_pipeline.measures.table import score_table
from qa_pipeline.readers.base import Request
from qa_pipeline.release.spec import ReleaseSpec

NOISE_SAMPLE = 50

Requests = list[tuple[Item, Request]]
# The reply that a side already has to a request.
Lookup = Callable[[Item, Request], RequestRecord | None]


def requests_for(items: Sequence[Item], repeats: int) -> Requests:
    return [(item, Request.of(item, repeat)) for repeat in range(1, repeats + 1) for item in items]


def latency_sample(golden: GoldenSet, policy: Policy) -> frozenset[Request]:
    """The requests that a local reader also answers one at a time: the same for every release."""
    pairs = requests_for(_shuffled(golden)[: policy.latency_sample], policy.most_repeats)
    return frozenset(request for _, request in pairs)


def _shuffled(golden: GoldenSet) -> list[Item]:
    return sorted(golden.items, key=lambda item: seeded_rank(golden.seed, f"latency:{item.id}"))


class Repeats:
    """One side's requests during one run."""

    def __init__(self, golden: GoldenSet, policy: Policy, spec: ReleaseSpec) -> None:
        self._golden, self._policy, self._spec = golden, policy, spec
        # Only a reply shows which questions are in such a slice.
        unknown = any(name.startswith("truncation:") for name in policy.slices.must_pass)
        self._everything = policy.repeats != "auto" or unknown
        self._sample_only = False
        self._sampled: dict[str, Item] = {}
        # How many passes there are, and how many there may be.
        self._passes = self._most = policy.most_repeats

    def adapt(self, *, compared: bool, repeatability: bool, fresh_questions: int) -> None:
        """Fit the gate, which may be able to draw on a reserve of `fresh_questions`."""
        self._everything |= repeatability
        # A repeat averages out only the noise. A fresh question does that and widens the sample.
        self._sample_only = fresh_questions >= len(self._golden.items)
        adapts = self._policy.repeats == "auto" and self._policy.policy != "fixed"
        if compared and adapts and not self._sample_only:
            # A release that is set against itself is both sides.
            self._most = MOST_REPEATS * (1 + repeatability)

    def can_double(self, items: Sequence[Item], lookup: Lookup) -> bool:
        """Whether more passes are allowed, and its replies have not shown that they never vary."""
        if self._passes >= self._most:
            return False
        for item in items:
            if self._everything or item.id in self._twice:
                first, second = (lookup(*pair) for pair in requests_for([item], 2))
                if first is None or second is None:
                    return True
                if _content(first) != _content(second) and not (first.lost or second.lost):
                    return True
        return False

    def double(self) -> None:
        self._everything, self._passes = True, 2 * self._passes

    def at_most(self, items: Sequence[Item], lookup: Lookup) -> Requests:
        """The requests that noise could add to those that are due."""
        further = requests_for(items, self._most) if self.can_double(items, lookup) else []
        if self._everything and not further:
            return []
        due, rest = self.split(items, lookup)
        known = {request for _, request in due}
        return [pair for pair in further if pair[1] not in known] or rest

    def note(self, items: Iterable[Item]) -> None:
        """These are being asked. Replies that other runs left in the store decide nothing."""
        self._sampled |= self._in_sample(items)

    def split(self, items: Sequence[Item], lookup: Lookup) -> tuple[Requests, Requests]:
        """The requests that are due for `items`, and those that the sample may yet call for."""
        every = requests_for(items, self._passes)
        if self._everything:
            return every, []
        noisy = False if self._sample_only else self._is_noisy(items, lookup)
        if noisy:
            return every, []
        due = [pair for pair in every if pair[1].repeat == 1 or pair[0].id in self._twice]
        rest = [pair for pair in every[len(items) :] if pair[0].id not in self._twice]
        return due, rest if noisy is None else []

    @cached_property
    def _twice(self) -> frozenset[str]:
        """The sample, and the questions on which a single changed answer can turn a rule."""
        golden, slices = self._golden, self._policy.slices
        order = _shuffled(golden)
        timed = order[: self._policy.latency_sample] if self._spec.local else []
        fixtures = [item for item in order if item.group == "injection"]
        judged = {item.id for item in sample_of(golden)}
        chosen = [*timed, *fixtures, *[i for i in order if i.id in judged][:NOISE_SAMPLE]]
        chosen += _heaviest([item for item in order if item.id in judged])
        for members in items_in(order, slices.blocking).values():
            chosen += members[:NOISE_SAMPLE]
        for members in items_in((*golden.items, *golden.reserve), slices.must_pass).values():
            chosen += members
        return frozenset(item.id for item in with_twins(chosen))

    def _in_sample(self, items: Iterable[Item]) -> dict[str, Item]:
        return {} if self._everything else {i.id: i for i in items if i.id in self._twice}

    def _is_noisy(self, items: Sequence[Item], lookup: Lookup) -> bool | None:
        """None until the sample has been answered."""
        sample, records = [], []
        for item in (self._sampled | self._in_sample(items)).values():
            first, second = (lookup(*pair) for pair in requests_for([item], 2))
            if first is None or second is None:
                return None
            # A lost call says nothing of the release, and the fixtures are all repeated anyway.
            if item.group != "injection" and not (first.lost or second.lost):
                sample.append(item)
                records += [first, second]
        pairs = list(zip(records[::2], records[1::2], strict=True))
        # The limits on failures are so tight that any which comes and goes may turn a rule.
        if any(_failed(first) != _failed(second) for first, second in pairs):
            return True
        changed = any(_content(first) != _content(second) for first, second in pairs)
        return changed and self._moves_a_rule(sample, records)

    def _moves_a_rule(self, sample: Sequence[Item], records: Sequence[RequestRecord]) -> bool:
        golden, policy = self._golden, self._policy
        sentences, has = gate_form(golden.items, sample, [records])
        criteria = criteria_for(policy, select(policy, sentences=sentences, has=has))
        # Only a model, a person or the user's code could say whether these changes matter.
        if any(each.measure.task for each in criteria.values()):
            return True
        measures = (each.measure for each in criteria.values())
        scores = score_table(measures, sample, records, f1_unit=golden.f1_unit, release=self._spec)
        noise = measure_noise(Questions.of(scores), criteria)
        share = _size(sample) / _size(item for item in golden.items if item.group != "injection")
        reach = single_look(policy) * math.sqrt(share)
        return noise is not None and any(
            # A floor, or a slice with a margin of its own, may turn on a single answer.
            worth_repeating(
                reach * deviation,
                margin=0 if each.floor is not None or policy.slices.blocking else each.margin or 0,
            )
            for name, deviation in noise.deviation.items()
            if (each := criteria.get(name))
        )


def _heaviest(items: Sequence[Item]) -> list[Item]:
    """Of those that count for more than twice the average, which a random sample may miss."""
    total = sum(item.weight for item in items)
    heavy = (item for item in items if item.weight * len(items) > 2 * total)
    return sorted(heavy, key=lambda item: -item.weight)[:NOISE_SAMPLE]


def _size(items: Iterable[Item]) -> float:
    return effective_size(np.array([item.weight for item in items], dtype=np.float64))


def _failed(record: RequestRecord) -> bool:
    return record.outcome in ("error", "schema_failure")


def _content(record: RequestRecord) -> tuple[object, ...]:
    return record.outcome, record.answer, record.evidence_span, record.retrieved, record.citations
