from datetime import timedelta

import pytest

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.gate.criteria import criteria_for, select
from qa_pipeline.gate.policy import Policy, load_policy


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "gate.yaml").write_text(text)
        return load_policy(tmp_path / "gate.yaml")

    return load


def test_a_default_that_is_written_out_keeps_the_version(load):
    assert load("rules: {f1: {margin: 2}}").version == load("").version


def test_a_file_of_format_1_keeps_the_defaults_that_it_had(load):
    old, new = load("format_version: 1"), load("")
    assert (old.repeats, old.fail_on_block) == (2, False)
    assert (new.repeats, new.fail_on_block) == ("auto", True)


def test_a_file_of_format_1_lends_the_margin_of_f1_and_a_new_one_does_not(load):
    text = "answer_measure: judge\nrules: {f1: {margin: 1}, correctness: {margin: null}}"
    names = ("correctness", "reviewed_accuracy", "judged_accuracy")
    old, new = load(f"format_version: 1\n{text}"), load(text)
    assert [old.rules.of(name).margin for name in names] == [1, 1, 1]
    assert [new.rules.of(name).margin for name in names] == [2, 2, None]


@pytest.mark.parametrize(
    ("version", "keys", "nli", "margin"),
    [
        (1, "margin: 3", True, 3),
        (1, "floor: 80", True, None),
        (1, "floor: 80, checker: builtin", False, None),
        (1, "margin: null, checker: null", False, 5),
        (2, "margin: 3", False, 3),
        (2, "floor: 80", False, 5),
        (2, "checker: nli", True, 5),
    ],
)
def test_only_in_format_1_does_a_margin_choose_the_checker(load, version, keys, nli, margin):
    policy = load(f"format_version: {version}\nrules: {{groundedness: {{{keys}}}}}")
    criterion = criteria_for(policy, select(policy, sentences=True))["groundedness"]
    assert ("support" in policy.checkers, criterion.margin) == (nli, margin)


@pytest.mark.parametrize("start", ["format_version: 1", ""])
def test_the_old_key_of_a_must_pass_slice_is_converted(load, start):
    policy = load(f"{start}\nslices: {{must_pass: {{'tag:a': {{min_f1: 50}}}}}}")
    assert policy.slices.must_pass["tag:a"].min_score == 50


@pytest.mark.parametrize(
    "text",
    [
        "latency_sample: 1",
        "rules: {f1: {margin: 0}}",
        "budgets: {cost_per_1000: 0}",
        "policy: sequential",
        "repeats: 3",
        "rules: {injection: off}",
        "statistics: {seed: 1}",
        'slices: {must_pass: {"tag:critical": {}}}',
    ],
)
def test_what_decides_a_verdict_changes_the_version(load, text):
    assert load(text).version != Policy().version


def test_operational_keys_leave_the_version_alone(load):
    policy = load(
        "golden_sets: [a, b]\nmax_spend: 5\nmax_questions: 900\nmax_reply_age: 12h\n"
        "schedule: {cron: 0 0 * * *, timezone: Asia/Tokyo}\nwebhook_env: HOOK\nwarnings: {rise: 1}"
    )
    assert policy.version == Policy().version
    assert policy.max_reply_age == timedelta(hours=12)


@pytest.mark.parametrize("age", ["0", "90s", "1.5h", "2w"])
def test_a_policy_survives_json(load, age):
    policy = load(f"max_reply_age: {age}\nrules: {{citations: off}}")
    assert Policy.model_validate_json(policy.model_dump_json()) == policy


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rules: {f1: {margn: 1}}", 'unknown key "margn" under rules.f1; did you mean "margin"'),
        ("rules: {f1: {margin: -1}}", "rules.f1.margin: should be greater than or equal to 0"),
        ("rules: {f1: {margin: off}}", "rules.f1.margin: should be a valid number"),
        ("budgets: {cost_per_1000: .nan}", "budgets.cost_per_1000"),
        ("rules: {errors: off}", '"errors" cannot be off'),
        ("rules: {'off': [baseline]}", '"baseline" cannot be off'),
        ("rules: {corectness: off}", '"corectness" under rules; did you mean "correctness"'),
        ("format_version: 1\nrules: {f1: {margin: 1}, correctness: 3}", "rules.correctness"),
        ("golden_sets: []", "golden_sets"),
        ("max_reply_age: 7", 'such as "7d"'),
        ("schedule: {cron: weekly}", "five fields"),
        ("schedule: {timezone: Mars/Olympus}", "must name a time zone"),
        ("slices: {blocking: {numeric: {}}}", 'such as "tag:numeric"'),
        ('slices: {blocking: {"tags:a": {}}}', 'did you mean "tag"'),
        ("format_version: 0", "format_version"),
    ],
)
def test_a_mistake_is_named_with_its_place(load, text, message):
    with pytest.raises(QAPipelineError, match=r"gate\.yaml: ") as error:
        load(text)
    assert message in str(error.value)


@pytest.mark.parametrize("written", ["[tag:numeric]", '{"tag:numeric": null}'])
def test_a_slice_may_be_named_without_settings(load, written):
    assert load(f"slices: {{blocking: {written}}}").slices.blocking["tag:numeric"].margin == 0


def test_a_webhook_url_is_refused_without_being_shown(load):
    with pytest.raises(QAPipelineError, match="environment variable") as error:
        load("webhook_env: https://hooks.example/secret")
    assert "secret" not in str(error.value)
