"""A pinned judge or NLI model, and its calls: stored, reused and costed as replies are."""

import json
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from typing import Self

from qa_pipeline.answering.collect import Collected, Collector, Progress, no_progress
from qa_pipeline.answering.concurrency import inference_slot
from qa_pipeline.answering.engine import Reply, make_record
from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.answering.spend import SpendCap
from qa_pipeline.answering.store import ReplyStore
from qa_pipeline.core.errors import QAPipelineError, first_few, require_extra
from qa_pipeline.core.hashing import digest, version_of
from qa_pipeline.core.records import Frozen, now
from qa_pipeline.core.text import quoted
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.measures.judges.log import Said, T
from qa_pipeline.measures.judges.spec import PLACE, CheckerSpec, JudgeSpec
from qa_pipeline.readers.base import DEFAULT_RUNTIME, Attempt, Request, Runtime
from qa_pipeline.readers.local.batching import TokenBatcher
from qa_pipeline.readers.local.devices import Device, encoder_budget, pick_device
from qa_pipeline.readers.local.pretrained import Pretrained, quiet
from qa_pipeline.release.loading import pin, with_model_folder
from qa_pipeline.release.spec import Release, ReleaseSpec

# Raise it when a change to this package could change a verdict. That voids every validation.
BEHAVIOUR = 1
# Of an NLI model's input.
MAX_TOKENS = 512
# "No." and "Grade: **wrong**" are verdicts. "No idea", "yes/no" and "Yes and no" are not.
_VERDICT = re.compile(
    r"\W*(?:(?:final )?(?:verdict|answer|grade)\W+)?(yes|no|right|wrong|declined)[*_\"']*\s*"
    r"(?:$|[.,!:;(]|[-–—]\s|—)[*_\"']*\s*(?:(?:reason:|because) *)?",
    re.IGNORECASE,
)
_SAME = {"right": "yes", "wrong": "no"}


class Checker(Frozen):
    """Everything that decides a verdict. Only an NLI model has a `threshold`."""

    release: Release
    prompt: str
    threshold: float | None

    @classmethod
    def pinned(cls, workspace: Workspace, spec: CheckerSpec) -> Self:
        name = "judge" if isinstance(spec, JudgeSpec) else "groundedness"
        if spec.is_nli:
            require_extra("local", "torch", "transformers", purpose=f"the NLI model of `{name}`")
        asked = pin(spec.release_spec(), workspace.root)
        return cls(release=Release.of(name, asked), prompt=spec.template, threshold=spec.cut)

    @property
    def version(self) -> str:
        return version_of([self.release.version, self.prompt, self.threshold, BEHAVIOUR])

    @property
    def key(self) -> str:
        return f"{self.release.spec.model}@{self.version}"

    @property
    def is_nli(self) -> bool:
        return self.threshold is not None

    def request(self, values: Mapping[str, object], **plain: str) -> Request:
        """The prompt, filled in one pass and with JSON, so that no text can pass for more of it."""
        texts = {
            name: json.dumps(each, ensure_ascii=False) for name, each in values.items()
        } | plain
        return Request(PLACE.sub(lambda at: texts.get(at[1], at[0]), self.prompt), "")

    def statement(self, question: str, answer: str) -> str:
        """For an NLI model: an answer with its question, which gives a bare "1066" a meaning."""
        question = " ".join(question.split())
        question += "" if question.endswith(("?", "？")) else "?"
        return self.request({}, question=question, answer=" ".join(answer.split())).passage

    def at(self, score: float, *calls: RequestRecord) -> Said:
        passes = score >= (self.threshold or 0)
        return Said(verdict="yes" if passes else "no", score=score, calls=calls)

    def read(self, call: RequestRecord) -> Said:
        """A judge's verdict opens its reply's first or last line. None, or two, is an error."""
        if self.is_nli:
            return self.at(json.loads(call.raw_reply or "")["entailment"], call)
        lines = (call.answer or call.decline or "").splitlines()
        # A reply that was cut off may end in the "No" of "Not sure".
        ends = lines[:1] if "cut_off" in call.flags else lines[:1] + lines[-1:]
        found = {line: match for line in ends if (match := _VERDICT.match(line))}
        words = {_SAME.get(word := each[1].lower(), word) for each in found.values()}
        if len(words) != 1:
            got = call.failure.message if call.failure else call.raw_reply or ""
            return Said(verdict="error", reason=f"replied {quoted(got)}", calls=(call,))
        reason = " ".join(line[found[line].end() :] if line in found else line for line in lines)
        return Said(
            verdict="yes" if "yes" in words else "no",
            reason=textwrap.shorten(reason, 300, placeholder="…"),
            declined="declined" in words,
            calls=(call,),
        )


@dataclass(frozen=True, kw_only=True)
class Caller:
    """What the calls of one run share. `warnings` grows as they are made."""

    workspace: Workspace
    cap: SpendCap | None = None
    max_age: timedelta | None = None
    run_id: str | None = None
    progress: Progress = no_progress
    runtime: Runtime = DEFAULT_RUNTIME
    warnings: list[str] = field(default_factory=list)
    # By release version, so that a sequential gate loads an NLI model once.
    _loaded: "dict[str, EntailmentModel]" = field(default_factory=dict)

    def ask(
        self, checker: Checker, asked: Mapping[T, Sequence[Request]]
    ) -> dict[T, tuple[RequestRecord, ...]]:
        """Each distinct request is made once. No model is loaded when all are stored."""
        release, distinct = checker.release, list({e: None for own in asked.values() for e in own})
        collected = (self._ask_nli_model if checker.is_nli else self._ask_reader)(release, distinct)
        record = partial(make_record, release, run_id=self.run_id)
        calls = {
            request: record(request, got.reply, latency_ms=got.latency_ms, reused=got.reused)
            for request, got in zip(distinct, collected, strict=True)
        }
        return {key: tuple(calls[each] for each in own) for key, own in asked.items()}

    def _ask_reader(self, release: Release, requests: Sequence[Request]) -> list[Collected]:
        collector = Collector(
            self.workspace,
            release,
            max_age=self.max_age,
            cap=self.cap,
            progress=self.progress,
            runtime=self.runtime,
        )
        collected = collector.collect(requests)
        self.warnings.extend(collector.finish())
        return collected

    def _ask_nli_model(self, release: Release, requests: Sequence[Request]) -> list[Collected]:
        device = pick_device(release.spec, self.runtime.device)
        store = ReplyStore(self.workspace.state / "replies" / f"nli-{release.version}.jsonl")
        keys = {e: digest([e.passage, e.question, device.dtype, BEHAVIOUR]) for e in requests}
        on_wait = partial(self.progress, f"{release.name}: waiting for another run", 0, 0)
        reply, asked = partial(Reply, device=device.name, dtype=device.dtype), set()
        with store.writing(on_wait=on_wait) as save:
            if missing := [each for each in requests if store.get(keys[each]) is None]:
                with inference_slot(self.workspace, on_wait=on_wait, slots=self.runtime.slots):
                    for batch in self._model(release, device).run(missing):
                        for at, attempt in batch:
                            save(key := keys[missing[at]], reply(attempts=(attempt,), time=now()))
                            asked.add(key)
                        self.progress(release.name, len(asked), len(missing))
        stored = ((store.get(key), key not in asked) for key in keys.values())
        return [Collected(found, reused, latency_ms=None) for found, reused in stored if found]

    def _model(self, release: Release, device: Device) -> "EntailmentModel":
        if release.version not in self._loaded:
            self.progress(f"{release.name}: loading", 0, 0)
            spec = with_model_folder(release.spec, self.workspace.root, owner=release.key)
            self._loaded[release.version] = EntailmentModel(spec, device)
        return self._loaded[release.version]


class EntailmentModel:
    """A request's passage is the premise and its question the hypothesis.

    The text of a reply is a JSON object with the probability of each of the model's labels.
    """

    def __init__(self, spec: ReleaseSpec, device: Device) -> None:
        from transformers import AutoModelForSequenceClassification

        from qa_pipeline.readers.local.cpu_kernels import speed_up

        pretrained = Pretrained(spec)
        self._name, self._device, self._tokenizer = pretrained.name, device, pretrained.tokenizer
        self._labels = [str(e).lower() for _, e in sorted(pretrained.config.id2label.items())]
        if "entailment" not in self._labels or len(self._labels) < 2:
            raise QAPipelineError(
                f"the model {self._name} has the labels {first_few(self._labels)}, and needs "
                '"entailment" among others; choose an NLI model'
            )
        self._limit = min(MAX_TOKENS, self._tokenizer.model_max_length)
        self._model = pretrained.model(
            AutoModelForSequenceClassification, device, purpose="natural-language inference"
        )
        self._model.config.use_cache = False
        speed_up(self._model, device, architecture=pretrained.config.model_type)
        budget = encoder_budget(pretrained.config, device, on_cpu=1024)
        self._batcher = TokenBatcher(budget=budget, min_fill=0.95 if device.kind == "cpu" else 0.5)

    def run(self, requests: Sequence[Request]) -> Iterator[list[tuple[int, Attempt]]]:
        import torch

        with quiet():
            encoded = self._tokenizer(
                [request.passage for request in requests],
                [request.question for request in requests],
                truncation=True,
                max_length=self._limit,
                # BART finds a text's end by its "</s>", so one in an answer must stay plain text.
                split_special_tokens=True,
            )
        lengths = dict(enumerate(map(len, encoded["input_ids"])))

        def classify(batch: list[int]) -> list[Attempt]:
            rows = {name: [values[row] for row in batch] for name, values in encoded.items()}
            with quiet(), torch.inference_mode():
                inputs = self._tokenizer.pad(rows, return_tensors="pt").to(self._device.kind)
                chances = self._model(**inputs).logits.float().softmax(-1)
            if not chances.isfinite().all():
                raise QAPipelineError(
                    f"the scores of {self._name} are not finite numbers; set dtype: float32"
                )
            return [
                Attempt(
                    text=json.dumps(dict(zip(self._labels, own, strict=True))),
                    text_format="plain",
                    passage_truncated=lengths[row] == self._limit,
                    input_tokens=lengths[row],
                    output_tokens=0,
                )
                for row, own in zip(batch, chances.tolist(), strict=True)
            ]

        yield from self._batcher.run(lengths, classify)
