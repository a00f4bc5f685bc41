description: RoBERTa base, trained on SQuAD 2.0
reader: extractive
model: deepset/roberta-base-squad2
revision: adc3b06f79f797d1c575d5479d6f5efe54a9e3b4
