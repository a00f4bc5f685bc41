"""Groundedness: does the evidence entail the answer to the question?"""

from collections.abc import Iterable
from typing import NamedTuple

from qa_pipeline.judging.checker import Caller, Checker
from qa_pipeline.judging.entailment import probabilities, statement
from qa_pipeline.judging.log import Judgement
from qa_pipeline.readers.base import Request


class Claim(NamedTuple):
    question: str
    answer: str
    evidence: str | None


def check_claims(
    caller: Caller, checker: Checker, claims: Iterable[Claim]
) -> dict[Claim, Judgement]:
    """A claim without evidence is unsupported, or giving none would be a way round the check."""
    assert checker.threshold is not None
    distinct = list(dict.fromkeys(claims))
    asked = {
        claim: Request(claim.evidence, statement(checker.prompt, claim.question, claim.answer))
        for claim in distinct
        if claim.evidence
    }
    calls = caller.call(checker, list(asked.values()))
    version, judgements = checker.version, {}
    for claim in distinct:
        own = (calls[asked[claim]],) if claim in asked else ()
        score = probabilities(own[0])[0] if own else None
        judgements[claim] = Judgement(
            task="support",
            checker_version=version,
            **claim._asdict(),
            verdict="yes" if score is not None and score >= checker.threshold else "no",
            score=score,
            calls=own,
        )
    return judgements
