"""What a run has to know of the world outside it: the history, and where its sides live."""

from collections.abc import Iterator, Sequence

from qa_pipeline.core.items import Item
from qa_pipeline.gate.records import RuleResult
from qa_pipeline.measures.table import describe_items
from qa_pipeline.readers.retrieval import index_problem
from qa_pipeline.release.history import HistoryEntry, fork, read_history
from qa_pipeline.runs.decision import (
    EARLIER_TRY,
    Evidence,
    is_live,
)
from qa_pipeline.runs.past.clearance import Blocks, explain
from qa_pipeline.runs.past.slide import (
    anchors_for,
    is_against_production,
)
from qa_pipeline.runs.past.tries import Try, keep_tries
from qa_pipeline.runs.plan import Plan, policy_for
from qa_pipeline.runs.scores import round_numbers
from qa_pipeline.runs.sides.kinds import LiveSide
from qa_pipeline.runs.sides.production import with_promoted_scores


def attach_history(plan: Plan, evidence: Evidence, items: Sequence[Item]) -> Evidence:
    """Copy the anchors' scores and any standing block into the run, so that it reads alone."""
    if not is_live(evidence.candidate):
        return evidence
    workspace, history, usage = plan.workspace, read_history(plan.workspace), evidence.usage
    blocks = Blocks(workspace, evidence.policy, history)
    # A try that only its run's folder still tells of gets its record, so that the folder may go.
    keep_tries(workspace, blocks.all_tries)
    release, passing = evidence.candidate.release, Try.passing(evidence)
    held = blocks.standing(release, passing) if release and passing else []
    drift, anchors = plan.kind == "drift", {}
    asked = describe_items(items if history else ())
    if plan.promotion:
        evidence = with_promoted_scores(plan.promotion, evidence, asked)
    # A drift check against a run that was named is about the change since that run alone.
    if is_against_production(history, evidence) and not (drift and plan.request.baseline):
        asked["round"] = round_numbers(evidence)
        anchors = anchors_for(workspace, history, evidence, asked)
    stale = drift and usage["candidate"].last_reply <= usage["baseline"].last_reply
    build, hint = evidence.candidate.build, ""
    if build and evidence.baseline and evidence.baseline.build == build:
        hint = f". Both sides report {build}; have each build report its own `response.version`"
    reasons = ((each.verdict, explain(each) + hint) for each in held)
    return evidence.model_copy(
        update={
            "design": evidence.design.model_copy(update={"no_new_replies": stale}),
            "anchors": anchors,
            "obstacle": _obstacle(plan, history, evidence),
            "held_back": next(
                (RuleResult(name=EARLIER_TRY, status=said, reason=why) for said, why in reasons),
                None,
            ),
            "warnings": (*evidence.warnings, *filter(None, [fork(history)])),
        }
    )


def _obstacle(plan: Plan, history: Sequence[HistoryEntry], evidence: Evidence) -> str | None:
    # A review in place of the automatic grade may count.
    measure = plan.request.measure if plan.request.measure == "reviewed" else None
    if evidence.policy_version != policy_for(plan.workspace, measure=measure).version:
        return "its options differ from gate.yaml"
    baseline = evidence.baseline
    is_served = baseline and (is_live(baseline) or (baseline.spec and baseline.spec.url))
    if history and not (is_served and is_against_production(history, evidence)):
        return "it was not compared with the release in production"
    return None


def application_warnings(plan: Plan) -> Iterator[str]:
    if url := _shared_url(plan):
        effect = "it was compared only with itself"
        if plan.kind == "comparison":
            effect = "only the difference between the two release files was tested"
        yield (
            f"The application that is at {url} now answered for both sides, so {effect}. This "
            "says nothing about a new deployment: serve the old one at its own URL, or compare "
            "with an earlier run (--baseline run:ID)."
        )
    yield from _index_warnings(plan)


def _index_warnings(plan: Plan) -> Iterator[str]:
    """The findings of `corpus_index`, which a gate that starts in the UI does not run."""
    golden = plan.golden
    for side in dict.fromkeys(plan.sides.values()):
        if (release := side.subject.release) and release.spec.retriever and golden.corpus:
            searching = release.searching(golden.corpus, golden_set=golden.name)
            if problem := index_problem(plan.workspace, searching):
                yield f"In the index of {release.name}, {problem}."


def _shared_url(plan: Plan) -> str | None:
    subjects = [side.subject for side in plan.sides.values() if isinstance(side, LiveSide)]
    urls = [each.url or each.spec.url for each in subjects if each.spec]
    return urls[0] if len(urls) == 2 and urls[0] == urls[1] else None
