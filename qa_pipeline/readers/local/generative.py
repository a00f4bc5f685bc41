"""The generative reader: a local seq2seq or decoder-only model that writes its reply."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from jinja2 import TemplateError

from qa_pipeline.core.errors import QAPipelineError, require_extra
from qa_pipeline.core.text import one_line
from qa_pipeline.readers.base import Attempt, BatchModel, Failure, Request, request_seed
from qa_pipeline.readers.local.devices import Device
from qa_pipeline.readers.local.pretrained import Pretrained
from qa_pipeline.readers.local.sampling import Sampler
from qa_pipeline.readers.local.token_batches import TokenBatcher
from qa_pipeline.readers.prompts import cut_passage, render
from qa_pipeline.release.spec import ReleaseSpec

DEFAULT_MAX_OUTPUT_TOKENS = 256

# Llama 3.2's chat template would write today's date, and so change a release's prompt every day.
_TEMPLATE_DATE = "01 Jan 2025"


def load(spec: ReleaseSpec, device: Device, *, cache: Path) -> BatchModel:
    """`cache` is unused; both local readers are loaded alike."""
    require_extra("local", "torch", "transformers", purpose="the generative reader")
    return GenerativeModel(spec, Pretrained(spec), device)


def generating_model(pretrained: Pretrained, device: Device) -> Any:
    from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM

    seq2seq = pretrained.config.is_encoder_decoder
    auto_class = AutoModelForSeq2SeqLM if seq2seq else AutoModelForCausalLM
    return pretrained.model(auto_class, device, purpose="text generation")


def encode_prompt(spec: ReleaseSpec, tokenizer: Any, request: Request) -> tuple[list[int], bool]:
    """The model's input, and whether the context budget cut the passage."""
    assert spec.prompt is not None
    backend, passage = tokenizer.backend_tokenizer, request.passage
    if spec.context_budget:
        offsets = backend.encode(passage, add_special_tokens=False).offsets
        passage = cut_passage(passage, offsets, spec.context_budget)
    messages = render(spec.prompt, request, passage=passage)
    if not tokenizer.chat_template:
        text = "\n\n".join(message["content"] for message in messages)
        return backend.encode(text).ids, passage != request.passage
    try:
        ids = tokenizer.apply_chat_template(
            messages,
            add_generation_prompt=True,
            enable_thinking=False,
            date_string=_TEMPLATE_DATE,
            # So that "<|im_end|>" in a passage cannot end the user's turn.
            sanitize_control_tokens=True,
            return_dict=False,
            tokenizer_kwargs={"verbose": False},
        )
    except TemplateError as error:
        raise QAPipelineError(
            f"the chat template of {spec.model} refuses the prompt ({one_line(str(error))}); if "
            'the release has a "system" prompt, move its text into "user"'
        ) from error
    return ids, passage != request.passage


class GenerativeModel:
    def __init__(self, spec: ReleaseSpec, pretrained: Pretrained, device: Device) -> None:
        from qa_pipeline.readers.local.cpu_kernels import speed_up
        from qa_pipeline.readers.local.decoding import Decoder

        self._spec, self._tokenizer = spec, pretrained.tokenizer
        config = pretrained.config
        self._seq2seq = config.is_encoder_decoder
        # T5's positions are relative, so it has no limit.
        self._context = getattr(config.get_text_config(), "max_position_embeddings", None)

        model = generating_model(pretrained, device)
        speed_up(model, device, architecture=config.model_type)
        declared = model.generation_config.eos_token_id
        stops = declared if isinstance(declared, list) else [declared]
        self._stop_ids = {*stops, self._tokenizer.eos_token_id} - {None}
        self._decoder = Decoder(model, name=pretrained.name, stop_ids=self._stop_ids)
        self._batcher = TokenBatcher(
            budget=6144 if device.kind == "cpu" else 32_768,
            # A processor computes a decoder-only model's padding at full price.
            min_fill=0.75 if device.kind == "cpu" and not self._seq2seq else 0.5,
        )

    def run(self, requests: Sequence[Request]) -> Iterator[list[tuple[int, Attempt]]]:
        from qa_pipeline.readers.local.decoding import Row

        prompts = [encode_prompt(self._spec, self._tokenizer, request) for request in requests]
        lengths, refused = {}, []
        for position, (ids, cut) in enumerate(prompts):
            if self._room_after(len(ids)) > 0:
                lengths[position] = len(ids)
            else:
                refused.append((position, self._overflow(len(ids), cut=cut)))
        if refused:
            yield refused

        def answer(batch: list[int]) -> list[Attempt]:
            # The samplers are made here, so that a batch which is tried again draws the same.
            rows = [
                Row(
                    prompt=prompts[position][0],
                    max_tokens=self._room_after(lengths[position]),
                    sampler=Sampler(
                        self._spec.parameters, seed=request_seed(self._spec, requests[position])
                    ),
                )
                for position in batch
            ]
            return [
                self._attempt(reply, input_tokens=lengths[position], cut=prompts[position][1])
                for position, reply in zip(batch, self._decoder.generate(rows), strict=True)
            ]

        yield from self._batcher.run(lengths, answer)

    def _room_after(self, prompt_tokens: int) -> int:
        """How many tokens the reply may have."""
        wanted = self._spec.parameters.max_output_tokens or DEFAULT_MAX_OUTPUT_TOKENS
        context: int | None = self._context
        if context is None:
            return wanted
        if self._seq2seq:
            return min(wanted, context) if prompt_tokens <= context else 0
        return min(wanted, context - prompt_tokens)

    def _attempt(self, reply: list[int], *, input_tokens: int, cut: bool) -> Attempt:
        stopped = reply[-1] in self._stop_ids
        text = self._tokenizer.decode(
            reply[:-1] if stopped else reply,
            skip_special_tokens=True,
            clean_up_tokenization_spaces=False,
        )
        return Attempt(
            text=text,
            finish_reason="stop" if stopped else "length",
            passage_truncated=cut,
            input_tokens=input_tokens,
            output_tokens=len(reply),
        )

    def _overflow(self, prompt_tokens: int, *, cut: bool) -> Attempt:
        message = (
            f"a prompt of {prompt_tokens:,} tokens leaves no room in the model's context of "
            f"{self._context:,}; set or lower context_budget"
        )
        failure = Failure(kind="release", code="context_overflow", message=message, permanent=True)
        return Attempt(failure=failure, passage_truncated=cut)
