description: SmolLM2 360M, asked for JSON, which so small a model often fails to write
reader: generative
model: HuggingFaceTB/SmolLM2-360M-Instruct
revision: a10cc1512eabd3dde888204e902eca88bddb4951
reply_format: json
prompt:
  version: v1
  system: >-
    Answer the question from the passage alone. Reply with one JSON object and nothing else:
    {"answer": "a few words", "evidence_span": "the supporting words, copied exactly"}.
    If the passage has no answer, reply {"answer": null, "evidence_span": null}.
  user: "Passage: {passage}\n\nQuestion: {question}"
parameters: {temperature: 0, max_output_tokens: 96}
