"""Measures: each gives one answer a score from 0 to 1 with a reason, or does not apply to it."""
