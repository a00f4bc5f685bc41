"""Having a run's answers judged, and picking some of them for people to label."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain

from qa_pipeline.answering.log import RequestRecord, read_log
from qa_pipeline.core.hashing import digest
from qa_pipeline.core.items import Item
from qa_pipeline.judging.answers import CheckerUsed, answered, inexact, judge_answers
from qa_pipeline.judging.checker import Caller, Checker
from qa_pipeline.judging.equivalence import Case
from qa_pipeline.judging.log import JUDGEMENTS, Judgement, usage_of, write_judgements
from qa_pipeline.judging.spec import Task
from qa_pipeline.judging.validation import stored_validation
from qa_pipeline.runs.archive import Run
from qa_pipeline.runs.decision import Role
from qa_pipeline.runs.plan import Plan


class Checkers:
    """The policy's judge and groundedness check, pinned before any release is asked."""

    def __init__(self, plan: Plan, run: Run) -> None:
        self._plan, self._run = plan, run
        self._checkers = {
            task: Checker.pinned(plan.workspace, spec)
            for task, spec in plan.policy.checkers.items()
        }
        judge = self._checkers.get("equivalence")
        self._validation = stored_validation(plan.workspace, judge) if judge else None
        self._judgements: dict[Task, list[Judgement]] = {}
        self._caller = Caller(
            workspace=plan.workspace,
            cap=plan.cap,
            max_age=plan.policy.max_reply_age,
            run_id=run.id,
            progress=plan.progress,
            runtime=plan.runtime,
        )

    @property
    def warnings(self) -> list[str]:
        return self._caller.warnings

    def judge(
        self,
        tasks: Collection[str | None],
        items: Sequence[Item],
        records: Mapping[Role, Iterable[RequestRecord]],
    ) -> list[Judgement]:
        """Judge both sides' replies together. A task judges each round, or all at the end."""
        wanted = {task: self._checkers[task] for task in self._checkers if task in tasks}
        if not wanted:
            return []
        answers = answered(items, chain.from_iterable(records.values()))
        found = []
        for task, checker in wanted.items():
            own = judge_answers(
                self._caller, task, checker, answers, unit=self._plan.golden.f1_unit
            )
            self._judgements.setdefault(task, []).extend(own)
            found += own
        return found

    def finish(self, items: Sequence[Item]) -> dict[Task, CheckerUsed]:
        """Do the tasks that have waited, and write every verdict into the run's folder."""
        if not self._checkers:
            return {}
        run, judgements = self._run, self._judgements
        waiting = [task for task in self._checkers if task not in judgements]
        self.judge(waiting, items, {role: read_log(run.log(role)) for role in self._plan.sides})
        write_judgements(
            run.folder / JUDGEMENTS, (each for own in judgements.values() for each in own)
        )
        return {
            task: CheckerUsed(
                version=checker.version,
                checker=checker,
                usage=usage_of(judgements[task]),
                validation=self._validation if task == "equivalence" else None,
            )
            for task, checker in self._checkers.items()
        }


def cases_to_label(run: Run) -> list[tuple[Case, str]]:
    """Each distinct case of either side, with its passage, in an order that says nothing."""
    records = (record for role in run.evidence.subjects for record in run.records(role))
    found = inexact(answered(run.items, records), run.evidence.golden_set.f1_unit)
    passages = {case: item.passage for case, (item, _) in found}
    return sorted(passages.items(), key=lambda entry: digest(list(entry[0])))
