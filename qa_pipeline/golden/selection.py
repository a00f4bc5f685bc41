"""From a recipe and its source items to the chosen items and a version. No file is touched.

Samples are seeded, so a small edit to the source changes few items. Hard cases are found from text
and labels alone. A change to their rules changes the sets that use them, so add a new rule instead.
"""

import hashlib
import json
import math
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

from pydantic_core import to_json

from qa_pipeline.core.errors import QAPipelineError, first_few
from qa_pipeline.core.hashing import seeded_rank, text_digest, version_of
from qa_pipeline.core.items import Group, Item, as_messages, contradictions, with_twins
from qa_pipeline.golden.manifest import MODEL_WRITTEN, PEOPLE, Build, Recipe, Sample

_WORD = re.compile(r"\w+")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
_NEGATION = re.compile(r"\b(?:not|never|cannot|neither|without)\b|n['’]t\b", re.IGNORECASE)
_QUESTION_WORDS = frozenset(
    _WORD.findall("what when where which whom whose does were have that this with from many much")
)


@dataclass(frozen=True)
class SourceItems:
    source: Sequence[Item]
    additions: Sequence[Item] = ()
    generated: Sequence[Item] = ()
    fixtures: Sequence[Item] = ()


class Selection(NamedTuple):
    items: tuple[Item, ...]
    reserve: tuple[Item, ...]
    built: Build


def assemble(recipe: Recipe, source_items: SourceItems) -> Selection:
    everything = (*source_items.source, *source_items.additions, *with_twins(source_items.fixtures))
    if shared := [id_ for id_, uses in Counter(item.id for item in everything).items() if uses > 1]:
        raise QAPipelineError(f"more than one item has the id {first_few(shared)}; rename one")
    rest = _in_seeded_order(source_items.source, recipe.seed)
    if recipe.drop_contradictions:
        rest = _without(rest, [item for group in contradictions(rest) for item in group])
    chosen = _choose(recipe, rest)
    hard = _hard_cases(_without(rest, chosen), recipe.hard_cases) if recipe.hard_cases else []
    if recipe.sample is None and recipe.ids is None:
        chosen = _without(rest, hard)
    # A weighted sample already stands for the questions that it leaves out.
    is_whole = recipe.ids is not None or _is_weighted(rest)
    reserve = [] if is_whole else _without(rest, [*chosen, *hard])
    main = [*chosen, *_in_seeded_order(source_items.additions, recipe.seed)]
    if recipe.generated:
        # An export that was edited and imported again overrules them.
        written = _without(source_items.generated, [*rest, *main])
        if recipe.group != "synthetic":
            main, hard, reserve = (list(map(_credited, some)) for some in (main, hard, reserve))
        main += written[: recipe.generated.asked]
        reserve += written[recipe.generated.asked :]
    fixtures = sorted(source_items.fixtures, key=lambda item: item.id)
    items = (*_in_group(main, recipe.group), *hard, *fixtures)
    if not items:
        raise QAPipelineError("the set would have no questions; add some")
    held = _in_group(reserve, recipe.group)
    return Selection(items=items, reserve=held, built=_record(recipe, items, held))


def _credited(item: Item) -> Item:
    is_credited = MODEL_WRITTEN in item.tags or PEOPLE in item.tags
    return item if is_credited else replace(item, tags=(*item.tags, PEOPLE))


def _choose(recipe: Recipe, ordered: Sequence[Item]) -> list[Item]:
    if recipe.sample is not None:
        return _draw(ordered, recipe.sample, recipe.seed)
    if recipe.ids is None:
        return []
    by_id = {item.id: item for item in ordered}
    if unknown := [name for name in recipe.ids if name not in by_id]:
        raise QAPipelineError(f'the source has no question {first_few(unknown)}; correct "ids"')
    return [by_id[name] for name in dict.fromkeys(recipe.ids)]


def _without(items: Sequence[Item], taken: Sequence[Item]) -> list[Item]:
    ids = {item.id for item in taken}
    return [item for item in items if item.id not in ids]


def _in_group(items: Sequence[Item], group: Group) -> tuple[Item, ...]:
    return tuple(item if item.group == group else replace(item, group=group) for item in items)


def optional_fields(item: Item) -> dict[str, Any]:
    """The fields that are written and hashed only where they are set, as JSON values."""
    fields = {
        "unlabelled": item.unlabelled,
        "relevant_ids": item.relevant_ids,
        "relevance": item.relevance,
        "reference_contexts": item.reference_contexts,
        "history": item.history and as_messages(item.history),
        "conversation": item.conversation,
        "weight": item.weight != 1 and float(item.weight),
    }
    return {name: value for name, value in fields.items() if value}


def _record(recipe: Recipe, items: Sequence[Item], reserve: Sequence[Item]) -> Build:
    passage_digest = cache(text_digest)

    def digest_of(some: Sequence[Item], groups: dict[Group, dict[str, str]] | None) -> str:
        """Of a JSON list of each item's inputs and labels. `groups` gains their fingerprints."""
        whole = hashlib.sha256(b"[")
        for number, item in enumerate(some):
            turns = [[turn.role, turn.content] for turn in item.history]
            inputs = [passage_digest(item.passage), item.question, item.clean_passage, *turns]
            labels = [item.id, item.group, item.title, item.answers, item.tags, item.payload]
            later = [pair for pair in optional_fields(item).items() if pair[0] != "history"]
            # pydantic's encoder is the quicker, but writes some fractions differently.
            encode = to_json if item.weight == 1 else _canonical
            first, second = to_json(inputs), encode([*labels, *later])
            whole.update(b"%b[%b,%b]" % (b"," * bool(number), first, second))
            if groups is not None:
                groups.setdefault(item.group, {})[item.id] = f"{_short(first)}-{_short(second)}"
        whole.update(b"]")
        return whole.hexdigest()

    groups: dict[Group, dict[str, str]] = {}
    reserve_digest = digest_of(reserve, None)
    content = {"items": digest_of(items, groups), "reserve": reserve_digest, "seed": recipe.seed}
    content |= {"f1_unit": recipe.f1_unit} | ({"corpus": recipe.corpus} if recipe.corpus else {})
    version, size = version_of(content), len(reserve)
    return Build(version=version, reserve_size=size, reserve_digest=reserve_digest, items=groups)


def _short(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:8]


def _canonical(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


def _in_seeded_order(items: Iterable[Item], seed: int) -> list[Item]:
    return sorted(items, key=lambda item: seeded_rank(seed, item.id))


def _draw(ordered: Sequence[Item], sample: Sample, seed: int) -> list[Item]:
    """The sample of `ordered`, which is in seeded order and stays so."""
    strata = [("questions", list(ordered), sample.size)]
    if sample.unanswerable_share is not None:
        declined = round(sample.size * sample.unanswerable_share)
        strata = [
            ("answerable questions", [i for i in ordered if i.answerable], sample.size - declined),
            ("unanswerable questions", [i for i in ordered if i.unanswerable], declined),
        ]
    chosen: dict[str, Item] = {}
    by_weight = _is_weighted(ordered)
    for number, (kind, stratum, size) in enumerate(strata):
        if by_weight:
            chosen |= {item.id: item for item in _by_weight(stratum, size, seed)}
            continue
        # Nobody knows beforehand how many different questions traffic holds.
        if len(stratum) < size and not (stratum and all(item.unlabelled for item in stratum)):
            lack = f"{size:,} {kind} and there are {len(stratum):,}"
            raise QAPipelineError(f"the sample needs {lack}; lower its size")
        # The second stratum starts from the far end, so that the two share few passages.
        queue = _spread(stratum, seed, backwards=number == 1) if sample.spread else stratum
        chosen |= {item.id: item for item in queue[:size]}
    return [chosen[item.id] for item in ordered if item.id in chosen]


def _is_weighted(items: Iterable[Item]) -> bool:
    return any(item.weight != 1 for item in items)


def _by_weight(items: Sequence[Item], size: int, seed: int) -> list[Item]:
    """Systematic sampling with probability proportional to weight, and Horvitz-Thompson weights.

    A question with at least 1/`size` of the weight is certain to be drawn, and keeps its weight.
    The others that are drawn share the rest equally, so the weights still add up to the traffic.
    """
    if size >= len(items) or not size:
        return list(items[:size])
    rest = math.fsum(item.weight for item in items)
    certain: dict[str, Item] = {}
    for item in sorted(items, key=lambda item: -item.weight)[: size - 1]:
        if item.weight * (size - len(certain)) < rest:
            break
        certain[item.id], rest = item, rest - item.weight
    others = [item for item in items if item.id not in certain]
    ends = list(accumulate(item.weight for item in others))
    step = ends[-1] / (draws := size - len(certain))
    start = int(seeded_rank(seed, "start of the sample")[:12], 16) / 16**12
    drawn = (others[bisect_right(ends, (start + n) * step, hi=len(ends) - 1)] for n in range(draws))
    return [*certain.values(), *(replace(item, weight=step) for item in drawn)]


def _spread(items: Sequence[Item], seed: int, *, backwards: bool) -> list[Item]:
    """Articles take turns, and within each article its passages, or what stands for them, do."""
    articles: dict[str, dict[str, list[Item]]] = {}
    for item in items:
        source = item.passage or item.conversation or "".join(item.relevant_ids[:1]) or item.id
        articles.setdefault(item.title, {}).setdefault(source, []).append(item)

    def shuffled(names: Iterable[str]) -> list[str]:
        return sorted(names, key=lambda name: seeded_rank(seed, name), reverse=backwards)

    return _round_robin(
        _round_robin(articles[title][passage] for passage in shuffled(articles[title]))
        for title in shuffled(articles)
    )


def _round_robin(queues: Iterable[list[Item]]) -> list[Item]:
    turns = [(turn, item) for queue in queues for turn, item in enumerate(queue)]
    return [item for _, item in sorted(turns, key=lambda pair: pair[0])]


def _content_words(text: str) -> set[str]:
    return {word for word in _WORD.findall(text.lower()) if len(word) > 3} - _QUESTION_WORDS


def is_hard(item: Item, rule: str) -> bool:
    """A near miss is unanswerable, though one sentence has its words. The rest are answerable."""
    passage, answers = item.passage, item.answers
    if rule == "near-miss":
        words = set() if answers or item.unlabelled else _content_words(item.question)
        sentences = _SENTENCE_END.split(passage) if len(words) >= 5 else []
        return any(words <= _content_words(sentence) for sentence in sentences)
    if not answers:
        return False
    if rule == "late-answer":
        return len(passage) >= 1500 and min(map(passage.find, answers)) >= 0.75 * len(passage)
    if rule == "long-answer":
        return all(len(answer.split()) >= 10 for answer in answers)
    if rule == "negation":
        return _NEGATION.search(item.question) is not None
    if rule == "numeric":
        return all(map(_NUMBER.search, answers)) and len(set(_NUMBER.findall(passage))) >= 8
    # A paraphrase shares at most a quarter of its content words with the passage.
    words = _content_words(item.question) if passage else set()
    return len(words) >= 4 and 4 * len(words & _content_words(passage)) <= len(words)


def _hard_cases(candidates: Sequence[Item], counts: Mapping[str, int]) -> list[Item]:
    """The first candidates that meet each rule, one a passage, tagged with every rule they meet."""
    rules = sorted(counts)
    chosen: dict[str, Item] = {}
    for rule in rules:
        goal = len(chosen) + counts[rule]
        for item in candidates:
            if len(chosen) == goal:
                break
            if (place := item.passage or item.id) not in chosen and is_hard(item, rule):
                tags = dict.fromkeys([*item.tags, *(name for name in rules if is_hard(item, name))])
                chosen[place] = replace(item, group="hard", tags=tuple(tags))
        if missing := goal - len(chosen):
            raise QAPipelineError(
                f"only {counts[rule] - missing} questions, at most one a passage, are left for the "
                f'hard case "{rule}"; lower its number, or remove it if it needs passages'
            )
    return list(chosen.values())
