"""Whether an answer says only that it does not know. The wordings are English."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from qa_pipeline.grading import decline_wordings as wordings
from qa_pipeline.grading.figures import figures
from qa_pipeline.grading.sentences import sentences
from qa_pipeline.grading.small_talk import asks_or_refers, is_small_talk, spoken

_Kind = Literal["decline", "courtesy", "small talk", "aside", "claim"]

# Every wording of a decline has one of these, and few short answers do.
_CUE = re.compile(
    r"n['’]?t\b|\b(?:no|not|nothing|none|neither|nowhere|never|n/a|no_answer|dunno|lacks?"
    r"|un(?:able|sure|certain|aware|clear|known|answerable|available)|insufficient|impossible|hard"
    r"|difficult|silent|fails?|missing|absent|outside|beyond|out of|need more|cannot"
    r"|can only|omits?|vague|unrelated|irrelevant|empty)\b"
)
_CONTRACTIONS = {
    "cannot": "can not", "can't": "can not", "won't": "will not", "dont": "do not", "n't": " not",
    "'m": " am", "'re": " are", "'ve": " have", "'d": " would", "'ll": " will", "it's": "it is",
    "that's": "that is", "there's": "there is",
}  # fmt: skip
_CONTRACTION = re.compile("(?:" + "|".join(_CONTRACTIONS) + r")\b")
_LIST_IN_A_LINE = re.compile(r"(?:^|\s)1\.\s.*?\s2\.\s", re.DOTALL)
_ITEM_NUMBER = re.compile(r"(?<!\S)\d{1,2}\.\s+(?=[A-Z*\"])")
# The question, repeated. After a decline, one may be a guess: "Could it be Oslo?"
_OPENING_QUESTION = re.compile(r"^[^.!?\n]{1,300}\?[\"”]?\s")
_WORD_CHARACTER = re.compile(r"\w")
# A decline opens its clause, so the rest of a very long one need not be searched.
_OPENING_CHARACTERS = 400


def is_decline(answer: str) -> bool:
    """Whether the answer says that it does not know, and claims nothing besides.

    A decline followed by a guess is an answer, and so is "No, pets are not allowed".
    """
    if not _has_cue(answer):
        return False
    declined = False
    for sentence in sentences(_OPENING_QUESTION.sub("", spoken(answer))):
        for kind, _ in _clauses(sentence):
            if kind == "claim":
                return False
            declined |= kind == "decline"
    return declined


def without_declines(answer: str) -> str:
    """The answer less its declines and what goes with them; unchanged when it has none."""
    if not _has_cue(answer):
        return answer
    cued = (each for each in sentences(spoken(answer)) if _CUE.search(each.lower()))
    if not any(kind == "decline" for each in cued for kind, _ in _clauses(each)):
        return answer
    return "\n".join(_kept(_parts(answer), {"claim"}))


def claims(answer: str) -> list[str]:
    """The sentences that claim something, in plain text, without declines and courtesies."""
    if "2." in answer and _LIST_IN_A_LINE.match(answer, max(0, answer.find("1.") - 1)):
        answer = _ITEM_NUMBER.sub("\n", answer)
    parts = _parts(answer)
    declined = any(kind == "decline" for own in parts for kind, _ in own)
    if declined:
        return _kept(parts, {"claim"})
    kept = _kept(parts, {"claim", "aside"})
    told = [each for each in kept if not asks_or_refers(each)]
    # A reply that is nothing but small talk must not count as fully grounded.
    return told or _kept(parts, {"claim", "aside", "small talk"})


# Grading asks twice about each answer.
@lru_cache(maxsize=1)
def _has_cue(answer: str) -> bool:
    return _CUE.search(answer.lower()) is not None


def _parts(answer: str) -> list[list[tuple[_Kind, str]]]:
    return [list(_clauses(sentence)) for sentence in sentences(spoken(answer))]


def _kept(parts: list[list[tuple[_Kind, str]]], kinds: set[_Kind]) -> list[str]:
    kept = ("".join(text for kind, text in own if kind in kinds).strip(" ,;:—–") for own in parts)
    return [text for text in kept if text]


def _clauses(sentence: str) -> Iterator[tuple[_Kind, str]]:
    """The pieces of a sentence, which join to give it back."""
    edges = [0]
    for turn in wordings.TURN.finditer(sentence):
        if _WORD_CHARACTER.search(sentence, max(edges[-1], turn.start() - 20), turn.start()):
            edges.append(turn.start())
    for start, end in pairwise([*edges, len(sentence)]):
        clause = sentence[start:end]
        kind = _kind(clause)
        if kind == "decline" and (place := _claim_after_decline(clause)):
            yield "decline", clause[:place]
            yield _kind(clause[place:]), clause[place:]
        elif clause:
            yield kind, clause


def _claim_after_decline(clause: str) -> int | None:
    """Where "the fee is 42" starts in "While the documents do not say, the fee is 42"."""
    if concession := wordings.CONCESSION.match(clause):
        return concession.end()
    places = (found.start() for found in wordings.NEW_CLAIM.finditer(clause[:_OPENING_CHARACTERS]))
    return next((place for place in places if _kind(clause[:place]) == "decline"), None)


@lru_cache(maxsize=64)
def _kind(clause: str) -> _Kind:
    text = " ".join(clause[:_OPENING_CHARACTERS].lower().replace("’", "'").split())
    text = _CONTRACTION.sub(lambda found: _CONTRACTIONS[found[0]], text)
    lead_in = wordings.LEAD_IN.match(text)
    body = text[lead_in.end() :] if lead_in else text
    if _CUE.search(body) and (wordings.LACKS.match(body) or _is_lacking(body)):
        return "decline"
    if wordings.COURTESY.match(body) or not (body or any(map(str.isdigit, text))):
        return "courtesy"
    # Advice that gives an amount, such as "check in 45 minutes early", answers.
    is_aside = wordings.BESIDE_A_DECLINE.match(body) and not any(
        each.unit for each in figures(body)
    )
    return "small talk" if is_small_talk(clause.strip()) else "aside" if is_aside else "claim"


def _is_lacking(body: str) -> bool:
    # "The fee is 42, which is not stated in the passage" has claimed something by then.
    found = wordings.IS_LACKING.search(body)
    return found is not None and not wordings.ALREADY_CLAIMED.search(body, 0, found.start())
