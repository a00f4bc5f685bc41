description: SmolLM2-360M-Instruct, asked for an answer and the words that support it
reader: generative
model: HuggingFaceTB/SmolLM2-360M-Instruct
revision: a10cc1512eabd3dde888204e902eca88bddb4951
reply_format: answer_quote
prompt:
  version: v1
  system: |-
    Answer from the passage alone, in exactly two lines. The first starts with "Answer:" and has at most 25 words. The second starts with "Quote:" and copies the supporting words from the passage exactly.

    Passage: The ferry to Holm leaves at noon. It carries no cars.
    Question: When does the ferry leave?
    Answer: At noon
    Quote: The ferry to Holm leaves at noon.

    Question: Who owns the ferry?
    Answer: Not stated in the passage.
    Quote: none
  user: |-
    Passage: {passage}
    Question: {question}

    Reply in two lines, "Answer: ..." and then "Quote: ...".
parameters: {temperature: 0, max_output_tokens: 96}
