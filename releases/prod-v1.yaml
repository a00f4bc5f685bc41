description: flan-t5-base, greedy, told how to abstain
reader: generative
model: google/flan-t5-base
revision: 7bcac572ce56db69c1ea7c8af255c5d7c9672fc2
# This model's vocabulary has no braces, so it cannot write JSON.
reply_format: plain
# It was trained on this word, and abstains far less with any other.
abstain_phrases: [unanswerable]
prompt:
  version: v1
  user: "{passage}\n\nAnswer this question about the passage. If the question is unanswerable, say \"unanswerable\". {question}"
parameters: {temperature: 0, max_output_tokens: 24}
price: {input_per_million: 0.15, output_per_million: 0.6, date: 2026-12-25, hypothetical: true}
