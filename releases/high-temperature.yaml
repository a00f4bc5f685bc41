description: "Degraded: answers are sampled at a high temperature"
extends: prod-v1
parameters: {temperature: 1.5, top_k: 50}
