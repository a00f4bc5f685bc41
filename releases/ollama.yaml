# Ollama silently cuts a prompt that is longer than its context. For long passages, start it with a
# larger OLLAMA_CONTEXT_LENGTH, or set context_budget and tokenizer here.
description: An example for Ollama, after `ollama pull llama3.2`
reader: endpoint
model: llama3.2
base_url: http://127.0.0.1:11434/v1
concurrency: 2 # Ollama queues what it cannot run at once, and the queue would count as latency.
timeout_seconds: 180 # The first request loads the model.
structured_output: true
prompt:
  version: v1
  system: >-
    Answer the question from the passage alone. Reply with one JSON object and nothing else:
    {"answer": "a few words", "evidence_span": "the supporting words, copied exactly"}.
    If the passage has no answer, reply {"answer": null, "evidence_span": null}.
  user: "Passage: {passage}\n\nQuestion: {question}"
parameters: {temperature: 0, max_output_tokens: 192}
