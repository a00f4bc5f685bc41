"""Asking both sides, round by round, and storing the evidence."""

import shutil
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from importlib.metadata import version
from typing import IO

import pandas as pd

from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.answering.spend import SpendCapReached
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.files import replacing
from qa_pipeline.core.hashing import file_digest
from qa_pipeline.core.items import Item, with_twins
from qa_pipeline.core.records import now
from qa_pipeline.gate.records import Design
from qa_pipeline.gate.rounds import next_round, plan_rounds
from qa_pipeline.readers.base import Request
from qa_pipeline.release.spec import Release
from qa_pipeline.runs.archive import Run, run_at
from qa_pipeline.runs.checkers import Judging
from qa_pipeline.runs.decision import Evidence, GoldenSetUsed, Role, Usage
from qa_pipeline.runs.plan import Plan
from qa_pipeline.scoring.table import score_records


def gather(plan: Plan, run_id: str) -> Run:
    """Run the plan. A run that fails leaves no folder; its replies stay in the reply store."""
    run = run_at(plan.workspace, run_id)
    try:
        run.write_evidence(_Gathering(plan, run).evidence())
    except BaseException:
        if not run.decided:
            shutil.rmtree(run.folder, ignore_errors=True)
        raise
    return Run(run.folder)


def design_of(plan: Plan) -> Design:
    # More questions cannot tell a release from itself, so only two releases are compared in rounds.
    return plan_rounds(plan.policy, plan.golden, compared=plan.kind in ("comparison", "drift"))


def new_requests(plan: Plan, items: Sequence[Item]) -> list[tuple[Release, list[Request]]]:
    """What each release would be asked for `items`, which include their clean twins."""
    return [
        (release, side.unasked(items))
        for side in dict.fromkeys(plan.sides.values())
        if (release := side.subject.release)
    ]


class _Log:
    """One role's log as it is written, with its scores so far."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.scores: pd.DataFrame | None = None
        self._rows: list[tuple[object, ...]] = []

    def write(self, records: Iterable[RequestRecord]) -> Iterator[RequestRecord]:
        for record in records:
            self._file.write(record.model_dump_json().encode() + b"\n")
            served = record.attempts[-1].served_model if record.attempts else None
            self._rows.append((record.reused, record.time, record.device, served))
            yield record

    def usage(self) -> Usage:
        reused, times, devices, served = zip(*self._rows, strict=True)
        return Usage(
            requests=len(reused),
            reused=sum(reused),
            first_reply=min(times),
            last_reply=max(times),
            devices=tuple(dict.fromkeys(filter(None, devices))),
            served_models=tuple(dict.fromkeys(filter(None, served))),
        )


class _Gathering:
    def __init__(self, plan: Plan, run: Run) -> None:
        self._plan, self._run = plan, run
        self._design = design_of(plan)
        self._judging = Judging(plan, run)
        self._rounds: list[list[Item]] = []
        self._warnings: list[str] = []

    def evidence(self) -> Evidence:
        plan, run, golden = self._plan, self._run, self._plan.golden
        with ExitStack() as files:
            logs = {
                role: _Log(files.enter_context(replacing(run.log(role)))) for role in plan.sides
            }
            self._ask_rounds(logs)
        asked = [item for items in self._rounds for item in items]
        run.write_items(asked)
        for side in dict.fromkeys(plan.sides.values()):
            self._warnings += side.finish()
        checkers = self._judging.judge(asked)
        self._warnings += self._judging.warnings
        baseline = plan.sides.get("baseline")
        return Evidence(
            run_id=run.id,
            time=now(),
            tool_version=version("qa-pipeline"),
            kind=plan.kind,
            golden_set=GoldenSetUsed.of(golden),
            candidate=plan.sides["candidate"].subject,
            baseline=baseline.subject if baseline else None,
            policy=plan.policy,
            policy_version=plan.policy.version,
            design=self._design,
            rounds=tuple(map(len, self._rounds)),
            usage={role: log.usage() for role, log in logs.items()},
            checkers=checkers,
            spent=plan.cap.spent,
            warnings=tuple(self._warnings),
            files={path.name: file_digest(path) for path in sorted(run.folder.glob("[!.]*"))},
        )

    def _ask_rounds(self, logs: dict[Role, _Log]) -> None:
        plan = self._plan
        while items := with_twins(self._next_round(logs)):
            try:
                plan.cap.check(new_requests(plan, items))
                # Both sides answer before either is logged, so that a round is whole or absent.
                records = {
                    role: side.records(items, run_id=self._run.id)
                    for role, side in plan.sides.items()
                }
            except SpendCapReached as stop:
                if not self._rounds:
                    raise
                self._warnings.append(f"Round {len(self._rounds) + 1} was not completed: {stop}")
                return
            except OSError as error:
                # Left alone, this would be reported as a failure to write the log that is open.
                raise QAPipelineError(f"a release could not be asked: {error}") from error
            self._rounds.append(items)
            for role, log in logs.items():
                self._add(log, items, records[role])
            if self._design.method == "fixed":
                return

    def _next_round(self, logs: dict[Role, _Log]) -> list[Item]:
        plan, baseline = self._plan, logs.get("baseline")
        return next_round(
            self._design,
            plan.policy,
            plan.golden,
            logs["candidate"].scores,
            baseline.scores if baseline else None,
        )

    def _add(self, log: _Log, items: Sequence[Item], records: Iterable[RequestRecord]) -> None:
        written = log.write(records)
        if self._design.method == "sequential":
            scores = score_records(items, written, f1_unit=self._plan.golden.f1_unit)
            scores["round"] = len(self._rounds)
            log.scores = pd.concat([log.scores, scores], ignore_index=True)
        deque(written, maxlen=0)
