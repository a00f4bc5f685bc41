"""The gate report: one HTML file that needs no network."""

from html import escape
from pathlib import Path

from qa_pipeline.core.files import write_whole
from qa_pipeline.runs.archive import Run


def write_report(run: Run) -> Path:
    headline = escape(run.decision.ruling.headline)
    write_whole(run.report, f"<!doctype html><html><p>{headline}</p><p>{run.id}</p></html>")
    return run.report
