"""Whether a claim says the opposite of the sentences that it is closest to. English only."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from qa_pipeline.grading.context import Context, Sentence
from qa_pipeline.grading.figures import Figure
from qa_pipeline.grading.negation import NEGATIONS, denies
from qa_pipeline.grading.sentences import clauses
from qa_pipeline.grading.units import ratio
from qa_pipeline.grading.vocabulary import DENYING, FRAMING, OPPOSITES
from qa_pipeline.grading.words import STOP_WORDS, stem, words

_FALSE = re.compile(r"(?i)\bis (?:false|untrue|incorrect|wrong) (?:to say )?that\b")
_CONDITION = re.compile(r"(?i)\b(?:if|unless|whether)\b.*")
_SCOPE_WORDS = 4
_MAX_RIVALS = 32


class _Denial(NamedTuple):
    """The stems on either side of a negation, within its clause."""

    before: tuple[str, ...]
    after: tuple[str, ...]


def contradicted(claim: Sentence, context: Context) -> Sentence | None:
    """The sentence that `claim` repeats but for a negation or an opposite, if there is one."""
    said = _FALSE.sub("is not", claim.text)
    stems = {context.form_of(each) or each for each in claim.stems - FRAMING}
    ranked = context.closest(stems)
    if not ranked:
        return None
    best, shared = context.sentences[ranked[0][0]], ranked[0][1]
    # Any sentence that fits nearly as well may be the one that was meant.
    near = [context.sentences[place] for place, count in ranked if 3 * count >= 2 * shared]
    denials = list(_denials(said)) if said != claim.text or _has_negation(claim) else []
    for denial in denials:
        # In "Oslo, not Bergen" what is denied is left out.
        is_contrast = not denial.before and len(denial.after) < 3 and len(stems) > 3
        if not is_contrast and (source := _affirmed(denial, claim, context, near)):
            return source
    if len(denials) > 1 and shared == len(stems) and len(denials) > max(map(_negations, near)):
        return best
    if denials or _has_negation(claim) or 2 * shared < len(stems) or shared < 2:
        return None
    equals = [context.sentences[place] for place, count in ranked if count == shared]
    repeats = 4 * shared >= 3 * len(stems)
    if all((repeats and _denied(stems, claim, each)) or _opposed(claim, each) for each in equals):
        return best
    return None


def rival_of(figure: Figure, claim: Sentence, context: Context) -> Figure | None:
    """The figure that the context has where `claim` has this one."""
    near = context.near(claim)
    if not near or any(each.gives(figure) for each in context.figures_near(claim)):
        return None
    before, after = _neighbours(figure, claim)
    is_close = 2 * len(claim.wording & near[0].stems) >= len(claim.wording - FRAMING)
    for other in near[0].figures[:_MAX_RIVALS]:
        same_kind = (other.kind, other.is_year) == (figure.kind, figure.is_year)
        if figure.unit and other.unit and not ratio(figure.unit, other.unit):
            continue
        if same_kind and not any(other.gives(each) for each in claim.figures):
            own_before, own_after = _neighbours(other, near[0])
            same_unit = is_close and figure.unit is not None and figure.unit == other.unit
            if same_unit or (after and after == own_after) or (before and before == own_before):
                return other
    return None


def _neighbours(figure: Figure, sentence: Sentence) -> tuple[list[str], list[str]]:
    before = _content(words(sentence.text[max(0, figure.start - 40) : figure.start]))
    return list(before[-1:]), list(_content(words(sentence.text[figure.end : figure.end + 40]))[:1])


def _affirmed(
    denial: _Denial, claim: Sentence, context: Context, near: Sequence[Sentence]
) -> Sentence | None:
    """The sentence that states what the claim denies, when nothing close denies it too."""
    before, after = ([context.form_of(each) or each for each in side] for side in denial)
    around = {*before, *after}
    ranked = context.closest(around)
    if not after or not ranked:
        return None
    local = [context.sentences[place] for place, count in ranked if count == ranked[0][1]]
    candidates = [*near, *local]
    if any(_denies_any(each, after, claim) for each in candidates):
        return None
    needed = max(min(2, len(around)), len(around) / 2)
    return next(
        (
            each
            for each in candidates
            if after[0] in each.stems and len(around & each.stems) >= needed
        ),
        None,
    ) or (near[0] if len(around) > 2 and all(context.form_of(each) for each in around) else None)


def _denies_any(sentence: Sentence, stems: Sequence[str], claim: Sentence) -> bool:
    """Whether one of `stems` is within reach of a word that denies, and that the claim lacks."""
    roots = {each[:5] for each in stems}
    content = [word for word in sentence.words if word not in STOP_WORDS or word in NEGATIONS]
    for index, word in enumerate(content):
        if word in NEGATIONS or (stem(word) in DENYING and stem(word) not in claim.stems):
            reach = content[max(0, index - 1) : index + 3 * _SCOPE_WORDS]
            if any(stem(each)[:5] in roots and each != word for each in reach):
                return True
    return False


def _denied(stems: set[str], claim: Sentence, sentence: Sentence) -> bool:
    """Whether the sentence denies what the claim, which has no negation, states."""
    if not _has_negation(sentence) or (claim.stems - sentence.stems) & DENYING:
        return False
    content = _content(sentence.words)
    # A condition's "not" denies nothing: "if you have not paid".
    stated = " ".join(_CONDITION.sub("", each) + "," for each in clauses(sentence.text))
    return any(
        after
        and content.count(after[0]) == 1
        and stems.issuperset((*before[-1:], *after[:2]))
        and len(before) + len(after) > 1
        for before, after in _denials(stated)
    )


def _opposed(claim: Sentence, sentence: Sentence) -> bool:
    """Whether an opposite stands where the sentence has its word."""
    own, other = _content(claim.words), _content(sentence.words)
    for word in claim.stems - sentence.stems:
        for opposite in OPPOSITES.get(word, frozenset()) & (sentence.stems - claim.stems):
            if word in own and opposite in other and _beside(own, word) & _beside(other, opposite):
                return not _has_negation(sentence)
    return False


def _beside(stems: Sequence[str], word: str) -> set[str]:
    place = stems.index(word)
    return {*stems[max(0, place - 1) : place], *stems[place + 1 : place + 2]}


def _negations(sentence: Sentence) -> int:
    return sum(word in NEGATIONS or stem(word) in DENYING for word in sentence.words)


def _has_negation(sentence: Sentence) -> bool:
    return not NEGATIONS.isdisjoint(sentence.words)


def _denials(text: str) -> Iterator[_Denial]:
    for clause in clauses(text):
        folded = words(clause)
        for index in range(len(folded)):
            if denies(folded, index):
                before = _content(folded[max(0, index - 12) : index])
                after = _content(folded[index + 1 : index + 16])
                # A "No," that opens the answer is about the question.
                if before or after:
                    yield _Denial(before[-_SCOPE_WORDS:], after[:_SCOPE_WORDS])


def _content(folded: Sequence[str]) -> tuple[str, ...]:
    stems = (stem(word) for word in folded if word not in STOP_WORDS)
    return tuple(each for each in stems if each not in FRAMING)
