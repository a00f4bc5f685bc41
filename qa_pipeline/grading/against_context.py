"""Whether a claim says the opposite of the sentences that it is closest to. English only."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from qa_pipeline.grading.context import MAX_TRIED, Claim, Context, Sentence
from qa_pipeline.grading.negation import NEGATIONS, denies, uninterrupted
from qa_pipeline.grading.sentences import clauses
from qa_pipeline.grading.vocabulary import DENYING, FRAMING, OPPOSITES
from qa_pipeline.grading.words import STOP_WORDS, stem, words

_FALSE = re.compile(
    r" is (?:false|untrue|incorrect|wrong|a myth|a misconception) (?:to say )?that "
)
_CONDITION = re.compile(r"(?i)\b(?:if|unless|whether)\b[^,]*")
_SCOPE_WORDS = 4
_NEGATING = frozenset(map(stem, NEGATIONS))


class _Denial(NamedTuple):
    """The stems on either side of a negation, within its clause."""

    before: tuple[str, ...]
    after: tuple[str, ...]


def contradicted(claim: Claim, context: Context) -> Sentence | None:
    """The sentence that `claim` repeats but for a negation or an opposite, if there is one."""
    # A claim that is largely new is missing from the context, rather than against it.
    if not claim.closest or 2 * claim.closest[0][1] < len(claim.new):
        return None
    said = _FALSE.sub(" is not ", uninterrupted(claim.text))
    if claim.has_negation or said != claim.text:
        return _wrongly_denied(list(islice(_denials(said), MAX_TRIED)), claim, context)
    best, shared = claim.closest[0]
    if shared < max(2, len(claim.wording) / 2):
        return None
    repeats = shared >= 0.75 * len(claim.wording)
    if all((repeats and _denied(claim, each)) or _opposed(claim, each) for each in claim.near(1)):
        return best
    return None


def content(folded: Sequence[str]) -> tuple[str, ...]:
    stems = (stem(word) for word in folded if word not in STOP_WORDS)
    return tuple(each for each in stems if each not in FRAMING)


def _wrongly_denied(denials: Sequence[_Denial], claim: Claim, context: Context) -> Sentence | None:
    # Any sentence that fits nearly as well as the best may be the one that was meant.
    near = claim.near(2 / 3)
    for denial in denials:
        # In "Oslo, not Bergen" what is denied is left out.
        is_contrast = not denial.before and len(denial.after) < 3 and len(claim.wording) > 3
        if not is_contrast and (source := _affirmed(denial, claim, context, near)):
            return source
    repeats = claim.closest[0][1] == len(claim.wording)
    if repeats and len(denials) > 1 and all(len(_denying(each)) < len(denials) for each in near):
        return near[0]
    return None


def _affirmed(
    denial: _Denial, claim: Claim, context: Context, near: Sequence[Sentence]
) -> Sentence | None:
    """The sentence that states what the claim denies, when nothing close denies it too."""
    before, after = ([context.form_of(each) or each for each in side] for side in denial)
    around = {*before, *after}
    ranked = context.closest(around)
    if not after or not ranked:
        return None
    tried = [*near, *(each for each, count in ranked if count == ranked[0][1])]
    roots = {each[:5] for each in after}
    for sentence in tried:
        # A word that denies counts only if the claim lacks it: "not banned" is not "banned".
        if any(word not in claim.stems and roots & reach for word, reach in _denying(sentence)):
            return None
    needed = max(min(2, len(around)), len(around) / 2)
    for sentence in tried:
        if after[0] in sentence.stems and len(around & sentence.stems) >= needed:
            return sentence
    is_close = 2 * claim.closest[0][1] >= len(claim.wording)
    return near[0] if is_close and len(around) > 2 and around <= context.stems else None


@lru_cache(maxsize=256)
def _denying(sentence: Sentence) -> list[tuple[str, set[str]]]:
    """Each word of the sentence that denies, with the starts of the stems within its reach."""
    stems = [stem(word) for word in sentence.words if word not in STOP_WORDS or word in NEGATIONS]
    places = (at for at, each in enumerate(stems) if each in _NEGATING or each in DENYING)
    return [
        (
            "" if stems[at] in _NEGATING else stems[at],
            {each[:5] for each in stems[max(0, at - 1) : at + 3 * _SCOPE_WORDS]},
        )
        for at in islice(places, MAX_TRIED)
    ]


def _denied(claim: Claim, sentence: Sentence) -> bool:
    """Whether the sentence denies what the claim, which has no negation, states."""
    if not sentence.has_negation or (claim.stems - sentence.stems) & DENYING:
        return False
    stems, asserted = content(sentence.words), Sentence(_CONDITION.sub("", claim.text, 1)).stems
    # A condition's "not" denies nothing: "if you have not paid".
    stated = " ".join(_CONDITION.sub("", each) + "," for each in clauses(sentence.text))
    return any(
        after
        and len(before) + len(after) > 1
        and (claim.forms | claim.stems).issuperset((*before[-1:], *after[:2]))
        and (after[0] in asserted or after[0] not in claim.stems)
        and stems.count(after[0]) == 1
        for before, after in islice(_denials(stated), MAX_TRIED)
    )


def _opposed(claim: Claim, sentence: Sentence) -> bool:
    """Whether an opposite stands where the sentence has its word."""
    return any(
        _beside(claim, word) & _beside(sentence, opposite) and not sentence.has_negation
        for word in (claim.wording - sentence.stems) & OPPOSITES.keys()
        for opposite in OPPOSITES[word] & (sentence.stems - claim.stems - FRAMING)
    )


def _beside(sentence: Sentence, word: str) -> set[str]:
    stems = content(sentence.words)
    place = stems.index(word)
    return {*stems[max(0, place - 1) : place], *stems[place + 1 : place + 2]}


def _denials(text: str) -> Iterator[_Denial]:
    for clause in clauses(text):
        folded = words(clause)
        for index, word in enumerate(folded):
            if word in NEGATIONS and denies(folded, index):
                before = content(folded[max(0, index - 12) : index])
                after = content(folded[index + 1 : index + 16])
                # A "No," that opens the answer is about the question.
                if before or after:
                    yield _Denial(before[-_SCOPE_WORDS:], after[:_SCOPE_WORDS])
