description: Flan-T5 base, greedy. It cannot write braces, so its replies are plain
reader: generative
model: google/flan-t5-base
revision: 7bcac572ce56db69c1ea7c8af255c5d7c9672fc2
reply_format: plain
abstain_phrases: [unanswerable]
prompt:
  version: v1
  # The model was trained on the word "unanswerable", and abstains far less with others.
  user: |-
    {passage}

    Answer this question about the passage. If the question is unanswerable, say "unanswerable". {question}
parameters: {temperature: 0, max_output_tokens: 24}
