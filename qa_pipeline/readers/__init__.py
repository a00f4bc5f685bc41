"""Readers turn a request into a raw reply. Each imports its libraries when it is opened."""
