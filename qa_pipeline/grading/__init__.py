"""Reading answers that are sentences, by rule: plain functions of text, with no model."""
