import asyncio
import weakref

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.readers.base import Attempt, Request
from qa_pipeline.readers.local.batching import BatchingReader
from tests.support.readers import closing


class Model:
    def __init__(self, *, longest):
        self.longest, self.runs = longest, 0

    def run(self, requests):
        self.runs += 1
        if any(len(each.passage) > self.longest for each in requests):
            raise QAPipelineError("out of memory")
        yield [(at, Attempt(text=each.passage)) for at, each in enumerate(requests)]


def ask_together(model, passages):
    async def session():
        async with closing(BatchingReader(model)) as reader:
            calls = (reader.call(Request(passage, "When?")) for passage in passages)
            return await asyncio.gather(*calls, return_exceptions=True)

    ends = asyncio.run(session())
    return [str(end) if isinstance(end, Exception) else end[0].text for end in ends]


def test_an_input_that_is_too_long_fails_alone():
    ends = ask_together(Model(longest=10), ["one", "long " * 9, "two"])
    assert ends == ["one", "out of memory", "two"]


def test_a_model_that_fails_everything_is_not_tried_once_for_each_request():
    model = Model(longest=0)
    assert ask_together(model, ["one"] * 50) == ["out of memory"] * 50
    assert model.runs == 3


def test_closing_frees_a_model_whose_parts_refer_to_each_other():
    model = Model(longest=10)
    model.owner = model
    reader, alive = BatchingReader(model), weakref.ref(model)
    del model

    async def session():
        async with closing(reader):
            await reader.call(Request("one", "When?"))

    asyncio.run(session())
    assert alive() is None
