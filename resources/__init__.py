"""Dagster resources and the IO manager."""
