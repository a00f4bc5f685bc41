"""Several releases on one golden set, ranked only as far as its questions can tell them apart."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from qa_pipeline.answering.collect import Progress, no_progress
from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.answering.spend import SpendCap
from qa_pipeline.core.errors import QAPipelineError, first_few
from qa_pipeline.core.items import GoldenSet
from qa_pipeline.core.limits import exceeds, share
from qa_pipeline.core.records import Frozen, Stored, now
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.gate.cautions import too_few_passages
from qa_pipeline.gate.comparison import compare
from qa_pipeline.gate.criteria import criteria_for, select
from qa_pipeline.gate.pairs import Questions
from qa_pipeline.gate.policy import Policy, RepeatCount
from qa_pipeline.gate.records import Selection
from qa_pipeline.gate.rounds import plan_rounds
from qa_pipeline.gate.stats.intervals import bootstrap_interval, estimate, holm, score_interval
from qa_pipeline.gate.verdict import decide
from qa_pipeline.golden.catalog import load_golden_set
from qa_pipeline.golden.manifest import MODEL_WRITTEN
from qa_pipeline.golden.sources.predictions import PredictionOptions
from qa_pipeline.measures.form import gate_form
from qa_pipeline.measures.metrics import Metrics, counted, equals, numbers, summarise
from qa_pipeline.measures.table import require_labelled, require_scored, score_table
from qa_pipeline.runs.decision import GoldenSetUsed, Subject
from qa_pipeline.runs.plan import policy_for
from qa_pipeline.runs.sides.references import open_side


class Score(Frozen):
    value: float
    low: float
    high: float


class Entry(Frozen):
    """Scores are on the golden set's random sample, and run from 0 to 100."""

    name: str
    release: Subject
    # One more than the number of entries that are shown to be better.
    rank: int = 1
    tied_with: tuple[str, ...] = ()
    # By entry that its score does not tell it from: the rules that would block it against that one.
    blocked_against: dict[str, tuple[str, ...]] = {}  # noqa: RUF012 (pydantic copies defaults)
    exact: Score
    f1: Score
    # As with F1, declining is the right answer to an unanswerable question.
    correctness: Score
    # By the measure that ranks.
    has_answer: float | None
    abstained: float
    metrics: Metrics
    # One request at a time: the inverse of the timed requests' mean latency.
    questions_per_second: float | None
    devices: tuple[str, ...]


class Leaderboard(Stored):
    time: datetime
    golden_set: GoldenSetUsed
    model_written: int
    confidence: float
    # The name of an entry's score.
    ranked_by: str
    # Best first.
    entries: tuple[Entry, ...]
    warnings: tuple[str, ...]


class _Measured(NamedTuple):
    entry: Entry
    # By id, each question's `score` under the measure that ranks, and the number of its `passage`.
    scores: pd.DataFrame
    records: Sequence[RequestRecord]


def rank_releases(
    workspace: Workspace,
    references: Sequence[str],
    *,
    golden_set: str | None = None,
    repeats: RepeatCount | None = None,
    fixture: bool = False,
    progress: Progress = no_progress,
    files: PredictionOptions | None = None,
) -> Leaderboard:
    """Stored replies are reused and new ones are kept, exactly as in a gate."""
    policy = policy_for(workspace, repeats=repeats)
    golden = load_golden_set(workspace, golden_set or policy.golden_sets[0])
    require_scored(golden)
    warnings = require_labelled(golden)
    cap = SpendCap(policy.max_spend)
    # All are opened before any is asked, so that a mistyped name costs nothing.
    side_of = partial(open_side, fixture=fixture, cap=cap, progress=progress, files=files)
    sides = [side_of(workspace, each, golden, policy) for each in references]
    names = _names([side.subject for side in sides])
    items = [item for item in golden.asked if not item.unlabelled]
    cap.check(
        [(release, side.unasked(items)) for side in sides if (release := side.subject.release)]
    )

    replies = []
    for side in sides:
        replies.append(list(side.records(items, run_id=None)))
        warnings += side.finish()
    forms = zip(names, (gate_form(items, items, [each]) for each in replies), strict=True)
    wordy = [name for name, form in forms if form.sentences]
    if policy.answer_measure in ("judge", "reviewed"):
        warnings.append(
            f"This ranks by correctness, but gates decide by answer_measure: "
            f"{policy.answer_measure}; compare the best with `qa-pipeline gate`."
        )
        policy = policy.model_copy(update={"answer_measure": "correctness"})
    ranked_by = select(policy, sentences=bool(wordy)).answer
    if wordy and ranked_by != "correctness":
        warnings.append(
            f"The answers of {first_few(wordy)} are sentences, which {ranked_by} ranks by their "
            "length more than their truth; set answer_measure: auto in gate.yaml."
        )
    labelled = replace(golden, items=tuple(item for item in golden.items if not item.unlabelled))
    measured = [
        _measure(name, side.subject, records, labelled, policy, ranked_by)
        for name, side, records in zip(names, sides, replies, strict=True)
    ]
    entries = _ranked(measured, labelled, policy)
    if few := too_few_passages(measured[0].scores["passage"].nunique()):
        warnings.append(few)
    return Leaderboard(
        time=now(),
        golden_set=GoldenSetUsed.of(golden),
        model_written=sum(MODEL_WRITTEN in item.tags for item in labelled.items),
        confidence=policy.statistics.confidence,
        ranked_by=ranked_by,
        entries=entries,
        warnings=(*warnings, *_cautions(measured, policy)),
    )


def _names(subjects: Sequence[Subject]) -> list[str]:
    """Two entries of one name are told apart by their versions, or else by their runs."""
    uses = Counter(each.name for each in subjects)
    names = [
        each.name if uses[each.name] == 1 else f"{each.name}@{(each.from_run or each.version)[:8]}"
        for each in subjects
    ]
    if twice := [name for name, times in Counter(names).items() if times > 1]:
        raise QAPipelineError(f"{twice[0]} is named twice; name each entry once")
    return names


def _measure(
    name: str,
    subject: Subject,
    records: Sequence[RequestRecord],
    golden: GoldenSet,
    policy: Policy,
    ranked_by: str,
) -> _Measured:
    grader = criteria_for(policy, select(policy, sentences=True))["correctness"].measure
    table = score_table([grader], golden.asked, records, f1_unit=golden.f1_unit)
    questions, declined = Questions.of(table), equals(table, "outcome", "abstained")
    table[grader.name] = table[grader.name].where(table["answerable"], declined.astype(float))
    scores = pd.DataFrame(
        {each: questions.mean(numbers(table, each)) for each in ("exact", "f1", grader.name)}
        | {"passage": questions.passage, "answerable": questions.answerable}
        | {"declined": questions.mean(declined)},
        questions.ids,
    )[questions.sample]
    # What the grader cannot read must not raise an entry's rank.
    scores = scores.assign(unchecked=scores[ranked_by].isna()).fillna(0)

    def score(column: str) -> Score:
        values, passages = scores[column].to_numpy(), scores["passage"].to_numpy()
        settings = policy.statistics
        low, high = bootstrap_interval(
            values, passages, tail=settings.tail, resamples=settings.resamples, seed=settings.seed
        )
        if low == high:  # Every question has the same score, which does not make it certain.
            low, high = score_interval(float(values.mean()), len(values), tail=settings.tail)
        return Score(value=100 * values.mean(), low=100 * low, high=100 * high)

    latencies = table["latency_ms"][counted(table) & ~equals(table, "outcome", "error")]
    has_answer = scores[ranked_by][scores["answerable"]]
    entry = Entry(
        name=name,
        release=subject,
        exact=score("exact"),
        f1=score("f1"),
        correctness=score(grader.name),
        has_answer=100 * has_answer.mean() if len(has_answer) else None,
        abstained=100 * scores["declined"].mean(),
        metrics=summarise(table),
        questions_per_second=1000 / latencies.mean() if latencies.sum() else None,
        devices=tuple(dict.fromkeys(each.device for each in records if each.device)),
    )
    return _Measured(entry, scores.assign(score=scores[ranked_by]), records)


def _ranked(measured: Sequence[_Measured], golden: GoldenSet, policy: Policy) -> tuple[Entry, ...]:
    """Two are tied unless their scores differ, or the gate would block one and not the other."""
    entries = {e.entry.name: e for e in sorted(measured, key=lambda e: -e.scores["score"].mean())}

    @cache
    def scores(name: str, selection: str) -> pd.DataFrame:
        criteria = criteria_for(policy, Selection.model_validate_json(selection)).values()
        entry, _, records = entries[name]
        measures, spec = (each.measure for each in criteria), entry.release.spec
        return score_table(measures, golden.asked, records, f1_unit=golden.f1_unit, release=spec)

    def blocks(*names: str) -> tuple[str, ...]:
        """The rules that block the first in a gate against the second, on these replies."""
        sentences, has = gate_form(golden.items, golden.asked, [entries[n].records for n in names])
        design = plan_rounds(policy, golden, compared=False, sentences=sentences, has=has)
        own, other = (scores(name, design.measures.model_dump_json()) for name in names)
        ruling = decide(compare(own, other, policy=policy, design=design), policy)
        return tuple(rule.name for rule in ruling.rules if rule.status == "block")

    def p_behind(upper: str, lower: str) -> float:
        both = entries[lower].scores.assign(other=entries[upper].scores["score"]).dropna()
        differences = (both["score"] - both["other"]).to_numpy()
        return float(estimate(differences, both["passage"].to_numpy()).p_worse()[0])

    pairs = list(itertools.combinations(entries, 2))
    differing = holm(np.array([p_behind(*pair) for pair in pairs]), level=policy.statistics.tail)
    behind, blocked = Counter[str](), dict[tuple[str, str], tuple[str, ...]]()
    for (upper, lower), differs in zip(pairs, differing, strict=True):
        if differs:
            behind[lower] += 1
            continue
        own, other = blocks(lower, upper), blocks(upper, lower)
        blocked |= {(lower, upper): own, (upper, lower): other}
        behind[lower if set(own) - set(other) else upper] += own != other

    def placed(name: str) -> Entry:
        close = {other: rules for (own, other), rules in blocked.items() if own == name}
        place = {
            "rank": 1 + behind[name],
            "tied_with": tuple(other for other in close if close[other] == blocked[other, name]),
            "blocked_against": {other: rules for other, rules in close.items() if rules},
        }
        return entries[name].entry.model_copy(update=place)

    return tuple(sorted(map(placed, entries), key=lambda entry: entry.rank))


def _cautions(measured: Sequence[_Measured], policy: Policy) -> Iterator[str]:
    entries = [each.entry for each in measured]
    for entry, scores, _ in measured:
        if unchecked := scores["unchecked"].sum():
            yield f"{unchecked:,} of {entry.name}'s answers cannot be graded, and count as wrong."
        lost = share(entry.metrics.transport_errors, entry.metrics.requests)
        if exceeds(lost, policy.rules.errors.transport):
            yield (
                f"{lost:.1f}% of {entry.name}'s requests failed in transport and count as wrong; "
                "run the same command again to ask only for those."
            )
        if failed := entry.metrics.schema_failures + entry.metrics.release_errors:
            yield (
                f"{entry.name} gave no valid reply to {failed:,} of {entry.metrics.requests:,} "
                "requests, which count as wrong."
            )
    if len({entry.metrics.sample.questions for entry in entries}) > 1:
        yield (
            "A predictions file lacks the injection fixtures, which this golden set's scores "
            "include; ties are judged on the questions that both entries answered."
        )
    if len(devices := sorted({name for entry in entries for name in entry.devices})) > 1:
        yield f"Speeds were measured on different devices: {', '.join(devices)}."
