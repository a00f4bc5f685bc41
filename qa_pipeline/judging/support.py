"""Groundedness by an NLI model: does the evidence entail the answer?"""

from collections.abc import Iterable
from typing import NamedTuple

from qa_pipeline.grading.declines import claims as sentences_that_claim
from qa_pipeline.judging.checker import Caller, Checker
from qa_pipeline.judging.entailment import probabilities, statement
from qa_pipeline.judging.evidence import evidence_for_sentence
from qa_pipeline.judging.log import Judgement
from qa_pipeline.readers.base import Request

# A shorter sentence, such as "Yes." or an item of a list, means something only with its question.
_STANDS_ALONE_WORDS = 4


class Claim(NamedTuple):
    """A short span is checked against its `evidence`; sentences are checked against `contexts`."""

    question: str
    answer: str
    evidence: str | None
    contexts: tuple[str, ...] = ()


def check_claims(
    caller: Caller, checker: Checker, claims: Iterable[Claim]
) -> dict[Claim, Judgement]:
    """An answer's score is that of its weakest part.

    A part without evidence is unsupported, or giving none would be a way round the check.
    """
    assert checker.threshold is not None
    parts = {claim: _parts(claim, checker.prompt) for claim in dict.fromkeys(claims)}
    calls = caller.call(checker, [each for own in parts.values() for each in own.values() if each])
    version, judgements = checker.version, {}
    for claim, own in parts.items():
        asked = list(dict.fromkeys(filter(None, own.values())))
        scores = {text: probabilities(calls[each])[0] if each else 0 for text, each in own.items()}
        weak = tuple(
            text for text, each in own.items() if not each or scores[text] < checker.threshold
        )
        judgements[claim] = Judgement(
            task="support",
            checker_version=version,
            question=claim.question,
            answer=claim.answer,
            evidence="\n".join(dict.fromkeys(each.passage for each in asked)) or None,
            verdict="no" if weak else "yes",
            score=min(scores.values()) if asked else None,
            unsupported=weak if claim.contexts else (),
            calls=tuple(calls[each] for each in asked),
        )
    return judgements


def _parts(claim: Claim, prompt: str) -> dict[str, Request | None]:
    """Each part of the answer, with the premise and hypothesis that test it, if it has evidence."""
    if not claim.contexts:
        hypothesis = statement(prompt, claim.question, claim.answer)
        return {claim.answer: Request(claim.evidence, hypothesis) if claim.evidence else None}
    sentences = sentences_that_claim(claim.answer)
    # A line that ends in a colon only leads to what follows.
    sentences = [each for each in sentences if f"{each}:\n" not in claim.answer] or sentences
    parts: dict[str, Request | None] = {}
    for sentence in sentences or [claim.answer]:
        hypothesis = sentence
        if len(sentence.split()) < _STANDS_ALONE_WORDS:
            hypothesis = statement(prompt, claim.question, sentence)
        evidence = evidence_for_sentence(hypothesis, claim.contexts)
        parts[sentence] = Request(evidence, hypothesis) if evidence else None
    return parts
