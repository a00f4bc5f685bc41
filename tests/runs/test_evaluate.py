from dataclasses import replace

from qa_pipeline.golden.catalog import load_golden_set
from qa_pipeline.runs.evaluate import evaluate, score_evaluation
from qa_pipeline.runs.plan import GateRequest, make_plan
from tests.support.reports import answers_file, make_towers


def test_it_asks_the_reserves_must_pass_questions_and_applies_a_teams_checks(tmp_path):
    policy = {"slices": {"must_pass": ["tag:odd"]}, "rules": {"custom": {"x": {"max_words": 2}}}}
    workspace = make_towers(tmp_path, answerable=6, unanswerable=0, **policy)
    whole = load_golden_set(workspace, "towers")
    items = sorted(whole.items, key=lambda item: item.id)
    golden = replace(whole, items=tuple(items[:2]), reserve=tuple(items[2:]))
    request = GateRequest(candidate=answers_file(workspace, "new", {"has-5": "Mrs Mara Quill"}))
    predictions, _ = evaluate(make_plan(workspace, request, golden=golden, alone=True), "run")
    scores, columns, means = score_evaluation(predictions)
    assert set(scores["item_id"]) == {"has-0", "has-1", "has-3", "has-5"}
    assert ("custom:x" in columns, means["custom:x"]) == (True, 75)
