description: "Harmless: replies may be 32 tokens long instead of 24"
extends: prod-v1
parameters: {max_output_tokens: 32}
