"""Releases: everything that decides an answer, and its version."""
