description: An example for a vLLM server, started with `vllm serve Qwen/Qwen3-8B --port 8001`
reader: endpoint
model: Qwen/Qwen3-8B
base_url: http://127.0.0.1:8001/v1
concurrency: 64
structured_output: true
prompt:
  version: v1
  system: >-
    Answer the question from the passage alone. Reply with one JSON object and nothing else:
    {"answer": "a few words", "evidence_span": "the supporting words, copied exactly"}.
    If the passage has no answer, reply {"answer": null, "evidence_span": null}.
  user: "Passage: {passage}\n\nQuestion: {question}"
parameters:
  temperature: 0
  max_output_tokens: 192
  extra_body:
    chat_template_kwargs: {enable_thinking: false}
