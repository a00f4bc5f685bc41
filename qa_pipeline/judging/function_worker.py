"""The process in which a check's function runs. Like a python release's, it is run as a script."""

import asyncio
import ctypes
import functools
import importlib
import inspect
import json
import numbers
import runpy
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

VALUES = ("question", "answer", "gold_answers", "passage", "declined")
_PR_SET_PDEATHSIG = 1


def load(settings: dict[str, Any]) -> Callable[..., Any]:
    sys.path.insert(0, settings["import_folder"])
    module_name, _, attributes = settings["target"].partition(":")
    module = importlib.import_module(module_name)
    if Path(getattr(module, "__file__", None) or "") != Path(settings["module_file"]):
        raise ImportError(f"Python has taken the module name {module_name}")
    return functools.reduce(getattr, attributes.split("."), module)  # type: ignore[return-value]


def values_for(function: Callable[..., Any]) -> list[str]:
    names: list[str] = []
    for each in inspect.signature(function).parameters.values():
        if each.kind is each.VAR_KEYWORD:
            names += VALUES[:-1]
        elif each.name in VALUES and each.kind is not each.POSITIONAL_ONLY:
            names.append(each.name)
        elif each.default is each.empty:
            raise TypeError(f'it takes "{each}", and can be given only {", ".join(VALUES)}')
    return list(dict.fromkeys(names))


def as_result(returned: Any) -> dict[str, Any]:
    is_pair = isinstance(returned, tuple) and len(returned) == 2
    score, reason = returned if is_pair else (returned, "")
    if type(score).__module__ == "numpy" and score.ndim == 0:
        score = score.item()
    if not (isinstance(score, numbers.Real) and 0 <= float(score) <= 1):
        problem = "not True, False or a number from 0 to 1"
    elif not isinstance(reason, str | None):
        problem = "whose reason is not a text"
    else:
        return {"score": float(score), "reason": " ".join((reason or "").split())[:500]}
    return {"score": None, "reason": f"returned {repr(returned)[:80]}, {problem}"}


def main() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    # By its path, since importing it would load its whole package beside the user's code.
    shared = runpy.run_path(sys.argv.pop())
    channel, describe = shared["Channel"](), shared["describe"]
    settings = json.loads(channel.lines.readline())
    shared["guard_imports"](settings, channel)
    try:
        function = load(settings)
        channel.send(takes=values_for(function))
    except BaseException as error:
        channel.fail(describe(error, settings))
    with asyncio.Runner() as runner:
        for line in channel.lines:
            try:
                returned = function(**json.loads(line))
                if inspect.iscoroutine(returned):
                    returned = runner.run(returned)
                result = as_result(returned)
            except BaseException as error:
                result = {"score": None, "reason": f"raised {describe(error, settings)}"}
            channel.send(**result)


if __name__ == "__main__":
    main()
