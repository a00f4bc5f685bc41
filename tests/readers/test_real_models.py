"""The shipped local releases, with their real weights."""

import json

import pytest

from qa_pipeline.core.workspace import Workspace, starter_folder
from qa_pipeline.readers.base import Request
from qa_pipeline.readers.local import extractive, generative
from qa_pipeline.release.loading import load_release
from tests.support.real_models import unless_absent
from tests.support.tiny_models import CPU, replies

pytestmark = pytest.mark.slow

PASSAGE = "  The Varnholt ferry was built in 1931 by Ilse Korvath. It carries 240 passengers."
FILLER = "Gulls circle the harbour wall while the tide turns and the nets dry. " * 40
ANSWERABLE = Request(PASSAGE, "Who built the Varnholt ferry?")
UNANSWERABLE = Request(PASSAGE, "What colour is the lighthouse?")


def load(name, cache):
    spec = load_release(Workspace(starter_folder("releases").parent), name).spec
    reader = extractive if spec.reader == "extractive" else generative
    return unless_absent(lambda: reader.load(spec, CPU, cache=cache))


@pytest.mark.parametrize("name", ["distilbert", "tinyroberta", "roberta"])
def test_an_extractive_release_finds_an_answer_in_the_first_or_a_later_window(name, tmp_path):
    late = Request(FILLER + PASSAGE, ANSWERABLE.question)
    attempts = replies(load(name, tmp_path), [ANSWERABLE, late])
    assert attempts[1].input_tokens > 384
    for request, attempt in zip([ANSWERABLE, late], attempts, strict=True):
        assert json.loads(attempt.text)["answer"] == "Ilse Korvath"
        assert attempt.spans[0].start == request.passage.index("Ilse")


def test_roberta_abstains_when_the_passage_has_no_answer(tmp_path):
    (attempt,) = replies(load("roberta", tmp_path), [UNANSWERABLE])
    assert json.loads(attempt.text) == {"answer": None, "evidence_span": None}


def test_flan_t5_answers_or_says_its_word(tmp_path):
    attempts = replies(load("flan-t5-base", tmp_path), [ANSWERABLE, UNANSWERABLE])
    assert [attempt.text for attempt in attempts] == ["Ilse Korvath", "unanswerable"]


def test_smollm2_answers_through_its_chat_template_and_stops(tmp_path):
    (attempt,) = replies(load("smollm2-360m", tmp_path), [ANSWERABLE])
    assert "Ilse Korvath" in attempt.text
    assert attempt.finish_reason == "stop"
