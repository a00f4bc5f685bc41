description: Qwen3 0.6B with thinking off, asked for JSON. Not run by this project
extends: smollm2-360m
model: Qwen/Qwen3-0.6B
revision: c1899de289a04d12100db370d81485cdf75e47ca
