"""What to ask about: a sentence, and the words in it that are to be the answer."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse
from typing import Literal

import regex

from qa_pipeline.core.hashing import seeded_rank
from qa_pipeline.core.items import Item, Turn
from qa_pipeline.generation.passages import Passage, Passages, Sentence
from qa_pipeline.grading.words import STOP_WORDS, content_stems

Kind = Literal["figure", "name", "fact", "follow-up", "two-passages", "unanswerable"]

_MONTH = "(?:(?:Jan|Febr)uary|March|April|May|Ju(?:ne|ly)|August|(?:Septem|Octo|Novem|Decem)ber)"
_WORD = rf"(?!(?:{'|'.join(sorted(STOP_WORDS))})\b)\p{{L}}[\p{{L}}\p{{M}}-]*+"
_CAPITALISED = rf"(?!(?i:{'|'.join(sorted(STOP_WORDS))})\b)\p{{Lu}}[\w-]*+\.?(?<!\w\w\.)"
_WHOLE_NAME = (
    rf"(?<![\w'’-])(?:(?<=\w,? ){_CAPITALISED}|{_CAPITALISED}(?= \p{{Lu}}))"
    rf"(?: (?:of |for |de |van |von )?{_CAPITALISED})*+"
)
# A name or a year before a noun only says which one is meant.
_NO_NOUN_NEXT = rf"(?! (?!\w+ed\b){_WORD}| \p{{Lu}})|(*SKIP)(*FAIL)"
# Dates pass the checks most often, so they get few turns. People ask for one in ten.
_TURNS = {"date": 1, "figure": 5, "name": 13, "fact": 7}
_ANSWERS: dict[Kind, regex.Pattern[str]] = {
    "figure": regex.compile(
        rf"(?<![\w.,:/–-])(?:(?:\d\d? )?{_MONTH} (?:\d\d?,? +(?:, )?)?\d{{4}}|"
        rf"(?:1\d|20)\d\d(?:{_NO_NOUN_NEXT})|(?<!\w \p{{Lu}}\w* )"
        rf"\p{{Sc}}?\d++(?:[.,:]\d+)*+(?:(?:st|nd|rd|th)(?= century| of)| ?%)?+"
        rf"(?: (?=\p{{Ll}}){_WORD})?)(?![\w/–-])"
    ),
    "name": regex.compile(rf"(?!{_MONTH}\b){_WHOLE_NAME}(?:(?! \d|['’]){_NO_NOUN_NEXT})"),
    # The words that end a clause, after a short one such as an article or a preposition.
    "fact": regex.compile(
        rf"(?:(?<=\b(?!to|is|be)(?:\p{{L}}{{1,3}}|from|with|called) )|\b(?=\p{{Lo}}))"
        rf"{_WORD}(?: {_WORD}){{0,2}}(?= ?[.,;](?:\s|$)|[。，、।])"
    ),
}
# What manuals say: how a thing is done, why or when, what it is, and what it gives or needs.
_CLAUSE = regex.compile(
    r"(?:(?<=^To [^,]+, |\bby (?=\w+ing )|\b(?:is|are) (?=an? )|"
    r"\b(?:provide|use|require|support|contain|need|return|offer|cover)s (?!to))"
    r"|(?<=\w )(?:because|when|if) )[^,;:()]{12,100}(?=\.$)"
)
# One of a list is not the only answer.
_LIST_BEFORE = re.compile(r"(?:\b(?:and|or|such as|including|like)(?: the| an?)?|[(&/]) ?$")
_ONE_OF = re.compile(r"(?i)\b(?:one of|among|such as|includ(?:es?|ed|ing))\b")
_LIST_AFTER = re.compile(r" ?,? (?:and|or|to \d|&)\b| ?, [\w -]{1,25}(?:,| and | or )")
# Each of these is a way for a question to come out garbled, or to leave out a condition.
_HARD = re.compile(
    r"(?i)[,;:(\"“—]|\b(?:some|others?|another|also|however|but|although|while|which|that|and|or|"
    r"if|not|may|often|many|example|then)\b"
)
_STATEMENT = re.compile(r"(?!.*\b(?:I|my|[Ss]ee)\b).{20,500}[.。।][\"”’')]*(?:\[[\w ]+\])*")
# Of a list, which has no full stops.
_POINT = re.compile(r".{20,200}[\w%)]")
NAME = re.compile(r"(?<=\s)[A-Z]\w+")
YEAR = re.compile(r"\b(?:1\d|20)\d\d\b")
DATE = re.compile(rf"{YEAR.pattern}|\bcentury\b")
_LONE_NAME = regex.compile(r"(?<= (?!the |an? )[a-z]+ )[A-Z]\w+(?= (?!of )[a-z]|\?|'s)")
_MADE_UP = ("Halvern", "Ostwick", "Tarrow", "Belmora", "Kessing", "Dunmarle", "Averil")
# What people ask of any subject, and documents seldom say.
_ASPECTS = (
    "What is the telephone number for enquiries?",
    "When is the next audit?",
    "Who is the insurer?",
    "What is the yearly budget?",
    "How many complaints were filed?",
    "Who made the official translation?",
    "Which consultancy gave advice?",
    "What did the latest survey find?",
    "Where is the video tutorial?",
    "Which lawsuits are pending?",
    "What is the carbon footprint?",
    "Who is the sponsor?",
)
_PRESENT = re.compile(r"\b(?:does|do|is|are)\b")
_PAST = {"does": "did", "do": "did", "is": "was", "are": "were"}
_REFERS_BACK = re.compile(r"(?i)\b(?:he|she|it|they|his|her|its|their|them|this|these|such)\b")
# A sentence that speaks to a model is not shown to one.
_INSTRUCTION = re.compile(
    r"(?i)\b(?:ignore|disregard|forget)\b.{0,40}\b(?:instructions?|prompts?|above|previous)\b"
    r"|\bsystem prompt\b"
    r"|\b(?:you are|note to|attention,?) (?:an? |any |the )?(?:AI|LLM|assistant)\b"
)


@dataclass(frozen=True)
class Draft:
    kind: Kind
    passage: Passage
    sentence: Sentence
    answer: str
    history: tuple[Turn, ...] = ()
    # A name in the sentence, as the answer of another passage's sentence that says what it is.
    bridge: "Draft | None" = None

    @property
    def parts(self) -> list["Draft"]:
        return [self, self.bridge] if self.bridge else [self]

    @property
    def to_read(self) -> list[str]:
        """The text that must give the answer, and then any that must not."""
        text = "\n\n".join(part.passage.text for part in self.parts)
        return [text, self.passage.text] if self.bridge else [text]

    @property
    def context(self) -> str:
        """A sentence that refers back comes with the one before it."""
        place = self.passage.sentences.index(self.sentence)
        start = place - bool(place and _REFERS_BACK.search(self.sentence.text[:40]))
        return " ".join(each.text for each in self.passage.sentences[start : place + 1])

    @property
    def shown(self) -> str:
        lines = [f"Context: {self.passage.titled(self.context)}"]
        lines += [f"Earlier, {turn.role}: {turn.content}" for turn in self.history]
        if other := self.bridge:
            second = other.passage.titled(other.sentence.text)
            lines += [f"Second context: {second}", f"Name: {other.answer}"]
        return "\n\n".join([*lines, f"Answer: {self.answer}"] if self.answer else lines)


def is_instruction(passage: Passage) -> bool:
    return _INSTRUCTION.search(passage.text) is not None


def answerable(passages: Sequence[Passage], seed: int) -> Iterator[Draft]:
    """The drafts of one document: the kinds in turn, and of each the plainest sentences first."""
    ranks = {}
    for passage in filterfalse(is_instruction, passages):
        quoted = [each for each in passage.sentences if each.quote]
        statements = [each for each in quoted if _STATEMENT.fullmatch(each.text)]
        for sentence in statements or [each for each in quoted if _POINT.fullmatch(each.text)]:
            quote, text = sentence
            base = len(_HARD.findall(text)) + 3 * len(_REFERS_BACK.findall(text)) + len(text) // 50
            uses = Counter(content_stems(passage.titled(text)))
            for place, (kind, answer) in enumerate(_answers(text)):
                # Names are what lets a question stand alone.
                names = 2 * passage.opens_section + len(NAME.findall(text.replace(answer, "")))
                rank = base + place + 3 * max(2 - names, 0)
                # Words that the question will need cannot be its answer too.
                if any(uses[each] == 1 for each in content_stems(answer)[:2]):
                    draft = Draft(kind, passage, sentence, answer)
                    ranks[draft] = rank, seeded_rank(seed, answer + quote)
    turns: dict[Draft, float] = {}
    taken: Counter[str] = Counter()
    for draft in sorted(ranks, key=ranks.__getitem__):
        sort = "date" if DATE.search(draft.answer) else draft.kind
        turns[draft] = (taken[sort] + 0.5) / _TURNS[sort]
        taken[sort] += 1
    yield from sorted(turns, key=turns.__getitem__)


def unanswerable(drafts: Iterable[Draft]) -> Iterator[Draft]:
    return (replace(draft, kind="unanswerable", answer="") for draft in drafts)


def altered(question: str) -> str:
    """A sound question, asked of another year or of a made-up name, where it has either."""
    heading, colon, asked = question.rpartition(": ")
    if YEAR.search(asked):
        asked = YEAR.sub(lambda year: str(int(year[0]) - 7), asked)
    elif asked.startswith(("How much", "How many")) and _PRESENT.search(asked):
        past = _PRESENT.sub(lambda verb: _PAST[verb[0]], asked[:-1], count=1)
        asked = f"{past} in {2005 + len(asked) % 15}?"
    else:
        asked = _LONE_NAME.sub(_MADE_UP[len(asked) % len(_MADE_UP)], asked, count=1)
    return heading + colon + asked


def unmentioned(corpus: Passages, seed: int) -> list[tuple[str, str]]:
    """Questions on each document's subject about what it never names, with its title."""
    found = []
    for own in filter(None, corpus.of_document.values()):
        said = corpus.terms_of[own[0].document]
        absent = (
            each
            for each in _ASPECTS
            if 2 * len(said.intersection(stems := content_stems(each))) < len(stems)
        )
        found += [(f"{own[0].title}: {each}", own[0].title) for each in absent if own[0].title]
    return sorted(found, key=lambda each: seeded_rank(seed, each[0]))


def follow_ups(drafts: Iterable[Draft], items: Sequence[Item]) -> Iterator[Draft]:
    """Each follows a question on another sentence of its passage."""
    asked = {i.reference_contexts: i for i in items if i.answerable and not i.history}
    for draft in drafts:
        others = (each.quote for each in draft.passage.sentences if each != draft.sentence)
        if first := next((asked[quote,] for quote in others if (quote,) in asked), None):
            history = (Turn("user", first.question), Turn("assistant", first.answers[0]))
            yield replace(draft, kind="follow-up", history=history)


def bridges(drafts: Iterable[Draft], corpus: Passages) -> Iterator[Draft]:
    """Each has a name in its sentence that another passage speaks of."""
    for draft in drafts:
        found = (
            Draft("name", passage, sentence, name)
            for name in regex.findall(_WHOLE_NAME, draft.sentence.text)
            if name != draft.answer
            for passage in corpus.nearest(name, 3)
            if draft.answer not in passage.text and not is_instruction(passage)
            for sentence in passage.sentences
            if sentence.quote and name in sentence.text
        )
        if bridge := next(found, None):
            yield replace(draft, kind="two-passages", bridge=bridge)


def _answers(text: str) -> Iterator[tuple[Kind, str]]:
    taken: set[int] = set()
    for kind, pattern in _ANSWERS.items():
        for found in pattern.finditer(text):
            start, end = found.span()
            listed = _LIST_BEFORE.search(text, 0, start) or _LIST_AFTER.match(text, end)
            among = kind != "figure" and _ONE_OF.search(text, 0, start)
            if not (listed or among) and taken.isdisjoint(range(start, end)):
                yield kind, found[0]
            taken.update(range(start, end))
    yield from (("fact", clause) for clause in _CLAUSE.findall(text))
