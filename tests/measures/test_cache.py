"""A case is scored once, and only the same case gets that score."""

from dataclasses import fields, is_dataclass, replace

import pandas as pd
import pytest
from pydantic import BaseModel

from qa_pipeline.core.contexts import Retrieved
from qa_pipeline.core.helper import helping
from qa_pipeline.gate.criteria import measures_of
from qa_pipeline.gate.policy import Policy
from qa_pipeline.measures.base import Measure, Score, Situation, Thresholds
from qa_pipeline.measures.judges.log import Judgement
from qa_pipeline.measures.table import score_table
from qa_pipeline.readers.base import Attempt
from qa_pipeline.release.spec import ReleaseSpec
from tests.support.applications import questions, records, reply

ITEMS = questions(6)
MEASURES = list(measures_of(Policy(), Situation(sentences=True, answer="correctness")).values())


def scored(behaviour, folder, items=ITEMS, side="one"):
    replies = records(items, behaviour, side)
    return score_table(MEASURES, items, replies, f1_unit="token", cache_folder=folder)


def with_source(text):
    return lambda item: (
        reply(item) | {"retrieved": (Retrieved(id=f"locker-{item.id}.md", text=text),)}
    )


@pytest.mark.parametrize(
    "changed",
    [
        reply,
        lambda item: reply(item, code=1234),
        lambda item: reply(item, cites="[nowhere.md]"),
        lambda item: reply(item) | {"retrieved": None},
        lambda item: reply(item) | {"retrieved": ()},
        with_source("The depot shuts at noon."),
    ],
)
def test_stored_scores_give_the_table_that_scoring_afresh_does(tmp_path, changed):
    scored(reply, tmp_path)
    pd.testing.assert_frame_equal(scored(changed, tmp_path), scored(changed, None))


def test_a_changed_gold_answer_is_scored_again(tmp_path):
    assert scored(reply, tmp_path)["correctness"].mean() == 1
    edited = [replace(item, answers=("1234",)) for item in ITEMS]
    assert scored(reply, tmp_path, edited)["correctness"].mean() == 0


def test_the_same_passages_ranked_by_other_scores_are_scored_again(tmp_path):
    def ranking(*scores):
        def behaviour(item):
            found = zip(reply(item)["retrieved"], scores, strict=True)
            return reply(item) | {
                "retrieved": tuple(e.model_copy(update={"score": s}) for e, s in found)
            }

        return behaviour

    assert scored(ranking(0.9, 0.1), tmp_path)["mrr"].mean() == 100
    assert scored(ranking(0.5, 0.5), tmp_path)["mrr"].mean() < 100


class Witness(Measure):
    """Its reason is all that it can see, and it notes each case that it is given."""

    name = "witness"

    def __init__(self):
        super().__init__(Thresholds(), Situation())
        self.given = []

    def score(self, case):
        self.given.append(case.item.id)
        return Score(1.0, seen_in(case))


def seen_in(case):
    names = [name for name in dir(case) if name[0] != "_" and name not in ("twin", "hides")]
    return repr([getattr(case, name) for name in names]) + (seen_in(case.twin) if case.twin else "")


def test_only_new_cases_are_scored(tmp_path):
    witness = Witness()
    for side, changed in (("baseline", None), ("candidate", "4")):
        replies = records(
            ITEMS, lambda item, id_=changed: reply(item, code=item.id == id_ and 1234), side
        )
        again = [each.model_copy(update={"repeat": 2}) for each in replies]
        score_table([witness], ITEMS, [*replies, *again], f1_unit="token", cache_folder=tmp_path)
    assert witness.given == list("0123454")


def test_a_damaged_file_is_made_again(tmp_path):
    before = scored(reply, tmp_path)
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:-200])
    pd.testing.assert_frame_equal(scored(reply, tmp_path), before)


def variants(value):
    """Values that each differ from this one in one place, however deep it lies."""
    if isinstance(value, BaseModel):
        for name, own in value:
            yield from (value.model_copy(update={name: each}) for each in variants(own))
    elif is_dataclass(value):
        for name in (field.name for field in fields(value)):
            yield from (replace(value, **{name: e}) for e in variants(getattr(value, name)))
    elif isinstance(value, tuple):
        yield from ((each, *value[1:]) for first in value[:1] for each in variants(first))
        yield ()
    elif isinstance(value, dict):
        yield value | {"other": True}
    elif isinstance(value, bool):
        yield not value
    elif isinstance(value, str | int | float):
        yield value + type(value)(1)


def test_whatever_a_measure_can_see_is_in_the_key(tmp_path):
    (item,), found = ITEMS[:1], (Retrieved(id="a", text="Text.", score=0.5),)
    (record,) = records([item], reply, "one")
    more = {
        "citations": ("a",),
        "cited_in_corpus": {},
        "decline": "No.",
        "flags": ("passage_unused",),
    }
    attempts = (Attempt(text="First", retrieved=found, latency_ms=1.0),)
    record = record.model_copy(update=more | {"retrieved": found, "attempts": attempts})
    release = ReleaseSpec.model_construct(reader="generative", reply_format="answer_quote")
    shown = {"question": "?", "answer": "", "request_ids": (record.request_id,), "calls": (record,)}
    said = Judgement(task="t", checker_version="1", verdict="no", score=0.5, **shown)

    def seen(folder, item=item, record=record, release=release, said=said):
        record = record.model_copy(update={"item_id": item.id})
        options = {"f1_unit": "token", "release": release, "judgements": [said]}
        table = score_table([Witness()], [item], [record], cache_folder=folder, **options)
        return table["witness_reason"][0]

    seen(tmp_path)
    reasons = set()
    for name, value in {"item": item, "record": record, "release": release, "said": said}.items():
        for changed in ({name: each} for each in variants(value)):
            reasons.add(afresh := seen(None, **changed))
            assert seen(tmp_path, **changed) == afresh
    assert len(reasons) > 20


@pytest.mark.filterwarnings("ignore:.*fork")
def test_two_processes_score_as_one_does(tmp_path):
    items = questions(400)
    with helping(int):
        shared = scored(reply, tmp_path, items)
    pd.testing.assert_frame_equal(shared, scored(reply, None, items))
