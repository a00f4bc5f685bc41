import ast
from pathlib import Path

ROOT = Path(__file__).parents[2]


def source_files(*folders):
    return [path for folder in folders for path in (ROOT / folder).rglob("*.py")]


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def imported(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_nothing_private_is_imported_from_dagster():
    names = {
        name
        for path in source_files("qa_pipeline", "assets", "resources", "benchmarks")
        for name in imported(ast.parse(path.read_text()))
        if name.startswith("dagster")
    }
    assert "dagster" in names
    assert [name for name in names if any(map(is_private, name.split(".")))] == []


def test_the_wiring_uses_no_private_attribute_but_its_own():
    files = source_files("assets", "resources", "qa_pipeline/launch")
    assert files
    for path in files:
        nodes = list(ast.walk(ast.parse(path.read_text())))
        attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
        own = {node.attr for node in attributes if isinstance(node.ctx, ast.Store)}
        own |= {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
        assert {node.attr for node in attributes if is_private(node.attr)} <= own, path
