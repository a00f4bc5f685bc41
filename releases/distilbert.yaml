description: DistilBERT, trained on SQuAD 1.1, so it never learnt to abstain
reader: extractive
model: distilbert/distilbert-base-cased-distilled-squad
revision: 564e9b582944a57a3e586bbb98fd6f0a4118db7f
