"""Scores for single answers, and the metrics that sum them up."""
