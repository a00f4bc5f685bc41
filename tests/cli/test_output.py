import os
import sys

import pytest

from qa_pipeline.cli.output import print_json, print_table, say


@pytest.mark.parametrize(
    "show", [lambda: say("PASS"), lambda: print_json({}), lambda: print_table(["rule"], [["f1"]])]
)
def test_a_reader_that_closes_the_pipe_does_not_change_the_exit_code(show, monkeypatch):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        show()
        assert os.write(writing, b"more") == 4
