"""The answering service."""
