"""Dagster's instance and processes, for the command and the Python API alike."""
