"""Fitting the small trees that `qa_pipeline.grading.shipped` runs."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from qa_pipeline.grading.shipped import log_odds

_ROUNDS = 12


def fit_trees(
    features: Sequence[Mapping[str, float]],
    labels: Sequence[bool],
    weights: Sequence[float],
    *,
    directions: Mapping[str, int],
    required: Sequence[int],
    trees: int,
    depth: int,
    smoothing: float = 2,
    leaf: int = 12,
    margin: float = 0,
) -> dict:
    """A feature with a direction of 1 can only raise the odds, and one of -1 only lower them.

    Of the `required` rows, one that is not right by `margin` weighs more in the next round.
    """
    names = list(features[0])
    model = HistGradientBoostingClassifier(
        max_iter=trees,
        max_depth=depth,
        learning_rate=0.13,
        l2_regularization=smoothing,
        min_samples_leaf=leaf,
        max_bins=48,
        max_features=0.4,
        early_stopping=False,
        monotonic_cst=[directions.get(name, 0) for name in names],
        random_state=0,
    )
    table = np.array([[row[name] for name in names] for row in features], dtype=float).round(3)
    sizes, wanted = np.array(weights, dtype=float), np.array(labels)
    for _ in range(_ROUNDS):
        odds = model.fit(table, wanted, sample_weight=sizes).decision_function(table)
        wrong = np.where(wanted, odds, -odds) <= margin
        if not (missed := [at for at in required if wrong[at]]):
            break
        sizes[missed] *= 2.2
    # scikit-learn has no public way to read these trees, so what is read is checked below.
    found = [_nested(tree.nodes, 0) for (tree,) in model._predictors]
    start = round(float(model._baseline_prediction.item()), 4)
    fitted = {"features": names, "start": start, "trees": found}
    ours = [log_odds(fitted, row) for row in features[:200]]
    assert np.median(np.abs(ours - model.decision_function(table[:200]))) < 0.01
    return fitted


def _nested(nodes: np.ndarray, at: int) -> list | float:
    node = nodes[at]
    if node["is_leaf"]:
        return round(float(node["value"]), 4)
    sides = (_nested(nodes, node[side]) for side in ("left", "right"))
    # Midway between two rounded values, so that no platform's last digit changes a grade.
    threshold = round(math.floor(node["num_threshold"] * 1000 + 1e-6) / 1000 + 0.0005, 4)
    return [int(node["feature_idx"]), threshold, *sides]
