"""The trends page: where production and the candidates stand, and how quality has moved."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from qa_pipeline.core.errors import QAPipelineError, first_few
from qa_pipeline.core.limits import exceeds
from qa_pipeline.core.records import now
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.gate.criteria import measures_of
from qa_pipeline.gate.policy import Policy
from qa_pipeline.gate.rules import BUDGETED
from qa_pipeline.golden.catalog import read_manifest
from qa_pipeline.measures.base import Situation
from qa_pipeline.release.history import Reading, standing_promotions
from qa_pipeline.release.loading import ReleaseFile, list_releases
from qa_pipeline.report import view
from qa_pipeline.report.figures import amount, points, signed
from qa_pipeline.report.links import TRENDS
from qa_pipeline.report.pages import Axis, Event, LineChart, Point, write_page
from qa_pipeline.report.timeline import TOTAL, Flips, Gate, Measurement, Timeline
from qa_pipeline.report.view import name_of, same_release
from qa_pipeline.runs.past.clearance import Standings, explain
from qa_pipeline.runs.past.slide import OPERATING

# A candidate's states, the most pressing first, each with its colour on the page.
STATES = {
    "ready to promote": "pass",
    "blocked": "block",
    "inconclusive": "inconclusive",
    "in need of a gate": "skipped",
    "unreadable": "inconclusive",
}
SIGNS = {"promote": "▲", "rollback": "▼", "set": "◆", "measure": "■"}
# As many names as fit under a chart on a phone.
SHOWN_CHANGES, SHOWN_OTHERS = 12, 4
SHOWN_WEEKS, SHOWN_OTHERS_BY_WEEK = 52, 30

_WEEK = timedelta(weeks=1)
# A place along the bottom of a chart, and what stands there.
_Placed = Sequence[tuple[float, Measurement]]


class Candidate(NamedTuple):
    """`notes` say why it is in this state, and `gates` count towards its promotion."""

    name: str
    state: str
    notes: Sequence[str]
    gates: Sequence[Gate] = ()


class Trends:
    """Asks no model and downloads nothing. `summary` has the page's opening sentences."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._files = workspace, list_releases(workspace)
        self.standings = standings = Standings(workspace)
        self.timeline = timeline = Timeline(standings.history, standings.runs)
        self.limits, listed = _limits(standings.policy), standings.policy.golden_sets
        used = {gate.set_name: None for gate in reversed(timeline.gates.values()) if gate.readings}
        names = sorted(used, key=lambda name: name not in listed)
        self.sets = [SetCharts(name, timeline, self.limits) for name in names]
        self.leading = [each for each in self.sets if each.name in listed] or self.sets[:1]
        self.stored = [timeline.gates[run.id] for run in standings.runs]
        found = filter(None, map(self._candidate, self._files))
        self.candidates = sorted(found, key=lambda each: list(STATES).index(each.state))
        states = [
            f"{state.capitalize()}: {first_few(names)}."
            for state in STATES
            if (names := [each.name for each in self.candidates if each.state == state])
        ]
        self.summary = [*self._production(), " ".join(states) or "No candidate is waiting."]

    def write(self) -> Path:
        runs = self.standings.runs[::-1]
        flips = {
            each.name: Flips([run for run in runs if run.evidence.golden_set.name == each.name])
            for each in self.leading
        }
        return write_page(
            self._workspace.state / TRENDS,
            "trends.html",
            trends=self,
            flips=flips,
            states=STATES,
            signs=SIGNS,
            view=view,
            shown=_shown,
            written=now(),
        )

    def objection(self, gate: Gate) -> str | None:
        """Why a pass that has led to no promotion allows none now."""
        if gate.run is None or gate.verdict != "pass" or gate.run_id in self.timeline.promoting:
            return None
        name = gate.run.evidence.candidate.name
        present = next((each.release for each in self._files if each.name == name), None)
        return self.standings.objection(gate.run, present)

    def _production(self) -> Iterator[str]:
        if not (history := self.standings.history):
            yield "Nothing is in production yet. Gate a release, then promote it."
            return
        entry = history[-1]
        how = "restored by a rollback" if entry.action == "rollback" else "promoted"
        forced = ", without a passing gate" if entry.forced else ""
        yield f"{name_of(entry.release.label)} is in production, {how} on {entry.when:%F}{forced}."
        measured = [each for each in self.leading if each.latest]
        for charts in measured:
            yield " ".join([*self._quality(charts), *self._losses(charts)])
        if others := set(self.standings.policy.golden_sets) - {each.name for each in measured}:
            yield f"No figures of it are on record for {first_few(sorted(others))}."

    def _quality(self, charts: "SetCharts") -> Iterator[str]:
        assert charts.latest is not None
        _, release, gate, readings, entry = charts.latest
        if main := readings.get(gate.answer):
            score = f"{points(main.value)} out of 100 for “{main.title}”"
            yield f"On {charts.name} it scored {score}, on {gate.time:%F}."
        else:
            yield f"On {charts.name}, no score of its own is on record."
        if written := gate.run and gate.run.decision.comparison.model_written:
            yield f"Of the questions, {written:,} are model-written."
        if gate.release == release and not entry and gate.verdict != "pass":
            yield f"That check was {'a block' if gate.verdict == 'block' else 'inconclusive'}."
        if beyond := [each.title for name, each in readings.items() if charts.breaks(name, each)]:
            yield f"It is beyond the floor or budget in gate.yaml for: {'; '.join(beyond)}."
        with suppress(QAPipelineError):
            if read_manifest(self._workspace, charts.name).key != gate.golden_set:
                yield "The golden set has changed since it was last measured."

    def _losses(self, charts: "SetCharts") -> Iterator[str]:
        """How far production is under the best release that led to it, and who lost the most."""
        standing = {entry.id for entry in standing_promotions(self.standings.history)}
        promoted = [e for e in charts.production if e.entry and e.entry.action == "promote"]
        kept = [e for e in promoted if e.entry and e.entry.id in standing and TOTAL in e.readings]
        if kept:
            last = kept[-1].readings[TOTAL]
            alike = (each for each in kept if each.readings[TOTAL].scale == last.scale)
            best = max(alike, key=lambda each: each.readings[TOTAL].value)
            if exceeds(drop := best.readings[TOTAL].value - last.value, 0):
                since = f"{name_of(best.release)}, its best release, of {best.time:%F}"
                yield f"Production has lost {points(drop)} points since {since}."
        worst = min(promoted, key=lambda each: each.gate.step, default=None)
        if worst and exceeds(0, worst.gate.step):
            loss = f"{points(-worst.gate.step)} points on {worst.time:%F}"
            undone = "" if worst in kept else ", and was rolled back"
            yield f"{name_of(worst.release)} lost the most, {loss}{undone}."

    def _candidate(self, file: ReleaseFile) -> Candidate | None:
        """A release file that is marked as a candidate, or was gated and never promoted."""
        standings, release = self.standings, file.release
        marked = file.spec and file.spec.candidate
        if file.problem:
            return Candidate(file.name, "unreadable", [file.problem])
        if release is None:
            return Candidate(file.name, "in need of a gate", []) if marked else None
        gated = any(run.evidence.candidate.name == file.name for run in standings.runs)
        promoted = any(each.release.version == release.version for each in standings.history)
        if not marked and (promoted or not gated):
            return None
        try:
            labels, results = standings.labels(release), standings.of(release)
        except QAPipelineError as error:
            return Candidate(file.name, "unreadable", [str(error)])
        gates = {each.run.id: self.timeline.gates[each.run.id] for each in results if each.run}
        notes = [f"On {each.golden_set.name}: {each.note.rstrip('.')}." for each in results]
        held = [each for each in standings.blocks.standing(release) if each.run_id not in gates]
        notes += [f"An earlier try holds it back: {explain(each)}." for each in held[:1]]
        notes += ["This version was rolled back."] * ("rolled back" in labels)
        state = next((each for each in STATES if each in labels), "in need of a gate")
        is_served = {"production", "same as production"} & set(labels)
        return None if is_served else Candidate(file.name, state, notes, list(gates.values()))


class SetCharts:
    """One golden set's figures. `titles` are by figure, in the charts' order.

    The `main` figure says whether answers got worse, and `latest` is production's last measurement.
    """

    def __init__(self, name: str, timeline: Timeline, limits: Mapping[str, float]) -> None:
        self.name, self._history, self._limits = name, timeline.history, limits
        self.production, self._others = timeline.measurements(name)
        serving = [entry.release.label for entry in self._history]
        own = (each for each in self.production if same_release(each.release, serving[-1]))
        self.latest = max(own, key=lambda each: each.gate.time, default=None)
        # Production's latest gate says which figure is the main one, before any other does.
        seen = [*self._others, *self.production]
        titles = {key: own.title for each in seen for key, own in each.readings.items()}
        mains = (n for each in seen[::-1] for n in (each.gate.answer, TOTAL) if n in each.readings)
        self.main = next(mains, None)
        # The sum says no more than the main figure, while nothing breaks that one's line.
        scales = {(e.gate.golden_set, e.gate.main and e.gate.main.scale) for e in self.production}
        if self.main != TOTAL and len(scales) < 2:
            titles.pop(TOTAL, None)
        order = sorted(titles, key=lambda key: (key != self.main, key != TOTAL, key in OPERATING))
        self.titles = {key: titles[key] for key in order}

        # By release, the last changes of production come first, and then the latest of the others.
        self.slots = [each for each in self.production if each.entry][-SHOWN_CHANGES:]
        outside = {name_of(each.release): each for each in self._others}.values()
        never = [e for e in outside if not any(same_release(e.release, s) for s in serving)]
        room = max(SHOWN_OTHERS, SHOWN_CHANGES - len(self.slots))
        self.slots += sorted(never, key=lambda each: each.time)[-room:]

    def breaks(self, name: str, reading: Reading) -> bool:
        """Whether it is beyond today's floor or budget."""
        limit = self._limits.get(name, reading.value)
        return exceeds(reading.value, limit) if name in BUDGETED else exceeds(limit, reading.value)

    def limit(self, name: str) -> dict[str, float]:
        """By its label. Empty for a figure that has none."""
        kind = "budget with tolerance:" if name in BUDGETED else "floor of"
        return {f"{kind} {each:,g}": each for key, each in self._limits.items() if key == name}

    def by_release(self) -> list[LineChart]:
        production = [(x, each) for x, each in enumerate(self.slots) if each.entry]
        others = [(x, each) for x, each in enumerate(self.slots) if not each.entry]
        # An application's releases differ by their builds alone.
        names = (name_of(e.release).removesuffix(")").rpartition("(build ")[2] for e in self.slots)
        labels = {x: f"{n[:9]}…{n[-4:]}" if n[14:] else n for x, n in enumerate(names)}
        axis = Axis(-0.5, len(labels) - 0.5, 1)
        return list(self._drawn(production, others, axis, labels, slanted=True))

    def by_week(self) -> list[LineChart]:
        """None while everything lies in one week."""
        times = [each.time for each in (*self.production, *self._others)]
        start = max(_monday(min(times)), _monday(max(times)) - (SHOWN_WEEKS - 1) * _WEEK)
        if (weeks := (_monday(max(times)) - start) // _WEEK + 1) < 2:
            return []

        def weekly(measurements: Sequence[Measurement]) -> _Placed:
            """Each change of production, and each release's last gate of a week."""
            latest = {
                e.entry.id if e.entry else (_monday(e.time), e.release, e.gate.golden_set): e
                for e in measurements
                if e.time >= start
            }
            ordered = sorted(latest.values(), key=lambda each: each.time)
            return [((each.time - start) / _WEEK, each) for each in ordered]

        days = {n: f"{start + n * _WEEK:%d %b}" for n in range(0, weeks, math.ceil(weeks / 4))}
        production, others = weekly(self.production), weekly(self._others)[-SHOWN_OTHERS_BY_WEEK:]
        return list(self._drawn(production, others, Axis(0, weeks, 1), days, slanted=False))

    def _drawn(
        self, production: _Placed, others: _Placed, x: Axis, labels: dict[int, str], slanted: bool
    ) -> Iterator[LineChart]:
        for name, title in self.titles.items():
            own = [each for each in production if name in each[1].readings]
            rest = [self._point(name, *each) for each in others if name in each[1].readings]
            joined, is_score = [self._point(name, *e, joined=True) for e in own], name != TOTAL
            is_score &= name not in BUDGETED
            if own or rest:
                yield LineChart(
                    title=title,
                    x=x,
                    x_labels={float(place): label for place, label in labels.items()},
                    series={"Production": joined, "Not in production": rest},
                    limits=self.limit(name),
                    events=list(_events(name, own)),
                    from_zero=not is_score,
                    is_score=is_score,
                    slanted=slanted,
                )

    def _point(self, name: str, x: float, measured: Measurement, *, joined: bool = False) -> Point:
        """A line joins only figures that can be compared, and that no rollback lies between."""
        reading, gate = measured.readings[name], measured.gate
        rollbacks = sum(e.action == "rollback" and e.when <= measured.time for e in self._history)
        group = f"{rollbacks} {gate.golden_set * (name != TOTAL)} {reading.scale}"
        note = f"{name_of(measured.release)}, {gate.time:%F}: {_shown(name, reading)}"
        flagged = self.breaks(name, reading)
        return Point(x, reading.value, reading.interval, flagged, group if joined else None, note)


def _limits(policy: Policy) -> dict[str, float]:
    """Each floor in gate.yaml, and each budget with its tolerance."""
    limits = {name: measure.floor for name, measure in measures_of(policy, Situation()).items()}
    limits["schema_validity"] = policy.rules.schema_validity.floor
    for name, (key, *_) in BUDGETED.items():
        budget = getattr(policy.budgets, key)
        limits[name] = budget and policy.budgets.with_tolerance(budget)
    return {name: limit for name, limit in limits.items() if limit is not None}


def _shown(name: str, reading: Reading) -> str:
    return (signed if name == TOTAL else amount if name in BUDGETED else points)(reading.value)


def _events(name: str, production: _Placed) -> Iterator[Event]:
    """Each change of production, and whatever else breaks its line."""
    for x, each in production:
        if entry := each.entry:
            note = f"{entry.action.capitalize()}: {name_of(each.release)}, {entry.when:%F}"
            yield Event(x, SIGNS[entry.action], note, line=entry.action == "rollback")
    for (left, before), (right, after) in pairwise(production):
        if before.gate.golden_set != after.gate.golden_set:
            yield Event((left + right) / 2, SIGNS["set"], f"From here: {after.gate.golden_set}")
        elif name != TOTAL and before.readings[name].scale != after.readings[name].scale:
            yield Event((left + right) / 2, SIGNS["measure"], "The measure or its judge changed")


def _monday(when: datetime) -> datetime:
    day = when.astimezone(UTC).date()
    return datetime.combine(day - timedelta(day.weekday()), time(), UTC)
