import pytest

from qa_pipeline.answering.engine import Reply
from qa_pipeline.answering.recordings import RecordedReply
from qa_pipeline.core.records import now
from qa_pipeline.readers.base import Attempt, Request, Span
from qa_pipeline.readers.contract import span_reply

REQUEST = Request("The café opens at nine.", "What opens?")
SPANS = (
    Span(text="café", start=4, end=8, score=2, confidence=0.5),
    Span(text="nine", start=18, end=22, score=1, confidence=0.1),
)


@pytest.mark.parametrize("answer", ["café", None])
def test_spans_are_recorded_without_their_text_and_come_back_whole(answer):
    reply = Reply(attempts=(Attempt(text=span_reply(answer), spans=SPANS),), time=now())
    stored = RecordedReply.of(REQUEST, reply, None).model_dump_json()
    assert "café" not in stored
    assert "nine" not in stored
    assert RecordedReply.model_validate_json(stored).reply_to(REQUEST) == reply
