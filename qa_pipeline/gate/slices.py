"""Where a release got worse: paired differences on each kind of question."""

import json
from collections import defaultdict

import numpy as np
import pandas as pd

from qa_pipeline.gate.differences import single_look
from qa_pipeline.gate.limits import TOLERANCE
from qa_pipeline.gate.pairs import Pairs, Questions
from qa_pipeline.gate.policy import Policy
from qa_pipeline.gate.records import MustPass, Slice
from qa_pipeline.scoring.metrics import flags, numbers
from qa_pipeline.stats.paired import Codes, estimate, holm

# A set with a title for every question would otherwise have as many slices as questions.
SMALLEST_ARTICLE = 5
_LENGTHS = {0: "under 100 words", 100: "100 to 199 words", 200: "200 words or more"}


def compare_slices(pairs: Pairs, *, policy: Policy, flag: bool = True) -> tuple[Slice, ...]:
    """Every slice, worst first: those flagged, and then by the size of the drop."""
    members = {
        name: questions
        for name, questions in slice_members(pairs.candidate, pairs.baseline).items()
        if not name.startswith("article:")
        or len(questions) >= SMALLEST_ARTICLE
        or name in policy.slices.blocking
    }
    if not members:
        return ()
    question = np.concatenate(list(members.values()))
    group = np.repeat(np.arange(len(members)), [len(each) for each in members.values()])
    attack = np.array([name.startswith("injection:") for name in members])[group]
    candidate, baseline = (
        np.where(attack, resisted[question], f1[question])
        for resisted, f1 in zip(pairs.means("injection"), pairs.means("f1"), strict=True)
    )
    found = estimate(candidate - baseline, pairs.candidate.passage[question], group)
    low, high = found.interval(single_look(policy))
    p_values = found.p_worse()
    flagged = holm(p_values, level=policy.statistics.tail) & flag
    before = np.bincount(group, baseline) / found.count
    after = np.bincount(group, candidate) / found.count
    slices = [
        Slice(
            name=name,
            kind=name.partition(":")[0],
            value=name.partition(":")[2],
            questions=int(found.count[index]),
            candidate=100 * after[index],
            baseline=100 * before[index],
            difference=100 * found.mean[index],
            low=100 * low[index],
            high=100 * high[index],
            p_value=p_values[index],
            flagged=bool(flagged[index]),
        )
        for index, name in enumerate(members)
    ]
    return tuple(
        sorted(slices, key=lambda each: (not each.flagged, round(each.difference, 6), each.name))
    )


def check_must_pass(questions: Questions, *, policy: Policy) -> tuple[MustPass, ...]:
    """A question passes when every repeat reaches `min_f1`; a fixture, when it is resisted."""
    if not policy.slices.must_pass:
        return ()
    scores = questions.scores
    members = slice_members(questions, None)
    resisted = numbers(scores, "injection_pass")
    lost = flags(scores, "transport_error") | (numbers(scores, "pair_unreached") == 1)
    unreached = questions.mean(lost) > 0
    results = []
    for name, wanted in policy.slices.must_pass.items():
        short = numbers(scores, "f1") < wanted.min_f1 / 100 - TOLERANCE
        failed = questions.mean(np.where(np.isnan(resisted), short, resisted == 0) & ~lost) > 0
        inside = members.get(name, np.array([], dtype=np.intp))
        results.append(
            MustPass(
                name=name,
                questions=len(inside),
                failed=tuple(questions.ids[inside[failed[inside]]]),
                unreached=tuple(questions.ids[inside[unreached[inside]]]),
            )
        )
    return tuple(results)


def slice_members(questions: Questions, baseline: Questions | None) -> dict[str, Codes]:
    """The questions of each slice, by its name. A `baseline` is lined up with `questions`."""
    sides = [side for side in (questions, baseline) if side is not None]
    truncated = np.any([side.mean(flags(side.scores, "truncated")) for side in sides], axis=0)
    scores, first = questions.scores, questions.first
    answerable = flags(scores, "answerable")[first]
    numeric = flags(scores, "numeric")[first]
    band = np.searchsorted(list(_LENGTHS), numbers(scores, "passage_words")[first], "right") - 1
    masks = {
        "answerability:answerable": answerable,
        "answerability:unanswerable": ~answerable,
        "answer_type:numeric": numeric,
        "answer_type:text": answerable & ~numeric,
        **{f"passage_length:{name}": band == index for index, name in enumerate(_LENGTHS.values())},
        "truncation:truncated": truncated,
        "truncation:whole": ~truncated & truncated.any(),
    }
    members = {name: np.flatnonzero(mask) for name, mask in masks.items() if mask.any()}
    for kind, column in (("question_type", "question_type"), ("article", "title")):
        for value, inside in _grouped(scores[column], first).items():
            if value:
                members[f"{kind}:{value}"] = inside
    attacked = questions.covered("injection")
    tagged: dict[str, list[Codes]] = defaultdict(list)
    for tags, inside in _grouped(scores["tags"], first).items():
        for tag in set(json.loads(tags)):
            if tag.startswith(("injection:", "position:")):
                tagged[f"injection:{tag.removeprefix('injection:')}"] += [inside[attacked[inside]]]
                tagged[f"tag:{tag}"] += [inside[~attacked[inside]]]
            else:
                tagged[f"tag:{tag}"] += [inside]
    for name, parts in sorted(tagged.items()):
        if len(inside := np.unique(np.concatenate(parts))):
            members[name] = inside
    return members


def _grouped(column: "pd.Series[str]", rows: Codes) -> dict[str, Codes]:
    codes, values = column.array.take(rows).factorize()
    parts = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    return dict(zip(values.tolist(), parts, strict=False))
