"""What the trends are drawn from: the gates in the history, and the stored runs."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import pandas as pd

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.gate.criteria import answer_of, criteria_of
from qa_pipeline.gate.pairs import Questions
from qa_pipeline.release.history import HistoryEntry, Reading
from qa_pipeline.report.view import label_of, name_of, same_release
from qa_pipeline.runs.archive import Run
from qa_pipeline.runs.decision import Role, is_live
from qa_pipeline.runs.past.slide import readings_of, scale_of

# The reading that adds up the changes in the answer measure, from one release to the next. Each was
# measured on the same questions, so the sum holds across versions of a set and of a measure.
TOTAL = "total"
# The latest sets of answers in which flips are looked for, and the flips that are shown.
COMPARED, SHOWN_FLIPS = 12, 15


class Gate(NamedTuple):
    """Releases and the golden set are named as NAME@VERSION, and an application with its build."""

    run_id: str
    time: datetime
    release: str
    baseline: str
    golden_set: str
    verdict: str
    # The measure that decided whether answers got worse; and its `difference`, `low` and `high`.
    answer: str
    change: Mapping[str, float]
    readings: Mapping[str, Reading]
    run: Run | None = None
    # Its part in `TOTAL`.
    step: float = 0.0

    @property
    def set_name(self) -> str:
        return name_of(self.golden_set)

    @property
    def main(self) -> Reading | None:
        return self.readings.get(self.answer)


class Measurement(NamedTuple):
    """A release's figures in one gate, and the time at which a chart shows them."""

    time: datetime
    release: str
    gate: Gate
    readings: Mapping[str, Reading]
    # The change of production that it stands for.
    entry: HistoryEntry | None = None


class Timeline:
    """`gates` are by run, oldest first."""

    def __init__(self, history: Sequence[HistoryEntry], runs: Sequence[Run]) -> None:
        # A merge in git may leave the lines out of order.
        self.history = sorted(history, key=lambda entry: entry.when)
        self.promoting = {run_id for entry in history for run_id in entry.run_ids}
        kept = [gate for entry in reversed(self.history) for gate in _kept_in(entry)]
        known = {gate.run_id: gate for gate in (*kept, *map(_of_run, runs))}
        self.gates, promoted = dict[str, Gate](), list[Gate]()
        for gate in sorted(known.values(), key=lambda gate: gate.time):
            self.gates[gate.run_id] = own = _with_total(gate, promoted)
            if gate.run_id in self.promoting and TOTAL in own.readings:
                promoted.insert(0, own)

    def behind(self, entry: HistoryEntry) -> list[Gate]:
        """For a rollback, the gates of the promotion that it restores."""
        if entry.action == "rollback":
            earlier = (e for e in self.history[::-1] if e.results and e.when < entry.when)
            entry = next((e for e in earlier if e.release.label == entry.release.label), entry)
        found = (self.gates[run_id] for run_id in entry.run_ids & self.gates.keys())
        return sorted(found, key=lambda gate: gate.time)

    def measurements(self, set_name: str) -> tuple[list[Measurement], list[Measurement]]:
        """Oldest first: what was measured of production, and of everything else."""
        production = [
            Measurement(entry.when, entry.release.label, gate, gate.readings, entry)
            for entry in self.history
            for gate in [each for each in self.behind(entry) if each.set_name == set_name][-1:]
        ]
        others, times = [], [entry.when for entry in self.history]
        for gate in (each for each in self.gates.values() if each.set_name == set_name):
            place = bisect_right(times, gate.time)
            serving = self.history[place - 1].release.label if place else "@none"
            own, run = Measurement(gate.time, gate.release, gate, gate.readings), gate.run
            live = {r for r, e in run.evidence.subjects.items() if is_live(e)} if run else set()
            if "candidate" in live and same_release(gate.release, serving):
                production.append(own)
                continue
            if gate.run_id not in self.promoting:
                others.append(own)
            if run and "baseline" in live and same_release(gate.baseline, serving):
                readings = readings_of(run.decision, "baseline")
                production.append(Measurement(gate.time, serving, gate, readings))
        return sorted(production, key=lambda each: each.time), others


def _with_total(gate: Gate, promoted: Sequence[Gate]) -> Gate:
    """It adds to the sum of the latest promotion that it can be set against, or starts one."""
    earlier, own = [each for each in promoted if each.set_name == gate.set_name], gate.main
    if not (own or gate.change):
        return gate
    step = gate.change.get("difference", 0.0)
    steps = [(e, step) for e in earlier if gate.change and same_release(e.release, gate.baseline)]
    steps += [
        (each, own.value - each.main.value)
        for each in earlier
        if own and each.main and (gate.golden_set, own.scale) == (each.golden_set, each.main.scale)
    ]
    start = Reading(title="Change since the first release", value=0, scale=gate.run_id)
    if steps:
        start, step = steps[0][0].readings[TOTAL], steps[0][1]
    total = start.model_copy(update={"value": start.value + step})
    return gate._replace(readings={**gate.readings, TOTAL: total}, step=step)


def _of_run(run: Run) -> Gate:
    evidence, ruling = run.evidence, run.decision.ruling
    answer = evidence.design.measures.answer
    return Gate(
        run_id=run.id,
        time=evidence.time,
        release=label_of(evidence.candidate),
        baseline=label_of(evidence.baseline) if evidence.baseline else "",
        golden_set=evidence.golden_set.key,
        verdict=ruling.verdict,
        answer=answer,
        change=_change(next((rule.figures for rule in ruling.rules if rule.name == answer), {})),
        readings=readings_of(run.decision, "candidate"),
        run=run,
    )


def _kept_in(entry: HistoryEntry) -> Iterator[Gate]:
    """A line with no readings has the scores of its deciding measures."""
    approvals = {each.run_id: each for each in entry.approvals}
    for result in entry.results:
        approval, levels = approvals.get(result.run_id), result.levels.items()
        answer = result.answer_measure or next((n for n, e in levels if e.grades_answers), "")
        scores = {
            name: Reading(title=name, value=level.score, scale=level.scale)
            for name, level in levels
            if level.score is not None
        }
        yield Gate(
            run_id=result.run_id,
            time=approval.time if approval else entry.when,
            release=entry.release.label,
            baseline=(approval.baseline if approval else None) or "",
            golden_set=result.golden_set,
            verdict=result.verdict,
            answer=answer,
            change=_change(result.figures.get(answer, {})),
            readings=result.readings or scores,
        )


def _change(figures: Mapping[str, float | None]) -> dict[str, float]:
    """Empty until someone has reviewed an answer, as the difference is then only mid-way."""
    known = {n: e for n in ("difference", "low", "high") if (e := figures.get(n)) is not None}
    is_waiting = figures.get("changed") and not figures.get("labelled")
    return {} if is_waiting or len(known) < 3 else known


class Flips:
    """The questions that went from right to wrong and back, or the reverse, in one set's runs.

    `compared` are the latest sides that were graded as the last was; reused replies count once.
    `worst` are the first few of `total`: the id, the text, the changes, and 1 or 0 for each side.
    """

    def __init__(self, runs: Sequence[Run]) -> None:
        distinct: dict[tuple[object, ...], tuple[Run, Role]] = {}
        for run in (run for run in runs if run.has_scores):
            evidence = run.evidence
            scale = scale_of(answer_of(criteria_of(evidence.policy, evidence.design)), evidence)
            for role, side in reversed(evidence.subjects.items()):
                asked = evidence.usage[role].first_reply if side.mode == "real" else None
                identity = scale, side.version, side.build, asked, evidence.golden_set.key
                distinct.setdefault(identity, (run, role))
        self.compared = [each for key, each in distinct.items() if key[0] == scale][-COMPARED:]
        table = pd.DataFrame([_right(*each) for each in self.compared], dtype=float)
        changes, wrong = table.ffill().diff().abs().sum(), table == 0
        # What one blocked release broke is that release's fault, and is in its report.
        blocked = [role == "candidate" and _is_blocked(run) for run, role in self.compared]
        flipping = changes[(changes > 1) & ~((wrong.sum() == 1) & wrong.loc[blocked].any())]
        worst, texts = flipping.nlargest(SHOWN_FLIPS), dict[str, str]()
        ids = [str(key).partition(" ")[2] for key in worst.index]
        for run, _ in self.compared[-1:] if ids else ():
            with suppress(QAPipelineError):
                texts = {item.id: item.question for item in run.items_among(ids)}
        self.total, self.worst = (
            len(flipping),
            [
                (id_, texts.get(id_), int(times), table[key].tolist())
                for id_, (key, times) in zip(ids, worst.items(), strict=True)
            ],
        )


def _right(run: Run, role: Role) -> dict[str, bool]:
    """By a question's hash and id. A run whose files have changed tells nothing."""
    with suppress(QAPipelineError):
        evidence, side = run.evidence, Questions.of(run.scores[role])
        totals = side.overall(criteria_of(evidence.policy, evidence.design), evidence.design)
        keys = (side.scores["question_key"] + " " + side.scores["item_id"]).to_numpy()[side.first]
        # A request that was lost on its way says nothing about the question.
        known = (totals.weight > 0) & totals.sound & (side.mean(side.unreached()) == 0)
        return dict(zip(keys[known], (totals.means[known] > 0.5).tolist(), strict=True))
    return {}


def _is_blocked(run: Run) -> bool:
    return run.evidence.kind == "comparison" and run.decision.ruling.verdict == "block"
