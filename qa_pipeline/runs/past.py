"""What earlier promotions and tries add to a run's evidence."""

from collections.abc import Sequence

from qa_pipeline.core.items import Item
from qa_pipeline.release.history import fork, read_history
from qa_pipeline.runs.anchors import anchors_for
from qa_pipeline.runs.blocks import Blocks, explain
from qa_pipeline.runs.decision import Evidence
from qa_pipeline.runs.plan import Plan
from qa_pipeline.runs.tries import Try, is_live, keep_tries


def with_past(plan: Plan, evidence: Evidence, items: Sequence[Item]) -> Evidence:
    """Afterwards the decision needs nothing from outside the run's folder."""
    if not is_live(evidence.candidate):
        return evidence
    workspace, history = plan.workspace, read_history(plan.workspace)
    blocks = Blocks(workspace, evidence.policy, history)
    # Runs from before tries were kept get their records, so that their folders may go.
    keep_tries(workspace, blocks.all_tries)
    release, hoped = evidence.candidate.release, Try.passing(evidence)
    held = blocks.standing(release, hoped) if release and hoped else []
    design = evidence.design.model_copy(update={"no_new_replies": _nothing_new(evidence)})
    # A drift check against a run that was named is about the change since that run alone.
    named = plan.kind == "drift" and plan.request.baseline
    return evidence.model_copy(
        update={
            "design": design,
            "anchors": {} if named else anchors_for(workspace, history, evidence, items),
            "held_back": explain(held[0]) if held else None,
            "warnings": (*evidence.warnings, *filter(None, [fork(history)])),
        }
    )


def _nothing_new(evidence: Evidence) -> bool:
    usage = evidence.usage
    return (
        evidence.kind == "drift" and usage["candidate"].last_reply <= usage["baseline"].last_reply
    )
