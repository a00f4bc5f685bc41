"""Choosing next tokens by the release's parameters alone, and the loop of a batch for any model.

transformers' `generate` draws a batch from one random stream, applies the model's own sampling
defaults, and computes every row until the last one ends.
"""

import inspect
import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import accumulate
from threading import Barrier
from typing import Any, TypeVar

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers.modeling_outputs import BaseModelOutput

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.readers.local.batching import Finished, Row, TokenBatcher
from qa_pipeline.readers.local.devices import Device, token_budget
from qa_pipeline.release.blocks import Parameters

# Scores that are sampled at once. On a processor they should stay in its caches.
_SCORES_AT_ONCE = {"cpu": 2**15, "cuda": 2**23}
_NOT_FINITE = -1
_MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645
_MODULUS = 2**128
_LOW_HALF = 2**32 - 1
_SIGN = -(2**63)
# Dropping finished rows copies the cache of all the others, so it waits until this share is left.
_SHRINK_AT = 0.6
Input = TypeVar("Input")
Output = TypeVar("Output")


class Sampler:
    """A token depends on its scores, its request's seed and its place in the reply alone."""

    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self._streams: RandomStreams | None = None

    def pick(self, logits: torch.Tensor, places: Sequence[tuple[int, int]]) -> list[int]:
        """A token for each row of `logits`, given its seed and how many tokens precede it.

        Only these numbers leave the device. Pass one through `checked` before it is used.
        """
        best, tokens = logits.max(dim=1)
        if self._parameters.temperature:
            # MPS has no float64.
            scores = logits.cpu() if logits.device.type == "mps" else logits
            size = math.ceil(_SCORES_AT_ONCE[scores.device.type] / scores.shape[1])
            parts = [slice(first, first + size) for first in range(0, len(scores), size)]
            tokens = torch.cat([self._draw(scores[at], places[at]) for at in parts]).to(best.device)
        return tokens.where(best.isfinite(), _NOT_FINITE).tolist()

    def _draw(self, logits: torch.Tensor, places: Sequence[tuple[int, int]]) -> torch.Tensor:
        """Temperature applies first, then top-k, then top-p."""
        top_k, top_p = self._parameters.top_k, self._parameters.top_p
        scores = logits.double() - logits.amax(dim=1, keepdim=True)
        # By a plain number CUDA would multiply with the reciprocal, which can overflow.
        scores /= scores.new_tensor([self._parameters.temperature])
        if top_k and top_k < logits.shape[1]:
            scores.masked_fill_(logits < logits.topk(top_k).values[:, -1:], -math.inf)
        if top_p is not None and top_p < 1:
            ranked, order = scores.sort(dim=1, descending=True, stable=True)
            mass = ranked.exp().cumsum(dim=1)
            ranked[:, 1:].masked_fill_(mass[:, :-1] >= top_p * mass[:, -1:], -math.inf)
            scores.scatter_(1, order, ranked)
        if self._streams is None:
            self._streams = RandomStreams(logits.shape[1], logits.device)
        # The Gumbel-max trick, with a draw for each token of the vocabulary. Rounding differences
        # between batches then matter only in a near tie; on a cumulative sum they would add up.
        return (scores - (-self._streams.blocks(places).log()).log()).argmax(dim=1)


def checked(token: int) -> int:
    if token == _NOT_FINITE:
        raise QAPipelineError(
            "the model's scores are not finite numbers; set dtype: bfloat16 or float32 in the "
            "release, or check its weights"
        )
    return token


class RandomStreams:
    """Each seed's stream of NumPy's PCG64 numbers, computed on a torch device in blocks of `size`.

    torch's own generators give other numbers on each kind of device, and cannot skip ahead.
    PCG64's state goes from s to M * s + c. If its first step adds d, then n steps add
    d * (1 + M + ... + M ** (n - 1)), so a whole block is one multiplication in 128 bits.
    """

    def __init__(self, size: int, device: torch.device) -> None:
        self._size, self._device = size, device
        sums = accumulate(range(size - 1), lambda n, _: (n * _MULTIPLIER + 1) % _MODULUS, initial=1)
        self._sums = self._words(sums)

    def blocks(self, places: Sequence[tuple[int, int]]) -> torch.Tensor:
        """A row of float64 for each seed and number of a block."""
        states = [
            np.random.PCG64(seed).advance(block * self._size).state["state"]
            for seed, block in places
        ]
        steps = [((_MULTIPLIER - 1) * each["state"] + each["inc"]) % _MODULUS for each in states]
        start_high, start_low = self._words(each["state"] for each in states)[..., None]
        step_high, step_low = self._words(steps)[..., None]
        sum_high, sum_low = self._sums

        low = sum_low * step_low + start_low
        carry = (low ^ _SIGN) < (start_low ^ _SIGN)
        high = _high_word(sum_low, step_low) + sum_high * step_low + sum_low * step_high
        high += start_high + carry

        # The output is the two words' XOR, rotated right by the top six bits.
        mixed, turn = high ^ low, _top_bits(high, 6)
        rotated = ((mixed >> turn) & ~(-2 << (63 - turn))) | (mixed << 1 << (63 - turn))
        return _top_bits(rotated, 53).double() * 2.0**-53

    def _words(self, numbers: Iterable[int]) -> torch.Tensor:
        """The high and the low 64 bits. torch's words are signed, and wrap around."""
        words = np.array([divmod(number, 2**64) for number in numbers], np.uint64)
        return torch.from_numpy(words.view(np.int64).T.copy()).to(self._device)


def _high_word(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """The high 64 bits of the product of two unsigned words."""
    a_high, a_low, b_high, b_low = _top_bits(a, 32), a & _LOW_HALF, _top_bits(b, 32), b & _LOW_HALF
    first = a_high * b_low + _top_bits(a_low * b_low, 32)
    second = a_low * b_high + (first & _LOW_HALF)
    return a_high * b_high + _top_bits(first, 32) + _top_bits(second, 32)


def _top_bits(words: torch.Tensor, count: int) -> torch.Tensor:
    return (words >> (64 - count)) & ((1 << count) - 1)


class Decoder:
    def __init__(
        self, model: Any, device: Device, *, name: str, sampler: Sampler, stop_ids: Collection[int]
    ) -> None:
        self._model, self._sampler, self._stop_ids = model, sampler, stop_ids
        self._batcher = _batcher(model.config, device)
        self._accepted = inspect.signature(model.forward).parameters
        # transformers renamed this argument during version 5.
        self._cache_name = "cache" if "cache" in self._accepted else "past_key_values"
        if self._cache_name not in self._accepted:
            raise QAPipelineError(
                f"the model {name} has no key-value cache, which the generative reader needs; "
                "serve it, and use the endpoint reader"
            )

    def run(self, rows: Sequence[Row]) -> Iterator[Finished]:
        lengths = {at: len(row.prompt) for at, row in enumerate(rows)}
        return self._batcher.run(lengths, lambda batch: self.generate([rows[at] for at in batch]))

    @torch.inference_mode()
    def generate(self, rows: Sequence[Row]) -> list[list[int]]:
        """Each row's new tokens, with the stop token if it came."""
        model, seq2seq = self._model, self._model.config.is_encoder_decoder
        tensor = partial(torch.tensor, device=model.device)
        # On the left, so that every row's next token follows its own last one.
        pad = partial(pad_sequence, batch_first=True, padding_side="right" if seq2seq else "left")
        prompts = [torch.tensor(row.prompt) for row in rows]
        tokens = pad(prompts).to(model.device)
        mask = pad([torch.ones_like(prompt) for prompt in prompts]).to(model.device)
        # What the model needs of each row beside its cache: the encoded prompt, or the positions.
        state = self._encoded(prompts, tokens, mask) if seq2seq else (mask.cumsum(1) - 1).clamp(0)
        if seq2seq:
            first = model.generation_config.decoder_start_token_id
            first = model.config.decoder_start_token_id if first is None else first
            tokens = tensor([[first]] * len(rows))
        replies: list[list[int]] = [[] for _ in rows]
        held, unfinished, cache = list(range(len(rows))), set(range(len(rows))), None
        while True:
            logits, cache = self._step(tokens, mask, state, cache)
            places = [(rows[at].seed, len(replies[at])) for at in held]
            for at, token in zip(held, self._sampler.pick(logits, places), strict=True):
                if at in unfinished:
                    replies[at].append(checked(token))
                    if token in self._stop_ids or len(replies[at]) == rows[at].max_tokens:
                        unfinished.remove(at)
            if not unfinished:
                return replies
            if len(unfinished) <= _SHRINK_AT * len(held):
                kept = tensor([place for place, at in enumerate(held) if at in unfinished])
                held, mask, state = sorted(unfinished), mask[kept], state[kept]
                cache.reorder_cache(kept)
            tokens = tensor([replies[at][-1:] for at in held])
            if not seq2seq:
                mask = torch.cat([mask, torch.ones_like(tokens)], dim=1)
                # A finished row stands still, as it may be at the model's last position.
                state = state[:, -1:] + tensor([[at in unfinished] for at in held])

    def _encoded(
        self, prompts: list[torch.Tensor], padded: torch.Tensor, mask: torch.Tensor
    ) -> Any:
        encoder = self._model.get_encoder()
        if self._model.device.type != "cpu":
            return encoder(input_ids=padded, attention_mask=mask).last_hidden_state
        # One prompt keeps a core busy, needs no padding and stays in its caches.
        alone = map_on_cores(lambda ids: encoder(ids[None]).last_hidden_state[0], prompts)
        return pad_sequence(alone, batch_first=True)

    def _step(self, tokens: Any, mask: Any, state: Any, cache: Any) -> tuple[torch.Tensor, Any]:
        if self._model.config.is_encoder_decoder:
            inputs = {"decoder_input_ids": tokens, "encoder_outputs": BaseModelOutput(state)}
        else:
            inputs = {"input_ids": tokens, "position_ids": state}
        inputs |= {"attention_mask": mask, "use_cache": True, "logits_to_keep": 1}
        inputs[self._cache_name] = cache
        output = self._model(**{name: inputs[name] for name in inputs if name in self._accepted})
        return output.logits[:, -1], output[self._cache_name]


def _batcher(config: Any, device: Device) -> TokenBatcher:
    if device.kind != "cpu":
        most, min_fill = 131_072, 0.5
    elif config.model_type == "t5" and device.dtype == "float32":
        # It keeps no keys for its prompts, and each step of each batch reads all the weights.
        most, min_fill = 24_576, 0.3
    else:
        # A processor computes a decoder-only model's padding at full price.
        most, min_fill = 6144, 0.5 if config.is_encoder_decoder else 0.75
    return TokenBatcher(budget=token_budget(config, device, most=most, caches=1), min_fill=min_fill)


def map_on_cores(compute: Callable[[Input], Output], inputs: Sequence[Input]) -> list[Output]:
    """A thread a core, each with its own input. They never wait for each other, as torch's own do.

    The largest inputs should come first. Too few to go round share the cores instead.
    """
    cores = torch.get_num_threads()
    if cores == 1 or len(inputs) < 2 * cores:
        return [compute(each) for each in inputs]
    with ThreadPoolExecutor(cores) as workers:
        list(workers.map(_use_one_core, [Barrier(cores)] * cores))
        # A thread's setting is also the default of every later thread.
        torch.set_num_threads(cores)
        return list(workers.map(torch.inference_mode()(compute), inputs))


def _use_one_core(others: Barrier) -> None:
    torch.get_num_threads()  # A thread's first call sets it to the default.
    torch.set_num_threads(1)
    others.wait()  # So that no worker takes two of these calls.
