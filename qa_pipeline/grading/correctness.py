"""Grading an answer as right, wrong or declined, by a fitted model and a few vetoes."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from qa_pipeline.core.errors import first_few
from qa_pipeline.grading import declines
from qa_pipeline.grading.comparison import COVERED, Comparison, Doubt, read_question
from qa_pipeline.grading.conflicts import could_replace
from qa_pipeline.grading.doubts import doubts, stances
from qa_pipeline.grading.figures import UNITS, Figure, figures
from qa_pipeline.grading.languages import Language, language_of
from qa_pipeline.grading.markup import as_prose, plain, substance
from qa_pipeline.grading.passages import pastes
from qa_pipeline.grading.reading import Text, quote, read, written
from qa_pipeline.grading.shipped import fitted, log_odds
from qa_pipeline.grading.words import fold, shortened, words

# An answer this much longer than its gold answers is a document.
MAX_EXTRA_CHARACTERS = 20_000
# Text copied from a page loses spaces, and names are written with them or without.
_RUN_TOGETHER = re.compile(r"(?=[A-Z\d])(?<=[a-z]{2})(?=[A-Z][A-Za-z]{2}|\d,?\d{3})")
# Having missed the gold answer, a reply that refuses is more likely a decline than it looked.
_DOUBTFUL_DECLINE = -1.5
_COMPARISON = re.compile("[<>≤≥≠]=?")
# With the figure that was asked for and no doubt at all, there is nothing for the model to weigh.
_PLAIN_RECALL = 0.75
# A reply speaks to its reader or of its reasoning, and a page does not.
_OF_A_REPLY = frozenset({"self", "you", "sorry", "yes", "conclusion"})


@dataclass(frozen=True, slots=True)
class Grade:
    """An answer that is neither `correct` nor `declined` is wrong, unless it is not `checked`.

    `missing` has the parts of the gold answer that it leaves out.
    """

    correct: bool
    declined: bool
    reason: str
    missing: tuple[str, ...] = ()
    checked: bool = True

    @property
    def wrong(self) -> bool:
        return self.checked and not (self.correct or self.declined)


_EQUAL = Grade(True, False, "equals a gold answer")
_UNCHECKED = Grade(False, False, "cannot be checked: its language is not supported", checked=False)


def grade(
    question: str,
    answer: str | None,
    gold_answers: Sequence[str],
    *,
    passage: str | Sequence[str] = "",
) -> Grade:
    """Grade one answer. No gold answers means that the question has none.

    With `passage`, pasting it is caught for certain; without, only by how the answer reads.
    """
    return grade_with(_is_likely, question, answer, gold_answers, passage)


def _is_likely(found: Mapping[str, float]) -> bool:
    return log_odds(fitted("correctness"), found) > 0


def grade_with(
    model: Callable[[Mapping[str, float]], bool],
    question: str,
    answer: str | None,
    gold_answers: Sequence[str],
    passage: str | Sequence[str] = "",
) -> Grade:
    """`grade` with another model of the features, as fitting and measuring one need."""
    if isinstance(gold_answers, str):
        raise TypeError("gold_answers is one string; pass a list of them, such as [gold]")
    answer = (answer or "").strip()
    golds = [stripped for gold in gold_answers if (stripped := gold.strip())]
    if not answer:
        return _of_decline(answer, golds)
    if _trimmed(answer) in map(_trimmed, golds):
        return _EQUAL
    if len(answer) > MAX_EXTRA_CHARACTERS + 2 * max(map(len, golds), default=0):
        return Grade(False, False, f"is a document of {len(answer):,} characters, not an answer")
    if not (language := language_of(as_prose(answer), question, *golds[:1])):
        return _EQUAL if any(same_answer(answer, gold) for gold in golds) else _UNCHECKED
    if (leaning := declines.leaning(answer)) > 0:
        return _of_decline(answer, golds)
    if not golds:
        return Grade(False, False, "answers a question that has no answer")
    gold, found, known = _closest(question, answer, golds, language)
    quoted = shortened(gold)
    expected, said = stances(found)
    if not (found.gold.keys or expected) or not found.answer.tokens:
        # Symbols, and words that would be grammar elsewhere.
        is_same = same_answer(answer, gold) or (
            not found.gold.keys and gold in answer.rstrip(".").split()
        )
        return Grade(is_same, False, f"{'says' if is_same else 'does not say'} {quoted}")
    against, missing = doubts(found, known), found.missing()
    worst = max(against.values(), key=lambda each: each.strength)
    is_plain = found.is_figure and found.recall > _PLAIN_RECALL and not worst.strength
    if worst.strength == 1 or not (is_plain or model(features(found, against))):
        # It refuses, and what it goes on to say is not of the kind that was asked for.
        units = {each.figure.unit for each in found.answer.figures if each.figure}
        is_apart = found.is_figure and all(
            t.figure.unit not in units for t in found.figures if t.figure
        )
        least = -math.inf if (not said if expected else is_apart) else _DOUBTFUL_DECLINE
        if leaning > least and found.recall < 0.5:
            return _of_decline(answer, golds)
        if worst.strength == 1 or (worst.strength > 0.3 and found.recall > 0.5):
            return Grade(False, False, f"{worst.reason}; the gold answer is {quoted}")
        return Grade(False, False, _shortfall(found, quoted, missing), missing)
    if passage and pastes(answer, passage, golds):
        return Grade(False, False, "pastes the passage")
    if not passage and _reads_like_a_passage(found):
        return Grade(False, False, f"buries {quoted} in what reads like a pasted passage")
    agrees = f"says {'yes' if said > 0 else 'no'}, as the gold answer does"
    is_agreed = expected * said > 0 and "or" not in found.question.text.roles
    reason = agrees if is_agreed else _support(found, quoted)
    return Grade(True, False, reason + f"; leaves out {_listed(missing)}" * bool(missing), missing)


def _closest(
    question: str, answer: str, golds: Sequence[str], language: Language
) -> tuple[str, Comparison, frozenset[str]]:
    """The gold answer that the answer is most like, how they compare, and the keys of them all."""

    def text_of(text: str) -> Text:
        return read(_RUN_TOGETHER.sub(" ", as_prose(text)), language)

    # Reading many aliases is slow, and those that are written out in the answer settle it.
    quoted = [gold for gold in golds[3:] if len(gold) > 2 and gold.lower() in answer.lower()]
    tried = {text_of(gold): gold for gold in ([*golds[:3], *quoted] if quoted else golds)}
    asked, said = read_question(question, language), text_of(answer)
    if "?" in said.text:
        is_echo = [s[-1].keys <= asked.text.keys and "?" in s[-1].ending for s in said.sentences]
        kept = (
            written(each) for each, echo in zip(said.sentences, is_echo, strict=True) if not echo
        )
        said = read("\n".join(kept), language)

    def rank(found: Comparison) -> tuple[bool, float, int]:
        """Having gone against a gold answer that it follows, it cannot turn to a vaguer one."""
        shared = len(found.gold.keys & said.keys)
        follows = not found.is_phrase and shared > 0.6 * len(found.gold.keys | said.keys)
        return follows, found.recall, shared

    best = max((Comparison(each, said, asked) for each in tried), key=rank)
    return tried[best.gold], best, frozenset().union(*(each.keys for each in tried))


def features(found: Comparison, against: Mapping[str, Doubt]) -> dict[str, float]:
    """None names a word or a field. With no name or figure, that recall is the overall one."""
    terms, size, recall, extra = [*found.terms], found.size, found.recall, sum(found.extra.values())
    names = [each for each in terms if each.name or (each.capital and found.terms[each] == 1)]
    shares = [found.share(each) for each in found.parts] or [recall]
    own = found.answer.keys - found.question.text.keys
    expected, said = stances(found)
    return {
        "recall": recall,
        "unmatched": (1 - recall) * size,
        # A short answer that both lacks and adds has said something else.
        "swapped": min((1 - recall) * size, extra) / max(1, len(own)),
        "precision": recall * size / max(0.1, recall * size + extra),
        "first_word": found.share(terms[:1]),
        "last_word": found.share(terms[-1:]),
        "parts_covered": sum(share >= COVERED for share in shares) / len(shares),
        "name_recall": found.share(names) if names else recall,
        "figure_recall": found.share(found.figures) if found.figures else recall,
        "whole_recall": len(found.gold.keys & found.answer.keys) / max(1, len(found.gold.keys)),
        "agreement": expected * said,
        **{name: each.strength for name, each in against.items()},
        "gold_stance": abs(expected),
        "gold_size": size,
        "gold_is_figure": found.is_figure,
        "gold_is_list": found.is_list,
        "gold_names": len(names) / max(1, len(terms)),
        **{f"asks_{kind}": found.question.asks == kind for kind in ("who", "where")},
        "on_topic": len(found.question.core & found.answer.keys) / max(1, len(found.question.core)),
        "first_part": shares[0],
        "answer_size": min(6, math.log2(1 + extra)),
    }


def _reads_like_a_passage(found: Comparison) -> bool:
    """Whether the gold answer is buried. A reply gets to the point, and a page does not."""
    answer, asked = found.answer, found.question.text.keys
    if len(answer.sentences) < 4 or not asked or "\n" in answer.text or answer.roles & _OF_A_REPLY:
        return False
    aside = [each[0].around.isdisjoint(found.gold.keys | asked) for each in answer.sentences]
    return 5 * sum(aside) >= 3 * len(aside) and (aside[0] or sum(aside) > 3)


def _trimmed(text: str) -> str:
    return text.casefold().rstrip(".,").removeprefix("the ") or text


def _of_decline(answer: str, golds: list[str]) -> Grade:
    if not golds:
        return Grade(True, True, "declines, and the question has no answer")
    if answer and any(same_answer(substance(answer), gold) for gold in golds):
        return _EQUAL
    if answer and all(map(declines.is_decline, golds)):
        return Grade(True, True, "declines, as the gold answer does")
    return Grade(False, True, f"declines; the gold answer is {shortened(golds[0])}")


def _listed(parts: Sequence[str]) -> str:
    return first_few([f'"{each[:60]}{"…" * (len(each) > 60)}"' for each in parts])


def _support(found: Comparison, quoted: str) -> str:
    places = [each[0] for each in found.places.values() if each]
    if not found.is_phrase or not places:
        named = shortened(", ".join(each.text for each in places))
        return f"has {len(places)} of the gold answer's {len(found.terms)} key words ({named})"
    indexes = [each.index for each in places]
    says = quote(found.answer.tokens[min(indexes) : max(indexes) + 1])
    return f"says {says}" + f", for {quoted}" * (says != quoted)


def _shortfall(found: Comparison, quoted: str, missing: tuple[str, ...]) -> str:
    expected, said = stances(found)
    if expected and not said and "or" not in found.question.text.roles:
        return f"does not say yes or no; the gold answer is {quoted}"
    if missing and found.recall:
        return f"leaves out {_listed(missing)}"
    if not (unsaid := [term.text for term, credit in found.credits.items() if not credit]):
        return f"mentions {quoted}, but does not give it as the answer"
    if found.is_phrase:
        return f"does not say {quoted}"
    named = shortened(", ".join(unsaid))
    return f"lacks {len(unsaid)} of the gold answer's {len(found.terms)} key words ({named})"


def same_answer(answer: str, gold: str) -> bool:
    """Whether the two are equal but for notation, case, articles and punctuation."""
    if answer.strip().casefold() == gold.strip().casefold():
        return True
    ours, theirs = _parts(plain(answer)), _parts(plain(gold))
    if not ours and not theirs:
        return (
            fold(plain(answer)).rstrip(".").split() == fold(plain(gold)).rstrip(".").split() != []
        )
    return len(ours) == len(theirs) and all(map(_equal, ours, theirs))


def _parts(text: str) -> list[str | Figure]:
    *first, last = [each.figure or each.word for each in read(text).tokens] or [""]
    # The "A" of "vitamin A" is no article.
    kept = [*(each for each in first if each not in ("a", "an", "the")), last]
    return [*filter(None, kept), *_COMPARISON.findall(text)]


def _equal(part: str | Figure, other: str | Figure) -> bool:
    if isinstance(part, str) or isinstance(other, str):
        return part == other
    return part.gives(other) and other.gives(part) and bool(part.unit) == bool(other.unit)


def figure_conflict(answer: str, gold_answers: Sequence[str], *, question: str = "") -> str | None:
    """Why no gold answer has all its figures in `answer`, with sign and unit; else None.

    A unit may go unsaid when `question` names it.
    """
    if not gold_answers or answer in gold_answers:
        return None
    stated, units = figures(substance(answer)), {None, *map(UNITS.get, words(question))}
    wanted = [figures(plain(gold)) for gold in gold_answers]
    lacking = [
        [e for e in own if not any(f.gives(e) and (f.unit or e.unit in units) for f in stated)]
        for own in wanted
    ]
    if not all(lacking):
        return None
    figure = lacking[0][0]
    others = [each for each in stated if each.gives(figure) or not any(map(each.gives, wanted[0]))]
    other = max(others, key=lambda each: could_replace(each, figure), default=None)
    says = f"says {other.text}" if other else f"does not say {figure.text}"
    return f"{says}; the gold answer is {shortened(gold_answers[0])}"
