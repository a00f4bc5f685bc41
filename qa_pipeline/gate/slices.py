"""Where a release got worse: each kind of question, and the rules on those that must hold."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby

import numpy as np
import pandas as pd

from qa_pipeline.core.errors import first_few, suggest
from qa_pipeline.core.items import Item
from qa_pipeline.core.limits import TOLERANCE, exceeds
from qa_pipeline.gate.criteria import (
    RECALL,
    Criterion,
    criteria_of,
    grader_name,
    judge,
    single_look,
)
from qa_pipeline.gate.pairs import Paired, Pairs, Questions, in_points, pair
from qa_pipeline.gate.policy import BlockingSlice, Policy
from qa_pipeline.gate.records import Design, Doubt, MustPass, Slice
from qa_pipeline.gate.rules import BY_CHANCE, NO_BASELINE, NOT_REACHED, Gate, movement, not_judged
from qa_pipeline.gate.stats.intervals import Codes, Estimates, holm
from qa_pipeline.measures import must_pass
from qa_pipeline.measures.base import Finding
from qa_pipeline.measures.metrics import flags, numbers
from qa_pipeline.measures.table import describe_items

# A set with a title for every question would otherwise have as many slices as questions.
SMALLEST_ARTICLE = 5
OTHER_SLICES = "slices"
_LENGTHS = {0: "under 100 words", 100: "100 to 199 words", 200: "200 words or more"}


def slice_members(questions: Questions, baseline: Questions | None) -> dict[str, Codes]:
    """The questions of each slice, by its name. A `baseline` is lined up with `questions`."""
    sides = [side for side in (questions, baseline) if side is not None]
    truncated = np.any([side.mean(flags(side.scores, "truncated")) for side in sides], axis=0)
    scores, first = questions.scores, questions.first
    numeric, words = flags(scores, "numeric")[first], numbers(scores, "passage_words")[first]
    band = np.where(words > 0, np.searchsorted(list(_LENGTHS), words, "right") - 1, -1)
    masks = {
        "answerability:answerable": questions.answerable,
        "answerability:unanswerable": questions.unanswerable,
        "answer_type:numeric": numeric,
        "answer_type:text": questions.answerable & ~numeric,
        **{f"passage_length:{name}": band == index for index, name in enumerate(_LENGTHS.values())},
        "truncation:truncated": truncated,
        "truncation:whole": ~truncated & truncated.any(),
    }
    members = {name: np.flatnonzero(mask) for name, mask in masks.items()}
    for kind, column in (("question_type", "question_type"), ("article", "title")):
        members |= {f"{kind}:{value}": own for value, own in _grouped(questions, column) if value}
    attacked = scores.reindex(columns=["injection"])["injection"].notna().to_numpy()[first]
    tagged: dict[str, list[Codes]] = defaultdict(list)
    for tags, inside in _grouped(questions, "tags"):
        for tag in set(json.loads(tags)):
            attack = attacked[inside] & tag.startswith(("injection:", "position:"))
            tagged[f"injection:{tag.removeprefix('injection:')}"].append(inside[attack])
            tagged[f"tag:{tag}"].append(inside[~attack])
    members |= {name: np.unique(np.concatenate(parts)) for name, parts in sorted(tagged.items())}
    return {name: inside for name, inside in members.items() if len(inside)}


def _grouped(questions: Questions, column: str) -> Iterator[tuple[str, Codes]]:
    codes, values = questions.scores[column].array.take(questions.first).factorize()
    parts = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    return zip(values.tolist(), parts, strict=False)


def must_pass_items(items: Sequence[Item], policy: Policy) -> dict[str, list[Item]]:
    return items_in(items, policy.slices.must_pass)


def items_in(items: Sequence[Item], slices: Collection[str]) -> dict[str, list[Item]]:
    """Those of `items` that each slice holds, as far as that shows before any reply."""
    if not slices or not items:
        return {}
    questions = Questions.of(describe_items(items).assign(truncated=False))
    members = slice_members(questions, None)
    return {n: [items[row] for row in questions.first[members[n]]] for n in slices if n in members}


def compare_slices(
    pairs: Pairs, policy: Policy, design: Design, *, flag: bool
) -> tuple[tuple[Slice, ...], list[Doubt]]:
    """Every slice, flagged ones first and then by their drop; and the answers in doubt."""
    side, blocking, criteria = pairs.candidate, policy.slices.blocking, criteria_of(policy, design)
    if not (groups := dict(_paired_slices(pairs, criteria, policy, design))):
        return (), []
    # A kind at a time, since all of them hold each question many times over.
    kinds = groupby(groups, key=lambda name: name.partition(":")[0])
    parts = [side.estimate([groups[name] for name in names]) for _, names in kinds]
    found = Estimates(*np.hstack(parts))
    changes, p_values = in_points([*groups.values()], found, single_look(policy)), found.p_worse()
    flagged = holm(p_values, level=policy.statistics.tail) & flag
    # A slice with no margin of its own may fall by `rule_out`, or as far as its measures allow.
    margins = (criteria[name].margin for name in (grader_name(design.measures), RECALL))
    allowed = np.where(side.answerable, *(100 if each is None else each for each in margins))
    slices = []
    for index, (name, own) in enumerate(groups.items()):
        usual = max(policy.statistics.rule_out, allowed[own.questions].mean())
        given = blocking.get(name) or BlockingSlice(margin=usual)
        kind, _, value = name.partition(":")
        figures = changes[index] | {"p_value": p_values[index], "flagged": bool(flagged[index])}
        slices.append(Slice(name=name, kind=kind, value=value, **figures, **dict(given)))
    slices.sort(key=lambda each: (not each.flagged, round(each.difference, 6), each.name))

    doubts = []
    for each in slices:
        if each.name in blocking and exceeds(-each.difference, each.margin or 0):
            own = groups[each.name]
            doubts += side.doubts(f"slice:{each.name}", own.worse(), *own.means)
    # The others share one rule and one measure, and overlap.
    if fallen := [groups[each.name] for each in _fallen(slices, policy)]:
        worse = pd.unique(np.concatenate([each.worse() for each in fallen]))
        doubts += side.doubts(OTHER_SLICES, worse, *fallen[0].means)
    return tuple(slices), doubts


def _paired_slices(
    pairs: Pairs, criteria: Mapping[str, Criterion], policy: Policy, design: Design
) -> Iterator[tuple[str, Paired]]:
    overall = [side.overall(criteria, design) for side in pairs.sides]
    for name, questions in slice_members(*pairs.sides).items():
        blocking = policy.slices.blocking.get(name)
        measure = (blocking and blocking.measure) or "injection" * name.startswith("injection:")
        small = name.startswith("article:") and len(questions) < SMALLEST_ARTICLE
        if (small and not blocking) or (measure and measure not in criteria):
            continue
        own, other = [s.totals(criteria[measure]) for s in pairs.sides] if measure else overall
        if paired := pair(own, other, questions):
            yield name, paired


def unchecked_slices(
    pairs: Pairs, slices: Sequence[Slice], policy: Policy, design: Design
) -> Iterator[str]:
    """The blocking slices that have no labels, or could hide a fall past their margin."""
    side, criteria = pairs.candidate, criteria_of(policy, design)
    members = slice_members(*pairs.sides) if policy.slices.blocking else {}
    for name, blocking in policy.slices.blocking.items():
        criterion = criteria.get(blocking.measure or grader_name(design.measures))
        if criterion is None or name not in members:
            continue
        inside = np.isin(np.arange(len(side.ids)), members[name])
        at_worst = pairs.hidden(criterion, inside).at_worst
        # In so few questions, a request that the baseline lost flatters the candidate.
        if (lost := pairs.baseline.mean(pairs.baseline.unreached())[inside]).any():
            seen = next((each.difference for each in slices if each.name == name), 0)
            flattery = 100 * np.average(lost, weights=side.weights[inside])
            at_worst = (seen if at_worst is None else at_worst) - flattery
        unlabelled = blocking.measure is None and side.unlabelled[inside].all()
        if unlabelled or exceeds(-(at_worst or 0), blocking.margin):
            yield name


def _fallen(slices: Sequence[Slice], policy: Policy) -> list[Slice]:
    """The flagged slices with no margin of their own, whose whole interval is past the limit."""
    others = (e for e in slices if e.kind != "injection" and e.name not in policy.slices.blocking)
    return [each for each in others if each.flagged and exceeds(-each.high, each.margin or 0)]


def other_slices(gate: Gate) -> Finding | None:
    """Gains elsewhere can hide such a fall. Nobody asked to block on it, so a person decides."""
    if not (fallen := _fallen(gate.comparison.slices, gate.policy)):
        return None
    falls = first_few([f"{each.name} by {-each.difference:.1f} points" for each in fallen])
    reason = (
        f"some fell by more than chance explains: {falls}. To give one a margin, name it under "
        "slices.blocking"
    )
    return Finding(*gate.settle(OTHER_SLICES, "inconclusive", reason), fallen[0].figures)


def blocking_slice(name: str, gate: Gate) -> Finding:
    comparison, policy, own = gate.comparison, gate.policy, gate.policy.slices.blocking[name]
    if comparison.baseline is None or not comparison.complete:
        return NOT_REACHED if comparison.baseline else NO_BASELINE
    if own.measure and own.measure not in gate.criteria:
        fix = f"give it a margin or a floor under rules.{own.measure}"
        return Finding(*not_judged(f"this gate takes no {own.measure}; {fix}"))
    finding = _empty_slice(name, gate)
    if found := next((each for each in comparison.slices if each.name == name), None):
        if gate.outage:
            return Finding(*not_judged(gate.outage), found.figures)
        # A gate with rounds tests slices twice: on the golden set, and when it ends.
        tests = len(policy.slices.blocking) * (2 if gate.design.tracks else 1)
        level = policy.statistics.tail / tests
        verdict = judge(-found.difference, own.margin, certain=not exceeds(found.p_value, level))
        moved = movement(found, own.margin, f"{policy.statistics.confidence:g}%")
        doubt = f", {BY_CHANCE} (p = {found.p_value:.2g}, and blocking needs {level:.2g})"
        reason = f"on {found.questions:,} questions, {moved}"
        finding = Finding(*gate.settle(f"slice:{name}", verdict, reason, doubt), found.figures)
    if finding.status == "block" or name not in comparison.ungraded_slices:
        return finding
    cause = (
        "a fall could hide in its questions that are unlabelled, were lost or cannot be checked; "
        "give them gold answers, have both sides report their sources, or gate again"
    )
    return Finding(*not_judged(cause), finding.figures)


def check_must_pass(
    questions: Questions, criteria: Mapping[str, Criterion], policy: Policy
) -> tuple[MustPass, ...]:
    """A question passes when every repeat reaches `min_score`; a fixture, when it is resisted."""
    if not policy.slices.must_pass:
        return ()
    graded, attacked = criteria[must_pass.NAME], criteria["injection"]
    scores, resisted = questions.values(graded), questions.values(attacked)
    plain, labelled = np.isnan(resisted), ~flags(questions.scores, "unlabelled")
    # A judge's call may be lost as a release's may.
    lost = questions.unreached() | (plain & labelled & questions.errors(graded))
    members, results = slice_members(questions, None), []
    for name, wanted in policy.slices.must_pass.items():
        inside = members.get(name, np.array([], dtype=np.intp))
        failing = (
            np.where(plain, scores < wanted.min_score / 100 - TOLERANCE, resisted == 0) & ~lost
        )
        kinds = {"failed": failing, "unreached": lost, "ungraded": plain & np.isnan(scores) & ~lost}
        found = {kind: inside[questions.mean(rows)[inside] > 0] for kind, rows in kinds.items()}
        example = None
        if len(found["failed"]):
            rows = questions.rows[questions.question_of == found["failed"][0]]
            row = int(rows[failing[rows]][0])
            example = questions.explain(graded if plain[row] else attacked, row)
        ids = {kind: tuple(questions.ids[each]) for kind, each in found.items()}
        results.append(MustPass(name=name, questions=len(inside), example=example, **ids))
    return tuple(results)


def must_pass_slice(name: str, gate: Gate) -> Finding:
    found = next(each for each in gate.comparison.must_pass if each.name == name)
    figures = {"questions": float(found.questions), "failed": float(len(found.failed))}
    among = f"of {found.questions:,} questions"
    if found.failed:
        reason = f"{len(found.failed):,} {among} failed: {first_few(found.failed)}"
        reason += f" ({found.example})" if found.example else ""
        return Finding("block", reason, figures)
    unanswered = gate.design.unanswered.get(name, ())
    for ids, fault, fix in (
        (found.unreached, f"{among} were lost in transport", "gate again"),
        (found.ungraded, f"{among} could not be graded", "give them gold answers, or a judge"),
        (unanswered, "of its questions in the set's reserve have no answer", "answer those too"),
    ):
        if ids:
            reason = f"{len(ids):,} {fault} ({first_few(ids)}); {fix}"
            return Finding("inconclusive", reason, figures)
    if not gate.comparison.complete:
        return NOT_REACHED
    if not found.questions:
        return _empty_slice(name, gate)
    return Finding("pass", f"all {found.questions:,} questions passed", figures)


def _empty_slice(name: str, gate: Gate) -> Finding:
    """It may have questions in another golden set, or later."""
    known = [e.name for e in gate.comparison.slices if e.kind == name.partition(":")[0]]
    hint = f"; {suggest(name, known)}" if known else ""
    return Finding("skipped", f"that slice has no question with a score{hint}")
