from importlib import import_module

import pytest

from qa_pipeline.moved import MOVED


@pytest.mark.parametrize(("old", "new"), MOVED.items())
def test_an_old_path_gives_the_very_module_at_its_new_path(old, new):
    module = import_module(f"qa_pipeline.{old}")
    assert module is import_module(f"qa_pipeline.{new}")
    assert module.__spec__.name == f"qa_pipeline.{new}"


def test_a_path_that_never_existed_is_still_an_error():
    with pytest.raises(ModuleNotFoundError):
        import_module("qa_pipeline.runs.nothing")
