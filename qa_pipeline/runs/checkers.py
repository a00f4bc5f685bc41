"""Having a run's answers judged, and picking some of them for people to label."""

from collections.abc import Sequence

from qa_pipeline.answering.log import read_log
from qa_pipeline.core.hashing import digest
from qa_pipeline.core.items import Item
from qa_pipeline.judging.answers import CheckerUsed, answered, inexact, judge_answers
from qa_pipeline.judging.checker import Caller, Checker
from qa_pipeline.judging.equivalence import Case
from qa_pipeline.judging.log import JUDGEMENTS, usage_of, write_judgements
from qa_pipeline.judging.spec import Task
from qa_pipeline.judging.validation import stored_validation
from qa_pipeline.runs.archive import Run
from qa_pipeline.runs.plan import Plan


class Judging:
    """The policy's judge and groundedness check, pinned before any release is asked."""

    def __init__(self, plan: Plan, run: Run) -> None:
        self._plan, self._run = plan, run
        self._checkers = {
            task: Checker.pinned(plan.workspace, spec)
            for task, spec in plan.policy.checkers.items()
        }
        judge = self._checkers.get("equivalence")
        self._validation = stored_validation(plan.workspace, judge) if judge else None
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

    def judge(self, items: Sequence[Item]) -> dict[Task, CheckerUsed]:
        """Judge both sides' logs together, and write the verdicts into the run's folder."""
        if not self._checkers:
            return {}
        plan, run = self._plan, self._run
        answers = answered(items, (each for role in plan.sides for each in read_log(run.log(role))))
        judgements = {
            task: judge_answers(self._caller, task, checker, answers, unit=plan.golden.f1_unit)
            for task, checker in self._checkers.items()
        }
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
