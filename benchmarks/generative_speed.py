"""The generative reader against transformers' `generate` on unsorted batches of 8, both greedy."""

import argparse
import sys
from collections.abc import Sequence

from local_runs import CHECKOUT, Answerer, attempts_in_order, print_table, sample_requests, timed

from qa_pipeline.readers.base import Request
from qa_pipeline.readers.local import generative
from qa_pipeline.readers.local.devices import pick_device
from qa_pipeline.readers.local.pretrained import Pretrained
from qa_pipeline.release.loading import load_release
from qa_pipeline.release.spec import ReleaseSpec

BATCH = 8
TARGETS = {"reader": 1.5}


def unsorted_baseline(spec: ReleaseSpec) -> Answerer:
    pretrained, device = Pretrained(spec), pick_device(spec)
    model, tokenizer = generative.generating_model(pretrained, device), pretrained.tokenizer
    seq2seq = pretrained.config.is_encoder_decoder
    limit = spec.parameters.max_output_tokens or generative.DEFAULT_MAX_OUTPUT_TOKENS

    def answer(requests: Sequence[Request]) -> list[str | None]:
        prompts = [generative.encode_prompt(spec, tokenizer, request)[0] for request in requests]
        answers = []
        for first in range(0, len(prompts), BATCH):
            batch = tokenizer.pad(
                {"input_ids": prompts[first : first + BATCH]},
                padding_side="right" if seq2seq else "left",
                return_tensors="pt",
            ).to(device.kind)
            whole = model.generate(**batch, max_new_tokens=limit, do_sample=False)
            answers += tokenizer.batch_decode(
                whole if seq2seq else whole[:, batch["input_ids"].shape[1] :],
                skip_special_tokens=True,
                clean_up_tokenization_spaces=False,
            )
        return answers

    return answer


def reader(spec: ReleaseSpec) -> Answerer:
    model = generative.load(spec, pick_device(spec), cache=CHECKOUT.state / "onnx")
    return lambda requests: [attempt.text for attempt in attempts_in_order(model, requests)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", default="flan-t5-base")
    parser.add_argument("--questions", type=int, default=96)
    args = parser.parse_args()

    spec, requests = load_release(CHECKOUT, args.release).spec, sample_requests(args.questions)
    if spec.parameters.temperature:
        parser.error("the answers are compared, so the release must be greedy")
    baseline, ours = timed(unsorted_baseline(spec), requests), timed(reader(spec), requests)

    print(f"{spec.model}, {len(requests)} SQuAD dev questions, {pick_device(spec).name}")
    fast_enough = print_table({f"unsorted batches of {BATCH}": baseline, "reader": ours}, TARGETS)
    return 0 if fast_enough and ours.answers == baseline.answers else 1


if __name__ == "__main__":
    sys.exit(main())
