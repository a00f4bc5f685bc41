"""Watching production: daily metrics, alerts, dashboards and the weekly review."""
