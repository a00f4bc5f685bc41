description: flan-t5-base, greedy, told how to abstain
extends: flan-t5-base
# It runs locally. The price of a small hosted model stands in, so that costs can be compared.
price: {input_per_million: 0.15, output_per_million: 0.6, date: 2026-12-25, hypothetical: true}
