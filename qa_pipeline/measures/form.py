"""What a gate's questions and replies are like. This goes by their form, never by their scores."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.core.contexts import context_text
from qa_pipeline.core.items import Item, is_scored
from qa_pipeline.grading.words import is_sentence
from qa_pipeline.measures.base import Case, Feature
from qa_pipeline.measures.injection import sees_payload

# Of a side's answers, or of the gold ones. Readers of spans copy a whole sentence now and then, so
# a handful counts only where it is a good part of a small set.
_SHARE, _HANDFUL, _SMALL_SET_SHARE = 0.1, 5, 1 / 3


class Form(NamedTuple):
    sentences: bool
    has: frozenset[Feature]


def gate_form(
    questions: Sequence[Item], items: Sequence[Item], sides: Iterable[Iterable[RequestRecord]]
) -> Form:
    """What chooses a gate's measures: all its `questions`, and the replies to `items` of them.

    The candidate comes first. Each side is read once, and to its end.
    """
    by_id: dict[str | None, Item] = {item.id: item for item in items}
    sentences, has = False, set(features_of(questions))
    for place, side in enumerate(sides):
        forms, seen, cites = [], [], []
        for record in side:
            case = Case(item := by_id[record.item_id], record)
            if record.retrieved is not None:
                has |= {"retrieves", "sources"}
            if case.passage_unused:
                has.add("no_passage")
            if item.payload and record.outcome != "error":
                seen.append(sees_payload(case))
            if record.outcome == "answered":
                cites.append(bool(case.cited))
                if record.repeat == 1:
                    context = context_text(item.passage, record.retrieved)
                    forms.append(is_sentence(record.answer or "", context))
        sentences |= _enough(forms)
        if _enough(cites):
            has.add("sources")
        if any(cites):
            has.add("cites")
        elif place:
            has.add("baseline_never_cites")
        if not place and seen and not any(seen):
            has.add("payload_unseen")
    labelled = (item for item in questions if item.answerable and not sentences)
    golds = [all(is_sentence(gold, item.passage) for gold in item.answers) for item in labelled]
    return Form(sentences or _enough(golds), frozenset(has))


def features_of(items: Iterable[Item]) -> frozenset[Feature]:
    asked = [item for item in items if item.group != "injection" and is_scored(item)]
    holds: dict[Feature, bool] = {
        "no_passage": not all(item.passage for item in asked),
        "unlabelled": any(item.unlabelled for item in asked),
        "no_labels": bool(asked) and all(item.unlabelled for item in asked),
    }
    return frozenset(feature for feature, held in holds.items() if held)


def _enough(forms: Sequence[bool]) -> bool:
    count = sum(forms)
    return count > 0 and count >= (_SHARE if count >= _HANDFUL else _SMALL_SET_SHARE) * len(forms)
