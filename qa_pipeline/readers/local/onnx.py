"""`backend: onnx-int8`: an extractive model with 8-bit weights, run by ONNX Runtime on the CPU."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.files import replacing
from qa_pipeline.core.hashing import version_of
from qa_pipeline.readers.local.devices import Device, usable_cores
from qa_pipeline.readers.local.networks import Network, input_names, question_answering_model
from qa_pipeline.readers.local.pretrained import Pretrained, first_line, quiet
from qa_pipeline.readers.local.spans import Logits
from qa_pipeline.release.spec import ReleaseSpec

# Part of an export's name. Raise it, and the reader's behaviour, when the export changes.
_RECIPE = 1
_FATAL_ONLY = 4


def export_name(spec: ReleaseSpec) -> str:
    return version_of([spec.revision, _RECIPE, version("onnxruntime")])


def int8_network(spec: ReleaseSpec, pretrained: Pretrained, *, cache: Path) -> Network:
    """A network for batches of one window, exported unless `cache` has it."""
    if spec.dtype != "auto":
        raise QAPipelineError('"backend: onnx-int8" sets the precision itself; remove "dtype"')
    path = cache / f"{export_name(spec)}.onnx"
    if not path.is_file():
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.is_file():
                _export(pretrained, path)
    session = _open(path)
    names = [each.name for each in session.get_inputs()]

    def network(inputs: dict[str, NDArray[np.int64]]) -> tuple[Logits, Logits]:
        starts, ends = session.run(None, {name: inputs[name] for name in names})
        return starts, ends

    return network


def _open(path: Path) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    # Left alone, it would count the host's cores rather than this process's, and ignore the
    # variable that limits torch.
    limit = os.environ.get("OMP_NUM_THREADS", "")
    options.intra_op_num_threads = int(limit) if limit.isdecimal() else usable_cores()
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # Its errors share no other base.
        raise QAPipelineError(
            f"{path} cannot be loaded ({first_line(error)}); delete it, and it is exported again"
        ) from error


def _export(pretrained: Pretrained, path: Path) -> None:
    model = question_answering_model(pretrained, Device(kind="cpu", name="cpu", dtype="float32"))
    # A fixed name, so that what a killed export left behind is removed by the next one.
    scratch = path.with_suffix(".tmp")
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        scratch.mkdir()
        with quiet(), _without_logging():
            exported = _quantised(model, input_names(pretrained), scratch)
        with exported.open("rb") as source, replacing(path) as target:
            shutil.copyfileobj(source, target)
    except QAPipelineError:
        raise
    except Exception as error:  # Exporters raise whatever the model's code raises under tracing.
        raise QAPipelineError(
            f"cannot export {pretrained.name} to ONNX ({first_line(error)}); check the disk "
            'space, or remove "backend" from the release'
        ) from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _quantised(model: Any, names: list[str], folder: Path) -> Path:
    import torch
    from onnxruntime.quantization import QuantType, quantize_dynamic

    # A lone window has no padding, and so needs no mask.
    names = [name for name in names if name != "attention_mask"]
    program = torch.onnx.export(
        model,
        kwargs={name: torch.ones(1, 16, dtype=torch.int64) for name in names},
        input_names=names,
        output_names=["start_logits", "end_logits"],
        dynamic_shapes={name: {1: "tokens"} for name in names},
        dynamo=True,
        verbose=False,
    )
    assert program is not None
    program.save(folder / "float32.onnx")
    quantize_dynamic(
        folder / "float32.onnx",
        folder / "int8.onnx",
        op_types_to_quantize=["MatMul"],
        weight_type=QuantType.QInt8,
        per_channel=True,
        # With all eight bits, x86 processors without VNNI overflow and give other answers.
        reduce_range=True,
    )
    return folder / "int8.onnx"


@contextmanager
def _without_logging() -> Iterator[None]:
    # ONNX Runtime's quantiser logs through the root logger, which adds a handler if it has none.
    root, guard, before = logging.getLogger(), logging.NullHandler(), logging.root.manager.disable
    root.addHandler(guard)
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(before)
        root.removeHandler(guard)
