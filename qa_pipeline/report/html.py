"""The gate report: one HTML file that needs no network."""

import base64
import difflib
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from urllib.parse import urlencode

import yaml
from pydantic_core import to_json

from qa_pipeline.core.files import write_whole
from qa_pipeline.gate.criteria import criteria_of
from qa_pipeline.gate.records import Difference, Look, Review, Slice
from qa_pipeline.release.spec import changes
from qa_pipeline.report import figures, view
from qa_pipeline.report.pages import Axis, asset, price_note, write_page
from qa_pipeline.report.questions import MOST_SLICES, Catalogue
from qa_pipeline.runs.archive import Run
from qa_pipeline.runs.decision import Subject, Usage
from qa_pipeline.runs.kept_code import code_changes

_TOKEN = re.compile(r"\w+|\s+|.")
# Comparing word by word takes quadratic time.
_MOST_TOKENS = 2000
_Interval = Difference | Look | Review | Slice


def write_report(run: Run) -> Path:
    """A run with no scores keeps the report that it recorded, or else gets one of figures only."""
    if not run.has_scores and run.report.is_file():
        return run.report
    return _write(run, run.report, questions=run.has_scores and run.has_text)


def publish_report(run: Run, path: Path) -> None:
    """A copy for CI's output. That of a private set has its figures only."""
    if run.evidence.golden_set.private:
        _write(run, path, questions=False)
    else:
        write_whole(path, run.report.read_bytes())


def _write(run: Run, path: Path, *, questions: bool) -> Path:
    evidence, comparison, code = run.evidence, run.decision.comparison, code_changes(run)
    criteria = criteria_of(evidence.policy, evidence.design)
    slices = comparison.slices[:MOST_SLICES]
    drawn: list[_Interval] = [*comparison.differences.values(), *comparison.hard_cases.values()]
    drawn += [*comparison.path, *filter(None, [comparison.review])]
    margins = [
        sign * each.margin
        for each in criteria.values()
        if each.margin and (each.name in comparison.differences or each.measure.sampled)
        for sign in (-1, each.measure.two_sided)
    ]
    sides = {role: _facts(each, evidence.usage[role]) for role, each in evidence.subjects.items()}
    old, new = evidence.baseline and evidence.baseline.spec, evidence.candidate.spec
    catalogue = Catalogue(run) if questions else None
    content = catalogue.content() if catalogue else None
    return write_page(
        path,
        "report.html",
        decision=run.decision,
        view=view,
        figures=figures,
        terms=_terms(),
        explain=explain,
        link=lambda **state: "#" + urlencode(state, safe=":"),
        facts=[sides["candidate"]] if comparison.repeatability else [*sides.values()][::-1],
        changes=changes(old, new) if old and new else None,
        marked=_marked,
        code=code,
        difference_axis=_axis(drawn, margins),
        slice_axis=_axis(slices, []),
        slices=slices,
        criteria=criteria,
        lists=catalogue.lists if catalogue else [],
        content=content,
        # A fraction of the JSON's size, and nothing in it can end the element that holds it.
        packed=base64.b64encode(zlib.compress(to_json(content), level=4)).decode(),
    )


def _axis(intervals: Iterable[_Interval], margins: list[float]) -> Axis:
    ends = [end for each in intervals for end in (each.low, each.high)]
    # Room beyond a margin shows which side of it blocks.
    return Axis.covering([0, *ends, *(1.5 * margin for margin in margins)], steps=6)


@cache
def _terms() -> dict[str, dict[str, str]]:
    terms = yaml.safe_load(str(asset("terms.yaml"))).items()
    return {re.sub(r"\W", "_", name.lower()): {"name": name, **own} for name, own in terms}


def explain(text: str) -> Iterator[tuple[str, str]]:
    """`text` in parts, each with the key of the term that it is, or else with "code" or "text"."""
    forms = (f"(?P<{key}>{e.get('written', e['name'] + 's?')})" for key, e in _terms().items())
    # A word inside a name or an option is not the term.
    pattern = rf"(?i)`(?P<code>[^`]+)`|(?<![\w:./-])(?:{'|'.join(forms)})(?![\w/-])"
    done, seen = 0, set()
    for found in re.finditer(pattern, text):
        if (kind := found.lastgroup or "") == "code" or kind not in seen:
            seen.add(kind)
            yield text[done : found.start()], "text"
            yield found["code"] or found[0], kind
            done = found.end()
    yield text[done:], "text"


def _facts(subject: Subject, usage: Usage) -> dict[str, str | None]:
    spec = subject.spec
    days = dict.fromkeys(f"{time:%F}" for time in (usage.first_reply, usage.last_reply))
    replies = f"{usage.requests:,}, given {' to '.join(days)}; {usage.reused:,} reused"
    return {
        "Release": subject.name,
        "Version": subject.version,
        "Model": f"{spec.answered_by} ({spec.reader})" if spec else None,
        "Revision": spec.revision if spec and spec.reader != "python" else None,
        "Build": subject.build,
        "Asked at": subject.url,
        "Served as": ", ".join(usage.served_models),
        "Device": ", ".join(usage.devices),
        "Price": price_note(spec.price) if spec and spec.price else None,
        "Replies": replies if spec else f"{usage.requests:,}, read from a file",
        "From run": subject.from_run,
    }


def _marked(*values: object) -> list[tuple[bool, str, str]]:
    """A setting's two values in pieces: whether they agree, the old words, and the new."""
    texts = [e if isinstance(e, str) else json.dumps(e, ensure_ascii=False) for e in values]
    old, new = map(_TOKEN.findall, texts)
    if max(len(old), len(new)) > _MOST_TOKENS or " " not in texts[0]:
        return [(False, texts[0], texts[1])]
    edits = difflib.SequenceMatcher(a=old, b=new, autojunk=False).get_opcodes()
    return [(tag == "equal", "".join(old[i:j]), "".join(new[k:m])) for tag, i, j, k, m in edits]
