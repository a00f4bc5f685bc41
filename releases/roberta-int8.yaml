description: RoBERTa base with 8-bit weights in ONNX Runtime; faster, and some answers differ
extends: roberta
backend: onnx-int8
