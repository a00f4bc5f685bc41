"""The figures that the official SQuAD 2.0 script prints, under its key names."""

from collections.abc import Callable, Mapping, Sequence

from qa_pipeline.core.items import F1Unit, Item
from qa_pipeline.scoring.squad import exact_match, f1

Scores = dict[str, float]

_METRICS: dict[str, Callable[..., float]] = {"exact": exact_match, "f1": f1}


def official_scores(
    items: Sequence[Item],
    answers: Mapping[str, str | None],
    *,
    null_scores: Mapping[str, float] | None = None,
    null_threshold: float | None = None,
    unit: F1Unit = "token",
) -> Scores:
    """Percentages over `items`, each of which needs an answer, and a null score if any has one.

    An answer whose null score is above `null_threshold` counts as an abstention.
    """
    declined = set()
    if null_scores and null_threshold is not None:
        declined = {item.id for item in items if null_scores[item.id] > null_threshold}
    raw = {
        name: {item.id: metric(answers[item.id], item.answers, unit=unit) for item in items}
        for name, metric in _METRICS.items()
    }
    groups = {
        "": items,
        "HasAns_": [item for item in items if item.answerable],
        "NoAns_": [item for item in items if not item.answerable],
    }
    scores: Scores = {}
    for prefix, group in groups.items():
        if not group:
            continue
        for name, earned in raw.items():
            total = sum(
                float(not item.answerable) if item.id in declined else earned[item.id]
                for item in group
            )
            scores[prefix + name] = 100 * total / len(group)
        scores[prefix + "total"] = len(group)
    if null_scores:
        for name, earned in raw.items():
            gains = {
                item.id: earned[item.id] if item.answerable else -float(bool(answers[item.id]))
                for item in items
            }
            total, threshold = _best_threshold(gains, null_scores, start=len(groups["NoAns_"]))
            scores[f"best_{name}"] = 100 * total / len(items)
            scores[f"best_{name}_thresh"] = threshold
    return scores


def _best_threshold(
    gains: Mapping[str, float], null_scores: Mapping[str, float], *, start: float
) -> tuple[float, float]:
    """The highest total reached by answering one more question at a time, and its null score.

    As in the official script, equal null scores are taken in the order of their file, the first
    of equal totals wins, and the threshold is 0 when abstaining on everything is best.
    """
    total, best = start, (start, 0.0)
    for id_ in sorted(null_scores, key=null_scores.__getitem__):
        total += gains.get(id_, 0)
        if total > best[0]:
            best = total, null_scores[id_]
    return best
