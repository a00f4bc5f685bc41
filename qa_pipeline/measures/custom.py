"""One of a team's own checks. Its results are read from the judgement log."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Self

import regex
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.items import Item, is_scored
from qa_pipeline.measures.base import Case, Measure, Score, Situation, Thresholds, Wording
from qa_pipeline.release.code import Code, working_code
from qa_pipeline.release.spec import ReleaseSpec

# A check's name has this before it as a rule, as a measure and as a task in the judgement log.
CUSTOM = "custom:"

_FORBIDDING = ("not_contains", "not_regex")
_CONDITIONS = ("contains", "regex", "min_words", "max_words", *_FORBIDDING)


def _listed(given: Any) -> Any:
    texts = given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(each, str) for each in texts):
        raise ValueError("must be a text or a list of texts; put each in quotes")
    return texts


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("is blank; fill it in or remove it")
    return text


def _compiles(pattern: str) -> str:
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"is not a regular expression ({error}); fix it") from None
    return pattern


Words = Annotated[int, Field(ge=1, le=100_000_000, strict=True)]
Text = Annotated[str, AfterValidator(_not_blank)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(_listed)]
Patterns = Annotated[
    tuple[Annotated[Text, AfterValidator(_compiles)], ...], BeforeValidator(_listed)
]


class CheckSpec(Thresholds):
    """Conditions on the text, which must all hold; or a function; or a rubric."""

    contains: Texts = ()
    """Texts that an answer must have, ignoring case and spacing. Part of a word counts."""
    not_contains: Texts = ()
    """Texts that it must not have."""
    regex: Patterns = ()
    """Patterns that must all be found in it."""
    not_regex: Patterns = ()
    """Patterns that must not be found."""
    min_words: Words | None = None
    """The fewest words, counted by spaces."""
    max_words: Words | None = None
    """The most words."""
    function: str | None = None
    """A Python function that scores it, as `module:function`."""
    rubric: Text | None = None
    """A description that the judge holds it to."""

    tag: Text | None = None
    """Check only the questions with this tag."""
    timeout_seconds: float = Field(default=10.0, gt=0, le=86_400)
    """The time allowed for one call of the function, or one search."""
    files: Texts = ()
    """Other code and data that the function uses."""
    code_digest: str | None = None
    """The hash of that code. It is computed, so do not set it."""

    def covers(self, item: Item) -> bool:
        tagged = self.tag is None or self.tag in item.tags
        return tagged and item.twin_of is None and is_scored(item)

    @property
    def conditions(self) -> list[str]:
        return [key for key in _CONDITIONS if getattr(self, key)]

    @property
    def only_forbids(self) -> bool:
        return bool(self.conditions) and set(self.conditions) <= set(_FORBIDDING)

    @property
    def release(self) -> ReleaseSpec:
        """Its function, which is loaded as a Python release's is."""
        return ReleaseSpec(reader="python", target=self.function, files=self.files, concurrency=1)

    def code(self, root: Path) -> Code:
        """Without lock files, or a change that updates a library would be a change of policy."""
        return working_code(self.release, root, locks=False)

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        kinds = self.conditions[:1] + [key for key in ("function", "rubric") if getattr(self, key)]
        if not kinds:
            raise ValueError(f"checks nothing; add {', '.join(_CONDITIONS)}, function or rubric")
        if len(kinds) > 1:
            raise ValueError(f'has both "{kinds[0]}" and "{kinds[1]}"; make two checks of it')
        if self.function and not re.fullmatch(r"\w+(\.\w+)*:\w+(\.\w+)*", self.function):
            raise ValueError("function must name a module and a function, such as checks:is_polite")
        if self.files and not self.function:
            raise ValueError('"files" lists the code of a "function"; remove it')
        if self.min_words and self.max_words and self.min_words > self.max_words:
            raise ValueError("min_words is above max_words, so no answer could pass; swap them")
        return self


def digest_of(check: CheckSpec, root: Path) -> str | None:
    """None where the code cannot be read. That stops a gate, and no other use of gate.yaml."""
    with suppress(QAPipelineError):
        return check.code(root).digest if check.function else None
    return None


class Custom(Measure):
    """With neither a margin nor a floor, every answer has to pass."""

    settings: CheckSpec
    wording = Wording(
        title="Own check",
        question="Do answers pass your own check?",
        figure="the score was {rate}%, and {failed:,} of {replies:,} replies fell short",
    )

    def __init__(self, name: str, settings: CheckSpec, gate: Situation) -> None:
        super().__init__(settings, gate)
        self.name = self.task = name
        self.asks_model = settings.rubric is not None
        if not settings.is_set:
            self.floor = 100.0
        tagged = f' to a question with the tag "{settings.tag}"' if settings.tag else ""
        self.wording = self.wording._replace(
            title=f"Check: {name.removeprefix(CUSTOM)}",
            subject=f"the check {name.removeprefix(CUSTOM)}",
            absent=f"not available: the candidate gave no answer{tagged}",
        )

    @property
    def options(self) -> dict[str, Any]:
        thresholds = set(Thresholds.model_fields)
        return self.settings.model_dump(mode="json", exclude=thresholds, exclude_defaults=True)

    def score(self, case: Case) -> Score | None:
        if found := case.judgements.get(self.name):
            return Score(found.score, found.reason)
        if case.answer is not None and self.settings.covers(case.item):
            return Score(None, "the check was not run on this answer")
        return None
