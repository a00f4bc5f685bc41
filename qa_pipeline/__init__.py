"""A release gate for question answering over passages."""
