"""Without --force, production is never plainly worse than the anchor, by any series of steps."""

import shutil
import tempfile
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.release.history import fork, read_history
from qa_pipeline.shipping.promotion import roll_back
from tests.support.depot import Depot, misses

LOCKERS = 50
# In lockers, so 16 points: the rule's 5, and what chance can hide among so few questions.
PLAINLY = 8
# How many more lockers a new release misses than production does. Up to 3 passes `f1`.
small_steps = st.sampled_from([3, 2, 1, -2])
steps = st.sampled_from([3, 12, -12, 1])


class Releasing(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.patch = Path(tempfile.mkdtemp()), pytest.MonkeyPatch()
        self.depot = Depot(self.folder, self.patch, lockers=LOCKERS)
        self.depot.ship("r14")
        self.names, self.blocked, self.towns = ["r14"], set(), 0
        # The fewest misses of any promotion: now, and when each release went into production.
        self.anchor, self.anchors = 14, {"r14": 14}
        # Whether the history has production's scores on the present questions and measure.
        self.scored = True

    def teardown(self):
        self.patch.undo()
        shutil.rmtree(self.folder)

    @property
    def forked(self):
        return fork(read_history(self.depot.workspace)) is not None

    def new(self, step):
        missed = min(max(misses(self.depot.production) + step, 0), LOCKERS - 5)
        self.names.append(f"r{missed}-{len(self.names)}")
        return self.names[-1]

    def gate(self, name, **options):
        if self.depot.gate(name, **options).decision.ruling.verdict == "block":
            self.blocked.add(name)

    def promote(self, name):
        with suppress(QAPipelineError):
            self.depot.promote(name)
            self.scored = True
            self.anchor = min(self.anchor, misses(name))
            self.anchors[name] = max(self.anchor, self.anchors.get(name, 0))

    def ship(self, name, **options):
        self.gate(name, **options)
        self.promote(name)

    @rule(step=steps)
    def gate_and_promote(self, step):
        self.ship(self.new(step))

    @rule(series=st.lists(small_steps, min_size=2, max_size=4), new_sets=st.booleans())
    def slide(self, series, new_sets):
        for step in series:
            if new_sets:
                self.change_the_set()
            self.ship(self.new(step))

    @rule()
    def gate_a_series_ahead_of_its_turn(self):
        series = [self.depot.production, *(self.new(step) for step in (3, 6, 9))]
        for before, name in pairwise(series):
            self.gate(name, baseline=before)
        for name in series[1:]:
            self.promote(name)

    @precondition(lambda self: not self.forked)
    @rule(change=st.sampled_from([None, "edit_the_policy", "change_the_set", "lose_the_runs"]))
    def refresh_a_blocked_release_until_it_is_lucky(self, change):
        self.gate(name := self.new(12))
        if name in self.blocked:
            if change:
                getattr(self, change)()
            self.depot.missing[name] = 0
            self.ship(name, refresh=True)
            self.depot.missing.clear()

    @rule(data=st.data())
    def promote_any_release(self, data):
        self.promote(data.draw(st.sampled_from(self.names)))

    @rule(
        text=st.sampled_from(
            ["rules: {f1: {margin: 10}}", "answer_measure: correctness", "max_reply_age: 0", ""]
        )
    )
    def edit_the_policy(self, text="budgets: {latency_p95_ms: 5000}"):
        self.scored = False
        self.depot.set_policy(text)

    @rule()
    def change_the_set(self):
        self.towns, self.scored = self.towns + 1, False
        self.depot.write_set("Quill" + "mere" * (self.towns + 1))

    @rule()
    def lose_the_runs(self):
        shutil.rmtree(self.depot.workspace.runs, ignore_errors=True)
        for path in self.depot.workspace.state.glob("replies/*.jsonl"):
            path.unlink()

    @rule()
    def roll_back(self):
        with suppress(QAPipelineError):
            roll_back(self.depot.workspace)
            self.scored = False
            self.anchor = self.anchors[self.depot.production]

    @rule(missing=st.sampled_from([LOCKERS - 5, None]), checked=st.booleans())
    def outage(self, missing, checked):
        production = self.depot.production
        if not self.scored:  # A fault in its very first run looks just like a harder set.
            self.gate(self.new(0))
        self.depot.missing[production] = missing
        if checked:
            self.gate(production, refresh=True, repeats=2)
        self.ship(self.new(12), refresh=not checked)
        self.depot.missing.clear()

    @precondition(lambda self: not self.forked)
    @rule(ours=steps, theirs=steps, keep=st.sampled_from([1, 0]))
    def merge(self, ours, theirs, keep):
        path, before = self.depot.workspace.history_file, self.anchor
        base, added, anchors = path.read_text(), [], []
        names = [self.new(ours), self.new(theirs)]
        for name in names:
            path.write_text(base)
            self.anchor = before
            self.ship(name)
            added.append(path.read_text().removeprefix(base))
            anchors.append(self.anchor)
        path.write_text(base + "".join(added))
        self.anchor = min(anchors)
        assert self.forked == all(added)
        for name in (names[keep], names[1 - keep]):
            if self.forked:
                self.ship(name)

    @invariant()
    def production_is_not_plainly_worse_than_the_anchor(self):
        # In a fork the service keeps the release that it has.
        assert self.forked or misses(self.depot.production) - self.anchor < PLAINLY


TestReleasing = Releasing.TestCase
TestReleasing.settings = settings(
    max_examples=6,
    stateful_step_count=10,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
