"""From what a user asked for to a gate that is ready to run. Bad input stops here, at no cost."""

import shlex
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import get_args

from qa_pipeline.answering.collect import Progress, no_progress
from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.answering.spend import SpendCap
from qa_pipeline.core import git
from qa_pipeline.core.errors import QAPipelineError, suggest
from qa_pipeline.core.items import GoldenSet, Item
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.gate.policy import AnswerMeasure, Method, Policy, RepeatCount, load_policy
from qa_pipeline.gate.records import Design
from qa_pipeline.gate.rounds import plan_rounds
from qa_pipeline.gate.slices import must_pass_items
from qa_pipeline.golden.catalog import load_golden_set
from qa_pipeline.golden.sources.predictions import PredictionOptions
from qa_pipeline.measures import reviewed
from qa_pipeline.measures.form import Form, gate_form
from qa_pipeline.readers.base import DEFAULT_RUNTIME, Runtime
from qa_pipeline.release.history import HistoryEntry
from qa_pipeline.release.loading import SUFFIXES, find_release
from qa_pipeline.release.references import PRODUCTION, at_url, resolve_release
from qa_pipeline.release.spec import Release
from qa_pipeline.runs.decision import Kind, Role, is_live
from qa_pipeline.runs.refresh import Refresh
from qa_pipeline.runs.sides.kinds import AskedSide, LiveSide, Side, StoredSide
from qa_pipeline.runs.sides.production import Production
from qa_pipeline.runs.sides.references import open_side


@dataclass(frozen=True, kw_only=True)
class GateRequest:
    """What is left unset comes from gate.yaml, or for `baseline` from the release history."""

    candidate: str
    baseline: str | None = None
    golden_set: str | None = None
    method: str | None = None
    measure: str | None = None
    repeats: RepeatCount | None = None
    fixture: bool = False
    refresh: bool = False
    # Where the candidate is asked, in place of its release's URL.
    url: str | None = None
    # The plan will not be run, so nothing may be asked to make it.
    dry_run: bool = False
    # As `refresh`, for runs that are to share one fresh set of replies.
    fresh_since: datetime | None = None
    # How to read a side that is a predictions file.
    files: PredictionOptions = PredictionOptions()  # noqa: RUF009 (it is frozen)


@dataclass(frozen=True, kw_only=True)
class Plan:
    workspace: Workspace
    request: GateRequest
    policy: Policy
    whole_set: GoldenSet
    # Its reserve is cut to what both sides can answer, and has given up its must-pass questions.
    golden: GoldenSet
    # By must-pass slice: the ids in the reserve that a side cannot answer.
    unanswered: dict[str, tuple[str, ...]]
    kind: Kind
    # It only stores the candidate's replies and their judgements, and leads to no decision.
    alone: bool
    # In a repeatability check both roles have the same side.
    sides: dict[Role, Side]
    # Production's promotion, where there is no baseline's side and its scores stand in.
    promotion: HistoryEntry | None = None
    warnings: tuple[str, ...] = ()
    refresh: Refresh | None
    cap: SpendCap
    progress: Progress
    runtime: Runtime = DEFAULT_RUNTIME

    @property
    def live_sides(self) -> list[LiveSide]:
        """Those that are asked, each once."""
        return [each for each in dict.fromkeys(self.sides.values()) if isinstance(each, LiveSide)]


def make_plan(
    workspace: Workspace,
    request: GateRequest,
    *,
    golden: GoldenSet | None = None,
    alone: bool = False,
    progress: Progress = no_progress,
    runtime: Runtime = DEFAULT_RUNTIME,
) -> Plan:
    """`golden` is the request's golden set, from a caller that has loaded it already.

    With `alone`, production is not the default baseline.
    """
    if request.fixture and request.refresh:
        raise QAPipelineError("--fixture replays recordings, and --refresh asks afresh; drop one")
    policy = policy_for(
        workspace, method=request.method, measure=request.measure, repeats=request.repeats
    )
    golden = golden or load_golden_set(workspace, request.golden_set or policy.golden_sets[0])
    cap = SpendCap(policy.max_spend)
    command = ("gate", request.candidate, request.baseline)
    refresh = Refresh.of(workspace, *command) if request.refresh else None

    def side(
        reference: str | Release, *, baseline: bool = False, asked: Release | None = None
    ) -> Side:
        return open_side(
            workspace,
            reference,
            golden,
            policy,
            fixture=request.fixture,
            fresh_since=refresh.since if refresh else request.fresh_since,
            cap=cap,
            progress=progress,
            runtime=runtime,
            baseline=baseline,
            files=request.files,
            asked=asked,
        )

    asks = not (request.dry_run or request.fixture)
    production = Production(workspace, golden, side, repeats=policy.most_repeats, asks=asks)
    sides: dict[Role, Side] = {
        "candidate": _candidate(workspace, request, production, side, alone=alone)
    }
    baseline = None if alone else _baseline(request, production, sides["candidate"], side)
    if isinstance(baseline, Side):
        sides["baseline"] = baseline
    kind = _kind(sides)
    if kind == "repeatability":
        _refuse_one_application_under_two_names(sides)
        if policy.most_repeats < 2:
            raise QAPipelineError(
                "a release gated against itself compares two repeats; pass --repeats 2, or name "
                "another --baseline"
            )
        sides["baseline"] = sides["candidate"]
    asked, unanswered = _to_ask(golden, policy, list(sides.values()))
    fresh = _fresh_questions(asked, policy) if kind == "comparison" and asked.reserve else 0
    for each in sides.values():
        if isinstance(each, AskedSide):
            each.repeats.adapt(
                compared=kind != "standalone",
                repeatability=kind == "repeatability",
                fresh_questions=fresh,
            )
    return Plan(
        workspace=workspace,
        request=request,
        policy=policy,
        whole_set=golden,
        golden=asked,
        unanswered=unanswered,
        kind=kind,
        alone=alone,
        sides=sides,
        promotion=baseline if isinstance(baseline, HistoryEntry) else None,
        warnings=tuple(production.warnings),
        refresh=refresh,
        cap=cap,
        progress=progress,
        runtime=runtime,
    )


def _refuse_one_application_under_two_names(sides: dict[Role, Side]) -> None:
    """Whoever names two releases expects two applications, and one would pass against itself."""
    candidate, baseline = sides["candidate"].subject, sides["baseline"].subject
    if candidate.name != baseline.name and candidate.spec and candidate.spec.url:
        raise QAPipelineError(
            f'"{candidate.name}" and "{baseline.name}" send the same request to '
            f"{candidate.spec.url}, so one application would answer for both; serve the other at "
            "its own URL, or compare with an earlier run: --baseline run:ID"
        )


def _candidate(
    workspace: Workspace,
    request: GateRequest,
    production: Production,
    side: Callable[..., Side],
    *,
    alone: bool,
) -> Side:
    asked = None
    if request.url:
        if request.fixture:
            raise QAPipelineError("--fixture replays recordings, and --url asks; drop one")
        asked = at_url(resolve_release(workspace, request.candidate), request.url)
    elif request.candidate == PRODUCTION and production.is_application:
        asked = production.live(or_elsewhere=alone)
    candidate = side(request.candidate, asked=asked)
    if isinstance(candidate, LiveSide) and candidate.asked.spec.url:
        build = production.build_at(candidate.asked) if production.is_application else None
        if workspace.base and not candidate.asked.spec.reports_build:
            # Otherwise one bad pull request would hold back every later one.
            with suppress(git.GitError):
                build = f"commit {git.head(git.repository_of(workspace.root))[:12]}"
        candidate.serves(build)
    return candidate


def _baseline(
    request: GateRequest, production: Production, candidate: Side, side: Callable[..., Side]
) -> Side | HistoryEntry | None:
    """Production, unless the request names another. A new build is never its own baseline."""
    history = production.history
    if request.baseline and not (request.baseline == PRODUCTION and production.is_application):
        named = side(request.baseline, baseline=True)
        versions = {each.subject.version for each in (named, candidate)}
        itself = production.is_application and versions == {history[-1].release.version}
        itself &= is_live(named.subject) and named.subject.name == candidate.subject.name
        if not (itself or production.is_meant_by(named, candidate)):
            return named
    if not history:
        return None
    return production.baseline(candidate, check=request.candidate == PRODUCTION and not request.url)


def _to_ask(
    golden: GoldenSet, policy: Policy, sides: list[Side]
) -> tuple[GoldenSet, dict[str, tuple[str, ...]]]:
    def covered(item: Item) -> bool:
        return all(side.covers(item) for side in sides)

    compared = [i for i in golden.items if not any(side.left_out(i) for side in sides)]
    critical = must_pass_items(golden.reserve, policy)
    always = {item.id for items in critical.values() for item in items}
    spare = golden.reserve if policy.policy != "fixed" else ()
    asked = replace(
        golden,
        items=(*compared, *(i for i in golden.reserve if i.id in always and covered(i))),
        reserve=tuple(item for item in spare if item.id not in always and covered(item)),
    )
    missing = {name: tuple(i.id for i in own if not covered(i)) for name, own in critical.items()}
    return asked, {name: ids for name, ids in missing.items() if ids}


def _fresh_questions(asked: GoldenSet, policy: Policy) -> int:
    """How many more than the golden set a comparison may ask."""
    design = plan_rounds(policy, asked)
    allowed = (policy.max_questions or sys.maxsize) - design.golden_questions
    return min(design.reserve_questions, allowed)


def per_set(workspace: Workspace, request: GateRequest) -> list[GateRequest]:
    """The request as it is if it names a golden set, or else one for each in gate.yaml."""
    if request.golden_set:
        return [request]
    listed = load_policy(workspace.policy_file).golden_sets
    return [replace(request, golden_set=name) for name in listed]


def policy_for(
    workspace: Workspace,
    *,
    method: str | None = None,
    measure: str | None = None,
    repeats: RepeatCount | None = None,
) -> Policy:
    """gate.yaml, with these choices in place of its own."""
    if repeats not in (None, "auto") and not isinstance(repeats, int):
        raise QAPipelineError(f'there is no number of repeats "{repeats}"; give one, or auto')
    if isinstance(repeats, int) and repeats < 1:
        raise QAPipelineError(f"{repeats} repeats would ask nothing; choose 1 or more")
    for kind, word, known in (("policy", method, Method), ("measure", measure, AnswerMeasure)):
        if word is not None and word not in get_args(known):
            raise QAPipelineError(f'there is no {kind} "{word}"; {suggest(word, get_args(known))}')
    chosen = {"policy": method, "answer_measure": measure, "repeats": repeats}
    return load_policy(workspace.policy_file).model_copy(
        update={key: value for key, value in chosen.items() if value is not None}
    )


def _kind(sides: dict[Role, Side]) -> Kind:
    if "baseline" not in sides:
        return "standalone"
    candidate, baseline = sides["candidate"].subject, sides["baseline"].subject
    if candidate.version != baseline.version or candidate.mode == "imported":
        return "comparison"
    rebuilt = candidate.build and baseline.build and candidate.build != baseline.build
    # Its build is served no longer, so the candidate is another, even if it has not said which.
    rebuilt = rebuilt or isinstance(sides["baseline"], StoredSide)
    if rebuilt or (is_live(candidate) and is_live(baseline) and candidate.url != baseline.url):
        return "comparison"
    if candidate.from_run != baseline.from_run:
        return "drift"
    limits = {each.spec.call_limits for each in (candidate, baseline) if each.spec}
    return "comparison" if len(limits) > 1 else "repeatability"


def design_of(plan: Plan, form: Form | None = None) -> Design:
    # More questions cannot tell a release from itself, so only two releases are compared in rounds.
    compared = plan.kind == "comparison" or (plan.kind == "drift" and bool(plan.request.baseline))
    sentences, has = form or (False, frozenset())
    design = plan_rounds(plan.policy, plan.golden, compared=compared, sentences=sentences, has=has)
    reviews = reviewed.NAME in design.measures.versions
    command = _review_command(plan) if reviews else None
    return design.model_copy(update={"unanswered": plan.unanswered, "review_command": command})


def comparison_arguments(plan: Plan) -> list[str]:
    """The command line that gives the same replies to the same questions."""
    request = plan.request
    options = {
        "--baseline": request.baseline,
        "--url": request.url,
        "--golden-set": plan.golden.name,
        "--repeats": request.repeats,
        "--encoding": request.files.encoding,
    }
    given = (word for name, value in options.items() if value for word in (name, str(value)))
    columns = (word for pair in request.files.columns for word in ("--column", pair))
    return [_candidate_name(plan), *given, *columns, *["--fixture"] * request.fixture]


def gate_arguments(plan: Plan) -> str:
    """What runs the same gate again."""
    request = plan.request
    chosen = {"--policy": request.method, "--measure": request.measure}
    given = (word for name, value in chosen.items() if value for word in (name, value))
    return shlex.join([*comparison_arguments(plan), *given])


def _candidate_name(plan: Plan) -> str:
    """A workspace's own release goes by its name, as CI's path to it is no use to a reviewer."""
    given = Path(plan.request.candidate)
    if given.parent == plan.workspace.releases and given.suffix in SUFFIXES:
        name = plan.sides["candidate"].subject.name
        if find_release(plan.workspace, name) == given.resolve():
            return name
    return plan.request.candidate


def _review_command(plan: Plan) -> str:
    words, measure = comparison_arguments(plan), plan.request.measure
    # Beside unlabelled questions, the measure says whether and how labelled ones are reviewed.
    if measure and len({item.unlabelled for item in plan.golden.items}) > 1:
        words += ["--measure", measure]
    return f"qa-pipeline review open {shlex.join(words)}"


def design_for(
    plan: Plan, items: Sequence[Item], records: Iterable[Iterable[RequestRecord]]
) -> Design:
    """The design, with its measures chosen by each side's replies to `items`."""
    # Every side is read, as reading a side is also what logs it.
    return design_of(plan, gate_form(plan.golden.items, items, records))
