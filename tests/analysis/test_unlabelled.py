import pytest

from qa_pipeline.core.errors import QAPipelineError
from tests.support.reviews import predictions, run, traffic_workspace


def answers(workspace):
    given = {n: {"answer": str(7000 + n), "null_score": n / 10} for n in range(30)}
    return predictions(workspace, "scored", given)


@pytest.mark.parametrize("command", ["leaderboard", "calibrate"])
def test_a_set_with_no_gold_answers_is_refused(tmp_path, command):
    workspace = traffic_workspace(tmp_path)
    with pytest.raises(QAPipelineError, match="traffic has no gold answers"):
        run(workspace, command, answers(workspace))


def test_unlabelled_questions_are_left_out_and_not_taken_for_unanswerable(tmp_path):
    workspace = traffic_workspace(tmp_path, labelled=20, passages=True)
    board, calibrated = (
        run(workspace, c, answers(workspace)) for c in ("leaderboard", "calibrate")
    )
    assert (
        board["entries"][0]["f1"]["value"]
        == calibrated["sweep"]["current"]["held_out"]["f1"]
        == 100
    )
    for found in (board, calibrated):
        assert "unlabelled questions were left out (10)" in found["warnings"]
