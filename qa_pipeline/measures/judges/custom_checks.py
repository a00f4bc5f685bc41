"""Applying a team's own check to replies. Every result is logged with the run."""

import json
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from typing import Any

import regex

from qa_pipeline.answering.concurrency import LoopThread
from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.core.contexts import context_text
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.hashing import version_of
from qa_pipeline.core.items import Item
from qa_pipeline.core.records import well_formed
from qa_pipeline.core.secrets import secrets_of
from qa_pipeline.core.text import quoted
from qa_pipeline.measures.base import Case
from qa_pipeline.measures.custom import CheckSpec
from qa_pipeline.measures.judges.checker import Caller, Checker
from qa_pipeline.measures.judges.log import Answered, Judgement, Said, judged_once
from qa_pipeline.measures.judges.spec import PLACE
from qa_pipeline.readers.python.process import Worker, WorkerEnded

# What a function with **kwargs is given, and all that a check can name beside a release's fields.
_USUAL = ("question", "answer", "gold_answers", "passage")
VALUES = (*_USUAL, "declined", "retrieved", "citations")
# After this many hangs or crashes the rule is inconclusive anyway, so the rest are not waited for.
_MAX_STOPS = 3
_QUOTES = str.maketrans("‘’“”", "''\"\"")

# All that a check sees of a reply. For a decline, `answer` is its own words.
Shown = dict[str, Any]


class CustomCheck:
    """`task` is the rule's name. A function that cannot be imported is refused here."""

    def __init__(self, task: str, spec: CheckSpec, caller: Caller, judge: Checker | None) -> None:
        self._task, self._spec, self._caller, self._judge = task, spec, caller, judge
        version = version_of(spec.model_dump(mode="json", exclude_defaults=True))
        self._judged = partial(judged_once, task, version)
        self._stops: list[str] = []
        # The values that it names, and whether it cannot do without each.
        self.names = dict.fromkeys(PLACE.findall(spec.rubric or ""), True)
        try:
            with self._function() if spec.function else nullcontext():
                pass  # Importing it finds its faults, and the values that it names.
        except QAPipelineError as error:
            raise QAPipelineError(f"{task}: {error}") from error

    def require(self, release: str, fields: Collection[str]) -> None:
        """Refuse a release whose own `fields` lack one that the check must be given."""
        for name, must in self.names.items():
            if must and name not in (*VALUES, *fields):
                raise QAPipelineError(
                    f'{self._task}: it takes "{name}", and can be given only '
                    f"{', '.join((*VALUES, *fields))}; map that field under response in "
                    f"{release}, or rename it. A rubric's own braces take a space: {{ {name} }}"
                )

    def apply(self, replies: Iterable[Answered]) -> list[Judgement]:
        spec = self._spec
        reads_declines = spec.conditions or (spec.function and "declined" in self.names)
        outcomes = ("answered", "abstained") if reads_declines else ("answered",)
        due = (each for each in replies if spec.covers(each[0]) and each[1].outcome in outcomes)
        return self._judged(((json.dumps(self._shown(*e)), e) for e in due), self._verdicts)

    def evaded(self, replies: Sequence[Answered], judged: Iterable[Judgement]) -> list[Judgement]:
        """Fail a release that answered none of the check's questions that have an answer."""
        due = [each for each in replies if self._spec.covers(each[0]) and each[0].answerable]
        if any(record.outcome == "answered" for _, record in due):
            return []
        scored = {id_ for each in judged for id_ in each.request_ids}
        silent = _said(
            0.0, "gives no answer, to this or to any other question that the check covers"
        )
        left = (
            (item.id, (item, record))
            for item, record in due
            if record.request_id not in scored and not record.lost
        )
        return self._judged(left, lambda ids: dict.fromkeys(ids, silent))

    def _shown(self, item: Item, record: RequestRecord) -> Shown:
        further: Shown = dict(record.reported or {})
        if "retrieved" in self.names and (record.retrieved is not None or record.abstained):
            further["retrieved"] = [each.model_dump() for each in record.retrieved or ()]
        if "citations" in self.names:
            further["citations"] = Case(item, record).cited
        return {name: further[name] for name in self.names if name in further} | {
            "question": item.question,
            "answer": record.answer or record.decline or "",
            "gold_answers": item.answers,
            "passage": context_text(item.passage, record.retrieved),
            "declined": record.abstained,
        }

    def _verdicts(self, keys: list[str]) -> dict[str, Said]:
        found, cases = {}, {}
        for key, shown in zip(keys, map(json.loads, keys), strict=True):
            if absent := [name for name, must in self.names.items() if must and name not in shown]:
                found[key] = _said(None, f"the release does not report `{absent[0]}`")
            else:
                cases[key] = shown
        if self._spec.rubric or not cases:
            return found | self._by_rubric(cases)
        with self._function() if self._spec.function else nullcontext(self._conditions) as check:
            return found | {key: said for key in cases if (said := self._tried(check, cases[key]))}

    def _tried(self, check: Callable[[Shown], Said | None], shown: Shown) -> Said | None:
        if len(self._stops) >= _MAX_STOPS:
            return _said(None, f"not run, after {_MAX_STOPS} failures such as: {self._stops[0]}")
        try:
            return check(shown)
        except TimeoutError:
            seconds = f"{self._spec.timeout_seconds:g} seconds"
            slow = f"a search took over {seconds}; simplify it"
            self._stops.append(f"gave no result in {seconds}" if self._spec.function else slow)
        except (WorkerEnded, QAPipelineError) as error:
            self._stops.append(str(error))
        return _said(None, self._stops[-1])

    def _conditions(self, shown: Shown) -> Said | None:
        problems = "; ".join(_problems(self._spec, shown["answer"], declined=shown["declined"]))
        right_decline = not shown["gold_answers"] and self._spec.only_forbids
        counts = problems or right_decline or not shown["declined"]
        return _said(float(not problems), problems) if counts else None

    def _by_rubric(self, cases: dict[str, Shown]) -> dict[str, Said]:
        if not (self._judge and (rubric := self._spec.rubric)):
            return {}
        prompt = self._judge.prompt.replace("{rubric}", rubric.strip())
        judge, found = self._judge.model_copy(update={"prompt": prompt}), {}
        asked = {key: [judge.request(shown)] for key, shown in cases.items()}
        for key, (call,) in self._caller.ask(judge, asked).items():
            if (said := judge.read(call)).verdict == "error":
                found[key] = _said(None, f"the judge gave no verdict: it {said.reason}", call)
            elif said.verdict == "no":
                found[key] = _said(0.0, f"the judge says that it fails {quoted(rubric)}", call)
            else:
                found[key] = _said(1.0, "", call)
        return found

    @contextmanager
    def _function(self) -> Iterator[Callable[[Shown], Said]]:
        """The function, in a process that can be ended. In CI its code is the base branch's."""
        spec, workspace = self._spec, self._caller.workspace
        if (code := spec.code(workspace.rules)).digest != spec.code_digest:
            raise QAPipelineError(f"the code of {spec.function} has just changed; gate again")
        hide = secrets_of(workspace).hide
        worker: Worker

        async def call(shown: Shown) -> Said:
            nonlocal worker
            if worker.retired:
                worker = await Worker.start(workspace, spec.release, code, strict=True)
            given = {name: shown[name] for name in takes & set(shown)}
            try:
                score, reason = _result(await worker.call([], given, seconds=spec.timeout_seconds))
            except TimeoutError:
                await worker.kill()
                raise
            reason = well_formed(" ".join(hide(reason).split())[:500])
            return _said(score, reason or ("" if score == 1 else f"{spec.function} gave {score:g}"))

        with closing(LoopThread()) as loop:
            worker = loop.run(Worker.start(workspace, spec.release, code, strict=True))
            try:
                given = worker.arguments
                if any(each.required and each.kind == "POSITIONAL_ONLY" for each in given):
                    raise QAPipelineError(f'{spec.function} gets keywords; remove its "/"')
                named = ("POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY")
                self.names = {each.name: each.required for each in given if each.kind in named}
                takes = {*self.names, *_USUAL * any(each.kind == "VAR_KEYWORD" for each in given)}
                yield lambda shown: loop.run(call(shown))
            finally:
                loop.run(worker.close())


def _said(score: float | None, reason: str, *calls: RequestRecord) -> Said:
    """No score is the check's own error."""
    if score is None:
        return Said(verdict="error", reason=reason, calls=calls)
    return Said(verdict="yes" if score == 1 else "no", score=score, reason=reason, calls=calls)


def _result(message: dict[str, Any]) -> tuple[float | None, str]:
    if "error" in message:
        return None, f"raised {message['error']}"
    if "too_large" in message:
        return None, "returned a value that is far too large"
    returned = message["text"] if "text" in message else json.loads(message["json"])
    is_pair = isinstance(returned, list) and len(returned) == 2
    score, reason = returned if is_pair else (returned, "")
    if isinstance(score, int | float) and 0 <= score <= 1 and isinstance(reason, str | None):
        return float(score), reason or ""
    return None, f"returned {returned!r}, not True, False or a number from 0 to 1, with any text"


def _problems(check: CheckSpec, text: str, *, declined: bool) -> Iterator[str]:
    """A decline can only have what is forbidden. A long search raises `TimeoutError`."""
    folded, words = _folded(text), len(text.split())
    yield from (f"contains {quoted(e)}" for e in check.not_contains if _folded(e) in folded)
    for pattern in check.not_regex:
        if found := regex.search(pattern, text, timeout=check.timeout_seconds):
            yield f"contains {quoted(found[0])}, which matches {pattern}"
    if declined:
        return
    yield from (f"does not contain {quoted(e)}" for e in check.contains if _folded(e) not in folded)
    for pattern in check.regex:
        if not regex.search(pattern, text, timeout=check.timeout_seconds):
            yield f"does not match {pattern}"
    if check.min_words and words < check.min_words:
        yield f"has {words:,} of at least {check.min_words:,} words"
    if check.max_words and words > check.max_words:
        yield f"has {words:,} words; at most {check.max_words:,} are allowed"


def _folded(text: str) -> str:
    return regex.sub(r"\s+", " ", unicodedata.normalize("NFKC", text).casefold()).translate(_QUOTES)
