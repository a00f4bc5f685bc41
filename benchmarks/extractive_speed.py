"""The extractive reader, as it is and in int8, against full-size windows in batches of 16."""

import argparse
import math
import sys
from collections.abc import Sequence
from dataclasses import replace

import torch
from local_runs import CHECKOUT, Answerer, attempts_in_order, print_table, sample_requests, timed

from qa_pipeline.readers.base import Request
from qa_pipeline.readers.contract import Answer
from qa_pipeline.readers.local import extractive
from qa_pipeline.readers.local.devices import pick_device
from qa_pipeline.readers.local.networks import question_answering_model
from qa_pipeline.readers.local.pretrained import Pretrained
from qa_pipeline.release.loading import load_release
from qa_pipeline.release.spec import ReleaseSpec

BATCH = 16
TARGETS = {"reader": 2.4, "reader, onnx-int8": 3.8}


def padded_baseline(spec: ReleaseSpec) -> Answerer:
    """The stock model in float32. It shares neither windows nor decoding with the reader."""
    pretrained, device = Pretrained(spec), replace(pick_device(spec), dtype="float32")
    model, parameters = question_answering_model(pretrained, device), spec.parameters
    band = torch.ones(parameters.window, parameters.window, dtype=torch.bool).triu()
    band = band.tril(parameters.max_answer_tokens - 1)

    @torch.inference_mode()
    def answer(requests: Sequence[Request]) -> list[str | None]:
        windows = pretrained.tokenizer(
            [request.question.strip() for request in requests],
            [request.passage for request in requests],
            max_length=parameters.window,
            stride=parameters.overlap,
            truncation="only_second",
            padding="max_length",
            return_overflowing_tokens=True,
            return_tensors="pt",
        )
        owners = windows.pop("overflow_to_sample_mapping").tolist()
        nulls, best = [math.inf] * len(requests), [(-math.inf, "")] * len(requests)
        for first in range(0, len(owners), BATCH):
            output = model(
                **{k: v[first : first + BATCH].to(device.kind) for k, v in windows.items()}
            )
            logits = zip(output.start_logits.cpu(), output.end_logits.cpu(), strict=True)
            for row, (starts, ends) in enumerate(logits, first):
                owner, offsets = owners[row], windows[row].offsets
                inside = torch.tensor([part == 1 for part in windows.sequence_ids(row)])
                allowed = band & inside & inside[:, None]
                scores = (starts[:, None] + ends).masked_fill(~allowed, -math.inf)
                start, end = divmod(int(scores.argmax()), parameters.window)
                text = requests[owner].passage[offsets[start][0] : offsets[end][1]].strip()
                best[owner] = max(best[owner], (float(scores.max()), text))
                nulls[owner] = min(nulls[owner], float(starts[0] + ends[0]))
        return [
            None if null - score > parameters.null_threshold else text
            for null, (score, text) in zip(nulls, best, strict=True)
        ]

    return answer


def reader(spec: ReleaseSpec) -> Answerer:
    model = extractive.load(spec, pick_device(spec), cache=CHECKOUT.state / "onnx")
    return lambda requests: [
        Answer.model_validate_json(attempt.text or "").answer
        for attempt in attempts_in_order(model, requests)
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", default="roberta")
    parser.add_argument("--questions", type=int, default=160)
    parser.add_argument("--skip-int8", action="store_true")
    args = parser.parse_args()

    spec, requests = load_release(CHECKOUT, args.release).spec, sample_requests(args.questions)
    baseline = timed(padded_baseline(spec), requests)
    runs = {f"padded, batches of {BATCH}": baseline, "reader": timed(reader(spec), requests)}
    if not args.skip_int8:
        int8 = spec.model_copy(update={"backend": "onnx-int8", "dtype": "auto"})
        runs["reader, onnx-int8"] = timed(reader(int8), requests)

    print(f"{spec.model}, {len(requests)} SQuAD dev questions, {pick_device(spec).name}")
    fast_enough = print_table(runs, TARGETS)
    return 0 if fast_enough and runs["reader"].answers == baseline.answers else 1


if __name__ == "__main__":
    sys.exit(main())
