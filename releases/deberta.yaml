description: DeBERTa v3 large, trained on SQuAD 2.0. Not run by this project; its revision is resolved on first use
reader: extractive
model: deepset/deberta-v3-large-squad2
