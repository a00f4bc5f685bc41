"""Self-contained HTML pages: one stylesheet, no network, and other people's text kept as text."""

import base64
import hashlib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from pathlib import Path

import jinja2
from markupsafe import Markup
from pydantic_core import to_json

from qa_pipeline.core.files import replacing
from qa_pipeline.core.text import visible
from qa_pipeline.report import figures, labels
from qa_pipeline.report.axes import Axis, tick_label


def write_page(path: Path, template: str, **context: object) -> Path:
    """`template` extends page.html. The file is written piece by piece, and appears whole."""
    with replacing(path) as file:
        for piece in _environment().get_template(template).generate(context):
            file.write(piece.encode())
    return path


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("qa_pipeline.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_inert,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        points=figures.points,
        signed=figures.signed,
        amount=figures.amount,
        counted=labels.count,
        thousands="{:,}".format,
        tick=tick_label,
        short="{:g}".format,
    )
    environment.globals.update(
        Axis=Axis, asset=_asset, script_hash=_script_hash, json_lines=_json_lines
    )
    return environment


def _inert(value: object) -> object:
    return visible(value) if type(value) is str else value


def _asset(name: str) -> Markup:
    return Markup((files(__package__) / "templates" / name).read_text(encoding="utf-8"))


def _script_hash(name: str) -> str:
    """What lets this one script, and no other, run under the page's content security policy."""
    return "sha256-" + base64.b64encode(hashlib.sha256(_asset(name).encode()).digest()).decode()


def _json_lines(values: list[object], size: int = 1000) -> Iterator[Markup]:
    """`values` as lines of JSON arrays, in which nothing can end the script element."""
    for start in range(0, len(values), size):
        yield Markup(to_json(values[start : start + size]).decode().replace("<", "\\u003c") + "\n")
