description: "Degraded: the model sees only the passage's first 64 tokens"
extends: prod-v1
context_budget: 64
