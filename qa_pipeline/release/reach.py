"""The files outside a function's package that its code names: modules, prompts, data and locks.

They are found by reading the code and never by running it, so every clone finds the same ones.
Whatever else the function opens, its process reports.
"""

import ast
import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import product, starmap
from pathlib import Path
from typing import Any, NamedTuple

from qa_pipeline.release.secrets import leaves

_LOCK_FILE = re.compile(
    r"(uv|poetry|pdm|pixi|Pipfile)\.lock|pylock.*\.toml|(conda-lock|environment)\.ya?ml"
    r"|(requirements|constraints).*\.(txt|lock)"
)
_SETTINGS_SUFFIXES = {".yaml", ".yml", ".json", ".toml", ".ini", ".cfg", ".j2", ".jinja", ".jinja2"}
_LARGEST_SETTINGS = 100_000
_FILE_IN_SETTINGS = re.compile(r"(?<![\w./-])[\w./-]*[./][\w./-]+")
# A bare word such as "data" is a folder only in a call, an argument or a variable with such a name.
_ABOUT_PATHS = re.compile(r"(?i)path|dir|folder|root|file|open|join|load|read|glob|walk")
_PLACEHOLDER = re.compile(r"[{*%$]")


class _Named(NamedTuple):
    paths: frozenset[str]
    # The top-level names of absolute imports.
    modules: frozenset[str] = frozenset()


def reached(
    own: Sequence[Path],
    parameters: Any,
    *,
    root: Path,
    top: Path,
    files_in: Callable[[Path], Iterable[Path]],
) -> set[Path]:
    """What `own` and `parameters` name, and what that names in turn.

    `files_in` lists the files at a path that may be in a version.
    """
    found, tried, waiting = set(own), set[str](), list(own)

    def take(named: _Named, start: Path) -> None:
        modules = product(("", "src/"), named.modules, ("", ".py"))
        names = [*named.paths, *map("".join, modules)]
        folders = map(str, {*_folders(root, top), *_folders(start, top)})
        # As texts, since a large package names tens of thousands of places.
        places = map(os.path.normpath, starmap(os.path.join, product(folders, names)))
        # In order, since what one place adds decides whether another counts as a module.
        for text in sorted(set(places) - tried):
            tried.add(text)
            if not (os.path.exists(text) and (place := Path(text)).is_relative_to(top)):  # noqa: PTH110
                continue
            # "." and ".." are where a path starts, and not what is read.
            if any(each.is_relative_to(place) for each in (root, *own[:1])):
                continue
            files = sorted(set(files_in(place)) - found)
            if place.name in named.modules and not any(each.suffix == ".py" for each in files):
                tried.remove(text)  # A folder of data that shares a library's name.
            else:
                found.update(files)
                waiting.extend(files)

    texts = ((name, text) for name, text in leaves(parameters) if isinstance(text, str))
    paths = (_as_paths(text, is_path=bool(_ABOUT_PATHS.search(name))) for name, text in texts)
    take(_Named(frozenset().union(*paths)), root)
    while waiting:
        take(_named_by(path := waiting.pop()), path.parent)
    return found - set(own)


def lock_files(starts: Iterable[Path], top: Path) -> set[Path]:
    """Those in these folders and above them."""
    folders = {folder for start in starts for folder in _folders(start, top)}
    return {path for each in folders for path in each.iterdir() if _LOCK_FILE.fullmatch(path.name)}


@lru_cache(maxsize=4096)
def _folders(start: Path, top: Path) -> list[Path]:
    return [folder for folder in (start, *start.parents) if folder.is_relative_to(top)]


def _named_by(path: Path) -> _Named:
    if path.suffix == ".py":
        return _in_source(path.read_bytes())
    if path.suffix in _SETTINGS_SUFFIXES and path.stat().st_size <= _LARGEST_SETTINGS:
        words = _FILE_IN_SETTINGS.findall(path.read_text(encoding="utf-8", errors="replace"))
        return _Named(frozenset(path for word in words for path in _as_paths(word)))
    return _Named(frozenset())


@lru_cache(maxsize=4096)
def _in_source(source: bytes) -> _Named:
    paths, modules = set[str](), set[str]()
    waiting: list[tuple[ast.AST, bool]] = []
    unparsable = suppress(SyntaxError, ValueError, RecursionError)  # The import will report it.
    with unparsable, warnings.catch_warnings(action="ignore"):
        waiting.append((ast.parse(source), False))
    while waiting:
        node, is_path = waiting.pop()
        if isinstance(node, ast.Import):
            modules.update(each.name.partition(".")[0] for each in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            modules.add(node.module.partition(".")[0])
        elif parts := _joined(node):
            texts = "/".join(_text_of(part) or "*" for part in parts)
            paths.update(_as_paths(re.sub(r"^(\*/)+", "", texts), is_path=True))
            waiting += [(part, True) for part in parts if not _text_of(part)]
        elif isinstance(node, ast.JoinedStr):
            text = "".join(_text_of(part) or "*" for part in node.values)
            paths.update(_as_paths(text.removeprefix("*/")))
            waiting += [(part, False) for part in node.values if not _text_of(part)]
        elif literal := _text_of(node):
            paths.update(_as_paths(literal, is_path=is_path))
        else:
            is_path = any(map(_ABOUT_PATHS.search, _names_of(node)))
            waiting += [(child, is_path) for child in ast.iter_child_nodes(node)]
    return _Named(frozenset(paths), frozenset(modules))


def _joined(node: ast.AST) -> list[ast.expr]:
    """The parts of `ROOT / "a" / name`, or of `os.path.join(ROOT, "a", name)`."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
        return [*(_joined(node.left) or [node.left]), node.right]
    joins = isinstance(node, ast.Call) and {"Path", "join", "joinpath"} & set(_names_of(node))
    return node.args if joins and isinstance(node, ast.Call) and len(node.args) > 1 else []


def _text_of(node: ast.AST) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def _names_of(node: ast.AST) -> list[str]:
    """What a call, an assignment or a keyword argument calls the texts that it holds."""
    holders = [getattr(node, "func", None), getattr(node, "target", None)]
    holders += getattr(node, "targets", [])
    names = [getattr(each, "id", None) or getattr(each, "attr", "") for each in holders]
    return [*names, getattr(node, "arg", None) or ""]


def _as_paths(text: str, *, is_path: bool = False) -> Iterator[str]:
    """The path that a text may be; of "prompts/{name}.txt", the folder."""
    if len(text) > 200 or not text.isprintable() or not (is_path or re.search(r"[./]", text)):
        return
    fixed, *rest = _PLACEHOLDER.split(text)
    if path := (fixed.rpartition("/")[0] if rest else fixed).strip("/"):
        yield path
