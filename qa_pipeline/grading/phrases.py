"""Finding where an answer gives a short gold answer."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from qa_pipeline.grading import lexicon
from qa_pipeline.grading.amounts import gives
from qa_pipeline.grading.names import forms_of_name, is_name
from qa_pipeline.grading.questions import Question
from qa_pipeline.grading.tokens import Text, Token

MAX_MENTIONS = 20
_LIST_GAP = re.compile("[,&+>→(]")


class Mention(NamedTuple):
    """Tokens `start:end` of the answer."""

    start: int
    end: int


def find(gold: Text, answer: Text, question: Question) -> list[Mention]:
    """Where `answer` gives `gold`, by the strictest reading that finds it."""
    wanted = [token for token in gold.tokens if token.key]
    if not wanted:
        return list(_literally(gold, answer))[:MAX_MENTIONS]
    places = [_places(token, answer, question) for token in wanted]
    found = list(_in_order(places, answer)) or list(_run_together(gold, answer))
    found = found or list(_abbreviated(wanted, answer))
    if not found and any(places):
        if is_name(gold):
            found = [Mention(*each) for each in forms_of_name(wanted, places, answer, question)]
        found = found or list(_scattered(gold, wanted, places, answer, question))
    return [each for each in found[:MAX_MENTIONS] if not _is_qualified(each, gold, answer)]


def _places(token: Token, answer: Text, question: Question) -> list[int]:
    if token.figure:
        return [at for at, each in answer.figures if gives(each, token.figure, answer, question)]
    found = answer.places.get(token.key)
    if not found and token.capital and len(token.key) > 4:
        # Colombia and Colombian.
        found = answer.places.get(token.key + "n") or answer.places.get(token.key.removesuffix("n"))
    return found or []


def _literally(gold: Text, answer: Text) -> Iterator[Mention]:
    """A gold answer of stop words alone, such as "The Who", must be written just so."""
    wanted, written = [each.text for each in gold.tokens], [each.text for each in answer.tokens]
    if [each.word for each in gold.tokens] == [each.word for each in answer.tokens]:
        yield Mention(0, len(wanted))
    for start, token in enumerate(answer.tokens):
        # The first word of a sentence is capitalised whatever it means.
        is_telling = len(wanted) > 1 or token.gap != "\n" or _stands_alone(answer, start)
        if is_telling and written[start : start + len(wanted)] == wanted:
            yield Mention(start, start + len(wanted))


def _stands_alone(text: Text, at: int) -> bool:
    return text.clauses[text.tokens[at].clause].end == at + 1


def _in_order(places: list[list[int]], answer: Text) -> Iterator[Mention]:
    if not all(places):
        return
    later = [set(each) for each in places[1:]]
    for start in places[0]:
        at = start
        for allowed in later:
            at += 1
            while at < len(answer.tokens) and not answer.tokens[at].key:
                at += 1
            if at not in allowed:
                break
        else:
            yield Mention(start, at + 1)


def _run_together(gold: Text, answer: Text) -> Iterator[Mention]:
    """With other spaces: "log in" and "login"."""
    letters = gold.letters
    is_code = 0 < len(gold.figures) < len(gold.tokens) and not any(
        figure.unit or figure.in_range for _, figure in gold.figures
    )
    if letters not in answer.letters or not (is_code or (len(letters) > 3 and not gold.figures)):
        return
    for start, first in enumerate(answer.tokens):
        if letters.startswith(first.word) or first.word.startswith(letters):
            joined, end = first.word, start + 1
            while len(joined) < len(letters) and end < len(answer.tokens):
                joined, end = joined + answer.word(end), end + 1
            rest = joined[len(letters) :]
            if joined.startswith(letters) and (
                rest in ("", "s") or (len(letters) > 11 and not is_code)
            ):
                yield Mention(start, end)


def _abbreviated(wanted: list[Token], answer: Text) -> Iterator[Mention]:
    """As initials on one side: "HR" and "Human Resources"."""
    if len(wanted) > 1:
        initials = "".join(token.word[0] for token in wanted)
        if len(initials) > 2 or all(token.capital for token in wanted):
            for at in answer.places.get(initials, ()):
                if answer.tokens[at].text.isupper():
                    yield Mention(at, at + 1)
    elif wanted[0].text.isupper() and 1 < len(initials := wanted[0].word) < 6:
        content = [(at, token) for at, token in enumerate(answer.tokens) if token.key]
        firsts = "".join(t.word[0] if t.capital or len(initials) > 2 else " " for _, t in content)
        if (start := firsts.find(initials)) >= 0:
            yield Mention(content[start][0], content[start + len(initials) - 1][0] + 1)


def _scattered(
    gold: Text, wanted: list[Token], places: list[list[int]], answer: Text, question: Question
) -> Iterator[Mention]:
    """The words that the question does not supply, in any order; or the ones that matter most."""
    pairs = list(zip(wanted, places, strict=True))
    new = [(token, found) for token, found in pairs if token.key not in question.keys]
    if not new:
        # An option of the question, by the words that the other options lack.
        new = [each for each in pairs if len(question.text.places[each[0].key]) == 1] or pairs
    said = {token: found for token, found in new if found}
    unsaid = [token for token, found in new if not found]
    if not said or (is_name(gold) and len(new) > 1):
        return
    for anchor in min(said.values(), key=len)[:MAX_MENTIONS]:
        nearest = {token: min(said[token], key=lambda at: abs(at - anchor)) for token in said}
        clause = answer.clauses[answer.tokens[anchor].clause]
        adds_nothing = clause.keys <= gold.keys | question.keys
        if unsaid and not _is_enough(gold, list(said), unsaid, adds_nothing):
            continue
        if not any(_is_replaced(gold, *each, answer, question) for each in nearest.items()):
            yield Mention(min(nearest.values()), max(nearest.values()) + 1)


def _is_enough(gold: Text, said: list[Token], unsaid: list[Token], adds_nothing: bool) -> bool:
    """Whether the words said are the heart of `gold`: its figure, its name, or most of it."""
    if any(token.figure or token.denied or token.word in lexicon.QUALIFIERS for token in unsaid):
        return False
    if any(token.word == "and" or _LIST_GAP.search(token.gap) for token in gold.tokens):
        return False
    if any(token.figure for token in said):
        return True
    names = [token for token in said + unsaid if token.capital and token.gap != "\n"]
    if all(token.capital for token in said + unsaid):
        names = said + unsaid
    if names and all(token in said for token in names):
        return True
    if len(said) >= 2 * len(unsaid) and not any(token in unsaid for token in names):
        return True
    last = next(token for token in reversed(gold.tokens) if token.key)
    is_heart = last in said or all(token.word in lexicon.KINDS for token in unsaid)
    return adds_nothing and len(said) >= len(unsaid) and is_heart


def _is_replaced(gold: Text, token: Token, at: int, answer: Text, question: Question) -> bool:
    """Whether a word beside `token` has given way to another: "partial refund", "full refund"."""
    for step in (-1, 1):
        expected, written = _beside(gold, gold.tokens.index(token), step), _beside(answer, at, step)
        if not expected or not written or written.key in gold.keys:
            continue
        if token.figure and (step < 0 or token.figure.unit or expected.key in question.keys):
            continue
        if expected.key not in answer.places and written.key not in question.keys:
            return True
        if step < 0 and expected.capital and written.capital and written.gap != "\n":
            return True
    return False


def _beside(text: Text, index: int, step: int) -> Token | None:
    """The word next to this one, if it carries meaning and no punctuation is between them."""
    if not 0 <= index + step < len(text.tokens):
        return None
    token = text.tokens[index + step]
    return token if token.key and text.tokens[max(index, index + step)].gap in " -" else None


def _is_qualified(mention: Mention, gold: Text, answer: Text) -> bool:
    before = _beside(answer, mention.start, -1)
    if not before or before.word not in lexicon.QUALIFIERS or before.key in gold.keys:
        return False
    return before.capital or before.word in ("vice", "deputy", "anti", "ex")
