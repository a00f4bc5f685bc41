import numpy as np
import pytest

from qa_pipeline.readers.local.sampling import Sampler
from qa_pipeline.release.spec import Parameters

LOGITS = np.log(np.array([0.15, 0.5, 0.05, 0.3], np.float32))


def shares(logits=LOGITS, **settings):
    sampler = Sampler(Parameters(**settings), seed=1)
    picks = [sampler.pick(logits) for _ in range(3000)]
    return np.bincount(picks, minlength=len(logits)) / len(picks)


@pytest.mark.parametrize(
    "settings", [{}, {"temperature": 0}, {"top_k": 3, "top_p": 0.9}, {"temperature": 1e-320}]
)
def test_without_a_temperature_it_is_greedy(settings):
    assert shares(**settings)[1] == 1


@pytest.mark.parametrize(
    ("settings", "weights"),
    [
        ({"temperature": 1}, [15, 50, 5, 30]),
        ({"temperature": 1, "top_k": 0, "top_p": 1}, [15, 50, 5, 30]),
        ({"temperature": 2}, np.sqrt([15, 50, 5, 30])),
        ({"temperature": 1, "top_k": 2}, [0, 50, 0, 30]),
        ({"temperature": 1, "top_p": 0.9}, [15, 50, 0, 30]),
        ({"temperature": 1, "top_k": 2, "top_p": 0.6}, [0, 1, 0, 0]),
    ],
)
def test_tokens_are_drawn_in_the_proportions_that_the_parameters_give(settings, weights):
    found, wanted = shares(**settings), np.divide(weights, sum(weights))
    assert found == pytest.approx(wanted, abs=0.03)
    assert not found[wanted == 0].any()


def test_there_is_no_top_k_unless_the_release_sets_one():
    assert shares(np.linspace(0, 1, 100, dtype=np.float32), temperature=1).all()
