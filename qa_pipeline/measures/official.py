"""The figures that the official SQuAD 2.0 script prints, under its key names."""

import math
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from pathlib import Path

from qa_pipeline.core.errors import QAPipelineError, suggest
from qa_pipeline.core.items import F1Unit, Item
from qa_pipeline.core.workspace import Workspace, is_name
from qa_pipeline.golden import catalog
from qa_pipeline.golden.sources.predictions import (
    PredictionOptions,
    null_scores_for,
    read_recorded_run,
)
from qa_pipeline.golden.sources.questions import ReadOptions, read_questions, spacing_warnings
from qa_pipeline.golden.sources.tables import announce_columns
from qa_pipeline.measures.f1 import exact_and_f1

Scores = dict[str, float]

OFFICIAL_NULL_THRESHOLD = 1.0


def score_files(
    dataset: str | Path,
    predictions: str | Path,
    *,
    null_odds: str | Path | None = None,
    null_threshold: float | None = None,
    f1_unit: F1Unit | None = None,
    options: ReadOptions | None = None,
    workspace: Workspace | None = None,
    warn: Callable[[str], None] = warnings.warn,
) -> Scores:
    """Score a predictions file against a file of questions, a dataset, or a golden set's name.

    `null_odds` brings the official default threshold with it. Null scores in `predictions` do not.
    """
    if null_threshold is not None and math.isnan(null_threshold):
        raise QAPipelineError("the null threshold is not a number; give one such as 0")
    options = options or ReadOptions(conflicts="keep")
    # These name a heading of the predictions file; "question" also one of the dataset.
    mapped = [f"{k}={h}" for k, h in options.columns.items() if k in ("prediction", "question")]
    reading = PredictionOptions(columns=mapped, encoding=options.encoding)
    if home := _workspace_with(dataset, workspace):
        golden = catalog.load_golden_set(home, str(dataset))
        order = partial(catalog.imported_order, home, golden.name)
        run = read_recorded_run(
            Path(predictions), [*golden.asked, *golden.reserve], reading, order=order
        )
        items, unit = golden.items, f1_unit or golden.f1_unit
        # Predictions made elsewhere know nothing of the injection fixtures, and need not.
        if not any(item.group == "injection" and item.id in run.predictions for item in items):
            items = tuple(item for item in items if item.group != "injection") or items
    else:
        columns = {key: name for key, name in options.columns.items() if key != "prediction"}
        questions = read_questions(dataset, replace(options, columns=columns))
        items, unit = questions.items, f1_unit or questions.f1_unit or "token"
        announce_columns(questions.source, questions.columns)
        for warning in (*questions.warnings, *spacing_warnings(items, unit)):
            warn(warning)
        if questions.unreviewed:
            warn(f"rows that are not marked as reviewed were left out ({questions.unreviewed:,})")
        run = read_recorded_run(Path(predictions), items, reading, order=lambda: items)
    if not (labelled := {item.id: item for item in items if not item.unlabelled}):
        raise QAPipelineError(f"{dataset}: no row is left to score, as none has a gold answer")
    if len(labelled) < len(items):
        warn(f"unlabelled questions were left out ({len(items) - len(labelled):,})")
    run.require(list(labelled.values()))

    # A repeat is scored as an item of its own. The predictions keep their file's order.
    given, scored = {}, list(labelled.values())
    for id_ in filter(labelled.__contains__, run.predictions):
        for number, prediction in enumerate(run.predictions[id_]):
            if prediction.error:
                fix = "a failure is no abstention; ask the question again"
                raise QAPipelineError(f"{run.source}: the request for {id_} failed, and {fix}")
            given[name := f"{id_}\n{number}" if number else id_] = prediction
            scored += [replace(labelled[id_], id=name)] if number else []
    if repeats := len(scored) - len(labelled):
        warn(f"rows that repeat a question were each scored ({repeats:,})")
    odds = Path(null_odds) if null_odds else None
    nulls = null_scores_for(list(given), given, null_odds=odds, encoding=options.encoding)
    if null_odds and null_threshold is None:
        null_threshold = OFFICIAL_NULL_THRESHOLD
    if len(nulls) < len(given):
        lack = f"{predictions} has usable null scores for {len(nulls):,} of {len(given):,} ids"
        if null_threshold is not None:
            raise QAPipelineError(f"{lack}, and a threshold needs all; give them with --null-odds")
        if nulls:
            warn(f"{lack}, so best_exact and best_f1 are not available")
        nulls = {}
    answers = {id_: prediction.answer for id_, prediction in given.items()}
    return official_scores(
        scored, answers, null_scores=nulls, null_threshold=null_threshold, unit=unit
    )


def _workspace_with(dataset: str | Path, workspace: Workspace | None) -> Workspace | None:
    """Where `dataset` is a golden set; `None` when it is a file or a Hugging Face dataset."""
    name = str(dataset).partition("@")[0]
    if isinstance(dataset, Path) or not is_name(name) or os.path.isfile(dataset):  # noqa: PTH113
        return None
    try:
        known = catalog.set_names(workspace := workspace or Workspace.current())
    except QAPipelineError:
        known = []
    if name in known or Path(dataset).is_dir():
        return workspace if name in known else None
    hint = suggest(name, known) if known and not Path(name).suffix else "check the path"
    raise QAPipelineError(f'there is no file or golden set "{dataset}"; {hint}')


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
    items = [item for item in items if not item.unlabelled]
    nulls, limit = null_scores or {}, math.inf if null_threshold is None else null_threshold
    raw: dict[str, dict[str, float]] = {"exact": {}, "f1": {}}
    for i in items:
        raw["exact"][i.id], raw["f1"][i.id] = exact_and_f1(answers[i.id], i.answers, unit)
    unanswerable = [item for item in items if item.unanswerable]
    groups = {"": items, "HasAns_": [i for i in items if i.answerable], "NoAns_": unanswerable}
    scores: Scores = {}
    for prefix, group in ((prefix, group) for prefix, group in groups.items() if group):
        for name, earned in raw.items():
            marks = (
                i.unanswerable if nulls and nulls[i.id] > limit else earned[i.id] for i in group
            )
            scores[prefix + name] = 100 * sum(marks) / len(group)
        scores[prefix + "total"] = len(group)
    for name, earned in raw.items() if nulls else ():
        # Answer one more question at a time. As in the official script, equal null scores go in
        # their file's order, the first of equal totals wins, and answering none has threshold 0.
        gains = {i.id: earned[i.id] if i.answerable else -bool(answers[i.id]) for i in items}
        ids = sorted(nulls, key=nulls.__getitem__)
        totals = accumulate((gains.get(id_, 0) for id_ in ids), initial=float(len(unanswerable)))
        steps = zip(totals, [0.0, *map(nulls.__getitem__, ids)], strict=True)
        best, threshold = max(steps, key=lambda step: step[0])
        scores |= {f"best_{name}": 100 * best / len(items), f"best_{name}_thresh": threshold}
    return scores
