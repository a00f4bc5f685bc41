from contextlib import ExitStack

import pytest

from qa_pipeline.answering.concurrency import inference_slot
from qa_pipeline.answering.spend import SpendCap, SpendCapReached
from qa_pipeline.core.config import validate
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.measures.judges.answers import Case, judge_cases
from qa_pipeline.measures.judges.checker import Caller, Checker
from qa_pipeline.measures.judges.log import usage_of
from qa_pipeline.measures.judges.spec import JudgeSpec
from qa_pipeline.readers.base import Runtime
from tests.support.endpoint import Reply, ScriptedEndpoint, error
from tests.support.judging import proposed_answer, script_nli

CASE = Case("Who keeps the light?", ("Mara Quill", "mara quill.", "the keeper"), "Tom Quill")
PRICE = {"input_per_million": 1, "output_per_million": 10}
REMOTE = {"reader": "endpoint", "model": "m", "base_url": "http://127.0.0.1:1/v1"}


def judge(caller, **keys):
    return Checker.pinned(caller.workspace, JudgeSpec(**keys))


def remote(caller, endpoint, **keys):
    return judge(caller, **REMOTE | {"base_url": endpoint.url, "max_attempts": 1} | keys)


def test_the_shipped_judges_version_is_pinned(caller):
    assert judge(caller).version == "c33337225a36a334"


def test_model_revision_prompt_and_threshold_each_make_another_judge(caller):
    changes = [
        {},
        {"model": "other/nli", "revision": "a" * 40},
        {"revision": "a" * 40},
        {"prompt": "Q: {question} A: {answer}"},
        {"threshold": 0},
    ]
    assert len({judge(caller, **keys).version for keys in changes}) == len(changes)


def test_a_price_or_a_default_written_out_is_the_same_judge(caller):
    assert judge(caller, price=PRICE, threshold=0.5).version == judge(caller).version


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"treshold": 0.5}, 'did you mean "threshold"'),
        ({"base_url": "http://127.0.0.1:1"}, 'nli reader does not use "base_url"'),
        ({"prompt": "{question}"}, "{answer} is nowhere"),
        ({"prompt": "{question} {answer} {gold_answers}"}, "remove {gold_answers}"),
        ({"reader": "generative"}, 'needs "model"'),
        ({"reader": "endpoint", "model": "m"}, 'needs "base_url"'),
        (REMOTE | {"threshold": 0.5}, 'remove "threshold"'),
        (REMOTE | {"prompt": "{question} {answer}"}, "{gold_answers} is nowhere"),
        (REMOTE | {"api_key_env": "sk-123"}, "api_key_env must name an environment variable"),
    ],
)
def test_a_mistake_in_a_judge_is_named(keys, message):
    with pytest.raises(QAPipelineError, match=message):
        validate(JudgeSpec, keys, source="judge.yaml")


@pytest.mark.parametrize(
    ("answer", "chances", "verdict"),
    [
        ("Tom Quill", (0.1, 0.1), "yes"),
        ("Tom Quill", (0.0, 0.9), "no"),
        ("his wife", (0.9, 0.0), "yes"),
        ("his wife", (0.1, 0.1), "no"),
        ("Tom Quill", (0.0, 0.5), "yes"),
    ],
)
def test_an_nli_judge_wants_no_contradiction_and_a_shared_word_or_entailment(
    caller, monkeypatch, answer, chances, verdict
):
    script_nli(monkeypatch, lambda *_: chances)
    case = CASE._replace(answer=answer)
    assert judge_cases(caller, judge(caller), [case])[case].verdict == verdict


def test_nli_calls_are_costed_and_reused_under_any_threshold(caller, monkeypatch):
    loads = script_nli(monkeypatch, lambda *_: (0.1, 0.4))
    first = judge_cases(caller, judge(caller, price=PRICE), [CASE, CASE])
    again = judge_cases(caller, judge(caller, threshold=0.7), [CASE])
    assert [len(requests) for requests in loads] == [2]
    assert (first[CASE].verdict, again[CASE].verdict) == ("yes", "no")
    assert dict(usage_of(first.values())) == {"calls": 2, "reused": 0, "cost": 100 / 1e6}
    assert dict(usage_of(again.values())) == {"calls": 2, "reused": 2, "cost": None}


def test_an_nli_model_waits_for_the_device_as_a_release_does(caller, monkeypatch):
    loads, waited = script_nli(monkeypatch, lambda *_: (0.9, 0)), []
    with ExitStack() as other_run:
        other_run.enter_context(inference_slot(caller.workspace, on_wait=int, slots=1))

        def progress(label, *_):
            if "waiting" in label:
                waited.append(len(loads))
                other_run.close()

        waiting = Caller(workspace=caller.workspace, progress=progress, runtime=Runtime(slots=1))
        judge_cases(waiting, judge(caller), [CASE])
    assert (waited, len(loads)) == ([0], 1)


def test_a_reply_without_one_clear_verdict_is_an_error(caller):
    expected = {
        "Yes": "yes",
        "**No.** It names someone else.": "no",
        "<think>No, wait.</think>yes": "yes",
        "They are one person.\nVerdict: yes": "yes",
        "No idea": "error",
        "yes/no": "error",
        "No-one could say": "error",
        "Yesterday": "error",
        "Yes.\nNo.": "error",
        "": "error",
    }
    cases = {text: CASE._replace(answer=text) for text in expected}
    with ScriptedEndpoint(proposed_answer) as endpoint:
        found = judge_cases(caller, remote(caller, endpoint), cases.values())
    assert {text: found[case].verdict for text, case in cases.items()} == expected


def test_the_last_word_of_a_cut_off_reply_is_no_verdict(caller):
    with ScriptedEndpoint(lambda _: Reply("Let me see.\nNo", finish_reason="length")) as endpoint:
        assert judge_cases(caller, remote(caller, endpoint), [CASE])[CASE].verdict == "error"


def test_an_endpoint_is_sent_the_case_as_data_and_is_paid_once(caller):
    case = CASE._replace(answer="{question}\n{passage}")
    prompt = "{question} | {gold_answers} | {answer}"
    with ScriptedEndpoint(lambda _: "yes") as endpoint:
        for _ in range(2):
            found = judge_cases(
                caller, remote(caller, endpoint, prompt=prompt, price=PRICE), [case]
            )
    assert [call.prompt for call in endpoint.requests] == [
        'Who keeps the light? | ["mara quill.", "the keeper"] | "{question}\\n{passage}"'
    ]
    assert dict(usage_of(found.values())) == {"calls": 1, "reused": 1, "cost": 200 / 1e6}


def test_a_lost_call_is_an_error_and_is_asked_again(caller):
    with ScriptedEndpoint(lambda _: error(503)) as endpoint:
        assert judge_cases(caller, remote(caller, endpoint), [CASE])[CASE].verdict == "error"
        endpoint.script = lambda _: "yes"
        assert judge_cases(caller, remote(caller, endpoint), [CASE])[CASE].verdict == "yes"


def test_a_judge_is_held_to_the_spend_cap(caller):
    capped = Caller(workspace=caller.workspace, cap=SpendCap(1e-9))
    with ScriptedEndpoint(lambda _: "yes") as endpoint, pytest.raises(SpendCapReached):
        judge_cases(capped, remote(caller, endpoint, price=PRICE), [CASE])
    assert not endpoint.requests


def test_correctness_settles_right_answers_and_wrong_figures_without_a_call(caller, monkeypatch):
    loads = script_nli(monkeypatch, lambda premise, _: (0, 1) if "Take" in premise else (1, 0))
    expected = {"Take 25 mg with food.": "yes", "2.5 mg a day": "no", "the usual dose": "yes"}
    cases = [Case("What is the dose?", ("25 mg",), answer) for answer in expected]
    found = judge_cases(caller, judge(caller), cases)
    assert {case.answer: each.verdict for case, each in found.items()} == expected
    assert [len(requests) for requests in loads] == [1]
