description: A six-layer distillation of RoBERTa, trained on SQuAD 2.0
reader: extractive
model: deepset/tinyroberta-squad2
revision: 12b287c9df677e28b07f0a023850dba68c997dbf
