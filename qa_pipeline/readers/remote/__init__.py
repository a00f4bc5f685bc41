"""Readers that call a server."""
