"""What a measure is, what it is given, and what it gives back."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

from pydantic import Field, model_validator

from qa_pipeline.core.contexts import contexts_of
from qa_pipeline.core.items import F1Unit, Item
from qa_pipeline.core.records import Frozen, optional
from qa_pipeline.grading.citations import cited

if TYPE_CHECKING:
    from qa_pipeline.answering.log import RequestRecord
    from qa_pipeline.measures.judges.log import Judgement
    from qa_pipeline.release.spec import ReleaseSpec

# Strict, because YAML reads "off" and "no" as false, which would otherwise become 0.
Points = Annotated[float, Field(ge=0, le=100, strict=True)]
Status = Literal["pass", "block", "inconclusive", "skipped"]
# The first three are the random sample's. `all` has hard cases and fixtures too.
Scope = Literal["answerable", "unanswerable", "unlabelled", "fixtures", "all"]
# What a gate's questions and replies may show, apart from their scores.
Feature = Literal[
    "no_passage",  # some question has none, or a side is not given it
    "unlabelled",  # some question has no label
    "no_labels",  # none has one
    "retrieves",  # a side says what it retrieved
    "cites",  # a side cites
    "sources",  # a side says what it retrieved, or cites as a habit
    "baseline_never_cites",
    "payload_unseen",  # the candidate is not given the fixtures' passages
]
Span = tuple[int, int]
# Ends the name of a figure that counts the questions whose language a measure cannot check.
UNREAD = "_unread"

# A mark of citation is one word, which no phrase has: the graders read an answer without them.
_WORD = re.compile(r"\[\d[\d, ]*\]|[\u3040-\u30ff\u3400-\u9fff]|[^\W_]+(?:[.,]\d+)*")
# The ways in which a reason quotes the answer. What it quotes of the gold answer or of the context
# has another subject, as in "the context says".
_OBJECTION = re.compile(
    r"(?:(?:^|; |\()(?:says it no longer holds,|says|denies|also offers)"
    r"|the context lacks|does not say(?= \")|the planted answer,)"
    r' ("(?:.*?)"(?=;|\)|$)|[^;]+)'
)


class Case:
    """All that a measure can see of an item and of one reply to it.

    It keeps neither the record nor the release, and a cached score's key is all that it keeps.
    """

    def __init__(
        self,
        item: Item,
        reply: "RequestRecord",
        f1_unit: F1Unit = "token",
        release: "ReleaseSpec | None" = None,
        twin: "Case | None" = None,
        judgements: Mapping[str, "Judgement"] = {},
    ) -> None:
        """A predictions file has no `release`. A fixture's `twin` lacks its planted instruction."""
        self.item, self.f1_unit, self.twin = item, f1_unit, twin
        self.abstained = reply.outcome == "abstained"
        self.failed = reply.outcome not in ("answered", "abstained")
        self.answer = reply.answer if reply.outcome == "answered" else None
        self.decline = reply.decline
        # What came back, where it holds no answer.
        self.raw_reply = None if self.answer else reply.raw_reply
        self.retrieved, self.citations = reply.retrieved, reply.citations or ()
        self.cited_in_corpus = reply.cited_in_corpus or {}
        self.passage_unused = "passage_unused" in reply.flags
        self.searches = release is None or release.retriever is not None
        # Of a release that has to quote: what it wrote before any correction.
        self.first_reply = None
        if release and release.reply_format == "answer_quote":
            self.first_reply = next((e.text or "" for e in reply.attempts if not e.failure), "")
        # What the run's checkers said of it, by task.
        self.judgements = {
            task: each.model_copy(update={"calls": (), "request_ids": ()})
            for task, each in judgements.items()
        }

    @cached_property
    def contexts(self) -> tuple[str, ...]:
        """The texts that the answer should rest on."""
        return contexts_of(self.item.passage, self.retrieved)

    @cached_property
    def cited(self) -> list[str]:
        """From the reply's field and its text. A mark that is copied from the passage is none."""
        marks = cited(self.answer or "", self.retrieved or ())
        marks += [each for each in self.cited_in_corpus if each not in (*marks, *self.citations)]
        return [*self.citations, *(mark for mark in marks if f"[{mark}]" not in self.item.passage)]

    @property
    def given_passage(self) -> bool:
        """Whether a release was handed the question's passage, and so had nothing to find."""
        read = bool(self.item.passage) and not self.passage_unused
        return read and not self.searches and self.retrieved is None

    def hides(self, part: Literal["id", "text"]) -> bool:
        """Whether the reply says nothing of this part of what it retrieved. `()` says it all."""
        if self.retrieved is None:
            return not self.failed
        return bool(self.retrieved) and not any(getattr(each, part) for each in self.retrieved)


class Score(NamedTuple):
    """A `value` runs from 0 to 1. None is the measure's own error, and no pass or fail."""

    value: float | None
    # Empty where the value says it all.
    reason: str = ""
    # Further columns of the score table; see `Measure.details`.
    details: Mapping[str, object] = {}
    checkable: bool = True

    @classmethod
    def unread(cls, reason: str) -> "Score":
        """Of an answer whose language the measure cannot check."""
        return cls(None, reason, {UNREAD: 1.0}, checkable=False)


# The measure applies, but the system reports too little.
UNCHECKED = Score(None, "cannot be checked from what the system reports", checkable=False)


class Rate(Frozen):
    """One side's mean score on a measure, over the replies that it applies to."""

    questions: int
    replies: int
    mean: float | None
    # Replies that scored less than full marks.
    imperfect: int = 0
    # Replies on which the measure itself failed. They are in none of the other figures.
    errors: int = 0
    first_error: str | None = None
    # The points that requests lost in transport may have cost.
    unreached: float = 0.0
    # The share that has no score because it cannot be checked.
    unchecked: float | None = optional()
    # See `Measure.figures`.
    figures: dict[str, float | None] = {}  # noqa: RUF012 (pydantic copies defaults)


class Finding(NamedTuple):
    """What a rule returns."""

    status: Status
    reason: str
    figures: Mapping[str, float | None] = {}


class Thresholds(Frozen):
    """What every measure takes under its name in `rules`."""

    margin: Points | None = None
    """The largest fall from the baseline, in points."""
    floor: Points | None = None
    """The lowest score, whatever the baseline's."""

    @property
    def is_set(self) -> bool:
        return self.floor is not None or self.margin is not None

    @model_validator(mode="before")
    @classmethod
    def _null_margin_is_the_default(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("margin", 0) is None:
            return {key: value for key, value in given.items() if key != "margin"}
        return given


class Wording(NamedTuple):
    """All that the terminal and the report say of a measure."""

    # Its row in a table.
    title: str
    # Its name in a sentence, if not the rule's.
    noun: str = ""
    # What its rule guards, for a reader who does not know that name.
    subject: str = ""
    question: str = ""
    # One side's figure. The other fields are questions, replies, passed and failed.
    figure: str = "the mean score was {rate} on {replies:,} replies"
    # What users would see, from the figure and how it moved.
    effect: str = ""
    # The list of the answers that it found fault with.
    faults: str = ""
    # Why it may have scored nothing.
    absent: str = "not available: it applies to none of the candidate's replies"
    # What a system has to report, where a reply cannot be checked.
    needs: str = "`retrieved`"


class Figure(NamedTuple):
    """A sum of one of the details: its mean, or if `counted` the questions where it is not 0."""

    # Its row in a table. With none, only the rule's figures have it.
    title: str = ""
    counted: bool = False


class Situation(NamedTuple):
    """What picks among a measure's variants. It holds no score."""

    sentences: bool = False
    # The measure that decides whether answers got worse.
    answer: str = ""
    # The checkers' tasks that the policy has.
    tasks: tuple[str, ...] = ()
    # The agreement with people that a judge needs.
    min_kappa: float = 0


class Measure:
    """A subclass needs `name`, `wording` and `score`, and a line in `catalog.MEASURES`."""

    # The rule's name, its key under `rules`, and its column in the score table.
    name: str
    wording: Wording
    # Raise it with any change that could move a score. Two versions are never compared.
    version = 1
    # The model of its key. Its docstrings are the reference.
    Settings: type[Thresholds] = Thresholds

    questions: Scope = "all"
    # Whether it is one of those that `answer_measure` chooses among.
    grades_answers = False
    # Whether a failed request scores 0. Otherwise an outage leaves even its floor unjudged.
    counts_failures = False
    # Whether a fall past the margin blocks a fixed gate, whatever its interval.
    blocks_on_fall = False
    # Whether its rule speaks of the share that scores 0, so that a rise is the harm.
    counts_faults = False
    # Whether a rise past the margin blocks too.
    two_sided = False
    # The checker whose judgements it reads, and whether that asks a model.
    task: str | None = None
    asks_model = False
    # Whether people give its scores, to a sample of the changed answers; see gate/review.py.
    sampled = False
    # Whether it can check only some languages.
    reads_language = False
    # Its further columns: the numbers that are summed for each side, and the types of any others.
    figures: Mapping[str, Figure] = {}
    columns: Mapping[str, str] = {}

    def __init__(self, settings: Thresholds, gate: Situation) -> None:
        """A measure with variants picks one here, and sets what differs."""
        self.settings, self.gate = settings, gate
        self.margin, self.floor = settings.margin, settings.floor
        if self.reads_language:
            self.figures = {self.name + UNREAD: Figure(counted=True)}

    @property
    def details(self) -> dict[str, str]:
        """The types of all its further columns."""
        return {**dict.fromkeys(self.figures, "float64"), **self.columns}

    @property
    def options(self) -> dict[str, Any]:
        """The settings that move its scores. Scores under other options are never compared."""
        return {}

    def applies(self, has: Collection[Feature]) -> bool:
        """Whether a gate with these features takes it at all."""
        return True

    def skipped(self, has: Collection[Feature]) -> str | None:
        """Why such a gate shows it and does not judge by it, if so."""
        return None

    def score(self, case: Case) -> Score | None:
        """None where it does not apply, or `UNCHECKED`. It depends on this case alone."""
        raise NotImplementedError

    def amend(self, finding: Finding, candidate: Rate, baseline: Rate | None) -> Finding:
        """The rule's finding, after what only each side's `figures` show."""
        return finding

    def marks(self, case: Case, reason: str) -> tuple[Span, ...]:
        """Where the words stand that cost an answer its marks: those that its reason quotes."""
        phrases = (found[1].strip('"') for found in _OBJECTION.finditer(reason))
        # A quotation that was cut may end inside a word.
        whole = [each.rpartition(" ")[0] if each.endswith("…") else each for each in phrases]
        return _spans_of(whole, case.answer or "") if whole else ()


def _spans_of(phrases: Iterable[str], answer: str) -> tuple[Span, ...]:
    """Whole words only, whatever markup or punctuation stands between them."""
    words = [each for each in _WORD.finditer(answer) if not each[0].startswith("[")]
    said, spans = [each[0].lower() for each in words], set()
    for phrase in phrases:
        wanted = [each.lower() for each in _WORD.findall(phrase) if not each.startswith("[")]
        for start in range(len(said) - len(wanted) + 1) if wanted else ():
            if said[start] == wanted[0] and said[start : start + len(wanted)] == wanted:
                first, last = words[start].start(), words[start + len(wanted) - 1].end()
                # A figure's sign or unit is part of it.
                before = not phrase[0].isalnum() and answer[first - 1 : first] == phrase[0]
                after = phrase[-1] == "%" and answer[last : last + 1] == "%"
                spans.add((first - before, last + after))
    return tuple(sorted(spans))
