"""Which questions a gate asks, and when it stops."""

import math
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from itertools import pairwise

import pandas as pd

from qa_pipeline.core.hashing import seeded_rank
from qa_pipeline.core.items import GoldenSet, Item, is_scored
from qa_pipeline.core.limits import exceeds
from qa_pipeline.gate.comparison import compare, follow, last_looks
from qa_pipeline.gate.criteria import Criterion, criteria_for, criteria_of, select
from qa_pipeline.gate.pairs import Pairs, Questions
from qa_pipeline.gate.policy import Policy
from qa_pipeline.gate.records import Comparison, Design, Track
from qa_pipeline.gate.rules import outage
from qa_pipeline.gate.stats.sizes import critical_value, critical_value_before, growing_sizes
from qa_pipeline.gate.verdict import decide
from qa_pipeline.measures import reviewed
from qa_pipeline.measures.base import Feature, Scope
from qa_pipeline.measures.form import features_of
from qa_pipeline.measures.metrics import flags
from qa_pipeline.measures.table import require_scored

# Questions are drawn from two pools: the answerable ones (True), and the unanswerable ones.
_POOLS: dict[Scope, tuple[bool, ...]] = {
    "answerable": (True,),
    "unanswerable": (False,),
    "all": (True, False),
}
_Pools = dict[bool, list[Item]]
# A round of the reserve that would add this many questions of one kind is asked in parts.
_LARGE_ROUND, _PARTS = 400, 4
# The passes that noise can cost each side of a comparison.
MOST_REPEATS = 8


def plan_rounds(
    policy: Policy,
    golden: GoldenSet,
    *,
    compared: bool = True,
    sentences: bool = False,
    has: Collection[Feature] = (),
) -> Design:
    """Plan a gate. One with no baseline (`compared=False`) has a single round.

    The golden set's rounds are the same whatever `sentences` is, so their answers can tell.
    """
    require_scored(golden)
    selection = select(policy, sentences=sentences, has={*has, *features_of(golden.items)})
    sample, criteria = sample_of(golden), criteria_for(policy, selection)
    scopes = {"all", *map(_scope_of, sample)}
    others = [each for each in criteria.values() if each.margin is not None and not each.is_answer]
    once = Design(
        method="fixed" if policy.policy == "fixed" else "auto",
        golden_questions=_golden_questions(golden),
        measures=selection,
        sharing=max(sum(each.measure.questions in scopes for each in others), 1),
    )
    # In a review it is the labels that come in rounds.
    single = not compared or not sample or reviewed.NAME in selection.versions
    if single or policy.policy == "fixed" or (policy.policy == "auto" and not golden.reserve):
        return once
    golden_round = len(_early_totals(policy, len(sample)))
    reserve = _pools(golden.reserve)
    plans = [_pool_sizes(policy, golden, reserve, parts=parts) for parts in (_PARTS, 1)]
    tracks: dict[str, Track] = {}
    for name, criterion in criteria_of(policy, once).items():
        kinds = _POOLS[criterion.measure.questions] if criterion.draws_questions else ()
        sizes, whole = (_summed([plan[kind] for kind in kinds if kind in plan]) for plan in plans)
        if sizes:
            tracks[name] = _track(criterion, sizes, whole, golden_round)
    update = {"golden_round": golden_round, "reserve_questions": len(golden.reserve)}
    return once.model_copy(update={"method": policy.policy, "tracks": tracks, **update})


def _scope_of(item: Item) -> Scope:
    return "unlabelled" if item.unlabelled else "answerable" if item.answerable else "unanswerable"


def _summed(pools: list[tuple[int, ...]]) -> tuple[int, ...]:
    rounds = max(map(len, pools), default=0)
    return tuple(sum(pool[min(n, len(pool) - 1)] for pool in pools) for n in range(rounds))


def _track(
    criterion: Criterion, sizes: tuple[int, ...], whole: tuple[int, ...], golden_round: int
) -> Track:
    """`whole` is what `sizes` would be if no round came in parts."""
    # No gate passes before its golden set is complete, so earlier rounds risk nothing.
    start, tail = golden_round - 1, criterion.policy.sequential.false_pass / 100
    last, parted = critical_value(whole[start:], tail=tail), sizes != whole
    return Track(
        questions=sizes,
        critical_value=critical_value(sizes, tail=criterion.block_tail),
        pass_critical_value=critical_value_before(sizes[start:], tail=tail, last=last)
        if parted
        else last,
        last_pass_critical_value=last if parted else None,
    )


def _golden_questions(golden: GoldenSet) -> int:
    return sum(item.group != "injection" and is_scored(item) for item in golden.items)


def _early_totals(policy: Policy, sample: int) -> list[int]:
    """How much of the sample has been asked after each round, up to all of it."""
    growth, first = policy.sequential.growth, policy.sequential.first_round
    if policy.policy != "sequential" or first * math.sqrt(growth) > sample:
        return [sample]
    return [first, *growing_sizes(first, sample, growth=growth)]


def _pool_sizes(
    policy: Policy, golden: GoldenSet, reserve: _Pools, *, parts: int = _PARTS
) -> dict[bool, tuple[int, ...]]:
    """How much of each pool has been drawn by each of the rounds that draw on it."""
    sample, growth, sizes = sample_of(golden), policy.sequential.growth, {}
    for kind, pool in _pools(sample).items():
        if not (own := len(pool)):
            continue
        spare = len(reserve[kind])
        if policy.max_questions is not None:
            spare = min(spare, max(policy.max_questions - _golden_questions(golden), 0))
        sizes[kind] = (
            *(math.ceil(own * total / len(sample)) for total in _early_totals(policy, len(sample))),
            *_reserve_sizes(own, own + spare, growth=growth, parts=parts),
        )
    return sizes


def _reserve_sizes(start: int, end: int, *, growth: float, parts: int) -> Iterator[int]:
    """The last round stays whole: few gates get so far, and each look widens every interval."""
    for before, after in pairwise([start, *growing_sizes(start, end, growth=growth)]):
        steps = parts if after - before >= _LARGE_ROUND and after < end else 1
        yield from (before + (after - before) * step // steps for step in range(1, steps + 1))


def next_round(
    design: Design,
    policy: Policy,
    golden: GoldenSet,
    candidate_scores: pd.DataFrame | None,
    baseline_scores: pd.DataFrame | None,
) -> list[Item]:
    """The items to ask next, without twins, given all the scores so far. Empty when done."""
    if candidate_scores is None and design.method != "sequential":
        return list(golden.items)
    if not design.tracks:
        return []
    criteria, draw = criteria_of(policy, design), partial(_draw, design, policy, golden)
    if candidate_scores is None or baseline_scores is None:
        return draw(1, (), [criteria[name] for name in design.tracks])

    pairs = Pairs.of(Questions.of(candidate_scores), Questions.of(baseline_scores))
    looks = last_looks(follow(pairs, criteria, design))
    finished, asked = int(pairs.candidate.round.max()), set(pairs.candidate.ids.tolist())
    # Shares such as schema validity are too coarse to act on until the golden set is complete.
    complete, is_outage = finished >= design.golden_round, policy.rules.errors.is_outage
    failed = (flags(side.scores, "transport_error")[side.rows] for side in pairs.sides)
    lost = any(is_outage(int(rows.sum()), len(rows)) for rows in failed)
    if (complete and lost) or any(look.state == "block" for look in looks.values()):
        return []
    unsettled = [criteria[name] for name, look in looks.items() if look.state == "open"]
    # Those over their margin go first: if one blocks, the others need no more questions. But a
    # measure of all the questions is looked at whenever any are asked, so it never waits.
    urgent = [each for each in unsettled if exceeds(-looks[each.name].difference, each.margin or 0)]
    may_wait = complete and all(each.measure.questions != "all" for each in unsettled)
    items = draw(finished + 1, asked, urgent * may_wait) or draw(finished + 1, asked, unsettled)
    if items and finished == design.golden_round:
        comparison = compare(candidate_scores, baseline_scores, policy=policy, design=design)
        return items if _can_pass(comparison, policy) else []
    return items


def noise_is_the_cause(comparison: Comparison, policy: Policy) -> bool:
    """Whether the gate is in doubt, and within run-to-run noise of a pass on every measure."""
    within = []
    for name, criterion in criteria_of(policy, comparison.design).items():
        found, margin = comparison.differences.get(name), criterion.margin
        if found and margin is not None and criterion.judge(found) != "pass":
            beyond = -math.inf if found.rule_out is None else -found.low - found.rule_out
            shortfall = max(criterion.fall(found) - margin, beyond)
            within.append(shortfall <= comparison.noise_bands.get(name, 0))
    return bool(within) and all(within) and comparison.complete and _can_pass(comparison, policy)


def _can_pass(comparison: Comparison, policy: Policy) -> bool:
    """More replies mend neither a block nor a broken baseline."""
    ruling = decide(comparison, policy)
    unsound = outage(comparison, policy) or any(rule.name == "baseline" for rule in ruling.rules)
    return ruling.verdict != "block" and not unsound


def _draw(
    design: Design,
    policy: Policy,
    golden: GoldenSet,
    number: int,
    asked: Collection[str],
    criteria: Iterable[Criterion],
) -> list[Item]:
    """The items of round `number`, for these measures."""
    if not (wanted := {kind for each in criteria for kind in _POOLS[each.measure.questions]}):
        return []
    sample = sample_of(golden)
    if number <= design.golden_round:
        # A set's own order may follow its articles; an early round has to be a fair sample.
        sample.sort(key=lambda item: seeded_rank(golden.seed, f"round:{item.id}"))
    placed, own, reserve = [], _pools(sample), _pools(golden.reserve)
    for kind, totals in _pool_sizes(policy, golden, reserve).items():
        if kind in wanted:
            pool = own[kind] + reserve[kind]
            # A pool that has waited goes on from where it was, so each look has its planned size.
            drawn = sum(item.id in asked for item in pool)
            early = number <= design.golden_round
            size = totals[number - 1] if early else next((n for n in totals if n > drawn), drawn)
            due = pool[drawn:size]
            placed += [(index / len(due), item) for index, item in enumerate(due)]
    # Interleaved, so that a cap cuts both kinds of question in proportion.
    items = [item for _, item in sorted(placed, key=lambda entry: entry[0])]
    if number == design.golden_round:
        sampled = {item.id for item in sample}
        items = [item for item in golden.items if item.id not in sampled] + items
    if policy.max_questions is None:
        return items
    return items[: max(policy.max_questions - len(asked), 0)]


def sample_of(golden: GoldenSet) -> list[Item]:
    """The items that the margins apply to. The others wait for the round that completes them."""
    scored = list(filter(is_scored, golden.items))
    return [item for item in scored if item.group == "sample"] or [
        item for item in scored if item.group != "injection"
    ]


def _pools(items: Iterable[Item]) -> _Pools:
    pools: _Pools = {True: [], False: []}
    for item in items:
        if is_scored(item) and not item.unlabelled:
            pools[item.answerable].append(item)
    return pools
