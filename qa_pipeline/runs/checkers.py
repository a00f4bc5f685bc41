"""Having a run's answers judged."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain

from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.core.errors import QAPipelineError, suggest
from qa_pipeline.core.items import Item, is_scored
from qa_pipeline.gate.slices import must_pass_items
from qa_pipeline.golden.catalog import load_golden_set
from qa_pipeline.measures.judges.answers import check_support, inexact, judge_cases, replied
from qa_pipeline.measures.judges.checker import Caller, Checker
from qa_pipeline.measures.judges.custom_checks import CustomCheck
from qa_pipeline.measures.judges.log import (
    JUDGEMENTS,
    Answered,
    Judgement,
    judged_once,
    usage_of,
    write_judgements,
)
from qa_pipeline.measures.judges.spec import RUBRIC_PROMPT, Task
from qa_pipeline.measures.judges.validation import CheckerUsed, current_validation, keep_verdicts
from qa_pipeline.measures.labels import label_judgements, read_labels, standings
from qa_pipeline.runs.archive import Run
from qa_pipeline.runs.decision import Role
from qa_pipeline.runs.plan import Plan

Records = Mapping[Role, Iterable[RequestRecord]]


class Checkers:
    """The policy's judge, groundedness check and own checks, pinned before any release is asked."""

    def __init__(self, plan: Plan, run: Run) -> None:
        self._plan, self._run, policy = plan, run, plan.policy
        self._caller = caller = Caller(
            workspace=plan.workspace,
            cap=plan.cap,
            max_age=policy.max_reply_age,
            run_id=run.id,
            progress=plan.progress,
            runtime=plan.runtime,
        )
        self._models = {
            task: Checker.pinned(caller.workspace, spec) for task, spec in policy.checkers.items()
        }
        judge = self._models.get("equivalence")
        self._validation = current_validation(caller.workspace, judge) if judge else None
        self._rubric_judge = judge and judge.model_copy(update={"prompt": RUBRIC_PROMPT})
        self._custom = {
            task: CustomCheck(task, spec, caller, self._rubric_judge)
            for task, spec in policy.rules.own_checks.items()
        }
        self.warnings, self.tasks = caller.warnings, [*self._models, *self._custom]
        self._judgements: dict[str, list[Judgement]] = {}
        # Each question's answers so far, and the replies that a deciding judge has been spared.
        self._answers: dict[str, set[str | None]] = defaultdict(set)
        self._spared: list[Answered] = []

    def require_fit(self) -> None:
        """Refuse what would let a gate pass with a rule unjudged."""
        _require_tags(self._plan)
        candidate = self._plan.sides["candidate"].subject
        response = candidate.spec and candidate.spec.response
        for check in self._custom.values():
            check.require(candidate.name, response.further if response else ())
        kappa = self._validation.judge.kappa if self._validation else None
        doubt = self._plan.policy.rules.judged_accuracy.doubt(kappa)
        if doubt and self._plan.policy.answer_measure == "judge":
            fix = "" if kappa is None else "; improve it and run `qa-pipeline judge validate` again"
            raise QAPipelineError(
                f"the judge cannot decide, as {doubt}{fix}, or gate with --measure correctness"
            )

    def judge(
        self, tasks: Collection[str | None], items: Sequence[Item], records: Records
    ) -> list[Judgement]:
        """Judge both sides' replies together. A task judges each round, or all at the end."""
        if not any(task in tasks for task in self.tasks):
            return []
        replies = replied(items, chain.from_iterable(records.values()))
        found = {task: own.apply(replies) for task, own in self._custom.items() if task in tasks}
        for task in (task for task in self._models if task in tasks):
            if task == "equivalence":
                found[task] = self._grade(items, replies, compared="baseline" in records)
            else:
                found[task] = check_support(self._caller, task, self._models[task], replies)
        # Only now, so that a round which the spend cap stopped leaves nothing behind.
        for name, judgements in found.items():
            self._judgements.setdefault(name, []).extend(judgements)
        return [*chain(*found.values())]

    def _grade(
        self, items: Sequence[Item], replies: Sequence[Answered], *, compared: bool
    ) -> list[Judgement]:
        """A deciding judge is spared a question while all its replies are alike, in any repeat.

        Its verdict could then not move a difference. Once they differ, it grades all of them.
        """
        policy, judge = self._plan.policy, self._models["equivalence"]
        spares = (
            compared
            and policy.answer_measure == "judge"
            and policy.rules.judged_accuracy.floor is None
            and not any(name.startswith("truncation:") for name in policy.slices.must_pass)
        )
        for item, record in replies:
            self._answers[item.id].add(record.answer)
        alike = {id_ for id_, own in self._answers.items() if spares and len(own) == 1}
        alike -= {item.id for own in must_pass_items(items, policy).values() for item in own}
        due = list(inexact([*self._spared, *replies], self._plan.golden.f1_unit))
        asked = [(case, reply) for case, reply in due if reply[0].id not in alike]
        said = judged_once(
            "equivalence", judge.version, asked, partial(judge_cases, self._caller, judge)
        )
        keep_verdicts(self._plan.workspace, judge, said, [reply for _, reply in asked])
        self._spared = [reply for _, reply in due if reply[0].id in alike]
        return said

    def finish(
        self,
        items: Sequence[Item],
        log: Callable[[Role], Iterable[RequestRecord]],
        *,
        reviewed: bool,
    ) -> dict[Task, CheckerUsed]:
        """Do the tasks that have waited, and write every verdict into the run's folder.

        People's labels go there too if the gate is `reviewed`, so that later ones cannot change it.
        """
        if not self.tasks and not reviewed:
            return {}
        run, judgements = self._run, self._judgements
        waiting = [task for task in self.tasks if task not in judgements]
        self.judge(waiting, items, {role: log(role) for role in self._plan.sides})
        own = replied(items, log("candidate")) if self._custom else []
        evaded = (check.evaded(own, judgements[task]) for task, check in self._custom.items())
        labels = []
        if reviewed and (known := standings(read_labels(self._plan.workspace))):
            logs = chain.from_iterable(log(role) for role in self._plan.sides)
            labels = label_judgements(known, replied(items, logs))
        write_judgements(run.folder / JUDGEMENTS, chain(*judgements.values(), *evaded, labels))
        models, calls = dict(self._models), dict(judgements)
        rubrics = [task for task, spec in self._plan.policy.rules.own_checks.items() if spec.rubric]
        if rubrics and self._rubric_judge:
            models["rubric"] = self._rubric_judge
            calls["rubric"] = [each for task in rubrics for each in judgements[task]]
        return {
            task: CheckerUsed(
                version=checker.version,
                checker=checker,
                usage=usage_of(calls[task]),
                validation=self._validation if task == "equivalence" else None,
                unasked=len({item.id for item, _ in self._spared if task == "equivalence"}),
            )
            for task, checker in models.items()
        }


def _require_tags(plan: Plan) -> None:
    """A check may be meant for another of gate.yaml's golden sets, but not for none."""
    wanted = {task: spec.tag for task, spec in plan.policy.rules.own_checks.items() if spec.tag}
    known: set[str] = set()
    for name in (None, *plan.policy.golden_sets):
        if not known.issuperset(wanted.values()):
            with suppress(QAPipelineError):
                golden = load_golden_set(plan.workspace, name) if name else plan.golden
                known |= {tag for item in golden.items if is_scored(item) for tag in item.tags}
    for task, tag in wanted.items():
        if tag not in known:
            raise QAPipelineError(
                f'{task} would check nothing, as no question has the tag "{tag}"; '
                f"{suggest(tag, known)}"
            )
