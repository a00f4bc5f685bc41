description: "Degraded: the instruction to abstain is gone"
extends: prod-v1
prompt:
  version: v1-no-abstention
  user: "{passage}\n\nAnswer this question about the passage. {question}"
