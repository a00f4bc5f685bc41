"""A release's `backend`: its model converted once, for ONNX Runtime or CTranslate2 on the CPU."""

import logging
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from copy import deepcopy
from functools import partial
from importlib.metadata import version
from itertools import groupby
from pathlib import Path

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from qa_pipeline.core.files import writing_to
from qa_pipeline.core.hashing import version_of
from qa_pipeline.readers.local.batching import Finished, Row, TokenBatcher
from qa_pipeline.readers.local.devices import Device, cpu_threads, token_budget
from qa_pipeline.readers.local.pretrained import Pretrained, failing_as, quiet
from qa_pipeline.release.spec import ReleaseSpec

Logits = NDArray[np.float32]
# An extractive model: from a batch of inputs, by name, to its start and end logits.
Network = Callable[[dict[str, NDArray[np.int64]]], Sequence[Logits]]
# Part of an export's name. Raise it, and the reader's behaviour, when a conversion changes.
_RECIPE = 1
_FATAL_ONLY = 4
_WORKERS_BATCH = 1024
_COMPUTE_TYPES = {"ctranslate2": "float32", "ctranslate2-int8": "int8_float32"}
_FLOAT32 = Device("cpu", "cpu", "float32")


def export_name(spec: ReleaseSpec) -> str:
    if spec.backend in _COMPUTE_TYPES:
        return version_of([spec.revision, spec.backend, _RECIPE, version("ctranslate2")])
    return version_of([spec.revision, _RECIPE, version("onnxruntime")])


def convert_once(path: Path, convert: Callable[[Path], Path], *, name: str, to: str) -> Path:
    """Unless `path` exists, it gets the file or folder that `convert` makes in a scratch folder."""
    if path.exists():
        return path
    # A fixed name, so that what a killed conversion left behind is removed by the next one.
    scratch, fix = path.with_suffix(".tmp"), 'check the disk space, or remove "backend"'
    with writing_to(path), FileLock(path.with_suffix(".lock")), ExitStack() as afterwards:
        if path.exists():
            return path
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        afterwards.callback(shutil.rmtree, scratch, ignore_errors=True)
        with failing_as(name, f"cannot export {name} to {to}", fix), quiet():
            made = convert(scratch)
        for file in [made] if made.is_file() else made.iterdir():
            with file.open("r+b") as written:
                os.fsync(written.fileno())
        return made.replace(path)


def _opening(export: Path, name: str) -> AbstractContextManager[None]:
    return failing_as(name, f"{export} cannot be loaded", "delete it, and it is exported again")


def input_names(pretrained: Pretrained) -> list[str]:
    """RoBERTa and DistilBERT have no embedding for a second token type."""
    typed = getattr(pretrained.config, "type_vocab_size", 0) > 1
    return ["input_ids", "attention_mask", *["token_type_ids"] * typed]


def int8_network(spec: ReleaseSpec, pretrained: Pretrained, *, cache: Path) -> Network:
    """A network for batches of one window, exported unless `cache` has it."""
    path, name = cache / f"{export_name(spec)}.onnx", pretrained.name
    convert_once(path, partial(_quantised, pretrained), name=name, to="ONNX")
    return open_network(path, name=name)


def open_network(path: Path, *, name: str) -> Network:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = _FATAL_ONLY, cpu_threads()
    with _opening(path, name):
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    names = [each.name for each in session.get_inputs()]
    return lambda inputs: session.run(None, {each: inputs[each] for each in names})


def export_float32(pretrained: Pretrained, folder: Path) -> Path:
    import torch

    # A lone window has no padding, and so needs no mask.
    names = [name for name in input_names(pretrained) if name != "attention_mask"]
    program = torch.onnx.export(
        pretrained.answering_model(_FLOAT32, spans=True),
        kwargs={name: torch.ones(1, 16, dtype=torch.int64) for name in names},
        input_names=names,
        output_names=["start_logits", "end_logits"],
        dynamic_shapes={name: {1: "tokens"} for name in names},
        dynamo=True,
        verbose=False,
    )
    assert program is not None
    program.save(folder / "float32.onnx")
    return folder / "float32.onnx"


def _quantised(pretrained: Pretrained, folder: Path) -> Path:
    from onnxruntime.quantization import QuantType, quantize_dynamic

    # The quantiser logs through the root logger, which adds a handler if it has none.
    guard, before = logging.NullHandler(), logging.root.manager.disable
    logging.root.addHandler(guard)
    logging.disable(logging.WARNING)
    try:
        quantize_dynamic(
            export_float32(pretrained, folder),
            folder / "int8.onnx",
            op_types_to_quantize=["MatMul"],
            weight_type=QuantType.QInt8,
            per_channel=True,
            # With all eight bits, x86 processors without VNNI overflow and give other answers.
            reduce_range=True,
        )
    finally:
        logging.disable(before)
        logging.root.removeHandler(guard)
    return folder / "int8.onnx"


def converted(spec: ReleaseSpec, pretrained: Pretrained, *, cache: Path) -> Path:
    """The folder of the model in CTranslate2's format."""

    def convert(scratch: Path) -> Path:
        from ctranslate2.converters import TransformersConverter

        converter = TransformersConverter(str(pretrained.folder))
        # Weights that were saved in bfloat16 lose nothing there, and take half the memory.
        is_half = str(pretrained.config.dtype).endswith("bfloat16")
        device = Device("cpu", "cpu", "bfloat16") if is_half else _FLOAT32
        # Its own loading would make up weights that are missing.
        converter.load_model = lambda *_, **__: pretrained.answering_model(device, spans=False)
        # CTranslate2 cannot load a model that lacks one of these, though it never uses them here.
        tokenizer = deepcopy(pretrained.tokenizer)
        for role in ("bos_token", "eos_token", "unk_token"):
            setattr(tokenizer, role, getattr(tokenizer, role) or tokenizer.convert_ids_to_tokens(0))
        converter.load_tokenizer = lambda *_, **__: tokenizer
        converter.convert(str(scratch / "model"), quantization=_COMPUTE_TYPES[spec.backend])
        return scratch / "model"

    return convert_once(cache / export_name(spec), convert, name=pretrained.name, to="CTranslate2")


class CTranslate2Decoder:
    """`static_prompt`, which starts every prompt, is computed once."""

    def __init__(
        self, spec: ReleaseSpec, pretrained: Pretrained, *, cache: Path, static_prompt: list[int]
    ) -> None:
        import ctranslate2

        folder, stop_ids = converted(spec, pretrained, cache=cache), sorted(pretrained.stop_ids())
        self._seq2seq, self._static_prompt = pretrained.config.is_encoder_decoder, static_prompt
        self._tokens_of = pretrained.tokenizer.convert_ids_to_tokens
        self._options = {"beam_size": 1, "end_token": stop_ids, "return_end_token": True}
        runner = ctranslate2.Translator if self._seq2seq else ctranslate2.Generator
        load = partial(runner, str(folder), compute_type=_COMPUTE_TYPES[spec.backend])
        cores, self._workers = cpu_threads(), None
        # It sets the OpenMP threads of the thread that loads it, which torch goes by too.
        with _opening(folder, pretrained.name), ThreadPoolExecutor(1) as loader:
            self._model = loader.submit(load, intra_threads=cores).result()
            # A worker a core is the faster on many prompts, and the slower on a few. It takes a
            # second copy of the weights, which in 8 bits are small.
            if self._seq2seq and spec.backend.endswith("int8") and cores > 1:
                self._workers = loader.submit(load, inter_threads=cores, intra_threads=1).result()
        self._enough_for_workers = 2 * cores * _WORKERS_BATCH
        most = 8 * self._enough_for_workers if self._workers else 4096
        self._batcher = TokenBatcher(
            budget=token_budget(pretrained.config, _FLOAT32, most=most, caches=1),
            # It reads a batch's prompts together only as far as the shortest one goes.
            min_fill=0 if self._workers else 0.5 if self._seq2seq else 0.8,
        )

    def run(self, rows: Sequence[Row]) -> Iterator[Finished]:
        def generate(batch: list[int]) -> list[list[int]]:
            # A call has one limit, and only rows near the end of the context have their own.
            replies, write = [], self._translate if self._seq2seq else self._continue
            for limit, alike in groupby(batch, key=lambda at: rows[at].max_tokens):
                replies += write([rows[at].prompt for at in alike], limit)
            return replies

        return self._batcher.run({at: len(row.prompt) for at, row in enumerate(rows)}, generate)

    def _continue(self, prompts: list[list[int]], limit: int) -> list[list[int]]:
        static = self._static_prompt
        if any(prompt[:-1][: len(static)] != static for prompt in prompts):
            static = []
        results = self._model.generate_batch(
            [self._tokens_of(prompt[len(static) :]) for prompt in prompts],
            static_prompt=self._tokens_of(static) or None,
            include_prompt_in_result=False,
            max_length=limit,
            **self._options,
        )
        return [result.sequences_ids[0] for result in results]

    def _translate(self, prompts: list[list[int]], limit: int) -> list[list[int]]:
        replies: list[list[int]] = [[] for _ in prompts]
        many = sum(map(len, prompts)) >= self._enough_for_workers
        (self._workers if self._workers and many else self._model).translate_batch(
            [self._tokens_of(prompt) for prompt in prompts],
            batch_type="tokens",
            max_batch_size=_WORKERS_BATCH if self._workers else 0,
            # It would cut a prompt at 1,024 tokens, and forbid an empty reply.
            max_input_length=0,
            min_decoding_length=0,
            max_decoding_length=limit,
            # Its results hold only the tokens' texts, which need not be unique.
            callback=lambda step: replies[step.batch_id].append(step.token_id),
            **self._options,
        )
        return replies
