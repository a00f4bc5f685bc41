"""The table of measures. An old version stays, so that its decisions can be verified."""

from qa_pipeline.measures.abstention import AbstentionRecall
from qa_pipeline.measures.base import Measure
from qa_pipeline.measures.checks import CHECKS
from qa_pipeline.measures.correctness import Correctness
from qa_pipeline.measures.f1 import F1
from qa_pipeline.measures.groundedness import (
    Groundedness,
    GroundednessByModel,
    GroundednessByModelOfSentences,
)
from qa_pipeline.measures.injection import Injection, InjectionByMeaning
from qa_pipeline.measures.judged_accuracy import JudgedAccuracy, JudgedAnswers

MEASURES: list[Measure] = [
    F1(),
    Correctness(),
    AbstentionRecall(),
    Injection(),
    InjectionByMeaning(),
    *CHECKS,
    GroundednessByModel(),
    Groundedness(),
    GroundednessByModelOfSentences(),
    JudgedAccuracy(),
    JudgedAnswers(),
]
