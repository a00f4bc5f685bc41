"""Whether an answer gives a gold answer, whatever surrounds it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from qa_pipeline.grading import lexicon, phrases, yes_no
from qa_pipeline.grading.against_gold import contradiction
from qa_pipeline.grading.alternatives import wrong_alternative
from qa_pipeline.grading.commitment import objection
from qa_pipeline.grading.declines import is_decline, without_declines
from qa_pipeline.grading.exact import comparable, same_answer
from qa_pipeline.grading.facts import shortfall
from qa_pipeline.grading.markup import plain, substance
from qa_pipeline.grading.pasting import pastes, reads_like_a_passage
from qa_pipeline.grading.questions import Question, read_question
from qa_pipeline.grading.sentences import sentences
from qa_pipeline.grading.tokens import Text, keys_of, read, shortened

# An answer this much longer than its gold answers is a document.
MAX_EXTRA_CHARACTERS = 20_000
_PHRASE_WORDS, _LONGEST_TITLE = 6, 30
_FOLLOWS = 0.6
_ASIDE = re.compile(r"\s?\([^()]{0,200}\)")
_SHORT_CHARACTERS, _ALIAS_CHARACTERS = 40, 80
_ASKING = keys_of(("asked", "question", "q"))
_EITHER = re.compile(r",? or ")
_VERB = re.compile(rf"\b(?:{'|'.join(sorted(lexicon.AUXILIARIES))}|not|no|more|less|later)\b")
_DESCRIBED_NAME = re.compile(r"(?:[\w-]+ ){0,3}[a-z]{4,} ((?:[A-Z][\w.'-]+ ){1,2}[A-Z][\w'-]+)")
_PLACE = re.compile(r"((?:(?:in|at) )?[A-Z][^,\d]{2,40}), (?:in )?[A-Z][\w. ]{1,30}")


@dataclass(frozen=True, slots=True)
class Grade:
    correct: bool
    declined: bool
    reason: str


class _Finding(NamedTuple):
    """Among wrong ones, a `specific` reason says what the answer has in the gold answer's place."""

    correct: bool
    reason: str
    specific: bool = True


_EQUAL = Grade(True, False, "equals a gold answer")
_RIGHT_DECLINE = Grade(True, True, "declines, and the question has no answer")


def grade(
    question: str, answer: str | None, gold_answers: Sequence[str], *, passage: str = ""
) -> Grade:
    """Grade one answer. No gold answers means that the question has none.

    With `passage`, pasting it is caught for certain; without, only by how the answer reads.
    """
    if isinstance(gold_answers, str):
        raise TypeError("gold_answers is one string; pass a list of them, such as [gold]")
    answer = (answer or "").strip()
    if answer and answer in gold_answers:
        return _EQUAL
    golds = [stripped for gold in gold_answers if (stripped := gold.strip())]
    if answer and _trimmed(answer) in map(_trimmed, golds):
        return _EQUAL
    if not answer or is_decline(answer):
        return _grade_decline(answer, golds)
    if not golds:
        return Grade(False, False, "answers a question that has no answer")
    if len(answer) > MAX_EXTRA_CHARACTERS + 2 * max(map(len, golds)):
        return Grade(False, False, f"is a document of {len(answer):,} characters, not an answer")
    finding = _compare(question, answer, golds, guess_pasting=not passage)
    if finding.correct and passage and pastes(answer, passage, golds):
        return Grade(False, False, "pastes the passage")
    return Grade(finding.correct, False, finding.reason)


def _trimmed(text: str) -> str:
    return text.casefold().rstrip(".,").removeprefix("the ") or text


def _grade_decline(answer: str, golds: list[str]) -> Grade:
    if not golds:
        return _RIGHT_DECLINE
    if answer and any(same_answer(substance(answer), gold) for gold in golds):
        return _EQUAL
    if answer and all(map(is_decline, golds)):
        return Grade(True, True, "declines, as the gold answer does")
    return Grade(False, True, f"declines; the gold answer is {shortened(golds[0])}")


def _compare(question: str, answer: str, golds: list[str], *, guess_pasting: bool) -> _Finding:
    asked = read_question(question)
    text = _without_echo(substance(without_declines(answer)) or plain(answer), asked)
    finding = _match(answer, read(text), golds, asked, guess_pasting=guess_pasting)

    def is_right(part: Text) -> bool:
        return _match(answer, part, golds, asked, guess_pasting=False).correct

    other = wrong_alternative(text, is_right) if finding.correct else None
    if other and not any(" or " in gold for gold in golds):
        return _Finding(False, f'also offers "{other}"; the gold answer is {shortened(golds[0])}')
    return finding


def _match(
    answer: str, said: Text, golds: list[str], asked: Question, *, guess_pasting: bool
) -> _Finding:
    if len(golds) > 2 and max(map(len, golds)) < _ALIAS_CHARACTERS:
        # Reading every alias is slow, and one that is written out in the answer usually settles it.
        lowered = answer.lower()
        if quoted := [gold for gold in golds if gold.lower() in lowered]:
            finding = _best(answer, said, quoted, asked, guess_pasting=guess_pasting)
            if finding.correct:
                return finding
    return _best(answer, said, golds, asked, guess_pasting=guess_pasting)


def _best(
    answer: str, said: Text, golds: list[str], asked: Question, *, guess_pasting: bool
) -> _Finding:
    forms = [(gold, form) for gold in dict.fromkeys(golds) for form in _forms(gold)]
    texts = [form for _, form in forms]
    if said.letters == asked.text.letters and all(said.letters != each.letters for each in texts):
        return _Finding(False, "only repeats the question")
    # Having gone against the statement that it follows, an answer cannot turn to a vaguer one.
    statements = [each for each in texts if not _is_phrase(each)]
    nearest = max(statements, key=lambda each: _likeness(each, said), default=None)
    if len(statements) > 1 and nearest and _likeness(nearest, said) > _FOLLOWS:
        forms = [(gold, form) for gold, form in forms if form is nearest or form not in statements]
    findings = []
    for gold, form in forms:
        if not form.tokens or not said.tokens:
            finding = _as_symbols(answer, gold)
        elif yes_or_no := _as_yes_or_no(form, said, asked):
            finding = yes_or_no
        elif form in statements:
            finding = _as_statement(form, said, asked)
        else:
            finding = _as_phrase(gold, form, texts, said, asked)
        if finding.correct and guess_pasting and reads_like_a_passage(said, form, asked):
            finding = _Finding(
                False, f"buries {shortened(gold)} in what reads like a pasted passage"
            )
        if finding.correct:
            return finding
        findings.append(finding)
    return max(findings, key=lambda each: each.specific)


def _likeness(gold: Text, answer: Text) -> float:
    return len(gold.keys & answer.keys) / max(1, len(gold.keys | answer.keys))


def _without_echo(answer: str, question: Question) -> str:
    if "?" not in answer:
        return answer
    return "\n".join(
        each
        for each in sentences(answer)
        if not (
            each.endswith("?")
            and 0 < len(keys := read(each).keys - _ASKING) <= len(question.keys & keys)
        )
    )


@lru_cache(maxsize=4096)
def _forms(gold: str) -> tuple[Text, ...]:
    """The gold answer, and its shorter forms: without an aside, or a town without its state."""
    whole = substance(gold) or gold
    forms = [whole, _ASIDE.sub("", whole).strip()]
    if (place := _PLACE.fullmatch(forms[-1])) and " and " not in whole:
        forms.append(place[1])
    if len(whole) < _SHORT_CHARACTERS and len(either := _EITHER.split(forms[-1])) == 2:
        forms += either if not any(map(str.isdigit, whole)) and not _VERB.search(whole) else []
    if described := _DESCRIBED_NAME.fullmatch(whole):
        forms.append(described[1])
    return tuple(read(form) for form in dict.fromkeys(forms) if form)


def _is_phrase(gold: Text) -> bool:
    if len(gold.tokens) == 1:
        return True
    has_verb = any(
        token.word in lexicon.AUXILIARIES for token in gold.tokens[1:] if not token.capital
    )
    is_title = all(token.capital or token.figure for token in gold.tokens if token.key)
    if len(gold.tokens) > _LONGEST_TITLE:
        return False
    if len(gold.clauses) > 1 and yes_no.stated(gold) is not None:
        return False
    return is_title or (len(gold.keys) <= _PHRASE_WORDS and not has_verb)


def _as_symbols(answer: str, gold: str) -> _Finding:
    if same_answer(answer, gold) or (not read(gold).tokens and gold in answer.rstrip(".").split()):
        return _Finding(True, f"says {shortened(gold)}")
    return _Finding(False, f"does not say {shortened(gold)}", specific=False)


def _as_yes_or_no(gold: Text, answer: Text, question: Question) -> _Finding | None:
    """None unless one side says yes or no outright, and the other's meaning is clear."""
    expected = yes_no.stated(gold)
    if expected is None and question.asks != "whether":
        return None
    if (
        expected is not None
        and len(gold.tokens) > 1
        and question.asks not in ("whether", "what", "other")
    ):
        return None
    given = yes_no.stated(answer)
    implied = yes_no.implied(answer, question)
    expected = yes_no.implied(gold, question) if expected is None else expected
    given = implied if given is None else given
    if expected is None or (given is None and len(gold.tokens) > 1):
        return None
    says, wanted = ("yes" if each else "no" for each in (given, expected))
    if given is None or yes_no.says_both(answer):
        return _Finding(False, f"does not say yes or no; the gold answer is {wanted}")
    if given != expected:
        return _Finding(False, f"says {says}; the gold answer is {wanted}")
    reason = contradiction(gold, answer, question)
    return _Finding(reason is None, reason or f"says {says}, as the gold answer does")


def _as_phrase(
    written: str, gold: Text, golds: Sequence[Text], answer: Text, question: Question
) -> _Finding:
    if not (mentions := phrases.find(gold, answer, question)):
        return _absent(written, gold, answer, question)
    quoted = shortened(written)
    if reason := objection(mentions, gold, golds, answer, question):
        return _Finding(False, f"{reason}; the gold answer is {quoted}")
    if _is_elsewhere(written, gold, answer, mentions[0].end):
        place = answer.quote(mentions[0].start, mentions[0].end + 1)
        return _Finding(False, f"says {place}; the gold answer is {quoted}")
    says = answer.quote(mentions[0].start, mentions[0].end)
    return _Finding(True, f"says {says}" + ("" if says == quoted else f", for {quoted}"))


def _is_elsewhere(written: str, gold: Text, answer: Text, end: int) -> bool:
    """Whether the town of the gold answer is put in another state: "Austin, Minnesota"."""
    following = answer.tokens[end : end + 1]
    if not following or following[0].gap != ", " or not (place := _PLACE.fullmatch(written)):
        return False
    region = following[0]
    is_other = region.capital and region.word not in lexicon.COUNTRIES and not region.text.isupper()
    return is_other and gold.keys == read(place[1]).keys and not read(written).keys <= answer.keys


def _absent(written: str, gold: Text, answer: Text, question: Question) -> _Finding:
    for _, wanted in gold.figures:
        others = [each for at, each in answer.figures if answer.tokens[at].key not in question.keys]
        if others and not any(each.gives(wanted) for each in others):
            nearest = max(others, key=lambda each: comparable(each, wanted))
            return _Finding(False, f"says {nearest.text}; the gold answer is {shortened(written)}")
    return _Finding(False, f"does not say {shortened(written)}", specific=False)


def _as_statement(gold: Text, answer: Text, question: Question) -> _Finding:
    if reason := contradiction(gold, answer, question):
        return _Finding(False, reason)
    if reason := shortfall(gold, answer, question):
        return _Finding(False, reason, specific=False)
    return _Finding(True, "gives the gold answer's facts, and contradicts none")
