"""What a model is asked of an answer: its grade by the gold answers, and its support by claim."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.core.contexts import context_text, contexts_of
from qa_pipeline.core.items import F1Unit, Item
from qa_pipeline.grading.correctness import figure_conflict, grade
from qa_pipeline.grading.figures import figures
from qa_pipeline.grading.groundedness import language_for, statements
from qa_pipeline.grading.languages import Language
from qa_pipeline.grading.markup import as_lines
from qa_pipeline.grading.reading import read
from qa_pipeline.grading.words import is_sentence, sentences
from qa_pipeline.measures.f1 import f1, normalise
from qa_pipeline.measures.judges.checker import Caller, Checker
from qa_pipeline.measures.judges.log import Answered, Judgement, Said, judged_once
from qa_pipeline.measures.judges.spec import Task
from qa_pipeline.readers.base import Request

# A shorter sentence, such as "Yes." or an item of a list, means something only with its question.
_STANDS_ALONE_WORDS = 4
# About 250 tokens, which leaves an NLI model room for the longest hypothesis.
_PREMISE_CHARACTERS = 1000
_PREMISE_SENTENCES = 3
# A missed boundary only adds context, while a false one cuts a claim in two. So a full stop after
# an initial or a short capitalised word, such as "Dr." or "Mrs.", ends nothing.
_BOUNDARY = re.compile(
    r"(?:(?<!\b[A-Za-z])(?<!\b[A-Z][a-z])(?<!\b[A-Z][a-z]{2})\.|[!?])[\"'”’)\]]*\s+(?=[^\sa-z])"
    r"|[。！？]|\n\s*\n"
)


class Case(NamedTuple):
    """All that a judge is shown. It has no place for a release's name."""

    question: str
    gold_answers: tuple[str, ...]
    answer: str


class Claim(NamedTuple):
    """A short span is checked against its `evidence`; sentences are checked against `contexts`."""

    question: str
    answer: str
    evidence: str | None
    contexts: tuple[str, ...] = ()


def replied(items: Sequence[Item], records: Iterable[RequestRecord]) -> list[Answered]:
    """The records with their items. Clean twins are never judged."""
    wanted: dict[str | None, Item] = {item.id: item for item in items if item.twin_of is None}
    return [(wanted[record.item_id], record) for record in records if record.item_id in wanted]


def inexact(replies: Iterable[Answered], unit: F1Unit) -> Iterator[tuple[Case, Answered]]:
    """What the judge decides: answers to answerable questions whose F1 is below 1."""
    for item, record in replies:
        is_due = record.outcome == "answered" and item.answerable
        if is_due and f1(record.answer, item.answers, unit=unit) < 1:
            yield Case(item.question, item.answers, record.answer or ""), (item, record)


def check_support(
    caller: Caller, task: Task, checker: Checker, replies: Iterable[Answered]
) -> list[Judgement]:
    claims = ((claim, each) for each in replies if (claim := _claim(*each, checker)))
    return judged_once(task, checker.version, claims, partial(check_claims, caller, checker))


def judge_cases(caller: Caller, judge: Checker, cases: Iterable[Case]) -> dict[Case, Said]:
    """An NLI model is asked only what the built-in grade leaves open."""
    if not judge.is_nli:
        shown = {case: {"gold_answers": _golds(case), "answer": case.answer} for case in cases}
        asked = {e: [judge.request(shown[e], question=e.question.strip())] for e in shown}
        return {case: judge.read(call) for case, (call,) in caller.ask(judge, asked).items()}
    settled, asked = {case: _settled(case) for case in cases}, {}
    for case in (case for case, said in settled.items() if said is None):
        stated = partial(judge.statement, case.question)
        asked[case] = [Request(stated(case.answer), stated(gold)) for gold in _golds(case)]
    calls = caller.ask(judge, asked)
    return {
        case: said or judge.at(_score(case, calls[case]), *calls[case])
        for case, said in settled.items()
    }


def _settled(case: Case) -> Said | None:
    """The built-in grade seldom accepts a wrong answer, and an NLI model is weak on figures."""
    graded = grade(case.question, case.answer, case.gold_answers)
    if graded.correct:
        return Said(verdict="yes", reason=graded.reason, score=1.0)
    if graded.declined:
        return Said(verdict="no", reason=graded.reason, score=0.0, declined=True)
    conflict = figure_conflict(case.answer, case.gold_answers, question=case.question)
    if conflict and figures(case.answer):
        return Said(verdict="no", reason=conflict, score=0.0)
    return None


def _golds(case: Case) -> list[str]:
    # As in scoring, a gold answer such as "." counts for nothing.
    distinct = {normalise(gold): gold for gold in case.gold_answers if normalise(gold)}
    return list(distinct.values() or case.gold_answers)


def _score(case: Case, calls: Iterable[RequestRecord]) -> float:
    """An answer must not contradict a gold one, and must share a word with it or entail it.

    Entailment alone rejects "Barnes" for "George Barnes", which people accept.
    """
    scores = []
    for gold, call in zip(_golds(case), calls, strict=True):
        chances = json.loads(call.raw_reply or "")
        contradicts = chances.get("contradiction", 1 - chances["entailment"])
        scores.append((1 - contradicts) * (1 if f1(case.answer, [gold]) else chances["entailment"]))
    return float(max(scores))


def _claim(item: Item, record: RequestRecord, checker: Checker) -> Claim | None:
    contexts = contexts_of(item.passage, record.retrieved)
    if record.answer is None or not contexts:
        return None
    text = context_text(item.passage, record.retrieved)
    # Only an extractive reader says which occurrence it meant.
    extracted = bool(record.attempts and record.attempts[-1].spans)
    if not checker.is_nli or (is_sentence(record.answer, text) and not extracted):
        return Claim(item.question, record.answer, None, contexts)
    start = record.evidence_start if extracted else None
    evidence = widen(text, record.evidence_span, item.question, start=start)
    return Claim(item.question, record.answer, evidence)


def check_claims(caller: Caller, checker: Checker, claims: Iterable[Claim]) -> dict[Claim, Said]:
    """An answer's score is that of its weakest part.

    A part without evidence is unsupported, or giving none would be a way round the check.
    """
    parts = {claim: _parts(claim, checker) for claim in claims}
    asked = {claim: list(filter(None, own.values())) for claim, own in parts.items()}
    found = {}
    for claim, calls in caller.ask(checker, asked).items():
        replies = map(checker.read, calls)
        said = {
            text: next(replies) if e else Said(verdict="no") for text, e in parts[claim].items()
        }
        weak = tuple(text for text, each in said.items() if each.verdict == "no" and claim.contexts)
        weakest = min(said.values(), key=lambda e: (e.verdict != "no", e.verdict, e.score or 0))
        premises = "\n".join({each.passage: None for each in asked[claim] if checker.is_nli})
        whole = {"calls": calls, "evidence": premises or None, "unsupported": weak}
        found[claim] = weakest.model_copy(update=whole)
    return found


def _parts(claim: Claim, checker: Checker) -> dict[str, Request | None]:
    """Each part of the answer, with the request that tests it, if it has evidence."""
    question, answer, evidence, contexts = claim
    if not contexts:
        hypothesis = checker.statement(question, answer)
        return {answer: Request(evidence, hypothesis) if evidence else None}
    language, _ = language_for(answer, question, contexts)

    def request(text: str) -> Request | None:
        if not checker.is_nli:
            return checker.request({"sources": contexts, "question": question, "answer": text})
        if len(text.split()) < _STANDS_ALONE_WORDS:
            text = checker.statement(question, text)
        premise = _premise(text, contexts, language)
        return Request(premise, text) if premise else None

    said = [each.text for each in statements(answer, language, question=question)]
    return {text: request(text) for text in said or [answer]}


def _premise(sentence: str, contexts: tuple[str, ...], language: Language) -> str:
    """The few sentences of `contexts` that together have most of this one's words, in order.

    The sentence before the closest comes too, as it often names what "it" stands for.
    """
    lines, left = _lines(contexts, language), read(sentence, language).keys
    places: list[int] = []
    while len(places) < _PREMISE_SENTENCES and any(shared := [len(left & k) for _, k in lines]):
        places.append(shared.index(max(shared)))
        left -= lines[places[-1]][1]
    chosen: dict[int, str] = {}
    # A paraphrase may share no word, so the model is still asked, about the context's opening.
    for place in [*places, max(0, places[0] - 1)] if places else range(len(lines)):
        if chosen and sum(map(len, chosen.values())) + len(lines[place][0]) > _PREMISE_CHARACTERS:
            break
        chosen[place] = lines[place][0]
    return " ".join(chosen[place] for place in sorted(chosen))


@lru_cache(maxsize=16)
def _lines(contexts: tuple[str, ...], language: Language) -> list[tuple[str, frozenset[str]]]:
    texts = (each for text in contexts for each in sentences(as_lines(text)))
    return [(text, read(text, language).keys) for text in texts]


def widen(passage: str, span: str | None, question: str, *, start: int | None = None) -> str | None:
    """The whole sentences around `span`; of several, those most like the question.

    A bare span such as "1066" entails nothing, and a clipped quote can leave out a "not".
    """
    if not span or span not in passage:
        return None
    starts = [found.start() for found in re.finditer(re.escape(span), passage)]
    edges = [0, *(found.end() for found in _BOUNDARY.finditer(passage)), len(passage)]
    around = dict.fromkeys(
        passage[edges[bisect_right(edges, at) - 1] : edges[bisect_left(edges, at + len(span))]]
        for at in (starts if start is None else [start])
    )
    return max(around, key=lambda text: f1(text, [question])).strip()
